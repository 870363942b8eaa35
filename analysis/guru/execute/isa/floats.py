"""PTX ISA, "Floating-Point Instructions" and "Half Precision Floating-Point Instructions".

A meaning here sees host floats: halves arrive as doubles, and are rounded once at the end. The
handler sets the host's rounding mode for `.rz`, `.rm` and `.rp`. The `.approx` instructions are
computed in full precision, which is within the error that the manual allows them.
"""

import numpy as np

from guru.execute.isa.formats import flushed, flushed_bits, is_nan, pack, unpack
from guru.execute.isa.table import FLOATS, HALVES, ROUNDING, Context, Meaning, define, defines
from guru.native.lanes import Lanes, minimum, where

ARITHMETIC = f"{FLOATS} f32x2 {HALVES}"


def inputs_of(op: Context, *inputs: Lanes) -> list[tuple[Lanes, ...]]:
    """The operands as host floats, once for each half of a packed type."""
    type = op.types[-1]
    numbers = [unpack(bits, type) for bits in inputs]
    if "ftz" in op:
        numbers = [[flushed(x, type) for x in halves] for halves in numbers]
    return list(zip(*numbers, strict=True))


def clamped(op: Context, x: Lanes) -> Lanes:
    if "sat" in op:
        return minimum(where(x > 0.0, x, 0.0), 1.0)  # NaN gives 0
    return where(x <= 0.0, 0.0, x) if "relu" in op else x


def floating(meaning: Meaning) -> Meaning:
    """Adds packed and half types, `.ftz`, `.sat` and `.relu` to a meaning over host floats."""

    def whole(op: Context, *inputs: Lanes) -> Lanes:
        result = pack([clamped(op, meaning(op, *x)) for x in inputs_of(op, *inputs)], op.type)
        return flushed_bits(result, op.type) if "ftz" in op else result

    return whole


add = floating(lambda op, a, b: a + b)
_OPTIONS = f"{{{ROUNDING}}} {{ftz}} {{sat}}"
define(f"add {_OPTIONS} T", "T = T T", add, T=ARITHMETIC)
define(f"sub {_OPTIONS} T", "T = T T", floating(lambda op, a, b: a - b), T=ARITHMETIC)
define(f"mul {_OPTIONS} T", "T = T T", floating(lambda op, a, b: a * b), T=ARITHMETIC)
define("neg {ftz} T", "T = T", floating(lambda op, a: -a), T=f"{FLOATS} {HALVES}")
define("abs {ftz} T", "T = T", floating(lambda op, a: abs(a)), T=f"{FLOATS} {HALVES}")
define("copysign T", "T = T T", lambda op, a, b: b.apply("copysign", a), T=FLOATS)


@defines(f"fma|mad {{{ROUNDING}}} {{ftz}} {{sat|relu}} T", "T = T T T", T=ARITHMETIC)
@floating
def fused_multiply_add(op: Context, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    if not op.type.name.startswith("bf16"):
        return a.apply("fma", b, c)
    # Rounding the double to odd keeps a tiny addend from being lost on a tie of the half.
    product = a * b
    total = product + c
    virtual = total - product
    error = (product - (total - virtual)) + (c - virtual)
    towards_zero = total.signed - ((error < 0.0) != (total < 0.0))
    return where(abs(error) > 0.0, (towards_zero | 1).view(np.float64), total)


@defines("min|max {ftz} {NaN} {xorsign} {abs} T", "T = T T T?", T=f"{FLOATS} {HALVES}")
@floating
def extreme(op: Context, *numbers: Lanes) -> Lanes:
    intrinsic = f"{op.definition.opcode}imum{'' if 'NaN' in op else 'num'}"
    result, *others = (abs(x) if "abs" in op else x for x in numbers)
    for other in others:
        result = result.apply(intrinsic, other)
    if "xorsign" in op:
        result = where(numbers[0].signed ^ numbers[1].signed < 0, -result, result)
    return result


@defines(f"div {{{ROUNDING}|approx|full}} {{ftz}} T", "T = T T", T=FLOATS)
@floating
def divide(op: Context, a: Lanes, b: Lanes) -> Lanes:
    if "approx" in op:  # a times a reciprocal that underflows for the largest divisors
        return where(abs(b) > 2.0**126, a * (b.constant(0.0).apply("copysign", b)), a / b)
    return a / b


def _coarse(op: Context, x: Lanes) -> Lanes:
    """`.approx.ftz.f64` reads and writes only the upper word of a double."""
    if op.type.name == "f64" and "approx" in op and "ftz" in op:
        return where(is_nan(x), 0x7FFF_FFFF << 32, x.unsigned >> 32 << 32).view(np.float64)
    return x


def _unary(syntax: str, types: str, meaning: Meaning) -> None:
    coarse = floating(lambda op, a: _coarse(op, meaning(_coarse(op, a))))
    define(f"{syntax} {{ftz}} T", "T = T", coarse, T=types)


_unary(f"rcp {{{ROUNDING}|approx}}", FLOATS, lambda a: 1.0 / a)
_unary(f"sqrt {{{ROUNDING}|approx}}", FLOATS, lambda a: a.apply("sqrt"))
_unary("rsqrt {approx}", FLOATS, lambda a: 1.0 / a.apply("sqrt"))
_unary("sin {approx}", "f32", lambda a: a.apply("sin"))
_unary("cos {approx}", "f32", lambda a: a.apply("cos"))
_unary("lg2 {approx}", "f32", lambda a: a.apply("log2"))
_unary("ex2 {approx}", f"f32 {HALVES}", lambda a: a.apply("exp2"))
_unary("tanh approx", f"f32 {HALVES}", lambda a: a.apply("tanh"))


@defines("testp finite|infinite|number|notanumber|normal|subnormal T", "pred = T", T=FLOATS)
def classify(op: Context, a: Lanes) -> Lanes:
    is_finite, is_subnormal = abs(a) < np.inf, flushed(a, op.type) != a
    return {
        "finite": is_finite,
        "infinite": abs(a) == np.inf,
        "number": ~is_nan(a),
        "notanumber": is_nan(a),
        "normal": is_finite & ~is_subnormal,  # the manual counts zeros as normal
        "subnormal": is_finite & is_subnormal,
    }[next(iter(op.modifiers))]


@defines(f"add|sub {{{ROUNDING}}} {{sat}} D A", "D = A D", D="f32", A="f16 bf16")
@defines(f"fma {ROUNDING} {{sat}} D A", "D = A A D", D="f32", A="f16 bf16")
def mixed_precision(op: Context, *inputs: Lanes) -> Lanes:
    a, *others, c = (unpack(x, op.types[1])[0].astype(np.float32) for x in inputs)
    result = (
        a.apply("fma", *others, c) if others else a + c if op.definition.opcode == "add" else a - c
    )
    return pack([clamped(op, result)], op.type)
