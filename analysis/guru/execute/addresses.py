"""The generic address space. It stays below 4 GB when the buffers fit, for 32-bit PTX."""

from guru.execute.state import Space

WINDOW_BYTES = 0x0100_0000
FUNCTION_WINDOW = 0x0100_0000
FUNCTION_BYTES = 16  # between the addresses of two functions
PARAM_WINDOW = 0x0200_0000
CONST_WINDOW = 0x0300_0000
SHARED_WINDOW = 0x0400_0000
LOCAL_WINDOW = 0x0500_0000
GLOBAL_START = 0x1000_0000
BUFFER_ALIGN = 256
ADDRESS_BITS = 36  # enough for every buffer

WINDOWS = {
    Space.GLOBAL: 0,
    Space.GENERIC: 0,
    Space.SHARED: SHARED_WINDOW,
    Space.LOCAL: LOCAL_WINDOW,
    Space.CONST: CONST_WINDOW,
    Space.PARAM: PARAM_WINDOW,
}


def align_up(value: int, alignment: int) -> int:
    return value + -value % alignment
