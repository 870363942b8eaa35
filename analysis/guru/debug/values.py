"""Values as text."""

from typing import Any

import numpy as np

from guru.debug.warps import RegisterValues
from guru.launch.dtypes import dtype_named

FORMATS = ("As typed", "Hexadecimal", "Signed", "Unsigned", "Float")
_NARROW_FLOATS = {"f16": "float16", "bf16": "bfloat16", "tf32": "float32", "f32x2": "float32"}


def number_text(value: Any) -> str:
    return (
        str(value)
        if value.dtype.kind in "iub" or value.dtype.type is np.void
        else f"{value.item():.6g}"
    )


def texts_of(register: RegisterValues, format: str) -> list[str]:
    """One for each lane, in one of `FORMATS`."""
    values, type = register.values, register.type
    if type.kind == "predicate":
        return ["true" if value else "false" for value in values]
    size = values.itemsize
    is_address = size == 8 and type.kind != "float" and (values[register.live] >= 1 << 24).any()
    if format == "Hexadecimal" or (format == "As typed" and is_address):
        return [f"{value:#x}" for value in values.view(f"u{size}").tolist()]
    if format != "As typed":
        letter = {"Signed": "i", "Unsigned": "u", "Float": "f" if size > 1 else "u"}[format]
        values = values.view(f"{letter}{size}")
    elif dtype := _NARROW_FLOATS.get(type.name) or _NARROW_FLOATS.get(type.name.removesuffix("x2")):
        values = values.view(np.dtype(dtype_named(dtype)))
    return [", ".join(map(number_text, lane)) for lane in values.reshape(32, -1)]
