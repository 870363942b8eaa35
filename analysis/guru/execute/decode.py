"""Matches an instruction to its row of the table, and checks its operands against that row."""

import struct
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from guru.execute.isa.convert import space_of
from guru.execute.isa.table import TABLE, Form, find_form
from guru.execute.state import Kind, LaunchConstants, Place, Space, ThreadNumbers, Warp
from guru.ptx.expressions import unwrapped
from guru.ptx.module import Module
from guru.ptx.syntax import (
    Address,
    Function,
    Group,
    Instruction,
    Name,
    Not,
    Offset,
    Operand,
    Pair,
    Real,
    Register,
    Variable,
    Vector,
    children,
    leaves,
)
from guru.ptx.types import TYPES, Type

CARRY = Register("carry", TYPES["pred"])


class Unsupported(Exception):
    """Why an instruction cannot be executed, as the rest of a sentence after its name."""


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
    call_results: list[Atom | Variable] = field(default_factory=list)
    call_arguments: list[Atom | Variable] = field(default_factory=list)

    @property
    def read_atoms(self) -> list[Atom | Variable]:
        inputs = (atom for _, argument in self.inputs for atom in argument)
        guards = [] if self.guard is None else [self.guard]
        return [*guards, *inputs, *(number.base for number in self.numbers), *self.call_arguments]

    @property
    def reads(self) -> list[Register]:
        atoms = (atom.operand if isinstance(atom, Not) else atom for atom in self.read_atoms)
        return [atom for atom in atoms if isinstance(atom, Register)]

    @property
    def writes(self) -> list[Register]:
        atoms = [*(atom for _, argument in self.results for atom in argument), *self.call_results]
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
    def reads_memory(self) -> bool:
        return self.kind == Kind.MEMORY and self.instruction.opcode != "st"

    @property
    def writes_memory(self) -> bool:
        return self.kind == Kind.MEMORY and self.instruction.opcode not in ("ld", "ldu")


def _specials() -> dict[str, Located]:
    in_warp = ("ctaid_x", "ctaid_y", "ctaid_z", "smid", "warpid", "clock")
    found = {}
    for place, record, names in (
        (Place.WARP, Warp, in_warp),
        (Place.THREAD, ThreadNumbers, ThreadNumbers.layouts),
        (Place.CONSTANT, LaunchConstants, LaunchConstants.layouts),
    ):
        for name in names:
            spelling = f"{name[:-2]}.{name[-1]}" if name[-2] == "_" else name
            found[f"%{spelling}"] = Located(place, record.offset_of(name))
    return found | {"%clock64": found["%clock"]}


SPECIAL_REGISTERS = _specials()


def literal_bits(value: int | Real, type: Type) -> int:
    """A number in the text, as the bits of the type that its use gives it."""
    if type.kind == "predicate":
        return int(value != 0)
    if isinstance(value, int):
        if type.kind != "float" or type.name not in ("f32", "f64"):
            return value % (1 << type.bits)
        value = Real(float(value))
    if type.bits == 64 and (type.kind == "float" or value.single_bits is None):
        return int.from_bytes(struct.pack("<d", value.value), "little")
    if value.single_bits is not None and type.bits >= 32:
        return value.single_bits
    if type.bits != 32 and type.name != "f16":
        raise Unsupported(f"cannot take {value.value} as a .{type}")
    with np.errstate(over="ignore"):
        return int(np.array(value.value).astype(f"f{type.bytes}").view(f"u{type.bytes}"))


