"""Thread blocks: starting one, its barriers, and its warps' exits."""

from guru.execute.state import (
    ALL_LANES,
    BARRIERS,
    FRAME_ALIGN,
    LANES,
    NOWHERE,
    Barrier,
    Machine,
    Operation,
    Stop,
    ThreadBlock,
    Warp,
)
from guru.execute.warps import fail, lanes_equal_to, park, predicate, regroup, value_of, warp_of
from guru.native.functions import call, clear_bytes, count_bits, lowest_bit, native, record_at
from guru.native.records import address_of

# After a warp's frames come its return addresses, one for each lane and possible frame.
STACK_COPIES = LANES + 4 * LANES // FRAME_ALIGN


@native
def block_in(machine: Machine, slot: int) -> ThreadBlock:
    return record_at(ThreadBlock, address_of(machine.slots) + slot * machine.slot_bytes)


@native
def start_block(machine: Machine, slot: int, index: int, unit: int, first_warpid: int) -> None:
    """Registers, shared memory and the kernel's frame start as zeros, so that runs repeat."""
    block = block_in(machine, slot)
    clear_bytes(address_of(block), machine.slot_bytes)
    block.index = index
    block.slot = slot
    block.running = machine.warps_per_block
    launch = machine.constants[0]
    rows, x = divmod(index, launch.nctaid_x)
    z, y = divmod(rows, launch.nctaid_y)
    for number in range(machine.warps_per_block):
        warp = warp_of(machine, block, number)
        warp.ctaid_x, warp.ctaid_y, warp.ctaid_z = x, y, z
        warp.smid = unit
        warp.warpid = first_warpid + number
        warp.constants = address_of(launch)
        warp.numbers = address_of(machine.numbers[number])
        warp.index = number
        warp.block = address_of(block)
        warp.pc = machine.entry
        warp.join_pc = NOWHERE
        warp.always = ALL_LANES
        warp.alive = warp.active = (1 << min(machine.threads_per_block - LANES * number, LANES)) - 1
        stack = (slot * machine.warps_per_block + number) * machine.stack_bytes * STACK_COPIES
        warp.stack = address_of(machine.stacks) + stack
        clear_bytes(warp.stack, machine.kernel_frame_bytes * LANES)


@native
def _let_go(machine: Machine, warp: Warp) -> None:
    """Blocked lanes stand on their barrier, and only now write its result and move on."""
    while warp.blocked:
        pc = warp.lane_pc[lowest_bit(warp.blocked)]
        lanes = lanes_equal_to(warp.lane_pc, pc) & warp.blocked
        operation = machine.code[pc]
        if operation.handler:
            call(operation.handler, warp, operation.operands, lanes, 0)
        park(warp, lanes, operation.next)
        warp.blocked &= ~lanes
    regroup(warp)


@native
def _release_if_complete(machine: Machine, block: ThreadBlock, barrier: Barrier) -> None:
    if barrier.arrived == 0 or barrier.arrived < (barrier.expected or block.running):
        return
    waiting = barrier.waiting
    block.released |= waiting
    block.waiting -= count_bits(waiting)
    while waiting:
        warp = warp_of(machine, block, lowest_bit(waiting))
        warp.voters, warp.votes = barrier.voters, barrier.votes
        _let_go(machine, warp)
        waiting &= waiting - 1
    barrier.arrived = barrier.waiting = barrier.voters = barrier.votes = 0


@native
def _check_for_deadlock(machine: Machine, block: ThreadBlock) -> None:
    if block.running and block.waiting == block.running:
        for number in range(machine.warps_per_block):
            warp = warp_of(machine, block, number)
            if warp.alive:
                fail(machine, warp, Stop.DEADLOCK, lowest_bit(warp.alive), warp.barrier)
                return


@native
def _arrive(machine: Machine, warp: Warp) -> None:
    """A warp arrives once all its live lanes have (PTX ISA, `barrier`)."""
    block = record_at(ThreadBlock, warp.block)
    barrier = block.barriers[warp.barrier]
    barrier.arrived += 1
    if machine.code[warp.lane_pc[lowest_bit(warp.blocked)]].arrives_only:
        _let_go(machine, warp)
    else:
        barrier.waiting |= 1 << warp.index
        block.waiting += 1
    _release_if_complete(machine, block, barrier)
    _check_for_deadlock(machine, block)


@native
def _go_on(machine: Machine, warp: Warp, operation: Operation) -> None:
    park(warp, warp.active, operation.next)
    if warp.blocked == warp.alive:
        _arrive(machine, warp)
    else:
        regroup(warp)


@native
def wait_at_barrier(machine: Machine, warp: Warp, operation: Operation, lanes: int) -> None:
    if lanes:
        lane = lowest_bit(lanes)
        number = value_of(operation.first, warp, lane)
        threads = value_of(operation.second, warp, lane)
        if not 0 <= number < BARRIERS or threads % LANES or not 0 <= threads <= LANES * LANES:
            fail(machine, warp, Stop.BAD_BARRIER, lane, number)
            return
        if warp.blocked and warp.barrier != number:
            fail(machine, warp, Stop.DEADLOCK, lane, number)
            return
        barrier = record_at(ThreadBlock, warp.block).barriers[number]
        barrier.expected = threads // LANES
        barrier.voters += count_bits(lanes)
        barrier.votes += count_bits(lanes & predicate(warp, operation.votes, operation.votes_flip))
        warp.barrier = number
        park(warp, lanes, warp.pc)
        warp.blocked |= lanes
    _go_on(machine, warp, operation)


@native
def exit_lanes(machine: Machine, warp: Warp, operation: Operation, lanes: int) -> None:
    warp.alive &= ~lanes
    warp.active &= ~lanes
    if warp.alive:
        _go_on(machine, warp, operation)
        return
    machine.executed_at_last_exit = machine.executed
    block = record_at(ThreadBlock, warp.block)
    block.running -= 1
    if block.waiting:  # a barrier does not wait for warps that have exited
        for number in range(BARRIERS):
            _release_if_complete(machine, block, block.barriers[number])
        _check_for_deadlock(machine, block)
