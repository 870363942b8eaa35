"""PTX ISA, "Logic and Shift Instructions", and the integer instructions that work on bits."""

import numpy as np

from guru.execute.isa.table import BITS, INTEGERS, Context, define, defines
from guru.native.lanes import Lanes, minimum, where

define("and T", "T = T T", lambda op, a, b: a & b, T=f"pred {BITS}")
define("or T", "T = T T", lambda op, a, b: a | b, T=f"pred {BITS}")
define("xor T", "T = T T", lambda op, a, b: a ^ b, T=f"pred {BITS}")
define("not T", "T = T", lambda op, a: ~a, T=f"pred {BITS}")
define("cnot T", "T = T", lambda op, a: (a == 0).astype(a.dtype), T=BITS)
define("popc T", "u32 = T", lambda op, a: a.apply("ctpop").astype(np.uint32), T="b32 b64")
define("clz T", "u32 = T", lambda op, a: a.apply("ctlz", False).astype(np.uint32), T="b32 b64")
define("brev T", "T = T", lambda op, a: a.apply("bitreverse"), T="b32 b64")


def shift_left(a: Lanes, amount: Lanes) -> Lanes:
    return where(amount < a.bits, a << amount, 0)


def shift_right(a: Lanes, amount: Lanes) -> Lanes:
    if a.dtype.kind == "i":
        return a >> minimum(amount, a.bits - 1)
    return where(amount < a.bits, a >> amount, 0)


def low_bits(like: Lanes, count: Lanes) -> Lanes:
    return ~shift_left(like.constant(-1), count)


define("shl T", "T = T u32", lambda op, a, n: shift_left(a, n), T=BITS)
define("shr T", "T = T u32", lambda op, a, n: shift_right(a, n), T=f"{BITS} {INTEGERS}")


def _amount(op: Context, amount: Lanes) -> Lanes:
    return minimum(amount, 32) if "clamp" in op else amount & 31


@defines("shf l|r clamp|wrap T", "T = T T u32", T="b32")
def funnel_shift(op: Context, low: Lanes, high: Lanes, amount: Lanes) -> Lanes:
    both, amount = high.astype(np.uint64) << 32 | low, _amount(op, amount)
    return (both << amount >> 32 if "l" in op else both >> amount).astype(np.uint32)


@defines("lop3 T", "T = T T T T", T="b32")
def three_input_logic(op: Context, a: Lanes, b: Lanes, c: Lanes, table: Lanes) -> Lanes:
    result = a.constant(0)
    for row in range(8):
        term = (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        result |= term & -(table >> row & 1)
    return result


@defines("bfind {shiftamt} T", "u32 = T", T="u32 u64 s32 s64")
def find_top_bit(op: Context, a: Lanes) -> Lanes:
    magnitude = where(a < 0, ~a, a)
    zeros = magnitude.apply("ctlz", False).astype(np.uint32)
    return where(magnitude == 0, -1, zeros if "shiftamt" in op else a.bits - 1 - zeros)


@defines("bfe T", "T = T u32 u32", T="u32 u64 s32 s64")
def extract_field(op: Context, a: Lanes, start: Lanes, length: Lanes) -> Lanes:
    start, length = start & 0xFF, length & 0xFF
    kept = low_bits(a, length)
    field = shift_right(a, start) & kept
    if op.type.kind != "signed":
        return field
    is_negative = (shift_right(a, start + length - 1) & 1 != 0) & (length != 0)
    return where(is_negative, field | ~kept, field)


@defines("bfi T", "T = T T u32 u32", T="b32 b64")
def insert_field(op: Context, field: Lanes, base: Lanes, start: Lanes, length: Lanes) -> Lanes:
    mask = shift_left(low_bits(base, length & 0xFF), start & 0xFF)
    return base & ~mask | shift_left(field, start & 0xFF) & mask


@defines("bmsk clamp|wrap T", "T = u32 u32", T="b32")
def bit_mask(op: Context, start: Lanes, length: Lanes) -> Lanes:
    return shift_left(low_bits(start, _amount(op, length)), _amount(op, start))


@defines("szext clamp|wrap T", "T = T u32", T="u32 s32")
def extend(op: Context, a: Lanes, length: Lanes) -> Lanes:
    unused = 32 - _amount(op, length)
    return shift_right(shift_left(a, unused), unused)


# The selector that each mode stands for, by the two low bits of its third operand.
_PERMUTE_MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


@defines(f"prmt T {{{'|'.join(_PERMUTE_MODES)}}}", "T = T T T", T="b32")
def permute_bytes(op: Context, a: Lanes, b: Lanes, selector: Lanes) -> Lanes:
    if mode := op.choice("|".join(_PERMUTE_MODES)):
        row = selector & 3
        for index, meant in enumerate(_PERMUTE_MODES[mode]):
            selector = where(row == index, meant, selector)
    result = a.constant(0)
    for index in range(4):
        choice = selector >> 4 * index
        byte = where(choice & 4 == 0, a, b) >> (choice & 3) * 8 & 0xFF
        result |= where(choice & 8 == 0, byte, (byte >> 7) * 0xFF) << 8 * index
    return result


@defines("fns T", "T = T u32 s32", T="b32")
def find_nth_set(op: Context, mask: Lanes, base: Lanes, offset: Lanes) -> Lanes:
    """The position of the `offset`th set bit up or down from `base`; all ones if none."""
    found = mask.constant(-1)
    for position in range(32):
        upwards = mask & low_bits(mask, mask.constant(position + 1)) & ~low_bits(mask, base)
        downwards = (mask & low_bits(mask, base + 1)) >> position
        count = where(offset > 0, upwards, downwards).apply("ctpop")
        is_it = where(offset == 0, base == position, count == abs(offset))
        found = where(is_it & (mask >> position & 1 != 0), position, found)
    return found
