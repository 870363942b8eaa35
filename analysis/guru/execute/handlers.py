"""Turns an instruction's meaning into machine code for 32 lanes.

A handler serves every instruction of one form whose operands lie in the same kinds of place. It
is called as `handler(warp, operand_words, lanes, host_addresses)`, takes a few milliseconds to
compile, and is compiled when a kernel first needs it.
"""

import itertools
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from llvmlite import ir

from guru.execute.isa.table import Context, Form, dtype_of
from guru.execute.state import ALL_LANES, LANES, Kind, Place, Warp
from guru.native import jit
from guru.native.lanes import Lanes, Row, each_lane, where
from guru.ptx.types import Type

Places = tuple[tuple[Type, tuple[Place, ...]], ...]

_WORD = ir.IntType(64)
_HANDLER = ir.FunctionType(_WORD, [_WORD] * 4)
_HOST_ROUNDING = {"rz": 0, "rn": 1, "rp": 2, "rm": 3}  # as `llvm.set.rounding` numbers them
_ROW_TYPES = {Place.NARROW: np.uint32, Place.WIDE: np.uint64, Place.THREAD: np.uint32}


@dataclass(frozen=True)
class Shape:
    form: Form
    results: Places
    inputs: Places


@dataclass(frozen=True, eq=False)
class _Operand:
    """One register or constant, read and written as unsigned bits: all lanes, or just one."""

    warp: Lanes
    place: Place
    word: Lanes

    def _field(self, name: str) -> Lanes:
        return self.warp + Warp.offset_of(name)

    @property
    def _row(self) -> Row:
        if self.place == Place.FRAME:
            return Row(self._field("frame"), np.dtype(np.uint32), LANES)
        base = self._field("numbers").load(np.int64) if self.place == Place.THREAD else self.warp
        return Row(base + self.word, np.dtype(_ROW_TYPES[self.place]), LANES)

    def read(self, bits: int, lane: Lanes | None) -> Lanes:
        dtype = np.dtype(f"u{bits // 8}" if bits > 1 else bool)
        if self.place in (Place.PREDICATE, Place.NOT_PREDICATE):
            truth = (self.warp + self.word).load(np.uint32).unpack(LANES)
            return ~truth if self.place == Place.NOT_PREDICATE else truth
        if self.place == Place.IMMEDIATE:
            value = self.word
        elif self.place == Place.WARP:
            value = (self.warp + self.word).load(dtype)
        elif self.place == Place.CONSTANT:
            value = (self._field("constants").load(np.int64) + self.word).load(dtype)
        else:
            row = self._row
            value = row.load() if lane is None else row.at(lane).load(row.dtype)
            value = value + self.word if self.place == Place.FRAME else value
        return value.astype(dtype).broadcast(LANES if lane is None else None)

    def write(self, value: Lanes, active: Lanes, lane: Lanes | None) -> None:
        """A signed value that is narrower than its register is extended (PTX ISA, `ld`, `cvt`)."""
        if self.place == Place.PREDICATE:
            at = self.warp + self.word
            lanes = active if lane is None else active.constant(1) << lane
            at.store(at.load(np.uint32) & ~lanes | value.broadcast(LANES).pack() & lanes)
        elif self.place != Place.SINK and lane is None:
            self._row.store(value, active)
        elif self.place != Place.SINK and lane is not None:
            self._row.at(lane).store(value.astype(self._row.dtype))


