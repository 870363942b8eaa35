"""What each PTX instruction means, written once. Importing a family adds its rows to the table."""

from guru.execute.isa import (
    asynchronous,
    bits,
    compare,
    control,
    convert,
    floats,
    integers,
    matrices,
    memory,
    video,
    warp,
    warpgroup,
    wmma,
)

__all__ = [
    "asynchronous",
    "bits",
    "compare",
    "control",
    "convert",
    "floats",
    "integers",
    "matrices",
    "memory",
    "video",
    "warp",
    "warpgroup",
    "wmma",
]
