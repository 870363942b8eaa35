"""An instruction said in simpler ones. Its parts run in one step, and count as one instruction."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from guru.execute.isa.table import Form, Unsupported
from guru.ptx.syntax import Address, Instruction, Name, Operand, Register, Vector
from guru.ptx.types import TYPES

LANE = Name("%laneid")
_SCRATCH = "scratch"


@functools.cache
def _scratch(level: int, number: int, type: str) -> Register:
    """The same few serve all instructions, which keeps the sets of live registers small."""
    return Register(_SCRATCH, TYPES[type])


def is_scratch(register: Register) -> bool:
    """Such a register lives only within one instruction, and is written before it is read."""
    return register.name is _SCRATCH


def components(operand: Operand) -> tuple[Operand, ...]:
    return operand.items if isinstance(operand, Vector) else (operand,)


@dataclass(frozen=True)
class Guarded:
    """Parts that are skipped when no lane passes the guard."""

    guard: Register
    steps: list["Instruction | Guarded"]


class Expansion:
    def __init__(self, form: Form, instruction: Instruction) -> None:
        # An expansion within another must not take the outer one's registers.
        self._level, self._used = instruction.line == 0, 0
        self.form = form
        self.words = instruction.modifiers  # in their order
        self._operands = list(instruction.operands)
        self.steps: list[Instruction | Guarded] = []

    def operands(self, least: int, most: int | None = None) -> list[Operand]:
        if not least <= len(self._operands) <= (most or least):
            raise Unsupported("has the wrong number of operands")
        return self._operands

    @staticmethod
    def registers(operand: Operand, count: int) -> tuple[Operand, ...]:
        items = components(operand)
        if len(items) != count:
            raise Unsupported(f"needs a vector of {count}, not of {len(items)}")
        return items

    @staticmethod
    def address(operand: Operand) -> Address:
        if not isinstance(operand, Address) or operand.more:
            raise Unsupported("needs an address in [ ]")
        return operand

    def scratch(self, type: str = "b32") -> Register:
        self._used += 1
        return _scratch(self._level, self._used, type)

    @contextmanager
    def scratch_reused(self) -> Iterator[None]:
        """The registers that its body takes are free again afterwards."""
        used = self._used
        yield
        self._used = used

    def emit(self, name: str, *operands: Operand, guard: Operand | None = None) -> None:
        opcode, *modifiers = filter(None, name.split("."))
        self.steps.append(Instruction(opcode, tuple(modifiers), operands, guard, 0, 0, name))

    def compute(self, name: str, *inputs: Operand) -> Register:
        """One more part, whose result is a new register: a predicate, or as wide as its type."""
        type = TYPES[next(word for word in name.split(".") if word in TYPES)]
        bits = 64 if "wide" in name else max(type.bits, 32)
        result = self.scratch("pred" if name.startswith("setp") else f"b{bits}")
        self.emit(name, result, *inputs)
        return result

    @contextmanager
    def if_any(self, guard: Register) -> Iterator[None]:
        outer, self.steps = self.steps, []
        yield
        self.steps = [*outer, Guarded(guard, self.steps)]
