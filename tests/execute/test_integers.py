"""Integer instructions, against Python's integers."""

import operator
import random

import numpy as np
import pytest

from tests.kernels import apply

TYPES = ["u16", "s16", "u32", "s32", "u64", "s64"]
COUNT = 400


def dtype(type):
    return np.dtype(f"{'i' if type[0] == 's' else 'u'}{int(type[1:]) // 8}")


def samples(type, seed):
    """Edge values, small ones and random bits."""
    bits, draw = int(type[1:]), random.Random(seed)
    edges = [0, 1, -1, 2, 1 << bits - 1, (1 << bits - 1) - 1, bits, bits - 1]
    kinds = [
        lambda: draw.choice(edges),
        lambda: draw.randint(-70, 70),
        lambda: draw.getrandbits(bits),
    ]
    return wrapped([draw.choice(kinds)() for _ in range(COUNT)], type)


def wrapped(values, type):
    return np.array([x % 2 ** int(type[1:]) for x in values], dtype(f"u{type[1:]}")).view(
        dtype(type)
    )


def check(folder, result, input_types, references):
    inputs = [samples(type, seed) for seed, type in enumerate(input_types)]
    operands = ", ".join("abce"[: len(inputs)])
    texts = [text if " " in text else f"{text} d, {operands}" for text in references]
    actual = apply(folder, texts, dtype(result), *inputs)
    for (text, reference), row in zip(references.items(), actual, strict=True):
        expected = wrapped(map(reference, *(x.tolist() for x in inputs)), result)
        assert row.tolist() == expected.tolist(), text


