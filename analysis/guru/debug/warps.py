"""A copy of what one warp is doing, and of its registers by lane."""

from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from guru.execute.isa.expansion import is_scratch
from guru.execute.isa.table import dtype_of
from guru.execute.lowering import Code, LoweredFunction
from guru.execute.state import LANES, Place, Warp
from guru.ptx.syntax import Register
from guru.ptx.types import Type
from guru.timing.results import STALL_NAMES
from guru.timing.simulation import Simulation, WarpId
from guru.timing.state import REASON_BITS, Timer


@dataclass(frozen=True, eq=False)
class RegisterValues:
    name: str
    type: Type  # as the instructions that write it treat it
    values: NDArray[Any]  # by lane; floats that NumPy lacks come as their bits
    live: NDArray[np.bool_]  # a lane's value is kept only while it may still be read

    def differs_from(self, other: "RegisterValues") -> NDArray[np.bool_]:
        """By lane, comparing bits, so that a NaN equals itself."""
        if self.values.dtype != other.values.dtype:
            return self.live
        bits = f"u{self.values.itemsize}"
        differs: NDArray[np.bool_] = self.values.view(bits) != other.values.view(bits)
        return differs | ~other.live


@final
@dataclass(frozen=True, eq=False)
class WarpState:
    id: WarpId
    status: str  # "not started", "ready", "finished", or the name of the stall that it waits on
    executed: int = 0
    line: int | None = None  # of the instruction that it executes next
    function: str | None = None
    text: str = ""
    active: int = 0  # lanes, as bits
    alive: int = 0
    parked_lines: frozenset[int] = frozenset()  # where its other lanes wait


def _lanes(mask: int) -> NDArray[np.bool_]:
    return (mask >> np.arange(LANES) & 1).astype(bool)


def _lane_pcs(warp: Warp) -> NDArray[np.int64]:
    """-1 for a lane that has exited."""
    pcs = np.where(_lanes(warp.active), warp.pc, warp.lane_pc.array)
    return np.where(_lanes(warp.alive), pcs, -1)


def warp_state(simulation: Simulation, id: WarpId) -> WarpState:
    slot = simulation.slot_of(id)
    if slot is None:
        return WarpState(id, "finished" if simulation.has_started(id) else "not started")
    warp = Warp.within(simulation.execution.warp_memory(slot, id.warp))
    if not warp.alive:
        return WarpState(id, "finished", warp.executed)
    model, origins = simulation.model, simulation.launch.code.origins
    number = slot * simulation.launch.warps_per_block + id.warp
    ready = Timer.within(model.timers.array[number * model.timer_bytes :]).ready
    is_waiting = ready >> REASON_BITS > simulation.cycle
    status = STALL_NAMES[ready % (1 << REASON_BITS)] if is_waiting else "ready"
    pcs = _lane_pcs(warp)
    pc = warp.pc if warp.active else int(pcs[pcs >= 0][0])
    others = {origins[other].decoded.instruction.line for other in set(pcs.tolist()) - {-1, pc}}
    origin = origins[pc]
    return WarpState(
        id,
        status if warp.active else "barrier",
        warp.executed,
        origin.decoded.instruction.line,
        origin.function.source.function.name,
        origin.decoded.instruction.text,
        warp.active,
        warp.alive,
        frozenset(others),
    )


def _read(
    code: Code, function: LoweredFunction, register: Register, memory: NDArray[np.uint8]
) -> NDArray[Any]:
    place, offset = code.locate(function, register)
    if place == Place.PREDICATE:
        return _lanes(int(memory[offset : offset + 4].view(np.uint32)[0]))
    row = np.frombuffer(memory, np.uint64 if place == Place.WIDE else np.uint32, LANES, offset)
    return row.astype(f"u{register.type.bytes}").view(dtype_of(function.value_types[register]))


def _natural_order(register: Register) -> tuple[str, int, str]:
    stem = register.name.rstrip("0123456789")
    return stem, len(register.name), register.name


def registers_of(simulation: Simulation, id: WarpId) -> list[RegisterValues]:
    """The live registers of the function that the warp is in, in the order of their names."""
    slot = simulation.slot_of(id)
    name = warp_state(simulation, id).function
    if slot is None or name is None:
        return []
    code, memory = simulation.launch.code, simulation.execution.warp_memory(slot, id.warp)
    function, pcs = code.functions[name], _lane_pcs(Warp.within(memory))
    live: dict[Register, NDArray[np.bool_]] = {}
    for pc in set(pcs.tolist()) - {-1}:
        origin = code.origins[pc]
        if origin.function is function:
            for register in function.allocation.named(function.allocation.live[origin.position]):
                live[register] = live.get(register, False) | (pcs == pc)
    return [
        RegisterValues(r.name, function.value_types[r], _read(code, function, r, memory), live[r])
        for r in sorted(live, key=_natural_order)
        if not is_scratch(r)
    ]
