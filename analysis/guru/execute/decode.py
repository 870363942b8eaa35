"""Matches an instruction to its row of the table, and checks its operands against that row."""

from dataclasses import replace

from guru.execute.constants import SPECIAL_REGISTERS, literal_bits
from guru.execute.decoded import (
    CARRY,
    AddressOf,
    Argument,
    Atom,
    Decoded,
    Located,
    Number,
    Parameter,
)
from guru.execute.isa.convert import space_of
from guru.execute.isa.expansion import Expansion, Guarded, components
from guru.execute.isa.packed import by_bytes, is_packed_parameter
from guru.execute.isa.table import TABLE, Form, Unsupported, find_form
from guru.execute.isa.video import check_selectors, is_video
from guru.execute.state import ALL_LANES, Kind, Place, Space
from guru.ptx.expressions import unwrapped
from guru.ptx.module import Module
from guru.ptx.syntax import (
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
    Selected,
    Variable,
    Vector,
    children,
    leaves,
)
from guru.ptx.types import TYPES, Type

SYSTEM_CALLS = {"vprintf": 2, "__assertfail": 5}  # with their numbers of arguments


def _form_of(instruction: Instruction, module: Module) -> Form:
    opcode, words = instruction.opcode, instruction.modifiers
    if "b128" in words and opcode in ("mov", "ld", "st"):
        words = (*(word for word in words if word != "b128"), "v2", "b64")
    form = None
    if "f32" in words and module.targets[:1] in (("sm_10",), ("sm_11",), ("sm_12",), ("sm_13",)):
        form = find_form(opcode, (*words, "ftz"))  # those GPUs always flush subnormal numbers
    form = form or find_form(opcode, words)
    if form is None or ("f64" in words and "map_f64_to_f32" in module.targets):
        raise Unsupported(f"is not implemented{' with these modifiers' * (opcode in TABLE)}")
    return form


def _without_selectors(instruction: Instruction, form: Form) -> tuple[Instruction, Form]:
    """A video instruction's `-b.h1` becomes `b`, with the modifiers `b=h1` and `-b`."""
    operands, notes = [], set()
    for name, operand in zip("dabc", instruction.operands, strict=False):
        while isinstance(operand, Selected):
            notes.add(f"-{name}" if operand.selector == "-" else f"{name}={operand.selector}")
            operand = operand.operand
        operands.append(operand)
    form = replace(form, modifiers=form.modifiers | notes)
    check_selectors(form, len(instruction.operands))
    return instruction._replace(operands=(*operands, *instruction.operands[4:])), form


class _Decoder:
    def __init__(self, instruction: Instruction, function: Function, module: Module) -> None:
        form = _form_of(instruction, module)
        if is_video(form):
            instruction, form = _without_selectors(instruction, form)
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
                if (
                    text.startswith(("%clock", "%globaltimer"))
                    and self.decoded.kind == Kind.COMPUTE
                ):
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
        """Only loads, stores and conversions take a register that is wider than their type."""
        own = register.type
        instruction = self.decoded.instruction
        may_be_wider = instruction.opcode in ("ld", "ldu", "st", "cvt") or not instruction.line
        widest = 64 if may_be_wider or type.bits < 16 else type.bits
        if (own.kind == "predicate") != (
            type.kind == "predicate"
        ) or not type.bits <= own.bits <= widest:
            raise Unsupported(f"needs a .{type} where {register.name} is a .{own}")
        return register

    def _argument(self, operand: Operand, type: Type, is_result: bool) -> Argument:
        parts = components(operand)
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
            if name[-1] == "+":
                parts = components(operand)
            elif name[-1] == "*" and self.form.vector > 1:
                parts = operand.items if isinstance(operand, Vector) else ()
                if len(parts) != self.form.vector:
                    raise Unsupported(f"needs a vector of {self.form.vector}")
            type = self.form.type_of(name)
            if name == "u64" and isinstance(operand, Register):  # an address of either width
                type = TYPES["u64" if operand.type.bits == 64 else "u32"]
            bound += [(type, self._argument(part, type, is_result)) for part in parts]

    def _bind_address(self, operand: Operand) -> None:
        operand = Expansion.address(operand)
        if self.decoded.kind != Kind.MEMORY:
            return  # a hint, which touches nothing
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
        if not isinstance(callee, Name) or self.module.defines(callee.text):
            self.decoded.numbers.append(self._number(callee))
        elif SYSTEM_CALLS.get(callee.text) == len(arguments.items):
            self.decoded.kind, self.decoded.system_call = Kind.SYSTEM_CALL, callee.text
        else:
            raise Unsupported(f"needs {callee.text}, which is not in this file or implemented")
        assert isinstance(results, Group)
        self.decoded.call_results = [
            self._passed(x) for item in results.items for x in components(item)
        ]
        self.decoded.call_arguments = [
            self._passed(x) for item in arguments.items for x in components(item)
        ]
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

    def _with_parts(self, expansion: Expansion) -> Decoded:
        decoded = self.decoded
        if decoded.kind == Kind.COLLECTIVE:
            decoded.numbers.append(Number(Located(Place.IMMEDIATE, ALL_LANES)))
        decoded.parts = self._parts(expansion.steps)
        decoded.space = next((access.space for access in decoded.accesses), Space.GENERIC)
        return decoded

    def _parts(self, steps: list[Instruction | Guarded]) -> list[Decoded]:
        parts: list[Decoded] = []
        for step in steps:
            if isinstance(step, Guarded):
                inner = self._parts(step.steps)
                skip = Decoded(self.decoded.instruction, self.form, Kind.BRANCH, step.guard)
                parts += [replace(skip, skips=len(inner)), *inner]
            else:
                part = decode(step, self.function, self.module)
                parts += part.parts or [part]
        return parts

    def _with_sums_first(self, operands: list[Operand]) -> Decoded:
        """`r + 1` as an operand is added up in a part of its own."""
        if self.decoded.kind not in (Kind.COMPUTE, Kind.MEMORY):
            raise Unsupported("cannot take a sum as an operand")
        instruction = self.decoded.instruction
        expansion = Expansion(self.form, instruction)
        for index, operand in enumerate(operands):
            if isinstance(operand, Offset) and isinstance(operand.base, Register):
                bits = max(operand.base.type.bits, 16)
                operands[index] = expansion.compute(f"add.u{bits}", operand.base, operand.amount)
        expansion.emit(instruction.name, *operands)
        self.decoded.kind = Kind.SEQUENCE
        return self._with_parts(expansion)

    def decode(self) -> Decoded:
        decoded, definition = self.decoded, self.form.definition
        operands = list(decoded.instruction.operands)
        if decoded.instruction.guard is not None:
            decoded.guard = self.atom(decoded.instruction.guard, TYPES["pred"])
            if not isinstance(decoded.guard, Register | Not):
                raise Unsupported("needs a predicate register for its guard")
        if definition.expansion:
            expansion = Expansion(self.form, decoded.instruction)
            definition.expansion(expansion)
            return self._with_parts(expansion)
        if any(isinstance(x, Offset) and isinstance(x.base, Register) for x in operands):
            return self._with_sums_first(operands)
        if is_packed_parameter(self.form, operands):
            decoded.kind = Kind.SEQUENCE
            return self._with_parts(by_bytes(self.form, decoded.instruction))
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
