"""Lowers a linked kernel to the tables that the engine executes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import final

import networkx as nx
import numpy as np

from guru.errors import GuruError
from guru.execute.addresses import WINDOWS, align_up
from guru.execute.decoded import AddressOf, Atom, Decoded, Located, Number, Parameter
from guru.execute.frames import SAVED_BYTES, SLOT_BYTES, Frame, argument_offsets
from guru.execute.handlers import Shape, handlers_for
from guru.execute.linking import DecodedFunction, Linkage
from guru.execute.registers import POOLS, Allocation, pool_of
from guru.execute.spinning import PLAIN_SPIN, POLLING_SPIN, is_synchronising, polling_blocks
from guru.execute.state import (
    ALL_LANES,
    Kind,
    LaunchConstants,
    Operation,
    Place,
    Routine,
    Space,
    Transfer,
    Warp,
)
from guru.execute.variables import ModuleData, pack
from guru.native.records import HOST_LINE_BYTES, Table
from guru.ptx.syntax import Not, Register, Variable, leaves
from guru.ptx.types import Type

RECURSION_BYTES = 16 << 10  # the stack that a recursive kernel gets beyond one pass through it
MAX_STACK_BYTES = 512 << 10
MAX_PARAMETER_BYTES = 32764

Fields = dict[str, int]  # of an `Operation`


@final
@dataclass(eq=False)
class LoweredFunction:
    source: DecodedFunction
    allocation: Allocation
    frame: Frame
    pcs: list[int]  # by position in `source.decoded`
    polling: set[int]

    @cached_property
    def value_types(self) -> dict[Register, Type]:
        """What each register holds. Many compilers declare floats and integers alike as bits."""
        types = {register: register.type for register in self.allocation.registers}
        for decoded in self.source.decoded:
            for type, (atom, *others) in (*decoded.results, *decoded.inputs):
                if not isinstance(atom, Register) or others:
                    continue
                if types[atom].kind == "bits" and type.bits == atom.type.bits:
                    types[atom] = type
        return types


@dataclass(frozen=True)
class Origin:
    """The PTX behind one program counter."""

    function: LoweredFunction
    position: int

    @property
    def decoded(self) -> Decoded:
        return self.function.source.decoded[self.position]

    @property
    def is_written(self) -> bool:
        """False for the return that the end of a function implies."""
        return self.position < len(self.function.pcs) - 1


class Code:
    """One kernel with the functions that it calls, ready for any launch."""

    def __init__(self, linkage: Linkage, data: ModuleData) -> None:
        linkage.check()
        self.linkage, self.kernel, self._data = linkage, linkage.kernel, data
        self.origins: list[Origin] = []
        self.functions = {s.function.name: self._number(s) for s in linkage.callees_first}
        self.entry = self.functions[self.kernel.name].pcs[0]
        self.lines = [origin.decoded.instruction.line for origin in self.origins]
        decoded = [origin.decoded for origin in self.origins]
        self.opcodes = {each.instruction.opcode for each in decoded}
        # By program counter, what an instruction's first access does: the one that may be global.
        firsts = [each.accesses[0] if each.accesses else None for each in decoded]
        self.reads = np.array([bool(first and first.reads_memory) for first in firsts])
        self.writes = np.array([bool(first and first.writes_memory) for first in firsts])
        self.is_written = np.array([origin.is_written for origin in self.origins])
        self._lay_out_registers()
        self._lay_out_variables()
        self.stack_bytes = self._deepest_stack()

        self._words: list[int] = []
        self._shapes: list[tuple[Fields, Shape]] = []
        self._parts: list[Fields] = []
        self._transfers: list[tuple[int, int, int, int]] = []
        self._targets: list[int] = []
        rows = [self._lower(pc, origin) for pc, origin in enumerate(self.origins)]
        self.routines = self._routines()
        self.transfers = Table[Transfer](np.array(self._transfers, Transfer.dtype), Transfer)
        self.branch_targets = Table[int](np.array(self._targets, np.int32))
        self.operand_words = np.array([word % 2**64 for word in self._words], np.uint64)
        handlers = handlers_for(shape for _, shape in self._shapes)
        for fields, shape in self._shapes:
            fields["handler"] = handlers[shape]
        self.operations, self.parts = self._tabulate(rows), self._tabulate(self._parts)

    def _number(self, source: DecodedFunction) -> LoweredFunction:
        allocation = Allocation(source)
        pcs = [0] * len(source.decoded)
        polling = polling_blocks(source, self.linkage)
        function = LoweredFunction(source, allocation, Frame(source, allocation), pcs, polling)
        blocks = (source.cfg.blocks[index] for index in source.cfg.order)
        for position in (*(p for block in blocks for p in block.instructions), len(pcs) - 1):
            pcs[position] = len(self.origins)
            self.origins.append(Origin(function, position))
        return function

    def _lay_out_registers(self) -> None:
        allocations = [function.allocation for function in self.functions.values()]
        sizes = {pool: max(a.pool_sizes[pool] for a in allocations) for pool in POOLS}
        self._first_numbers = dict(zip(POOLS, accumulate(sizes.values(), initial=0), strict=False))
        self.register_count = sum(sizes.values())
        self._pool_offsets: dict[Place, int] = {}
        end = Warp.dtype.itemsize
        for pool, size_bytes in POOLS.items():
            self._pool_offsets[pool] = end
            end = align_up(end + sizes[pool] * size_bytes, HOST_LINE_BYTES)
        self.warp_bytes = end

    def _lay_out_variables(self) -> None:
        self.parameters, self.parameter_bytes = pack(self.kernel.params)
        if self.parameter_bytes > MAX_PARAMETER_BYTES:
            raise self._refusal(f"has more than {MAX_PARAMETER_BYTES} bytes of parameters")
        variables = sorted(self.linkage.variables, key=lambda variable: variable.line)
        shared = [variable for variable in variables if variable.space == "shared"]
        dynamic = [v for v in shared if "extern" in v.qualifiers or v.size_bytes == 0]
        self.shared, self.static_shared_bytes = pack(v for v in shared if v not in dynamic)
        alignment = max([16, *(variable.align for variable in dynamic)])
        self.dynamic_shared_offset = align_up(self.static_shared_bytes, alignment)
        self.uses_dynamic_shared = bool(dynamic)
        self._fixed_offsets = (
            self.parameters | self.shared | dict.fromkeys(dynamic, self.dynamic_shared_offset)
        )
        for variable in variables:
            if variable.space in ("global", "const"):
                self._data.address_of(variable)

    def _deepest_stack(self) -> int:
        groups = nx.condensation(self.linkage.calls)
        depths: dict[int, int] = {}
        for group in reversed(list(nx.topological_sort(groups))):
            own = sum(self.functions[n].frame.stride_bytes for n in groups.nodes[group]["members"])
            depths[group] = own + max((depths[callee] for callee in groups[group]), default=0)
        deepest = max(depths.values())
        if deepest > MAX_STACK_BYTES:
            raise self._refusal(f"needs more than {MAX_STACK_BYTES >> 10} KiB of local memory")
        return deepest + RECURSION_BYTES * (not nx.is_directed_acyclic_graph(self.linkage.calls))

    def _refusal(self, cause: str) -> GuruError:
        return GuruError(f"{self.kernel.name} {cause}", self.kernel.path, self.kernel.line)

    def register_number(self, function: LoweredFunction, register: Register) -> int:
        """Its place in the compact file, counting through all the pools."""
        return self._first_numbers[pool_of(register)] + function.allocation.slots[register]

    def locate(self, function: LoweredFunction, atom: Atom) -> Located:
        match atom:
            case Located():
                return atom
            case Register():
                pool, slot = pool_of(atom), function.allocation.slots[atom]
                return Located(pool, self._pool_offsets[pool] + POOLS[pool] * slot)
            case Not(Register() as register):
                return Located(Place.NOT_PREDICATE, self.locate(function, register).word)
            case Parameter(variable, offset):
                start = LaunchConstants.dtype.itemsize + self.parameters[variable]
                return Located(Place.CONSTANT, start + offset)
            case AddressOf(Variable() as variable, offset) if variable in function.frame.offsets:
                place = Place.IMMEDIATE if function.source.function.is_kernel else Place.FRAME
                return Located(place, function.frame.offsets[variable] + offset)
            case AddressOf(Variable() as variable, offset) if variable in self._fixed_offsets:
                return Located(Place.IMMEDIATE, self._fixed_offsets[variable] + offset)
        assert isinstance(atom, AddressOf)
        return Located(Place.IMMEDIATE, self._data.address_of(atom.symbol) + atom.offset)

    def _source(self, name: str, function: LoweredFunction, number: Number) -> Fields:
        place, word = self.locate(function, number.base)
        rows = {Place.IMMEDIATE: 0, Place.FRAME: Warp.offset_of("frame")}
        offset = number.offset + (word if place in rows else 0)
        return {
            f"{name}.row": rows.get(place, word),
            f"{name}.is_wide": place == Place.WIDE,
            f"{name}.offset": (offset + 2**63) % 2**64 - 2**63,
        }

    def _predicate(self, name: str, function: LoweredFunction, atom: Atom | None) -> Fields:
        place, word = self.locate(function, atom or Located(Place.IMMEDIATE, 1))
        if place == Place.IMMEDIATE:
            return {name: Warp.offset_of("always"), f"{name}_flip": 0 if word else ALL_LANES}
        return {name: word, f"{name}_flip": ALL_LANES * (place == Place.NOT_PREDICATE)}

    def _work(self, function: LoweredFunction, decoded: Decoded) -> Fields:
        """What an instruction has in common with a part of one."""
        fields = {"kind": decoded.kind, "frame_bytes": function.frame.size_bytes}
        fields |= self._predicate("guard", function, decoded.guard)
        for name, number in zip(("first", "second"), decoded.numbers, strict=False):
            fields |= self._source(name, function, number)
        if decoded.parts:
            fields["parts.start"] = len(self._parts)
            for part in decoded.parts:
                self._parts.append(self._work(function, part))
                self._parts[-1]["target"] = len(self._parts) + part.skips
            fields["parts.stop"] = len(self._parts)
        elif decoded.kind == Kind.MEMORY or (decoded.form.definition.meaning and not decoded.skips):
            self._add_operands(fields, function, decoded)
        if decoded.kind == Kind.MEMORY:
            fields |= self._memory(decoded)
        return fields

    def _lower(self, pc: int, origin: Origin) -> Fields:
        function, position, decoded = origin.function, origin.position, origin.decoded
        fields = self._work(function, decoded)
        fields["next"] = pc
        if decoded.kind == Kind.RETURN:
            results = function.source.function.results
            fields |= self._add_transfers("before", function, self._own(function, results))
        if not origin.is_written:
            return fields
        cfg = function.source.cfg
        fields["next"] = function.pcs[position + 1]
        targets = [function.pcs[target] for target in cfg.targets[position]]
        is_polling = cfg.block_of[position] in function.polling
        spin = POLLING_SPIN if is_polling else PLAIN_SPIN
        match decoded.kind:
            case Kind.MEMORY:
                fields["signals"] = decoded.writes_memory and is_synchronising(decoded) > is_polling
            case Kind.BRANCH:
                # An edge counts if it closes a loop, at once or by falling through into its header.
                fields["target"] = targets[0]
                fields["spin"] = spin * self._closes_loop(origin, cfg.targets[position][0])
                fields["next_spin"] = spin * self._closes_loop(origin, position + 1)
            case Kind.BRANCH_TABLE:
                fields["before.start"] = len(self._targets)
                self._targets += targets
                fields["before.stop"] = len(self._targets)
            case Kind.BARRIER:
                votes = decoded.inputs[-1][1][0] if "red" in decoded.form else None
                fields |= self._predicate("votes", function, votes)
                fields["arrives_only"] = "arrive" in decoded.form
            case Kind.COLLECTIVE:
                fields["meets_anywhere"] = "warp" in decoded.form
            case Kind.SYSTEM_CALL:
                fields["prints"] = decoded.system_call == "vprintf"
            case Kind.CALL:
                fields |= self._call(origin)
        return fields

    @staticmethod
    def _closes_loop(branch: Origin, position: int) -> bool:
        function = branch.function
        cfg, pcs = function.source.cfg, function.pcs
        while pcs[position] > pcs[branch.position] and position < len(pcs) - 1:
            position = cfg.blocks[cfg.block_of[position]].instructions[-1]
            if cfg.targets[position] or not cfg.falls_through(position):
                return False
            position += 1
        return pcs[position] <= pcs[branch.position]

    def _add_operands(self, fields: Fields, function: LoweredFunction, decoded: Decoded) -> None:
        fields["operands"] = len(self._words)
        places = []
        for arguments in (decoded.results, decoded.inputs):
            located = [(t, [self.locate(function, a) for a in atoms]) for t, atoms in arguments]
            self._words += [part.word for _, parts in located for part in parts]
            places.append(tuple((t, tuple(part.place for part in parts)) for t, parts in located))
        self._shapes.append((fields, Shape(decoded.form, *places)))

    @staticmethod
    def _memory(decoded: Decoded) -> Fields:
        return {
            "space": decoded.space,
            "size_bytes": decoded.form.type.bytes * decoded.form.vector,
            "reads": decoded.reads_memory,
            "writes": decoded.writes_memory,
            "window": WINDOWS[decoded.space],
            "address_mask": -1 if decoded.space in (Space.GLOBAL, Space.GENERIC) else 2**32 - 1,
        }

    def _call(self, origin: Origin) -> Fields:
        function, decoded = origin.function, origin.decoded
        frame, passed = function.frame, [*decoded.call_results, *decoded.call_arguments]
        *offsets, argument_bytes = argument_offsets(passed)
        callee = decoded.callee
        if callee and self.functions[callee].frame.argument_bytes != argument_bytes:
            cause = f"this call does not match the parameters of {callee}"
            raise GuruError(cause, self.kernel.path, decoded.instruction.line)
        moves = [(x, frame.stride_bytes + at) for x, at in zip(passed, offsets, strict=True)]
        saves: list[tuple[Atom | Variable, int]] = [
            (register, frame.saved_offset + SAVED_BYTES * index)
            for index, register in enumerate(frame.saved[origin.position])
        ]
        results = len(decoded.call_results)
        return (
            {"argument_bytes": argument_bytes}
            | self._add_transfers("before", function, saves + moves[results:])
            | self._add_transfers("after", function, saves + moves[:results])
        )

    @staticmethod
    def _own(function: LoweredFunction, variables: list[Variable]) -> list[tuple[Register, int]]:
        """The function's `.reg` parameters or results, each with its place in the frame."""
        declared = function.source.function.param_registers
        return [
            (register, function.frame.offsets[variable] + SLOT_BYTES * index)
            for variable in variables
            for index, register in enumerate(leaves(declared.get(variable)))
            if isinstance(register, Register)
        ]

    def _add_transfers(
        self, name: str, function: LoweredFunction, moves: Sequence[tuple[Atom | Variable, int]]
    ) -> Fields:
        start = len(self._transfers)
        for item, offset in moves:
            if isinstance(item, Variable):
                own = function.frame.offsets[item]
                self._transfers.append((Place.FRAME, own, offset, item.size_bytes))
            else:
                place, word = self.locate(function, item)
                self._transfers.append((place, (word + 2**63) % 2**64 - 2**63, offset, 0))
        return {f"{name}.start": start, f"{name}.stop": len(self._transfers)}

    def _routines(self) -> Table[Routine]:
        routines: Table[Routine] = Table.of(Routine, len(self._data.function_numbers))
        routines.array["entry"] = -1
        for name, function in self.functions.items():
            if not function.source.function.is_kernel:
                live = function.allocation.named(function.allocation.live[0])
                passed = self._own(function, function.source.function.params)
                prologue = self._add_transfers("", function, [m for m in passed if m[0] in live])
                frame = function.frame
                routines.array[self._data.function_numbers[name]] = (
                    function.pcs[0], frame.size_bytes, frame.argument_bytes, (*prologue.values(),)
                )  # fmt: skip
        return routines

    def _tabulate(self, rows: list[Fields]) -> Table[Operation]:
        table: Table[Operation] = Table.from_rows(Operation, rows)
        table.array["operands"] = self.operand_words.ctypes.data + 8 * table.array["operands"]
        return table
