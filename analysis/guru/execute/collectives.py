"""Gathers the lanes that a `.sync` instruction waits for, in a warp that has diverged.

They may be at one instruction or, from sm_70 on, at several of the same form
(PTX ISA, `shfl.sync`).
"""

from guru.execute.state import ALL_LANES, LANES, Machine, Operation, Stop, Warp
from guru.execute.warps import fail, give_way, lanes_equal_to, park, predicate, regroup, value_of
from guru.native.functions import call, lowest_bit, native


@native
def _passing(warp: Warp, operation: Operation) -> int:
    return predicate(warp, operation.guard, operation.guard_flip)


@native
def _at_twins(machine: Machine, warp: Warp, operation: Operation, lanes: int) -> int:
    """Those of the parked lanes that are about to execute the same form of instruction."""
    found = 0
    for lane in range(LANES):
        if lanes >> lane & 1 and operation.meeting:
            other = machine.code[warp.lane_pc[lane]]
            found |= _passing(warp, other) & (other.meeting == operation.meeting) << lane
    return found


@native
def _meet(machine: Machine, warp: Warp, lanes: int) -> None:
    """Carry out the instructions that these parked lanes stand on, as one."""
    for lane in range(LANES):
        if lanes >> lane & 1:
            operation = machine.code[warp.lane_pc[lane]]
            vote = predicate(warp, operation.votes, operation.votes_flip) >> lane & 1
            warp.offered[lane] = value_of(operation.second, warp, lane) + vote
    warp.visitors = lanes
    warp.excused |= lanes
    while lanes:
        pc = warp.lane_pc[lowest_bit(lanes)]
        together, operation = lanes_equal_to(warp.lane_pc, pc) & lanes, machine.code[pc]
        if operation.handler:
            call(operation.handler, warp, operation.operands, together, 0)
        lanes &= ~together
    warp.visitors = 0


@native
def _ready(machine: Machine, warp: Warp, operation: Operation, here: int) -> int:
    """The lanes here that can go on. Those that met others elsewhere go first, by themselves."""
    if here & warp.excused:
        return here & warp.excused
    parked = warp.alive & ~warp.blocked & ~warp.excused & ~here
    elsewhere = _at_twins(machine, warp, operation, parked)
    ready, meeting = here & ~_passing(warp, operation), 0
    for lane in range(LANES):
        members = value_of(operation.first, warp, lane) & ALL_LANES & warp.alive
        if (here & ~ready) >> lane & 1 and members & ~(here | elsewhere) == 0:
            ready |= 1 << lane
            meeting |= (
                members & (elsewhere | _passing(warp, operation)) if members & elsewhere else 0
            )
    if meeting:
        _meet(machine, warp, meeting)
    return here & meeting or ready


@native
def gather(machine: Machine, warp: Warp, operation: Operation) -> bool:
    """Make active those lanes whose partners have all arrived, if any have."""
    pc, runnable = warp.pc, warp.alive & ~warp.blocked
    park(warp, warp.active, pc)
    here = lanes_equal_to(warp.lane_pc, pc) & runnable
    ready = _ready(machine, warp, operation, here)
    if ready:
        warp.active = ready
        warp.yielded = warp.yielded & ~ready | here & ~ready
        warp.join_pc = 0  # regroup once the instruction is done
        return True
    warp.stuck = here | (warp.stuck if warp.stuck_at == warp.executed else 0)
    warp.stuck_at = warp.executed
    if warp.stuck == runnable:
        fail(machine, warp, Stop.DEADLOCK, lowest_bit(here), 0)
    give_way(warp, here)
    regroup(warp)
    return False
