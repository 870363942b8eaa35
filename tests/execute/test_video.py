"""Video instructions and their packed kin, against Python's integers."""

import operator

import pytest

from tests.execute.test_integers import check, clamp, signed

OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "absdiff": lambda a, b: abs(a - b),
    "min": min,
    "max": max,
}


def part(word, index, bits, type):
    return (
        signed(word >> bits * index, bits) if type[0] == "s" else (word >> bits * index) % 2**bits
    )


def joined(parts, bits):
    return sum(x % 2**bits << bits * index for index, x in enumerate(parts))


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize(
    ("d", "s", "t"), [("u32", "u32", "u32"), ("s32", "s32", "u32"), ("u32", "s32", "s32")]
)
def test_arithmetic(tmp_path, name, d, s, t):
    do, types = OPERATIONS[name], f"{d}.{s}.{t}"

    def each(a, b, bits):
        return [do(part(a, i, bits, s), part(b, i, bits, t)) for i in range(32 // bits)]

    check(
        tmp_path,
        "u32",
        ["u32"] * 3,
        {
            f"v{name}.{types}.sat d, a, b": lambda a, b, c: clamp(each(a, b, 32)[0], d),
            f"v{name}.{types}.max d, a.b2, b.h1, c": lambda a, b, c: max(
                do(part(a, 2, 8, s), part(b, 1, 16, t)), part(c, 0, 32, d)
            ),
            f"v{name}.{types}.sat d.b1, a.b0, b.b0, c": lambda a, b, c: (
                c & ~0xFF00 | clamp(each(a, b, 8)[0], f"{d[0]}8") % 256 << 8
            ),
            f"v{name}4.{types}.sat": lambda a, b, c: joined(
                [clamp(x, f"{d[0]}8") for x in each(a, b, 8)], 8
            ),
            f"v{name}4.{types}.add d.b31, a, b, c": lambda a, b, c: c + sum(each(a, b, 8)[1::2]),
            f"v{name}2.{types} d.h1, a.h31, b.h02, c": lambda a, b, c: joined(
                [c, do(part(b, 1, 16, s), part(a, 0, 16, t))], 16
            ),
        },
    )


def test_the_rest(tmp_path):
    def average(a, b):
        return (a + b + 1) // 2 if a + b >= 0 else (a + b) // 2

    def nth_set(mask, base, offset):
        order = range(base % 32, 32) if offset > 0 else range(base % 32, -1, -1)
        return [*(i for i in order if mask >> i & 1), *[-1] * 9][abs(offset) - 1]

    check(
        tmp_path,
        "u32",
        ["s32"] * 3,
        {
            "vavrg4.s32.s32.s32": lambda a, b, c: joined(
                [average(part(a, i, 8, "s"), part(b, i, 8, "s")) for i in range(4)], 8
            ),
            "vset2.s32.u32.lt": lambda a, b, c: joined(
                [part(a, i, 16, "s") < part(b, i, 16, "u") for i in (0, 1)], 16
            ),
            "vset.s32.s32.ge.add": lambda a, b, c: c + (a >= b),
            "vshl.s32.s32.u32.sat.clamp d, a, b": lambda a, b, c: clamp(
                a << min(b % 2**32, 32), "s32"
            ),
            "vshr.s32.s32.u32.wrap d, a.h1, b": lambda a, b, c: a >> 16 >> b % 32,
            "vmad.s32.s32.s32.sat.shr7 d, -a, b.h0, c": lambda a, b, c: clamp(
                c - a * signed(b, 16) >> 7, "s32"
            ),
            "vmad.u32.u32.u32.po.sat": lambda a, b, c: clamp(
                a % 2**32 * (b % 2**32) + c % 2**32 + 1, "u32"
            ),
            "max.relu.s16x2 d, a, b": lambda a, b, c: joined(
                [max(part(a, i, 16, "s"), part(b, i, 16, "s"), 0) for i in (0, 1)], 16
            ),
            "and.b32 b, b, 31; fns.b32 d, a, b, 3": lambda a, b, c: nth_set(a, b, 3),
            "fns.b32 d, a, b, -2": lambda a, b, c: nth_set(a, b, -2),
            "cvt.pack.sat.s4.s32.b32 d, a, c, 1": lambda a, b, c: (
                256 + joined([min(max(x, -8), 7) for x in (c, a)], 4)
            ),
        },
    )
