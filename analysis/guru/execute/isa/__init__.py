"""What each PTX instruction means, written once. Importing a family adds its rows to the table."""

from guru.execute.isa import bits, compare, control, convert, floats, integers, memory, warp

__all__ = ["bits", "compare", "control", "convert", "floats", "integers", "memory", "warp"]
