"""The names of a buffer's element types."""

from typing import Any

import numpy as np

DTYPES = (
    "float32", "float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2",
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool",
    "complex64", "complex128",
)  # fmt: skip


def dtype_named(name: str) -> np.dtype[Any] | None:
    """One of NumPy's numeric types, or one of ml_dtypes'."""
    if name in np.sctypeDict and np.dtype(name).kind in "biufc":
        return np.dtype(name)
    import ml_dtypes  # half a second, so only for a program that needs it

    found = getattr(ml_dtypes, name, None)
    return np.dtype(found) if isinstance(found, type) and issubclass(found, np.generic) else None
