"""Typed syntax: what the parser makes of PTX, with names resolved and scopes flattened."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from guru.ptx.types import Type


@dataclass(frozen=True, eq=False, slots=True)
class Register:
    """One scalar register. Registers of one name in different scopes are different objects."""

    name: str
    type: Type


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    """A declared name in any state space, parameters included."""

    name: str
    space: str
    type: Type
    line: int
    shape: tuple[int, ...] = ()  # 0 stands for a size that the declaration leaves out
    vector: int = 1
    align: int = 1
    qualifiers: tuple[str, ...] = ()
    initializer: "Operand | None" = None
    count: int | None = None  # the N of `%r<N>`

    @property
    def type_text(self) -> str:
        return self.type.name + "".join(f"[{extent}]" for extent in self.shape)

    @property
    def points_to_shared(self) -> bool:
        """As OpenCL's `__local` arguments do."""
        return "ptr" in self.qualifiers and "shared" in self.qualifiers

    @property
    def size_bytes(self) -> int:
        size = self.type.bytes * self.vector
        for extent in self.shape:
            size *= extent
        return size


@dataclass(frozen=True, slots=True)
class Name:
    """A name that no declaration in scope explains: a special register, a function, or `_`."""

    text: str


@dataclass(frozen=True, eq=False, slots=True)
class Label:
    name: str


@dataclass(frozen=True, slots=True)
class Real:
    """A floating-point literal. `0f` literals keep their exact 32 bits, NaN payloads included."""

    value: float
    single_bits: int | None = None


@dataclass(frozen=True, slots=True)
class Offset:
    """`name + 8`, or with `in_elements`, `name[2]`."""

    base: "Operand"
    amount: int
    in_elements: bool = False


@dataclass(frozen=True, slots=True)
class Address:
    """`[base + offset]`. Texture and tensor instructions put more operands in the brackets."""

    base: "Operand | None"
    offset: int = 0
    more: tuple["Operand", ...] = ()


@dataclass(frozen=True, slots=True)
class Vector:
    items: tuple["Operand", ...]


@dataclass(frozen=True, slots=True)
class Group:
    """The parenthesised arguments or results of a call."""

    items: tuple["Operand", ...]


@dataclass(frozen=True, slots=True)
class Pair:
    """Two destinations, `a|b`."""

    first: "Operand"
    second: "Operand"


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Operand"


@dataclass(frozen=True, slots=True)
class Selected:
    """`r.b0` or `r.h10`, some bytes or halves of a register; or `-r`, whose selector is `-`."""

    operand: "Operand"
    selector: str


@dataclass(frozen=True, slots=True)
class Applied:
    """`generic(name)` or a byte mask such as `0xFF(name)`, in an initialiser."""

    function: str
    operand: "Operand"


Operand: TypeAlias = (
    Register | Variable | Name | Label | int | Real | Offset | Address | Vector | Group | Pair
    | Not | Selected | Applied
)  # fmt: skip


class Instruction(NamedTuple):
    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Operand | None
    line: int
    end_line: int
    text: str  # as written, on one line

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))


@dataclass(eq=False)
class Function:
    """A kernel (`.entry`) or a device function (`.func`)."""

    name: str
    path: Path
    line: int
    end_line: int
    is_kernel: bool
    params: list[Variable] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    param_registers: dict[Variable, Operand] = field(default_factory=dict)  # of `.reg` parameters
    directives: dict[str, tuple[int, ...]] = field(default_factory=dict)  # `.maxntid` and its kin
    instructions: list[Instruction] = field(default_factory=list)
    labels: dict[Label, int] = field(default_factory=dict)  # to the instruction that follows
    branch_tables: dict[Label, tuple[Operand, ...]] = field(default_factory=dict)


def children(operand: Operand | None) -> tuple[Operand, ...]:
    match operand:
        case Vector(items) | Group(items):
            return items
        case Address(base, _, more):
            return more if base is None else (base, *more)
        case Pair(first, second):
            return first, second
        case Not(inner) | Selected(inner) | Offset(inner) | Applied(_, inner):
            return (inner,)
    return ()


def leaves(*operands: Operand | None) -> Iterator[Operand]:
    """The registers, names and numbers that operands are made of."""
    for operand in operands:
        if isinstance(operand, Register | Variable | Name | Label | int | Real):
            yield operand
        else:
            yield from leaves(*children(operand))