class _Writer:
    def __init__(self, function: ir.Function, shape: Shape) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())
        warp, words, active, self.host = (Lanes(self.builder, x, np.int64) for x in function.args)
        form = shape.form
        self.op = Context(form.definition, form.modifiers, form.types, active.astype("u4"), warp)
        index = itertools.count()
        self.results, self.inputs = (
            [
                (type, [_Operand(warp, p, (words + 8 * next(index)).load(np.int64)) for p in parts])
                for type, parts in places
            ]
            for places in (shape.results, shape.inputs)
        )

    def _read(self, lane: Lanes | None = None) -> list[Lanes]:
        values = []
        for type, parts in self.inputs:
            bits = type.bits // len(parts)
            value = parts[0].read(bits, lane)
            for index, part in enumerate(parts[1:], 1):
                whole = f"u{type.bytes}"
                value = value.astype(whole) | part.read(bits, lane).astype(whole) << index * bits
            values.append(value.view(dtype_of(type)))
        return values

    def _write(self, values: Iterable[Lanes], lane: Lanes | None = None) -> None:
        for (type, parts), value in zip(self.results, values, strict=False):
            bits = type.bits // len(parts)
            value = value.unsigned if value.dtype.kind == "f" else value
            for index, part in enumerate(parts):
                piece = (value >> index * bits).astype(f"u{bits // 8}") if len(parts) > 1 else value
                part.write(piece, self.op.active, lane)

    def _compute(self) -> None:
        assert self.op.definition.meaning
        op, inputs = self.op, self._read()
        if op.definition.kind == Kind.COLLECTIVE:  # other lanes may be at another instruction
            offered = (op.warp + Warp.offset_of("offered")).load(np.int64, LANES)
            raw = offered.astype(
                bool if inputs[0].dtype == bool else f"u{inputs[0].dtype.itemsize}"
            )
            inputs[0] = where(op.active.unpack(LANES), inputs[0], raw.view(inputs[0].dtype))
            op = replace(op, active=op.active | (op.warp + Warp.offset_of("visitors")).load("u4"))
        results = self.op.definition.meaning(op, *inputs)
        self._write([results] if isinstance(results, Lanes) else results)

    def _move(self, address: Lanes, lane: Lanes | None) -> None:
        """One lane's access or, with no lane, those of a whole warp that lie side by side."""
        op, inputs = self.op, self._read(lane)
        places = [address + op.type.bytes * index for index in range(op.vector)]
        if op.definition.opcode == "st":
            for place, value in zip(places, inputs, strict=False):
                place.store(value)
            return
        olds = [place.load(dtype_of(op.type), LANES if lane is None else None) for place in places]
        if meaning := op.definition.meaning:
            operands = [inputs] if op.vector == 1 else [[value] for value in inputs]
            for index, (place, others) in enumerate(zip(places, operands, strict=False)):
                new = meaning(op, olds[index], *others)
                if isinstance(new, tuple):  # it has a result other than the old value
                    new, olds[index] = new
                place.store(new)
        self._write(olds, lane)

    def _access(self) -> None:
        op, host = self.op, Row(self.host, np.dtype(np.int64), LANES)
        if op.vector == 1 and not op.definition.meaning:
            addresses = host.load()
            in_a_row = addresses == addresses.lane_numbers() * op.type.bytes + addresses.single
            with self.builder.if_then((in_a_row.pack() & op.active == ALL_LANES).value):
                self._move(addresses.single, None)
                self.builder.ret(_WORD(0))
        with each_lane(op.active) as lane:
            self._move(host.at(lane).load(np.int64), lane)

    def write(self) -> None:
        if self.op.definition.kind == Kind.MEMORY:
            self._access()
        else:
            self._compute()
        self.builder.ret(_WORD(0))


def _write_handler(module: ir.Module, name: str, shape: Shape) -> None:
    handler = ir.Function(module, _HANDLER, name)
    rounding = shape.form.choice("rz|rm|rp")
    if not rounding:
        _Writer(handler, shape).write()
        return
    # LLVM may move arithmetic across a change of rounding mode, but not out of a call.
    body = ir.Function(module, _HANDLER, f"{name}.body")
    body.linkage = "internal"
    _Writer(body, shape).write()
    builder, mode = ir.IRBuilder(handler.append_basic_block()), ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [mode])
    set_rounding = module.declare_intrinsic("llvm.set.rounding", fnty=signature)
    builder.call(set_rounding, [mode(_HOST_ROUNDING[rounding])])
    builder.call(body, handler.args)
    builder.call(set_rounding, [mode(_HOST_ROUNDING["rn"])])
    builder.ret(_WORD(0))


_compiled: dict[Shape, int] = {}
_lock = threading.Lock()


def handlers_for(shapes: Iterable[Shape]) -> dict[Shape, int]:
    """The address of each shape's machine code."""
    wanted = dict.fromkeys(shapes)
    with _lock:
        missing = [shape for shape in wanted if shape not in _compiled]
        names = [f"handler.{len(_compiled) + index}" for index in range(len(missing))]
        if missing:
            module = ir.Module()
            for name, shape in zip(names, missing, strict=True):
                _write_handler(module, name, shape)
            _compiled.update(zip(missing, jit.link(jit.assemble(module), names), strict=True))
        return {shape: _compiled[shape] for shape in wanted}
