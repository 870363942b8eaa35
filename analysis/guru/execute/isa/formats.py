"""Floating-point formats that the host lacks: their bits to a double, and back with rounding."""

from dataclasses import dataclass

import numpy as np

from guru.native.lanes import Lanes, maximum, minimum, where
from guru.ptx.types import Type


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    has_infinity: bool = True
    has_nan: bool = True
    padding_bits: int = 0  # unused, below the fraction

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def largest(self) -> int:
        """The bits of the largest finite number."""
        return self.sign - 1 - (1 << self.fraction_bits if self.has_infinity else self.has_nan)

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)


_FORMATS = {
    "f64": Format(11, 52),
    "f32": Format(8, 23),
    "tf32": Format(8, 10, padding_bits=13),
    "bf16": Format(8, 7),
    "f16": Format(5, 10),
    "e5m2": Format(5, 2),
    "e4m3": Format(4, 3, has_infinity=False),
    "e3m2": Format(3, 2, has_infinity=False, has_nan=False),
    "e2m3": Format(2, 3, has_infinity=False, has_nan=False),
    "e2m1": Format(2, 1, has_infinity=False, has_nan=False),
}


def format_of(type: Type) -> Format:
    return _FORMATS[type.name.removesuffix("x2")]


def is_packed(type: Type) -> bool:
    return type.name.endswith("x2")


def is_nan(x: Lanes) -> Lanes:
    return x != x


def _power_of_two(exponent: Lanes) -> Lanes:
    return (exponent + 1023 << 52).view(np.float64)


def _decode(bits: Lanes, format: Format) -> Lanes:
    bits = (bits >> format.padding_bits).astype(np.int32)
    magnitude = bits & format.sign - 1
    exponent = maximum(magnitude >> format.fraction_bits, 1)
    significand = magnitude - (exponent - 1 << format.fraction_bits)
    scale = _power_of_two((exponent - format.bias - format.fraction_bits).astype(np.int64))
    value = where(magnitude > format.largest, np.nan, significand.astype(np.float64) * scale)
    if format.has_infinity:
        value = where(magnitude == format.largest + 1, np.inf, value)
    return where(bits & format.sign != 0, -value, value)


def _encode(x: Lanes, format: Format, rounding: str, saturate: bool) -> Lanes:
    x = x.astype(np.float64)
    is_negative = x.signed < 0
    magnitude = minimum(abs(x), 2.0 ** (format.bias + 2))
    exponent = maximum((magnitude.signed >> 52) - 1023, 1 - format.bias)
    scaled = magnitude * _power_of_two(format.fraction_bits - exponent)
    shrinks = {"rm": ~is_negative, "rp": is_negative}.get(rounding, x.constant(0, bool))
    if rounding in ("rn", "rna"):
        rounded = scaled.apply("roundeven" if rounding == "rn" else "round")
    else:
        shrinks |= rounding == "rz"
        rounded = where(shrinks, scaled.apply("floor"), scaled.apply("ceil"))
    bits = rounded.astype(np.int32) + (exponent + format.bias - 1 << format.fraction_bits)
    stays_finite = shrinks & (abs(x) != np.inf) | saturate
    bits = minimum(bits, where(stays_finite, bits.constant(format.largest), format.largest + 1))
    bits = where(is_nan(x), format.sign - 1, where(is_negative, bits | format.sign, bits))
    return bits.unsigned << format.padding_bits


def unpack(bits: Lanes, type: Type) -> list[Lanes]:
    """The one or two numbers in a value, lower half first, as floats of the host."""
    if bits.dtype.kind == "f":
        return [bits]
    if type.name == "f32x2":
        return [(bits >> shift).astype(np.uint32).view(np.float32) for shift in (0, 32)]
    shifts = (0, type.bits // 2) if is_packed(type) else (0,)
    return [_decode(bits >> shift, format_of(type)) for shift in shifts]


def pack(numbers: list[Lanes], type: Type, rounding: str = "rn", saturate: bool = False) -> Lanes:
    """The inverse of `unpack`. To f32 and f64 the host rounds, in the instruction's own mode."""
    if type.name == "f64":
        return numbers[0].astype(np.float64)
    if type.name.startswith("f32"):
        singles = [x.astype(np.float32) for x in numbers]
        parts = [where(is_nan(x), 0x7FFF_FFFF, x.unsigned) for x in singles]  # the GPU's NaN
    else:
        parts = [_encode(x, format_of(type), rounding, saturate) for x in numbers]
    bits = parts[0].astype(f"u{type.bytes}")
    if is_packed(type):
        bits |= parts[1].astype(bits.dtype) << type.bits // 2
    return bits.view(np.float32) if type.name == "f32" else bits


def flushed(x: Lanes, type: Type) -> Lanes:
    """`.ftz`: a subnormal number becomes a zero of the same sign."""
    return where(abs(x) < format_of(type).smallest_normal, x * 0.0, x)


def flushed_bits(bits: Lanes, type: Type) -> Lanes:
    """`.ftz` on a result, which is tested after it has been rounded."""
    return pack([flushed(x, type) for x in unpack(bits, type)], type)
