"""An instruction whose operands have been checked against its row of the table."""

from dataclasses import dataclass, field
from typing import NamedTuple

from guru.execute.isa.expansion import is_scratch
from guru.execute.isa.table import Form
from guru.execute.state import Kind, Place, Space
from guru.ptx.syntax import Instruction, Not, Register, Variable
from guru.ptx.types import TYPES, Type

CARRY = Register("carry", TYPES["pred"])


class Located(NamedTuple):
    place: Place
    word: int = 0


class AddressOf(NamedTuple):
    """The address of a variable in its own state space, or of the function of that name."""

    symbol: Variable | str
    offset: int = 0


class Parameter(NamedTuple):
    """The value at an offset in a kernel's parameter."""

    variable: Variable
    offset: int


Atom = Register | Not | Located | AddressOf | Parameter
Argument = tuple[Atom, ...]  # several atoms are the parts of one value, lowest first


class Number(NamedTuple):
    """A number that the engine reads for itself. See `state.Source`."""

    base: Atom
    offset: int = 0


@dataclass
class Decoded:
    instruction: Instruction
    form: Form
    kind: Kind
    guard: Atom | None = None
    results: list[tuple[Type, Argument]] = field(default_factory=list)
    inputs: list[tuple[Type, Argument]] = field(default_factory=list)
    numbers: list[Number] = field(default_factory=list)
    space: Space = Space.GENERIC
    parts: list["Decoded"] = field(default_factory=list)  # of its expansion
    skips: int = 0  # for a part that is a branch, the parts after it that it guards
    system_call: str = ""
    call_results: list[Atom | Variable] = field(default_factory=list)
    call_arguments: list[Atom | Variable] = field(default_factory=list)

    @property
    def read_atoms(self) -> list[Atom | Variable]:
        inputs = (atom for _, argument in self.inputs for atom in argument)
        guards = [] if self.guard is None else [self.guard]
        of_parts = (atom for part in self.parts for atom in part.read_atoms)
        return [
            *guards,
            *inputs,
            *of_parts,
            *(number.base for number in self.numbers),
            *self.call_arguments,
        ]

    @property
    def reads(self) -> list[Register]:
        atoms = (atom.operand if isinstance(atom, Not) else atom for atom in self.read_atoms)
        return [atom for atom in atoms if isinstance(atom, Register) and not is_scratch(atom)]

    @property
    def writes(self) -> list[Register]:
        atoms = [*(atom for _, argument in self.results for atom in argument), *self.call_results]
        atoms += [register for part in self.parts for register in part.writes]
        return [atom for atom in atoms if isinstance(atom, Register)]

    @property
    def callee(self) -> str | None:
        """Of a direct call."""
        target = self.numbers[0].base if self.kind == Kind.CALL else None
        return (
            target.symbol
            if isinstance(target, AddressOf) and isinstance(target.symbol, str)
            else None
        )

    @property
    def accesses(self) -> list["Decoded"]:
        """Itself or its parts, where they touch memory."""
        return [part for part in self.parts or [self] if part.kind == Kind.MEMORY]

    @property
    def reads_memory(self) -> bool:
        return any(access.instruction.opcode != "st" for access in self.accesses)

    @property
    def writes_memory(self) -> bool:
        return any(
            access.instruction.opcode not in ("ld", "ldu")
            and not access.form.choice("test_wait|try_wait")
            for access in self.accesses
        )
