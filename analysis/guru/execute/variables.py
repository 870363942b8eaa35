"""Where a module's variables and a kernel's parameters lie, and what they start as."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from guru.errors import GuruError
from guru.execute.addresses import (
    BUFFER_ALIGN,
    FUNCTION_BYTES,
    FUNCTION_WINDOW,
    GLOBAL_START,
    WINDOW_BYTES,
    WINDOWS,
    align_up,
)
from guru.execute.constants import literal_bits
from guru.execute.isa.table import Unsupported
from guru.execute.state import Space
from guru.ptx.expressions import integer, unwrapped
from guru.ptx.module import Module
from guru.ptx.syntax import Applied, Name, Offset, Operand, Real, Variable, Vector

VARIABLE_GAP_BYTES = 4096
_SHARED_GAP_BYTES = 1024
_ALL_SHARED_GAPS_BYTES = 24 << 10  # a `wgmma` descriptor reaches only 256 KiB
MAX_VARIABLE_BYTES = 1 << 31


def pack(variables: Iterable[Variable]) -> tuple[dict[Variable, int], int]:
    """Each variable's offset when they follow one another, and the bytes that they take."""
    offsets, end = {}, 0
    for variable in variables:
        offsets[variable] = align_up(end, variable.align)
        end = offsets[variable] + variable.size_bytes
    return offsets, end


class ModuleData:
    """The `.global` and `.const` variables that a program's kernels use. All its launches share
    them. An address is given on first use, and holds from then on."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.addresses: dict[Variable, int] = {}  # each in its own state space
        self.ends = {"global": GLOBAL_START, "const": 0}
        self.function_numbers = {name: number for number, name in enumerate(module.spans)}

    def address_of(self, symbol: Variable | str) -> int:
        if isinstance(symbol, str):
            return FUNCTION_WINDOW + FUNCTION_BYTES * self.function_numbers[symbol]
        if symbol not in self.addresses:
            start = align_up(self.ends[symbol.space], max(symbol.align, BUFFER_ALIGN))
            self.ends[symbol.space] = start + symbol.size_bytes + VARIABLE_GAP_BYTES
            limit = WINDOW_BYTES if symbol.space == "const" else GLOBAL_START + MAX_VARIABLE_BYTES
            if self.ends[symbol.space] > limit:
                cause = f"{symbol.name} takes the module's .{symbol.space} variables over the limit"
                raise GuruError(cause, self.module.path, symbol.line)
            self.addresses[symbol] = start
        return self.addresses[symbol]

    def initial_bytes(self, variable: Variable) -> NDArray[np.uint8]:
        data = np.zeros(variable.size_bytes, np.uint8)
        if variable.initializer is None:
            return data
        size = variable.type.bytes
        shape = (*variable.shape, variable.vector) if variable.vector > 1 else variable.shape
        try:
            for index, operand in _elements(variable.initializer, shape, 0):
                bits = literal_bits(self._value(operand), variable.type)
                data[index * size : (index + 1) * size] = list(bits.to_bytes(size, "little"))
        except Unsupported as reason:
            cause = f"the initialiser of {variable.name} {reason}"
            raise GuruError(cause, self.module.path, variable.line) from None
        return data

    def _value(self, operand: Operand, is_generic: bool = False) -> int | Real:
        match unwrapped(operand):
            case (int() | Real()) as number:
                return number
            case Name(text) if self.module.defines(text):
                return self.address_of(self.module.aliases.get(text, text))
            case Name(text) if target := self.module.variables.get(text):
                if target.space in self.ends and "extern" not in target.qualifiers:
                    return (
                        self.address_of(target) + is_generic * WINDOWS[Space[target.space.upper()]]
                    )
            case Applied("generic", inner):
                return self._value(inner, is_generic=True)
            case Applied(mask, inner) if mask.lower().startswith("0xff"):
                if isinstance(value := self._value(inner), int):
                    return value >> integer(mask).bit_length() - 8 & 0xFF
            case Offset(base, amount, False):
                if isinstance(value := self._value(base, is_generic), int):
                    return value + amount
        raise Unsupported("has a value that is not a number or an address in this file")


def _elements(
    initializer: Operand, shape: tuple[int, ...], first: int
) -> Iterator[tuple[int, Operand]]:
    """Each value with its flat index. A row that is too short leaves zeros."""
    if not shape:
        yield first, initializer
        return
    if not isinstance(initializer, Vector) or len(initializer.items) > shape[0]:
        raise Unsupported("does not fit its shape")
    for row, item in enumerate(initializer.items):
        yield from _elements(item, shape[1:], first * shape[0] + row)


class SharedLayout:
    """A kernel's shared variables are stored packed. Their addresses leave gaps between them, which
    keep their banks and alignment, so that running off one does not land in the next."""

    def __init__(self, variables: list[Variable]) -> None:
        self.dynamic = [v for v in variables if "extern" in v.qualifiers or v.size_bytes == 0]
        self.offsets, self.static_bytes = pack(v for v in variables if v not in self.dynamic)
        self.dynamic_offset = align_up(
            self.static_bytes, max([16, *(v.align for v in self.dynamic)])
        )
        gap = max([_SHARED_GAP_BYTES, *(variable.align for variable in variables)])
        gap *= gap * len(self.offsets) <= _ALL_SHARED_GAPS_BYTES
        self.dynamic_address = self.dynamic_offset + gap * len(self.offsets)
        self.addresses = {v: at + n * gap for n, (v, at) in enumerate(self.offsets.items())}
        self.addresses |= dict.fromkeys(self.dynamic, self.dynamic_address)
