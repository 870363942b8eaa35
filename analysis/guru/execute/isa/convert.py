"""PTX ISA, "Data Movement and Conversion Instructions": those that touch no memory."""

import numpy as np

from guru.execute.addresses import GLOBAL_START, WINDOW_BYTES, WINDOWS
from guru.execute.isa.floats import clamped
from guru.execute.isa.formats import flushed, flushed_bits, is_nan, pack, unpack
from guru.execute.isa.integers import saturated
from guru.execute.isa.table import (
    INTEGERS,
    ROUNDING,
    SCALARS,
    Context,
    Form,
    define,
    defines,
    dtype_of,
)
from guru.execute.state import Space
from guru.native.lanes import Lanes, maximum, minimum, where

SHARED = "shared|shared::cta|shared::cluster"  # a thread block is its own cluster
SPACES = f"global|local|const|{SHARED}|param|param::entry|param::func"
_WHOLE = f"u8 s8 {INTEGERS}"
_REAL = "f16 bf16 f32 f64"
_TINY_PAIRS = "e4m3x2 e5m2x2 e3m2x2 e2m3x2 e2m1x2"
_TO_INTEGER = {"rni": "roundeven", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_INTEGER_ROUNDING = "|".join(_TO_INTEGER)
_FINISH = "{ftz} {sat} {relu} {satfinite}"

define("mov {v2|v4} T", "T* = T*", lambda op, *values: values, T=f"pred b8 u8 s8 {SCALARS}")


def space_of(form: Form) -> Space:
    return Space[(form.choice(SPACES) or "generic").partition("::")[0].upper()]


@defines(f"cvta {{to}} {SPACES} T", "T = T", T="u32 u64")
def convert_address(op: Context, address: Lanes) -> Lanes:
    window = WINDOWS[space_of(op)]
    return address - window if "to" in op else address + window


@defines(f"isspacep {SPACES}", "pred = u64")
def is_in_space(op: Context, address: Lanes) -> Lanes:
    if space_of(op) == Space.GLOBAL:
        return address >= GLOBAL_START
    return address - WINDOWS[space_of(op)] < WINDOW_BYTES


@defines("cvt {sat} D S", "D = S", D=_WHOLE, S=_WHOLE)
def between_integers(op: Context, a: Lanes) -> Lanes:
    return saturated(a, dtype_of(op.type)) if "sat" in op else a.astype(dtype_of(op.type))


def _numbers(op: Context, bits: Lanes) -> list[Lanes]:
    source = op.types[1]
    numbers = unpack(bits, source)
    if "ftz" in op and source.name == "f32":
        numbers = [flushed(x, source) for x in numbers]
    if rounding := op.choice(_INTEGER_ROUNDING):
        numbers = [x.apply(_TO_INTEGER[rounding]) for x in numbers]
    return numbers


def _rounded(op: Context, numbers: list[Lanes]) -> Lanes:
    rounding = op.choice(f"{ROUNDING}|rna") or "rn"
    result = pack([clamped(op, x) for x in numbers], op.type, rounding, "satfinite" in op)
    return flushed_bits(result, op.type) if "ftz" in op and op.type.name == "f32" else result


@defines(f"cvt {_INTEGER_ROUNDING} {{ftz}} {{sat}} D S", "D = S", D=_WHOLE, S=_REAL)
def to_integer(op: Context, a: Lanes) -> Lanes:
    [x] = _numbers(op, a)
    limits = np.iinfo(dtype_of(op.type))
    result = where(x >= float(limits.max + 1), limits.max, x.astype(limits.dtype))
    result = where(x <= float(limits.min), limits.min, result)
    # The manual's `cvt`: NaN gives 0, but only the top bit from a double or into 64 bits.
    is_long = op.types[1].name == "f64" or op.type.bits == 64
    return where(is_nan(x), is_long << op.type.bits - 1, result)


@defines(f"cvt {{{ROUNDING}}} {_FINISH} D S", "D = S", D=_REAL, S=_WHOLE)
def from_integer(op: Context, a: Lanes) -> Lanes:
    if op.type.bits == 16 and a.bits == 64:  # keep the bits that a double drops as one sticky bit
        sticky = where(a & 0xFFF == 0, a, a & ~0xFFF | 0x800)
        a = where(abs(a).unsigned >> 53 == 0, a, sticky)
    x = a.astype(np.float32 if op.type.name == "f32" else np.float64)
    return _rounded(op, [where(a == 0, 0.0, x)])  # rounding down, some hosts would give -0


@defines(f"cvt {{{ROUNDING}|{_INTEGER_ROUNDING}}} {_FINISH} D S", "D = S", D=_REAL, S=_REAL)
@defines("cvt rna|rn|rz {relu} {satfinite} D S", "D = S", D="tf32", S="f32")
@defines("cvt rn {relu} D S", "D = S", D="f16x2 bf16x2", S=_TINY_PAIRS)
@defines("cvt rn satfinite {relu} D S", "D = S", D=_TINY_PAIRS, S="f16x2 bf16x2")
def between_floats(op: Context, a: Lanes) -> Lanes:
    return _rounded(op, _numbers(op, a))


@defines("cvt rn|rz {relu} {satfinite} D S", "D = S S", D="f16x2 bf16x2", S="f32")
@defines("cvt rn satfinite {relu} D S", "D = S S", D=_TINY_PAIRS, S="f32")
def to_pair(op: Context, upper: Lanes, lower: Lanes) -> Lanes:
    return _rounded(op, [lower, upper])


@defines("cvt rz|rp {satfinite} D S", "D = S S", D="ue8m0x2", S="f32")
@defines("cvt rz|rp {satfinite} D S", "D = S", D="ue8m0x2", S="bf16x2")
def to_scales(op: Context, *inputs: Lanes) -> Lanes:
    """A scale is an exponent alone: 0 stands for 2**-127, and 255 for NaN."""
    scales = []
    for x in (number for bits in reversed(inputs) for number in unpack(bits, op.types[1])):
        bits = abs(x).astype(np.float64).signed
        exponent = (bits + ("rp" in op) * ((1 << 52) - 1) >> 52) - (1023 - 127)
        scale = minimum(maximum(exponent, 0), 254 if "satfinite" in op else 255)
        scales.append(where(is_nan(x), 255, scale))
    return scales[1] << 8 | scales[0]


@defines("cvt rn D S", "D = S", D="bf16x2", S="ue8m0x2")
def from_scales(op: Context, a: Lanes) -> Lanes:
    scales = (a.astype(np.uint32) >> shift & 0xFF for shift in (0, 8))
    low, high = (where(x == 255, 0x7FFF, maximum(x << 7, 0x40)) for x in scales)
    return high << 16 | low


@defines("cvt pack sat D S", "u32 = S S", D="u16 s16", S="s32")
@defines("cvt pack sat D S C", "u32 = S S C", D="u8 s8 u4 s4 u2 s2", S="s32", C="b32")
def pack_integers(op: Context, upper: Lanes, lower: Lanes, rest: Lanes | None = None) -> Lanes:
    bits = op.type.bits
    least, mask = -(op.type.kind == "signed") << bits - 1, (1 << bits) - 1
    a, b = (minimum(maximum(x, least), least + mask) & mask for x in (upper, lower))
    packed = (a << bits | b).unsigned
    return packed if rest is None else rest << 2 * bits | packed
