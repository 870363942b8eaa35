"""Encodes laid-out code as the tables that the engine executes."""

from collections.abc import Sequence

import numpy as np

from guru.errors import GuruError
from guru.execute.addresses import WINDOWS
from guru.execute.decoded import Atom, Decoded, Located, Number, Parameter
from guru.execute.frames import SAVED_BYTES, SLOT_BYTES, argument_offsets
from guru.execute.handlers import Shape, handlers_for
from guru.execute.isa.table import Form
from guru.execute.lowering import Code, LoweredFunction, Origin
from guru.execute.spinning import PLAIN_SPIN, POLLING_SPIN, is_synchronising
from guru.execute.state import (
    ALL_LANES,
    Kind,
    Operation,
    Place,
    Routine,
    Space,
    Transfer,
    Warp,
)
from guru.native.records import Table
from guru.ptx.syntax import Register, Variable, leaves

Fields = dict[str, int]  # of an `Operation`


class Tables:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._words: list[int] = []
        self._shapes: list[tuple[Fields, Shape]] = []
        self._parts: list[Fields] = []
        self._transfers: list[tuple[int, int, int, int]] = []
        self._targets: list[int] = []
        self._meetings: dict[Form, int] = {}
        rows = [self._lower(pc, origin) for pc, origin in enumerate(code.origins)]
        self.routines = self._routines()
        self.transfers = Table[Transfer](np.array(self._transfers, Transfer.dtype), Transfer)
        self.branch_targets = Table[int](np.array(self._targets, np.int32))
        self.operand_words = np.array([word % 2**64 for word in self._words], np.uint64)
        handlers = handlers_for(shape for _, shape in self._shapes)
        for fields, shape in self._shapes:
            fields["handler"] = handlers[shape]
        self.operations, self.parts = self._tabulate(rows), self._tabulate(self._parts)

    def _source(self, name: str, function: LoweredFunction, number: Number) -> Fields:
        place, word = self._code.locate(function, number.base)
        rows = {Place.IMMEDIATE: 0, Place.FRAME: Warp.offset_of("frame")}
        offset = number.offset + (word if place in rows else 0)
        return {
            f"{name}.row": rows.get(place, word),
            f"{name}.is_wide": place == Place.WIDE,
            f"{name}.offset": (offset + 2**63) % 2**64 - 2**63,
        }

    def _predicate(self, name: str, function: LoweredFunction, atom: Atom | None) -> Fields:
        place, word = self._code.locate(function, atom or Located(Place.IMMEDIATE, 1))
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
                fields |= self._meeting(function, decoded)
            case Kind.SYSTEM_CALL:
                fields["prints"] = decoded.system_call == "vprintf"
            case Kind.CALL:
                fields |= self._call(origin)
        return fields

    def _meeting(self, function: LoweredFunction, decoded: Decoded) -> Fields:
        """Where the engine finds the value that a lane offers to partners elsewhere."""
        if decoded.parts:
            return {}
        type, (value, *_) = decoded.inputs[0]
        if (
            isinstance(value, Located | Parameter)
            and self._code.locate(function, value).place != Place.IMMEDIATE
        ):
            return {}
        nothing, is_vote = Located(Place.IMMEDIATE, 0), type.kind == "predicate"
        return (
            {"meeting": self._meetings.setdefault(decoded.form, len(self._meetings) + 1)}
            | self._predicate("votes", function, value if is_vote else nothing)
            | self._source("second", function, Number(nothing if is_vote else value))
        )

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
            located = [
                (t, [self._code.locate(function, a) for a in atoms]) for t, atoms in arguments
            ]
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
        if callee and self._code.functions[callee].frame.argument_bytes != argument_bytes:
            cause = f"this call does not match the parameters of {callee}"
            raise GuruError(cause, self._code.kernel.path, decoded.instruction.line)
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
                place, word = self._code.locate(function, item)
                self._transfers.append((place, (word + 2**63) % 2**64 - 2**63, offset, 0))
        return {f"{name}.start": start, f"{name}.stop": len(self._transfers)}

    def _routines(self) -> Table[Routine]:
        routines: Table[Routine] = Table.of(Routine, len(self._code.data.function_numbers))
        routines.array["entry"] = -1
        for name, function in self._code.functions.items():
            if not function.source.function.is_kernel:
                live = function.allocation.named(function.allocation.live[0])
                passed = self._own(function, function.source.function.params)
                prologue = self._add_transfers("", function, [m for m in passed if m[0] in live])
                frame = function.frame
                routines.array[self._code.data.function_numbers[name]] = (
                    function.pcs[0], frame.size_bytes, frame.argument_bytes, (*prologue.values(),)
                )  # fmt: skip
        return routines

    def _tabulate(self, rows: list[Fields]) -> Table[Operation]:
        table: Table[Operation] = Table.from_rows(Operation, rows)
        table.array["operands"] = self.operand_words.ctypes.data + 8 * table.array["operands"]
        return table
