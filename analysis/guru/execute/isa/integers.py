"""PTX ISA, "Integer Arithmetic Instructions" and "Extended-Precision Integer Arithmetic"."""

import operator
from typing import Any

import numpy as np

from guru.execute.isa.table import INTEGERS, SIGNED, Context, Meaning, define, defines, dtype_of
from guru.native.lanes import Lanes, maximum, minimum, where

WORDS = "u32 s32 u64 s64"


def saturated(value: Lanes, dtype: np.dtype[Any]) -> Lanes:
    """An integer, clamped to the range of another integer type."""
    source, target = np.iinfo(value.dtype), np.iinfo(dtype)
    if target.min > source.min:
        value = maximum(value, target.min)
    if target.max < source.max:
        value = minimum(value, target.max)
    return value.astype(dtype)


define("add T", "T = T T", lambda op, a, b: a + b, T=INTEGERS)
define("sub T", "T = T T", lambda op, a, b: a - b, T=INTEGERS)
define("add sat T", "T = T T", lambda op, a, b: a.apply("sadd.sat", b), T="s32")
define("sub sat T", "T = T T", lambda op, a, b: a.apply("ssub.sat", b), T="s32")
define("neg T", "T = T", lambda op, a: -a, T=SIGNED)
define("abs T", "T = T", lambda op, a: abs(a), T=SIGNED)
define("min T", "T = T T", lambda op, a, b: minimum(a, b), T=INTEGERS)
define("max T", "T = T T", lambda op, a, b: maximum(a, b), T=INTEGERS)
define("min relu T", "T = T T", lambda op, a, b: maximum(minimum(a, b), 0), T="s32")
define("max relu T", "T = T T", lambda op, a, b: maximum(maximum(a, b), 0), T="s32")
define("sad T", "T = T T T", lambda op, a, b, c: c + where(a < b, b - a, a - b), T=INTEGERS)


@defines("mul lo|hi T", "T = T T", T=INTEGERS)
@defines("mul wide T", "W = T T", T="u16 s16 u32 s32")
def multiply(op: Context, a: Lanes, b: Lanes) -> Lanes:
    if "wide" in op:
        return a.astype(dtype_of(op.type_of("W"))) * b
    return a.multiply_high(b) if "hi" in op else a * b


@defines("mad lo|hi T", "T = T T T", T=INTEGERS)
@defines("mad hi sat T", "T = T T T", T="s32")
@defines("mad wide T", "W = T T W", T="u16 s16 u32 s32")
def multiply_add(op: Context, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    product = multiply(op, a, b)
    return product.apply("sadd.sat", c) if "sat" in op else product + c


@defines("mul24 lo|hi T", "T = T T", T="u32 s32")
def multiply_24(op: Context, a: Lanes, b: Lanes) -> Lanes:
    product = (a << 8 >> 8).astype(np.int64) * (b << 8 >> 8)
    return (product >> 16 if "hi" in op else product).astype(a.dtype)


@defines("mad24 lo|hi T", "T = T T T", T="u32 s32")
@defines("mad24 hi sat T", "T = T T T", T="s32")
def multiply_add_24(op: Context, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    product = multiply_24(op, a, b)
    return product.apply("sadd.sat", c) if "sat" in op else product + c


@defines("div T", "T = T T", T=INTEGERS)
def divide(op: Context, a: Lanes, b: Lanes) -> Lanes:
    """The manual leaves division by zero to the machine. Here it gives all ones."""
    overflows = b == -1 if op.type.kind == "signed" else b == 0  # the host would trap on these
    safe = where((b == 0) | overflows, 1, b)
    # A double holds 32-bit integers exactly, and the host divides doubles in parallel.
    quotient = a / safe if a.bits == 64 else (a.astype(np.float64) / safe).astype(a.dtype)
    return where(b == 0, -1, where(overflows, -a, quotient))


define("rem T", "T = T T", lambda op, a, b: a - divide(op, a, b) * b, T=INTEGERS)


def _add_with_carry(a: Lanes, b: Lanes, carry: Lanes | None) -> tuple[Lanes, Lanes]:
    partial = a + b
    total = partial if carry is None else partial + carry
    return total, (partial.unsigned < a.unsigned) | (total.unsigned < partial.unsigned)


def _subtract_with_carry(a: Lanes, b: Lanes, carry: Lanes | None) -> tuple[Lanes, Lanes]:
    """As in the hardware, the flag is the carry out of `a + ~b + 1`: clear after a borrow."""
    return _add_with_carry(a, ~b, a.constant(1, bool) if carry is None else carry)


def _carrying(op: Context, a: Lanes, b: Lanes, *rest: Lanes) -> Lanes | tuple[Lanes, Lanes]:
    opcode = op.definition.opcode
    if opcode.startswith("mad"):
        a, b = multiply(op, a, b), rest[0]
    combine = _subtract_with_carry if opcode.startswith("sub") else _add_with_carry
    total, carry = combine(a, b, rest[-1] if opcode.endswith("c") else None)
    return (total, carry) if "cc" in op else total


define("add|sub cc T", "T carry = T T", _carrying, T=WORDS)
define("addc|subc T", "T = T T carry", _carrying, T=WORDS)
define("addc|subc cc T", "T carry = T T carry", _carrying, T=WORDS)
define("mad lo|hi cc T", "T carry = T T T", _carrying, T=WORDS)
define("madc lo|hi T", "T = T T T carry", _carrying, T=WORDS)
define("madc lo|hi cc T", "T carry = T T T carry", _carrying, T=WORDS)


def part_of(word: Lanes, index: int, bits: int) -> Lanes:
    """One byte or half of a word, extended as the word's type is."""
    return (word << 32 - bits * (index + 1) >> 32 - bits).signed


@defines("dp4a A B", "s32 = A B s32", A="u32 s32", B="u32 s32")
@defines("dp2a lo|hi A B", "s32 = A B s32", A="u32 s32", B="u32 s32")
def dot_product(op: Context, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    count = 4 if op.definition.opcode == "dp4a" else 2
    for index in range(count):
        c += part_of(a, index, 32 // count) * part_of(b, index + 2 * ("hi" in op), 8)
    return c


@defines("add T", "T = T T", T="u16x2 s16x2")
@defines("min|max {relu} T", "T = T T", T="u16x2 s16x2")
def on_both_halves(op: Context, a: Lanes, b: Lanes) -> Lanes:
    ways: dict[str, Meaning] = {"add": operator.add, "min": minimum, "max": maximum}
    combine = ways[op.definition.opcode]
    low, high = (combine(part_of(a, i, 16), part_of(b, i, 16)) for i in (0, 1))
    low, high = (maximum(half, 0) if "relu" in op else half for half in (low, high))
    return high << 16 | low & 0xFFFF
