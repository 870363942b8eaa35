"""Divergence and reconvergence.

A warp runs the lanes with the earliest program counter, and instructions are numbered so that
this reconverges as soon as possible (`ControlFlowGraph.order`). Lanes that seem to spin yield, so
a lock that is held in the same warp is released.
"""

from guru.execute.state import (
    LANES,
    NOWHERE,
    PATIENCE,
    Machine,
    Operation,
    Source,
    Stop,
    ThreadBlock,
    Warp,
)
from guru.native.functions import (
    count_bits,
    load_i64,
    load_u32,
    lowest_bit,
    native,
    record_at,
    vectorised,
)
from guru.native.lanes import Lanes, Row
from guru.native.records import address_of


@vectorised
def set_lanes(row: Row, lanes: Lanes, value: Lanes) -> None:
    row.store(value, lanes)


@vectorised
def lanes_equal_to(row: Row, value: Lanes) -> Lanes:
    return (row.load() == value).pack()


@vectorised
def least(row: Row, lanes: Lanes) -> Lanes:
    return row.load().reduce("min", lanes)


@native
def warp_of(machine: Machine, block: ThreadBlock, index: int) -> Warp:
    offset = machine.first_warp_offset + index * machine.warp_bytes
    return record_at(Warp, address_of(block) + offset)


@native
def predicate(warp: Warp, offset: int, flip: int) -> int:
    return load_u32(address_of(warp) + offset) ^ flip


@native
def value_of(source: Source, warp: Warp, lane: int) -> int:
    if source.row == 0:
        return source.offset
    if source.is_wide:
        return load_i64(address_of(warp) + source.row + 8 * lane) + source.offset
    return load_u32(address_of(warp) + source.row + 4 * lane) + source.offset


@native
def fail(machine: Machine, warp: Warp, why: Stop, lane: int, value: int) -> None:
    machine.stop = why
    machine.fault.warp = address_of(warp)
    machine.fault.pc = warp.pc if warp.active >> lane & 1 else warp.lane_pc[lane]
    machine.fault.lane = lane
    machine.fault.value = value


@native
def park(warp: Warp, lanes: int, pc: int) -> None:
    """Take lanes out of the active group. The caller ends with `regroup`."""
    if warp.active == warp.alive:
        warp.spin = 0
        warp.fewest_spinning = LANES
    set_lanes(warp.lane_pc, lanes, pc)
    warp.active &= ~lanes


@native
def regroup(warp: Warp) -> None:
    """Choose the lanes that run next, when all are parked. None do if all are at a barrier."""
    runnable = warp.alive & ~warp.blocked
    if runnable == 0:
        return
    if runnable & ~warp.yielded == 0:
        warp.yielded = 0
    warp.pc = least(warp.lane_pc, runnable & ~warp.yielded)
    warp.active = lanes_equal_to(warp.lane_pc, warp.pc) & runnable
    warp.yielded &= ~warp.active
    warp.join_pc = min(least(warp.lane_pc, runnable & ~warp.yielded & ~warp.active), NOWHERE)


@native
def go_to(warp: Warp, pc: int) -> None:
    if pc < warp.join_pc:
        warp.pc = pc
    else:
        park(warp, warp.active, pc)
        regroup(warp)


@native
def give_way(warp: Warp, lanes: int) -> None:
    """Let every other lane go before these parked ones."""
    everyone_has = warp.alive & ~warp.blocked & ~warp.yielded & ~lanes == 0
    warp.yielded = lanes if everyone_has else warp.yielded | lanes


@native
def _spin(machine: Machine, warp: Warp, lanes: int, amount: int) -> bool:
    """Note a turn of a loop, and say whether its lanes should now yield."""
    machine.spin += amount
    if lanes == warp.alive:
        return False
    if count_bits(lanes) < warp.fewest_spinning:  # some have left the loop, so it makes progress
        warp.fewest_spinning = count_bits(lanes)
        warp.spin = 0
    warp.spin += amount
    if warp.spin < PATIENCE:
        return False
    warp.spin = 0
    return True


@native
def send(machine: Machine, warp: Warp, lanes: int, pc: int, spin: int) -> None:
    """Park lanes where a branch takes them."""
    if lanes:
        park(warp, lanes, pc)
        if spin and _spin(machine, warp, lanes, spin):
            give_way(warp, lanes)


@native
def branch(machine: Machine, warp: Warp, operation: Operation, taken: int) -> None:
    not_taken = warp.active & ~taken
    if taken == warp.alive:
        machine.spin += operation.spin
        warp.pc = operation.target
    elif not_taken == warp.alive:
        machine.spin += operation.next_spin
        warp.pc = operation.next
    else:
        send(machine, warp, taken, operation.target, operation.spin)
        send(machine, warp, not_taken, operation.next, operation.next_spin)
        regroup(warp)


@native
def branch_by_table(machine: Machine, warp: Warp, operation: Operation, lanes: int) -> None:
    table = operation.before
    for lane in range(LANES):
        index = value_of(operation.first, warp, lane)
        if lanes >> lane & 1 and not 0 <= index < table.stop - table.start:
            fail(machine, warp, Stop.BAD_TARGET, lane, index)
            return
    while lanes:
        lane = lowest_bit(lanes)
        index = value_of(operation.first, warp, lane)
        park(warp, 1 << lane, machine.branch_targets[table.start + index])
        lanes &= lanes - 1
    park(warp, warp.active, operation.next)
    regroup(warp)
