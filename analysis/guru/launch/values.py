"""The bytes of a value in a launch file: an argument, or a module variable's contents."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from guru.errors import suggest
from guru.launch.buffers import Buffer
from guru.launch.dtypes import dtype_named
from guru.ptx.syntax import Variable
from guru.ptx.types import TYPES, Type

MEMBER_TYPES = (
    *(f"{kind}{bits}" for kind in "us" for bits in (8, 16, 32, 64)),
    "f16",
    "bf16",
    "f32",
    "f64",
)
_POINTER = re.compile(r"(.*?)\s*(?:([-+])\s*(\d{1,12})|\[\s*(-?\d{1,12})\s*\])")
_MAX_DEPTH = 16


@dataclass(frozen=True)
class Encoder:
    """Its errors are ValueErrors that end a sentence about the value."""

    buffers: Mapping[str, Buffer]
    addresses: Mapping[str, int]
    address_bits: int

    def address(self, text: str) -> int:
        """`a`, `a + 64` in bytes, or `a[16]` in elements."""
        found = None if text in self.buffers else _POINTER.fullmatch(text)
        name = found[1] if found else text
        if name not in self.buffers:
            raise ValueError(f"is not a buffer; {suggest(name, self.buffers)}")
        if found and found[4]:
            return self.addresses[name] + int(found[4]) * self.buffers[name].dtype.itemsize
        return self.addresses[name] + (int(found[2] + found[3]) if found else 0)

    def _scalar(self, value: Any, type: Type, wanted: str) -> bytes:
        if isinstance(value, str):
            value = self.address(value)
            if type.kind == "float" or type.bits < 32 or value >> type.bits:
                raise ValueError(f"is a buffer's address, but {wanted}")
        if not isinstance(value, int | float):
            raise ValueError(f"is not a number or a buffer's name, and {wanted}")
        # Some compilers declare every scalar as plain bits, so there a float stands for itself.
        is_float_as_bits = isinstance(value, float) and type.kind == "bits" and type.bits > 8
        if type.name in ("f16", "bf16", "f32", "f64") or is_float_as_bits:
            dtype = dtype_named("bfloat16" if type.name == "bf16" else f"float{type.bits}")
            with np.errstate(over="ignore"):
                number = np.array(
                    float(min(max(value, -1.7e308), 1.7e308) if isinstance(value, int) else value)
                ).astype(dtype)
            if not np.isfinite(number) and (isinstance(value, int) or math.isfinite(value)):
                raise ValueError(f"does not fit: {wanted}")
            return number.tobytes()
        if isinstance(value, float) and not value.is_integer():
            raise ValueError(f"is not a whole number, but {wanted}")
        if not -(1 << 8 * type.bytes - 1) <= value < 1 << 8 * type.bytes:
            raise ValueError(f"does not fit: {wanted}")
        return (int(value) % (1 << 8 * type.bytes)).to_bytes(type.bytes, "little")

    def _member(self, value: Any, plain: Type | None, depth: int) -> tuple[bytes, int]:
        """Its bytes and its alignment. `plain` is the type of a number that is given none."""
        if depth > _MAX_DEPTH:
            raise ValueError("nests too deeply")
        if isinstance(value, list):
            data, widest = b"", 1
            for member, align in (self._member(item, plain, depth + 1) for item in value):
                data, widest = data + bytes(-len(data) % align) + member, max(widest, align)
            return data + bytes(-len(data) % widest), widest
        if isinstance(value, dict):
            key, inner = next(iter(value.items())) if len(value) == 1 else ("", None)
            if key.lower() == "skip" and isinstance(inner, int) and 0 <= inner <= 1 << 20:
                return bytes(inner), 1
            if key.lower() not in MEMBER_TYPES:
                raise ValueError(
                    f"has {value}, which is not one of {', '.join(MEMBER_TYPES)} or skip"
                )
            return self._member(inner, TYPES[key.lower()], depth + 1)
        type = TYPES[f"u{self.address_bits}"] if isinstance(value, str) else plain
        if type is None:
            usual = "f32" if isinstance(value, float) else "s32"
            raise ValueError(
                f"is plain bytes in the PTX, so {value!r:.40} needs its type, "
                f"such as {{ {usual} = {value!r:.40} }}"
            )
        try:
            return self._scalar(value, type, f"it is a .{type}"), type.bytes
        except ValueError as error:
            raise ValueError(f"has a member, {value!r:.40}, that {error}") from None

    def encode(self, value: Any, target: Variable) -> bytes:
        """A list is a struct, laid out as in C. What it leaves at the end is zeros."""
        size_bytes, wanted = target.size_bytes, f"{target.name} is a .{target.type_text}"
        is_bytes = bool(target.shape) and target.type.bits == 8
        if isinstance(value, list | dict):
            data, _ = self._member(value, None if is_bytes else target.type, 0)
            if len(data.rstrip(b"\0")) > size_bytes or len(data) >= size_bytes + 8:
                raise ValueError(f"takes {len(data)} bytes, but {wanted}")
            return data[:size_bytes].ljust(size_bytes, b"\0")
        if not target.shape and target.vector == 1:
            return self._scalar(value, target.type, wanted)
        if size_bytes not in (1, 2, 4, 8):
            raise ValueError(f"must be a list of members, since {wanted}")
        return self._scalar(value, TYPES[f"b{8 * size_bytes}"], wanted)
