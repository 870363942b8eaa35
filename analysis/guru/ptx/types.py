"""PTX's fundamental types (PTX ISA, "Types")."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Type:
    name: str
    kind: Literal["bits", "unsigned", "signed", "float", "predicate", "opaque"]
    bits: int

    @property
    def bytes(self) -> int:
        return (self.bits + 7) // 8

    def __str__(self) -> str:
        return self.name


_FLOAT_BITS = {
    "f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64, "e4m3": 8, "e5m2": 8,
    "f16x2": 32, "bf16x2": 32, "f32x2": 64,
    "e4m3x2": 16, "e5m2x2": 16, "e2m3x2": 16, "e3m2x2": 16, "e2m1x2": 8, "ue8m0x2": 16,
}  # fmt: skip

TYPES = {
    type.name: type
    for type in (
        Type("pred", "predicate", 1),
        *(Type(f"b{bits}", "bits", bits) for bits in (1, 8, 16, 32, 64, 128)),
        *(Type(f"u{bits}", "unsigned", bits) for bits in (2, 4, 8, 16, 32, 64)),
        *(Type(f"s{bits}", "signed", bits) for bits in (2, 4, 8, 16, 32, 64)),
        Type("u16x2", "unsigned", 32),
        Type("s16x2", "signed", 32),
        *(Type(name, "float", bits) for name, bits in _FLOAT_BITS.items()),
        *(Type(name, "opaque", 64) for name in ("texref", "samplerref", "surfref")),
    )
}
