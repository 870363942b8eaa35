"""One instruction of one warp. Functional runs and timed ones both execute through `step`."""

from guru.execute.blocks import exit_lanes, wait_at_barrier
from guru.execute.calls import enter, leave
from guru.execute.collectives import gather
from guru.execute.memory import access_memory
from guru.execute.state import Kind, Machine, Operation, Stop, Warp
from guru.execute.warps import branch, branch_by_table, fail, go_to, predicate
from guru.native.functions import call, count_bits, lowest_bit, native


@native
def _compute(warp: Warp, operation: Operation, lanes: int) -> None:
    if operation.handler:
        call(operation.handler, warp, operation.operands, lanes, 0)
    go_to(warp, operation.next)


@native
def _run_parts(machine: Machine, warp: Warp, operation: Operation, lanes: int) -> None:
    index = operation.parts.start
    while index < operation.parts.stop and lanes:
        part = machine.parts[index]
        own = lanes & predicate(warp, part.guard, part.guard_flip)
        index += 1
        if part.kind == Kind.BRANCH:
            index = index if own else part.target
        elif part.kind != Kind.MEMORY:
            call(part.handler, warp, part.operands, own, 0)
        elif not access_memory(machine, warp, part, own):
            return
    go_to(warp, operation.next)


@native
def _control(machine: Machine, warp: Warp, operation: Operation, lanes: int) -> None:
    kind = operation.kind
    if kind == Kind.EXIT:
        exit_lanes(machine, warp, operation, lanes)
    elif kind == Kind.BARRIER:
        wait_at_barrier(machine, warp, operation, lanes)
    elif kind == Kind.CALL:
        enter(machine, warp, operation, lanes)
    elif kind == Kind.RETURN:
        leave(machine, warp, operation, lanes)
    elif kind == Kind.BRANCH_TABLE:
        branch_by_table(machine, warp, operation, lanes)
    elif kind == Kind.TRAP and lanes:
        fail(machine, warp, Stop.TRAP, lowest_bit(lanes), 0)
    elif kind == Kind.SYSTEM_CALL:
        if lanes and (machine.is_printing or not operation.prints):
            fail(machine, warp, Stop.SYSTEM_CALL, lowest_bit(lanes), lanes)
        go_to(warp, operation.next)
    elif lanes & warp.excused:
        warp.excused &= ~lanes
        go_to(warp, operation.next)
    elif operation.parts.stop:
        _run_parts(machine, warp, operation, lanes)
    else:
        warp.clock, warp.globaltimer = machine.clock, machine.clock * 1000 // machine.clock_mhz
        _compute(warp, operation, lanes)


@native
def step(machine: Machine, warp: Warp) -> bool:
    """Execute the instruction at `warp.pc`.

    Returns False if that was not done: it faulted, or its lanes now wait for their partners.
    """
    operation = machine.code[warp.pc]
    kind, machine.access_count = operation.kind, 0
    if kind == Kind.COLLECTIVE:
        is_whole = warp.active == warp.alive and not warp.excused
        if not is_whole and not gather(machine, warp, operation):
            return False
    lanes = warp.active & predicate(warp, operation.guard, operation.guard_flip)
    if kind == Kind.COMPUTE:
        _compute(warp, operation, lanes)
    elif kind == Kind.MEMORY:
        if not access_memory(machine, warp, operation, lanes):
            return False
        if operation.signals and warp.yielded:
            # The lanes that yielded may now get on, and these will wait for them to catch up.
            warp.yielded = warp.join_pc = 0
        go_to(warp, operation.next)
    elif kind == Kind.BRANCH:
        branch(machine, warp, operation, lanes)
    else:
        _control(machine, warp, operation, lanes)
        if machine.stop >= Stop.OUT_OF_BOUNDS:
            return False
    operation.executions += 1
    operation.lane_executions += count_bits(lanes)
    warp.executed += 1
    machine.executed += 1
    return True


@native
def check_for_progress(machine: Machine, warp: Warp) -> None:
    stalled_for = machine.executed - machine.executed_at_last_exit
    if stalled_for > machine.endless_after and warp.active and machine.stop == Stop.RUNNING:
        fail(machine, warp, Stop.ENDLESS, lowest_bit(warp.active), machine.endless_after)
