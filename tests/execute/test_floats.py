"""Floating-point instructions, against exact fractions that are rounded here, once."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from tests.kernels import apply

DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
MODES = ("rn", "rz", "rm", "rp")
COUNT = 300


def samples(type, seed):
    """Finite and not zero: a third any bits, a third near one, a third subnormal or huge."""
    dtype, draw = np.dtype(DTYPES[type]), np.random.default_rng(seed)
    info = ml_dtypes.finfo(dtype)
    near_one = draw.uniform(-4, 4, COUNT)
    extreme = near_one / 4 * draw.choice([float(info.tiny), float(info.max)], COUNT)
    any_bits = np.frombuffer(draw.bytes(COUNT * dtype.itemsize), dtype)
    values = np.concatenate([near_one.astype(dtype), extreme.astype(dtype), any_bits])
    with np.errstate(invalid="ignore"):
        return draw.permutation(values[np.isfinite(values) & (values != 0)])[:COUNT]


def rounded(exact, type, mode):
    info = ml_dtypes.finfo(DTYPES[type])
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > abs(exact)
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    result = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}[mode](
        exact / unit
    ) * unit
    if abs(result) <= Fraction(float(info.max)):
        return float(result)
    grows = mode == "rn" or mode == ("rp" if exact > 0 else "rm")
    return (math.inf if grows else float(info.max)) * (1 if exact > 0 else -1)


def exactly(values):
    return [Fraction(x if isinstance(x, int) else float(x)) for x in values.tolist()]


def bits(values):
    return values.view(f"u{values.itemsize}")


def run(folder, texts, result, *inputs):
    size = np.dtype(result).itemsize
    return apply(folder, texts, f"u{size}", *map(bits, inputs)).view(result)


@pytest.mark.parametrize("type", DTYPES)
def test_arithmetic_is_rounded_once(tmp_path, type):
    a, b, c = (samples(type, seed) for seed in range(3))
    meanings = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
    modes = MODES if type in ("f32", "f64") else MODES[:1]
    meanings |= {"div": operator.truediv} if len(modes) > 1 else {}
    for mode in modes:
        texts = [f"{name}.{mode}.{type} d, a, b" for name in meanings] + [
            f"fma.{mode}.{type} d, a, b, c"
        ]
        exact = [list(map(meaning, exactly(a), exactly(b))) for meaning in meanings.values()]
        exact.append(list(map(operator.add, exact[2], exactly(c))))
        for text, row, wanted in zip(
            texts, run(tmp_path, texts, a.dtype, a, b, c), exact, strict=True
        ):
            assert row.astype(float).tolist() == [rounded(x, type, mode) for x in wanted], text


def test_a_tiny_addend_breaks_a_tie_in_bf16(tmp_path):
    a, b, c = (
        np.array(x, DTYPES["bf16"]) for x in ([1.5] * 2, [1 + 2**-7] * 2, [2**-100, -(2**-100)])
    )
    assert run(tmp_path, ["fma.rn.bf16 d, a, b, c"], a.dtype, a, b, c)[0].tolist() == [
        1.5 + 2**-6,
        1.5 + 2**-7,
    ]


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_square_roots_bracket_the_exact_one(tmp_path, type):
    a = abs(samples(type, 0))
    nearest, below, above = run(
        tmp_path, [f"sqrt.{m}.{type} d, a" for m in ("rn", "rm", "rp")], a.dtype, a
    )
    assert np.array_equal(nearest, np.sqrt(a)) and (bits(above) - bits(below) <= 1).all()
    assert all(
        x * x <= y <= z * z for x, y, z in zip(*map(exactly, (below, a, above)), strict=True)
    )


@pytest.mark.parametrize("target", DTYPES)
@pytest.mark.parametrize("source", ["f32", "f64", "f16", "s32", "u32", "s64", "u64"])
def test_conversions_to_floats(tmp_path, source, target):
    a = samples(source.replace("s", "f").replace("u", "f"), 0)
    a = a if source in DTYPES else a.view(f"{'i' if source[0] == 's' else 'u'}{a.itemsize}")
    texts = [f"cvt.{mode}.{target}.{source} d, a" for mode in MODES]
    for mode, row in zip(MODES, run(tmp_path, texts, DTYPES[target], a), strict=True):
        assert row.astype(float).tolist() == [rounded(x, target, mode) for x in exactly(a)], mode


@pytest.mark.parametrize("target", ["u8", "s16", "s32", "u32", "s64", "u64"])
@pytest.mark.parametrize("source", ["f16", "f32", "f64"])
def test_conversions_to_integers_saturate(tmp_path, source, target):
    a = np.append(samples(source, 0), np.array([0.5, 1.5, -2.5, np.nan], DTYPES[source]))
    limits = np.iinfo(f"{'i' if target[0] == 's' else 'u'}{int(target[1:]) // 8}")
    ways = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}
    rows = run(tmp_path, [f"cvt.{mode}.{target}.{source} d, a" for mode in ways], limits.dtype, a)
    for way, row in zip(ways.values(), rows, strict=True):
        assert row[:-1].tolist() == [
            min(max(way(x), limits.min), limits.max) for x in exactly(a[:-1])
        ]
        assert bits(row)[-1] == (source == "f64" or limits.bits == 64) << limits.bits - 1


@pytest.mark.parametrize(
    ("type", "dtype"), [("e4m3", ml_dtypes.float8_e4m3fn), ("e5m2", ml_dtypes.float8_e5m2)]
)
def test_eight_bit_floats(tmp_path, type, dtype):
    a, b = (
        np.random.default_rng(s).normal(size=COUNT).astype("f4")
        * 10.0 ** (np.arange(COUNT, dtype="f4") % 9 - 3)
        for s in (0, 1)
    )
    largest = float(ml_dtypes.finfo(dtype).max)
    [packed] = run(tmp_path, [f"cvt.rn.satfinite.{type}x2.f32 d, a, b"], "u2", a, b)
    expected = np.stack([b, a], 1).clip(-largest, largest).astype(dtype)
    assert np.array_equal(packed, expected.view("u2")[:, 0])
    every = np.arange(256, dtype="u1")
    [halves] = run(tmp_path, [f"cvt.rn.f16x2.{type}x2 d, a"], "u4", every.view("u2"))
    assert np.array_equal(halves.view("f2"), every.view(dtype).astype("f2"), equal_nan=True)


@pytest.mark.parametrize("type", ["e2m1", "e2m3", "e3m2"])
def test_four_and_six_bit_floats(tmp_path, type):
    dtype = getattr(ml_dtypes, f"float{4 if type == 'e2m1' else 6}_{type}fn")
    a = np.arange(-300, 300, dtype="f4") / 8
    text = f"cvt.rn.satfinite.{type}x2.f32 %h1, a, a; cvt.rn.f16x2.{type}x2 d, %h1"
    assert np.array_equal(
        run(tmp_path, [text], "u4", a).view("f2")[0], a.astype(dtype).astype("f2").repeat(2)
    )


def test_scales_and_tf32(tmp_path):
    a = abs(samples("f32", 0)).clip(2.0**-126, 2.0**126)
    texts = [
        f"""cvt.{m}.ue8m0x2.f32 %h1, a, a; cvt.rn.bf16x2.ue8m0x2 d, %h1;
    and.b32 d, d, ~0xFFFF"""
        for m in ("rz", "rp")
    ]
    below, above, short = run(tmp_path, [*texts, "cvt.rna.tf32.f32 d, a"], "f4", a)
    exponents = np.log2(a.astype(float))
    assert np.array_equal([below, above], [2 ** np.floor(exponents), 2 ** np.ceil(exponents)])
    assert np.array_equal(bits(short), bits(a) + 0x1000 & 0xFFFF_E000)


def test_packed_halves_work_apart(tmp_path):
    a, b = samples("f16", 0), samples("f16", 1)
    total, larger = run(
        tmp_path, ["add.f16x2 d, a, b", "max.f16x2 d, a, b"], "u4", a.view("u4"), b.view("u4")
    )
    with np.errstate(over="ignore"):
        assert np.array_equal(total.view("f2"), a + b)
    assert np.array_equal(larger.view("f2"), np.maximum(a, b))


NAN, INF, TINY = math.nan, math.inf, 2.0**-140


@pytest.mark.parametrize(
    ("text", "a", "b", "expected"),
    [
        ("min.f32", NAN, 2, 2),
        ("max.f32", 2, NAN, 2),
        ("min.NaN.f32", NAN, 2, NAN),
        ("min.f32", 0.0, -0.0, -0.0),
        ("max.f32", -0.0, 0.0, 0.0),
        ("max.xorsign.abs.f32", -3, 2, -3),
        ("add.f32", TINY, TINY, 2 * TINY),
        ("add.ftz.f32", -TINY, -TINY, -0.0),
        ("mul.ftz.f32", 2.0**-100, 2.0**-40, 0.0),
        ("add.sat.f32", 0.75, 0.5, 1),
        ("add.sat.f32", INF, -INF, 0.0),
        ("add.rm.f32", 1, -1, -0.0),
        ("sub.f32", INF, INF, NAN),
        ("div.rn.f32", -1, 0, -INF),
        ("div.approx.f32", 4, 2.0**127, 0.0),
        ("copysign.f32", -1, 3, -3),
        ("set.ltu.f32.f32", NAN, 1, 1),
        ("set.ne.f32.f32", NAN, 1, 0.0),
        ("set.nan.f32.f32", 1, NAN, 1),
    ],
)
def test_special_values(tmp_path, text, a, b, expected):
    [[actual]] = run(tmp_path, [f"{text} d, a, b"], "f4", np.float32([a]), np.float32([b]))
    assert repr(float(actual)) == repr(float(expected))


def test_approximations_are_within_the_manuals_error(tmp_path):
    a = np.random.default_rng(0).uniform(0.1, 3, COUNT).astype("f4")
    references = {
        "sin": np.sin,
        "cos": np.cos,
        "ex2": np.exp2,
        "lg2": np.log2,
        "tanh": np.tanh,
        "rcp": np.reciprocal,
        "sqrt": np.sqrt,
        "rsqrt": lambda x: x**-0.5,
    }
    rows = run(tmp_path, [f"{name}.approx.f32 d, a" for name in references], "f4", a)
    assert np.allclose(
        rows, [f(a.astype(float)) for f in references.values()], rtol=2**-22, atol=2**-22
    )


def test_a_directed_rounding_does_not_leak_into_the_host(tmp_path):
    run(tmp_path, ["add.rp.f32 d, a, a"], "f4", np.float32([1]))
    assert np.float64(1) + np.float64(2.0**-60) == 1
