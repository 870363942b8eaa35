"""Follows a kernel's inputs through its registers, stack and calls, to see what each is used as.

The analysis ignores the order of instructions, and is allowed to be wrong: a trial run checks it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from guru.execute.constants import SPECIAL_REGISTERS
from guru.execute.decoded import AddressOf, Atom, Decoded, Located, Parameter
from guru.execute.linking import Linkage
from guru.execute.state import Kind, Place, Space
from guru.ptx.syntax import Register, Variable, leaves
from guru.ptx.types import Type

_PASSES = 6
_MOST_MARKS = 24
_COPIES = ("mov", "cvta", "selp", "shfl", "prmt", "#matrices")
_KEEP_A_BASE = ("add", "sub", "and", "or", "mad", "min", "max")
_INDICES = {
    SPECIAL_REGISTERS[f"%{n}.{axis}"]: f"{n}.{axis}" for n in ("tid", "ctaid") for axis in "xyz"
}


class Input(NamedTuple):
    """One scalar in a parameter, or in a module variable that the host is expected to set."""

    variable: Variable
    offset: int
    size_bytes: int


class Contents(NamedTuple):
    """What the kernel loads through a pointer."""

    pointer: "Input | Contents"


class Cell(NamedTuple):
    """The address of a variable, at an offset if that is known."""

    variable: Variable
    offset: int | None


class Mark(NamedTuple):
    """What a value came from: unchanged (0), with something added (1), or in any other way (2)."""

    origin: Input | Contents | Cell | str
    distance: int = 0


@dataclass
class Uses:
    types: Counter[Type] = field(default_factory=Counter)  # that it is computed with
    accessed: Counter[Type] = field(default_factory=Counter)  # through it, as a pointer
    stored: Type | None = None  # what made the values that are written through it
    is_surely_pointer: bool = False
    is_read: bool = False
    is_in_address: bool = False
    is_compared: bool = False
    is_multiplied: bool = False  # by an index, as the length of a row is
    is_step: bool = False  # by which a loop advances
    is_shift: bool = False


class Flows:
    def __init__(self, linkage: Linkage) -> None:
        self.uses: defaultdict[Input | Contents, Uses] = defaultdict(Uses)
        self.tiles: dict[str, int] = {}  # by axis, the constant by which %ctaid is multiplied
        self.indices: set[str] = set()  # such as "tid.y"
        self.needs_whole_warps = self.retries_atomics = False
        self._linkage, self.pointer_bytes = linkage, _pointer_bytes(linkage)
        self._marks: defaultdict[object, set[Mark]] = defaultdict(set)
        self._made_as: dict[Atom, Type] = {}
        self._staged: Type | None = None  # of what was last put in shared memory
        self._has_changed = True
        for _ in range(_PASSES):
            if self._has_changed:
                self._has_changed = False
                for source in reversed(linkage.callees_first):
                    for decoded in source.decoded:
                        self.needs_whole_warps |= decoded.kind == Kind.COLLECTIVE
                        self.retries_atomics |= "cas" in decoded.instruction.modifiers
                        for part in decoded.parts or [decoded]:
                            self._follow(part)

    def _add(self, holder: object, marks: Iterable[Mark]) -> None:
        held = self._marks[holder]
        if len(held) < _MOST_MARKS and (new := set(marks) - held):
            held |= new
            self._has_changed = True

    def _of(self, atom: Atom | Variable, size_bytes: int = 8) -> set[Mark]:
        match atom:
            case Register():
                return self._marks[atom]
            case Parameter(variable, offset):
                return self._input(variable, offset, size_bytes)
            case AddressOf(Variable() as variable, offset):
                return {Mark(Cell(variable, offset))}
            case Located() if atom in _INDICES:
                self.indices.add(_INDICES[atom])
                return {Mark(_INDICES[atom])}
        return set()

    def _input(self, variable: Variable, offset: int, size_bytes: int) -> set[Mark]:
        origin = Input(variable, offset, size_bytes)
        self.uses[origin].is_surely_pointer |= "ptr" in variable.qualifiers
        return {Mark(origin)}

    def _uses(self, marks: Iterable[Mark], most_distance: int = 2) -> list[Uses]:
        near = (mark.origin for mark in marks if mark.distance <= most_distance)
        return [self.uses[origin] for origin in near if isinstance(origin, Input | Contents)]

    def _follow(self, decoded: Decoded) -> None:
        if decoded.kind == Kind.MEMORY:
            self._access(decoded)
        elif decoded.callee:
            self._call(decoded, decoded.callee)
        elif decoded.inputs:
            self._compute(decoded)

    def _compute(self, decoded: Decoded) -> None:
        opcode = decoded.form.definition.opcode
        inputs = [
            (t, {m for a in atoms for m in self._of(a, t.bytes)}) for t, atoms in decoded.inputs
        ]
        copied = self._made_as.get(decoded.inputs[0][1][0]) if opcode in _COPIES else None
        if made_as := next((t for t in decoded.form.types[:1] if t.kind == "float"), copied):
            self._made_as |= dict.fromkeys(decoded.writes, made_as)
        if opcode == "mov" and len(decoded.results) == len(inputs):
            for (_, atoms), (_, marks) in zip(decoded.results, inputs, strict=True):
                for atom in atoms:
                    self._add(atom, marks)
            return
        last = decoded.inputs[-1][1][0]
        constant = (
            last.word if isinstance(last, Located) and last.place == Place.IMMEDIATE else None
        )
        results: set[Mark] = set()
        for position, (type, marks) in enumerate(inputs):
            type = decoded.form.types[1] if opcode == "#mma" else type
            self._note_use(decoded, position, type, marks, [m for _, m in inputs])
            is_base = (
                opcode in _KEEP_A_BASE
                and (opcode != "mad" or position == 2)
                and (opcode, position) != ("sub", 1)
            )
            is_widened = opcode == "cvt" and all(t.kind != "float" for t in decoded.form.types)
            distance = 0 if opcode in _COPIES else 1 if is_base or is_widened else 2
            for origin, own in marks:
                if not isinstance(origin, Cell):
                    results.add(Mark(origin, max(own, distance)))
                elif distance < 2:
                    is_step = (
                        opcode in ("add", "or")
                        and constant is not None
                        and origin.offset is not None
                    )
                    moved = (
                        (origin.offset or 0) + ((constant or 0) + 2**31) % 2**32 - 2**31
                        if is_step
                        else None
                    )
                    results.add(Mark(origin if distance == 0 else Cell(origin.variable, moved)))
        if opcode != "setp":
            for register in decoded.writes:
                self._add(register, results)

    def _note_use(
        self, decoded: Decoded, position: int, type: Type, marks: set[Mark], inputs: list[set[Mark]]
    ) -> None:
        opcode = decoded.form.definition.opcode
        for uses in self._uses(marks, 0):
            uses.types[type] += type.kind != "bits" and opcode not in _COPIES
        for uses in self._uses(marks, 1):
            uses.is_surely_pointer |= opcode == "cvta" and "to" in decoded.form
            uses.is_shift |= opcode in ("shl", "shr") and position == 1
        is_factor = opcode in ("mul", "mad") and position < 2 and type.kind != "float"
        is_step = (
            opcode == "add"
            and position < 2
            and decoded.inputs[1 - position][1][0] in decoded.writes
        )
        for uses in self._uses(marks):
            uses.is_step |= is_step
            uses.is_compared |= opcode in ("setp", "div", "rem")
            uses.is_multiplied |= is_factor and any(
                isinstance(m.origin, str | Input) for m in inputs[1 - position]
            )
        if position == 0 and (is_factor or opcode == "shl"):
            factor = decoded.inputs[1][1][0]
            for origin, distance in marks:
                if (
                    isinstance(origin, str)
                    and origin[0] == "c"
                    and distance == 0
                    and isinstance(factor, Located)
                    and factor.place == Place.IMMEDIATE
                ):
                    self.tiles.setdefault(
                        origin[-1], 1 << factor.word % 32 if opcode == "shl" else factor.word
                    )

    def _access(self, decoded: Decoded) -> None:
        (base, offset), type = decoded.numbers[0], decoded.form.type
        address = self._of(base)
        cells = [mark.origin for mark in address if isinstance(mark.origin, Cell)]
        for uses in self._uses(address):
            uses.is_in_address = True
        pointers = (
            [] if decoded.space not in (Space.GLOBAL, Space.GENERIC) else self._pointers(address)
        )
        for pointer in pointers:
            self.uses[pointer].accessed[type] += 1
            self.uses[pointer].is_read |= decoded.reads_memory
            if decoded.inputs and (made_as := self._made_as.get(decoded.inputs[0][1][0])):
                self.uses[pointer].stored = made_as
        for index, (_, atoms) in enumerate(decoded.results):
            for cell in cells:
                self._add(atoms[0], self._in_cell(cell, offset + index * type.bytes, type))
            if decoded.space == Space.SHARED and self._staged:
                self._made_as[atoms[0]] = self._staged
            self._add(atoms[0], (Mark(Contents(p)) for p in pointers if _depth(p) < 2))
        for index, (_, atoms) in enumerate(decoded.inputs):
            if decoded.space == Space.SHARED:
                self._staged = self._made_as.get(atoms[0], self._staged)
            for variable, at in cells:
                place = None if at is None else at + offset + index * type.bytes
                self._add((variable, place), self._of(atoms[0]))

    def _pointers(self, address: set[Mark]) -> list[Input | Contents]:
        """Of several inputs that were added up to make an address, those that are its base."""
        near = [mark.origin for mark in address if mark.distance < 2]
        inputs = [x for x in near if isinstance(x, Input) and x.size_bytes == self.pointer_bytes]
        loaded = [x for x in near if isinstance(x, Contents) and self._is_wide(x)]
        found: list[Input | Contents] = [*inputs, *loaded]
        if sure := [x for x in found if self.uses[x].is_surely_pointer]:
            return sure
        return [] if any(isinstance(x, Cell) for x in near) and not inputs else [*inputs] or found

    def _is_wide(self, contents: Contents) -> bool:
        return any(
            type.bytes == self.pointer_bytes for type in self.uses[contents.pointer].accessed
        )

    def _in_cell(self, cell: Cell, offset: int, type: Type) -> set[Mark]:
        variable, at = cell.variable, None if cell.offset is None else cell.offset + offset
        is_for_host = (
            variable.space in ("const", "global") and variable.initializer is None and variable.line
        )
        if (is_for_host or variable in self._linkage.kernel.params) and at is not None:
            is_inside = 0 <= at <= variable.size_bytes - type.bytes and at % type.bytes == 0
            return (
                self._input(variable, at, type.bytes)
                if is_inside and variable.size_bytes < 1 << 16
                else set()
            )
        return self._marks[variable, at]

    def _call(self, decoded: Decoded, name: str) -> None:
        callee = self._linkage.functions[name].function
        pairs = [
            *zip(decoded.call_arguments, callee.params, strict=False),
            *zip(callee.results, decoded.call_results, strict=False),
        ]
        for pair in pairs:
            source, target = (
                next(leaves(callee.param_registers.get(x, x)), x) if isinstance(x, Variable) else x
                for x in pair
            )
            for at in range(0, source.size_bytes if isinstance(source, Variable) else 1, 4):
                marks = self._marks[(source, at) if isinstance(source, Variable) else source]
                self._add((target, at) if isinstance(target, Variable) else target, set(marks))


def _pointer_bytes(linkage: Linkage) -> int:
    """Before PTX 2.3 there was no `.address_size`, so 64-bit code shows only in its registers."""
    bases = (
        decoded.numbers[0][0]
        for source in linkage.callees_first
        for decoded in source.decoded
        if decoded.kind == Kind.MEMORY and decoded.space == Space.GLOBAL
    )
    is_wide = any(isinstance(base, Register) and base.type.bits == 64 for base in bases)
    return 8 if is_wide else linkage.module.address_bits // 8


def _depth(pointer: Input | Contents) -> int:
    return 1 + _depth(pointer.pointer) if isinstance(pointer, Contents) else 0