class _Decoder:
    def __init__(self, instruction: Instruction, function: Function, module: Module) -> None:
        form = find_form(instruction.opcode, instruction.modifiers)
        if form is None:
            is_known = instruction.opcode in TABLE
            raise Unsupported(f"is not implemented{' with these modifiers' * is_known}")
        self.function, self.module, self.form = function, module, form
        self.decoded = Decoded(instruction, form, form.definition.kind)

    def atom(self, operand: Operand, type: Type) -> Atom:
        match unwrapped(operand):
            case Register() as register:
                return self._fitting(register, type)
            case Not(Register() as register) if type.kind == "predicate":
                return Not(self._fitting(register, type))
            case (int() | Real()) as number:
                return Located(Place.IMMEDIATE, literal_bits(number, type))
            case Variable() as variable if type.kind != "predicate":
                return self._address_of(variable, 0)
            case Offset(Variable() as variable, amount) if type.kind != "predicate":
                return self._address_of(variable, amount)
            case Vector((only,)):
                return self.atom(only, type)
            case Name(text) if text in SPECIAL_REGISTERS and type.kind != "predicate":
                if text.startswith("%clock") and self.decoded.kind == Kind.COMPUTE:
                    self.decoded.kind = Kind.CLOCK
                return SPECIAL_REGISTERS[text]
            case Name(text) if self.module.defines(text) and type.kind != "predicate":
                return AddressOf(self.module.aliases.get(text, text))
        for leaf in leaves(operand):
            if isinstance(leaf, Name):
                raise Unsupported(f"uses {leaf.text}, which is not declared or not implemented")
        raise Unsupported(f"has an operand that cannot be a .{type}")

    def _address_of(self, variable: Variable, offset: int) -> AddressOf:
        if variable.type.kind == "opaque" or variable.space in ("tex", "sreg", "reg"):
            raise Unsupported(f"uses {variable.name}, a kind of variable that is not implemented")
        if "extern" in variable.qualifiers and variable.space != "shared":
            raise Unsupported(f"uses {variable.name}, which is defined in another module")
        return AddressOf(variable, offset)

    def _fitting(self, register: Register, type: Type) -> Register:
        """A register may be wider than its use (PTX ISA, "Operand Size Exceeding ...")."""
        own = register.type
        if own.bits > 64:
            raise Unsupported(f"uses {register.name}, and .{own} registers are not implemented")
        if (own.kind == "predicate") != (type.kind == "predicate") or own.bits < type.bits:
            raise Unsupported(f"needs a .{type} where {register.name} is a .{own}")
        return register

    def _argument(self, operand: Operand, type: Type, is_result: bool) -> Argument:
        parts = operand.items if isinstance(operand, Vector) else (operand,)
        if len(parts) != 1:
            if self.decoded.instruction.opcode != "mov" or len(parts) not in (2, 4):
                raise Unsupported("has a vector where it needs a scalar")
            if type.bits < 8 * len(parts):
                raise Unsupported(f"cannot split a .{type} into {len(parts)}")
            type = TYPES[f"b{type.bits // len(parts)}"]
        if not is_result:
            return tuple(self.atom(part, type) for part in parts)
        atoms = tuple(
            Located(Place.SINK) if part == Name("_") else self.atom(part, type) for part in parts
        )
        if not all(isinstance(atom, Register) or atom == Located(Place.SINK) for atom in atoms):
            raise Unsupported("needs a register for its result")
        return atoms

    def _bind(self, wanted: tuple[str, ...], given: list[Operand], is_result: bool) -> None:
        decoded = self.decoded
        bound = decoded.results if is_result else decoded.inputs
        spare = len(given) - sum(name[-1] != "?" and name != "carry" for name in wanted)
        if not 0 <= spare <= sum(name[-1] == "?" for name in wanted):
            raise Unsupported("has the wrong number of operands")
        for name in wanted:
            if name[-1] == "?" and (spare := spare - 1) < 0:
                continue
            operand = CARRY if name == "carry" else given.pop(0)
            if name == "[]":
                self._bind_address(operand)
                continue
            parts: tuple[Operand, ...] = (operand,)
            if name[-1] == "*" and self.form.vector > 1:
                parts = operand.items if isinstance(operand, Vector) else ()
                if len(parts) != self.form.vector:
                    raise Unsupported(f"needs a vector of {self.form.vector}")
            type = self.form.type_of(name)
            if name == "u64" and isinstance(operand, Register):  # an address of either width
                type = TYPES["u64" if operand.type.bits == 64 else "u32"]
            bound += [(type, self._argument(part, type, is_result)) for part in parts]

    def _bind_address(self, operand: Operand) -> None:
        if not isinstance(operand, Address) or operand.more:
            raise Unsupported("needs an address in [ ]")
        if self.form.type.bytes * self.form.vector > 32:
            raise Unsupported("would move more than 32 bytes")
        decoded = self.decoded
        decoded.space = space_of(self.form)
        number = self._number(0 if operand.base is None else operand.base, operand.offset)
        variable = number.base.symbol if isinstance(number.base, AddressOf) else None
        if isinstance(variable, Variable):
            if decoded.space not in (Space.GENERIC, Space[variable.space.upper()]):
                raise Unsupported(f"cannot reach {variable.name}, which is in .{variable.space}")
            decoded.space = Space[variable.space.upper()]
        is_kernels = self.function.is_kernel and (not variable or variable in self.function.params)
        if decoded.space == Space.PARAM and not is_kernels:
            decoded.space = Space.LOCAL  # the parameters of calls lie in the frame
        decoded.numbers.append(number)

    def _number(self, operand: Operand, offset: int = 0) -> Number:
        is_narrow = isinstance(operand, Register) and operand.type.bits < 64
        atom = self.atom(operand, TYPES["u32" if is_narrow else "u64"])
        if isinstance(atom, Located) and atom.place != Place.IMMEDIATE:
            raise Unsupported("cannot take a special register here")
        return Number(atom, offset)

    def _bind_call(self) -> None:
        operands = list(self.decoded.instruction.operands)
        results = operands.pop(0) if operands and isinstance(operands[0], Group) else Group(())
        if not operands:
            raise Unsupported("names no function")
        callee = operands.pop(0)
        arguments = operands[0] if operands and isinstance(operands[0], Group) else Group(())
        if isinstance(callee, Name) and not self.module.defines(callee.text):
            raise Unsupported(f"needs {callee.text}, which is not in this file or implemented")
        self.decoded.numbers.append(self._number(callee))
        assert isinstance(results, Group)
        self.decoded.call_results = [self._passed(item) for item in results.items]
        self.decoded.call_arguments = [self._passed(item) for item in arguments.items]
        if any(not isinstance(x, Register | Variable) for x in self.decoded.call_results):
            raise Unsupported("needs a register or a .param for its result")

    def _passed(self, operand: Operand) -> Atom | Variable:
        if isinstance(operand, Variable) and operand.space == "param":
            if self.function.is_kernel and operand in self.function.params:
                raise Unsupported(f"cannot pass the kernel's own parameter {operand.name}")
            return operand
        if isinstance(operand, Register):
            return self._fitting(operand, operand.type)
        if isinstance(operand, int) or (isinstance(operand, Real) and operand.single_bits):
            return self.atom(operand, TYPES["b64"])
        raise Unsupported("can pass only registers, .param variables and integers")

    def _read_parameter_directly(self) -> None:
        """A kernel's parameter at a fixed offset is a constant, and needs no check when run."""
        decoded = self.decoded
        base, offset = decoded.numbers[0]
        if not isinstance(base, AddressOf) or not isinstance(base.symbol, Variable):
            return
        step, offset = self.form.type.bytes, offset + base.offset
        if 0 <= offset <= base.symbol.size_bytes - step * self.form.vector and offset % step == 0:
            decoded.inputs = [
                (self.form.type, (Parameter(base.symbol, offset + step * index),))
                for index in range(self.form.vector)
            ]
            decoded.form = find_form("mov", ("b64",)) or self.form
            decoded.kind, decoded.numbers = Kind.COMPUTE, []

    def decode(self) -> Decoded:
        decoded, definition = self.decoded, self.form.definition
        operands = list(decoded.instruction.operands)
        if decoded.instruction.guard is not None:
            decoded.guard = self.atom(decoded.instruction.guard, TYPES["pred"])
            if not decoded.reads:
                raise Unsupported("needs a predicate register for its guard")
        if decoded.kind == Kind.CALL:
            self._bind_call()
        elif decoded.kind == Kind.BRANCH_TABLE:
            decoded.numbers.append(self._number(operands[0]))
        elif decoded.kind != Kind.BRANCH:  # whose label the control-flow graph has checked
            if definition.results and operands:
                first = operands.pop(0)
                results: list[Operand] = (
                    list(children(first)) if isinstance(first, Pair) else [first]
                )
                self._bind(definition.results, results, is_result=True)
            elif definition.results:
                raise Unsupported("has no operands")
            self._bind(definition.inputs, list(operands), is_result=False)
        if decoded.kind == Kind.COLLECTIVE:
            decoded.numbers.append(self._number(operands[-1]))
        elif decoded.kind == Kind.BARRIER:
            decoded.numbers += map(self._number, operands[: len(operands) - ("red" in self.form)])
        elif decoded.kind == Kind.RETURN and self.function.is_kernel:
            decoded.kind = Kind.EXIT
        elif decoded.space == Space.PARAM and not decoded.writes_memory:
            self._read_parameter_directly()
        return decoded


def decode(instruction: Instruction, function: Function, module: Module) -> Decoded:
    return _Decoder(instruction, function, module).decode()