def truncated(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def clamp(value, type):
    return min(max(value, np.iinfo(dtype(type)).min), np.iinfo(dtype(type)).max)


def signed(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


@pytest.mark.parametrize("t", TYPES)
def test_arithmetic(tmp_path, t):
    bits = int(t[1:])
    check(tmp_path, t, [t, t], {
        f"add.{t}": operator.add, f"sub.{t}": operator.sub, f"mul.lo.{t}": operator.mul,
        f"mul.hi.{t}": lambda a, b: a * b >> bits, f"min.{t}": min, f"max.{t}": max,
        f"div.{t}": lambda a, b: truncated(a, b) if b else -1,
        f"rem.{t}": lambda a, b: a - truncated(a, b) * b if b else a,
        f"and.b{bits}": operator.and_, f"or.b{bits}": operator.or_, f"xor.b{bits}": operator.xor,
        f"add.{t} d, a, -3": lambda a, b: a - 3,
    })  # fmt: skip
    check(
        tmp_path,
        t,
        [t, t, t],
        {
            f"mad.lo.{t}": lambda a, b, c: a * b + c,
            f"mad.hi.{t}": lambda a, b, c: (a * b >> bits) + c,
            f"sad.{t}": lambda a, b, c: abs(a - b) + c,
        },
    )
    unary = {f"not.b{bits}": operator.invert, f"cnot.b{bits}": operator.not_}
    check(
        tmp_path,
        t,
        [t],
        unary | ({f"neg.{t}": operator.neg, f"abs.{t}": abs} if t[0] == "s" else {}),
    )


@pytest.mark.parametrize("t", TYPES[:4])
def test_wide_products(tmp_path, t):
    wide = f"{t[0]}{2 * int(t[1:])}"
    check(tmp_path, wide, [t, t], {f"mul.wide.{t}": operator.mul})
    check(tmp_path, wide, [t, t, wide], {f"mad.wide.{t}": lambda a, b, c: a * b + c})


def test_saturation_and_24_bit_products(tmp_path):
    check(
        tmp_path,
        "s32",
        ["s32"] * 2,
        {
            "add.sat.s32": lambda a, b: clamp(a + b, "s32"),
            "sub.sat.s32": lambda a, b: clamp(a - b, "s32"),
            "min.relu.s32": lambda a, b: max(min(a, b), 0),
            "mul24.lo.s32": lambda a, b: signed(a, 24) * signed(b, 24),
            "mul24.hi.s32": lambda a, b: signed(a, 24) * signed(b, 24) >> 16,
            "mul24.hi.u32": lambda a, b: (a % 2**24) * (b % 2**24) >> 16,
        },
    )


@pytest.mark.parametrize("t", TYPES)
def test_shifts_clamp_their_amount(tmp_path, t):
    check(
        tmp_path,
        t,
        [t, "u32"],
        {
            f"shl.b{t[1:]}": lambda a, n: a << min(n, 64),
            f"shr.{t}": lambda a, n: a >> n,
        },
    )


@pytest.mark.parametrize("t", TYPES)
def test_comparisons(tmp_path, t):
    a, b, c = samples(t, 0), samples(t, 1), samples(t, 2) % 2 == 0
    tests = {"eq": a == b, "ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b}
    cases = {f"setp.{name}.{t} d, a, b": holds for name, holds in tests.items()}
    cases[f"setp.lt.and.{t} d, a, b, !c"] = (a < b) & ~c
    cases[f"setp.lt.xor.{t} _|d, a, b, c"] = (a >= b) ^ c
    assert np.array_equal(apply(tmp_path, list(cases), bool, a, b, c), list(cases.values()))
    chosen = apply(tmp_path, [f"selp.{t} d, a, b, c"], a.dtype, a, b, c)
    assert np.array_equal(chosen[0], np.where(c, a, b))


@pytest.mark.parametrize("target", ["u8", "s8", *TYPES])
def test_conversions(tmp_path, target):
    for source in ["u8", "s8", *TYPES]:
        check(tmp_path, target, [source], {
            f"cvt.{target}.{source}": lambda a: a,
            f"cvt.sat.{target}.{source}": lambda a: clamp(a, target),
        })  # fmt: skip


@pytest.mark.parametrize("bits", [32, 64])
def test_bit_counts_and_fields(tmp_path, bits):
    check(tmp_path, "u32", [f"s{bits}"], {
        f"popc.b{bits}": lambda a: (a % 2**bits).bit_count(),
        f"clz.b{bits}": lambda a: bits - (a % 2**bits).bit_length(),
        f"bfind.u{bits}": lambda a: (a % 2**bits).bit_length() - 1,
        f"bfind.s{bits}": lambda a: max(a, ~a).bit_length() - 1,
    })  # fmt: skip
    u = f"u{bits}"
    check(tmp_path, u, [u], {f"brev.b{bits}": lambda a: int(f"{a:0{bits}b}"[::-1], 2)})

    def extract(a, start, length, is_signed):
        start, length = start & 255, length & 255
        fill = is_signed and length and a >> min(start + length - 1, bits - 1) & 1
        return sum(
            (a >> start + i & 1 if i < length and start + i < bits else fill) << i
            for i in range(bits)
        )

    def insert(a, b, start, length):
        start, length = start & 255, length & 255
        return sum(
            (a >> i - start if start <= i < start + length else b >> i) % 2 << i
            for i in range(bits)
        )

    check(tmp_path, u, [u, "u32", "u32"], {
        f"bfe.u{bits}": lambda *x: extract(*x, False), f"bfe.s{bits}": lambda *x: extract(*x, True),
    })  # fmt: skip
    check(tmp_path, u, [u, u, "u32", "u32"], {f"bfi.b{bits}": insert})


def test_permutes_funnel_shifts_and_dot_products(tmp_path):
    def part(word, index, bits, is_signed):
        return signed(word >> bits * index, bits) if is_signed else (word >> bits * index) % 2**bits

    def permute(a, b, c):
        chosen = [(part(b << 32 | a, c >> 4 * i & 7, 8, True), c >> 4 * i & 8) for i in range(4)]
        return sum(
            (x >> 7 if extends else x) % 256 << 8 * i for i, (x, extends) in enumerate(chosen)
        )

    check(
        tmp_path,
        "u32",
        ["u32"] * 3,
        {
            "prmt.b32": permute,
            "prmt.b32.f4e": lambda a, b, c: (b << 32 | a) >> 8 * (c & 3),
            "shf.l.wrap.b32": lambda a, b, n: (b << 32 | a) << n % 32 >> 32,
            "shf.r.clamp.b32": lambda a, b, n: (b << 32 | a) >> min(n, 32),
            "lop3.b32 d, a, b, c, 0x6A": lambda a, b, c: a & b ^ c,
            "dp4a.s32.u32": lambda a, b, c: (
                c + sum(part(a, i, 8, True) * part(b, i, 8, False) for i in range(4))
            ),
            "dp2a.hi.u32.s32": lambda a, b, c: (
                c + sum(part(a, i, 16, False) * part(b, i + 2, 8, True) for i in range(2))
            ),
        },
    )


def test_carry_chains_make_wider_arithmetic(tmp_path):
    halves = "mov.b64 {%r4, %r5}, a; mov.b64 {%r6, %r7}, b;"
    joined = "mov.b64 d, {%r8, %r9}"
    check(
        tmp_path,
        "u64",
        ["u64"] * 2,
        {
            f"{halves} add.cc.u32 %r8, %r4, %r6; addc.u32 %r9, %r5, %r7; {joined}": operator.add,
            f"{halves} sub.cc.u32 %r8, %r4, %r6; subc.u32 %r9, %r5, %r7; {joined}": operator.sub,
            f"""{halves} mad.lo.cc.u32 %r8, %r4, %r5, %r6; madc.hi.u32 %r9, %r4, %r5, %r7;
            {joined}""": lambda a, b: (a % 2**32) * (a >> 32) + b,
        },
    )
