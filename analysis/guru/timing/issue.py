"""The warp schedulers, and the loop that drives them. An instruction takes effect as it issues."""

from guru.execute.state import Machine, Stop, ThreadBlock, Warp
from guru.execute.step import check_for_progress, step
from guru.execute.warps import lanes_equal_to, least
from guru.native.functions import Entry, lowest_bit, native, record_at, vectorised
from guru.native.lanes import Lanes, Row
from guru.timing.dispatch import dispatch, retire, timer_of
from guru.timing.load_store import moment, use_memory
from guru.timing.scoreboard import (
    await_next,
    charge_stalls,
    commit_copies,
    hold_pipe,
    mark_results,
    operands_ready,
)
from guru.timing.state import REASON_BITS, TICK_SHIFT, Model, Scheduler, Stall, Timed, Timer, Unit
from guru.timing.wheel import skip_idle_cycles, take_due, wake
from guru.trace.activity import record


@vectorised
def _due(eligible: Row, now: Lanes) -> Lanes:
    return (eligible.load() <= now).pack()


@native
def _pick(model: Model, scheduler: Scheduler) -> int:
    """The position of the warp that issues now, or -1."""
    ready = _due(scheduler.eligible, model.now) if scheduler.free <= model.now else 0
    if ready == 0:
        return -1
    if model.is_round_robin:
        return lowest_bit(ready & -(2 << scheduler.last) or ready)
    oldest = lanes_equal_to(scheduler.age, least(scheduler.age, ready)) & ready
    return lowest_bit(ready & 1 << scheduler.last or oldest)


@native
def _wake_released(model: Model, machine: Machine, block: ThreadBlock) -> None:
    cycle = model.now + max(model.barrier_cycles, 1)
    while block.released:
        timer = timer_of(model, machine, block.slot, lowest_bit(block.released))
        timer.resume = max(timer.resume, moment(cycle, Stall.BARRIER))
        await_next(model, timer)
        wake(model, record_at(Scheduler, timer.scheduler), cycle)
        block.released &= block.released - 1


@native
def _after_control(model: Model, machine: Machine, timer: Timer, warp: Warp) -> None:
    block = record_at(ThreadBlock, warp.block)
    _wake_released(model, machine, block)
    if warp.alive == 0:
        model.warp_cycles += timer.since - timer.started
        model.end = max(model.end, timer.since, timer.stores_done)
        if block.running == 0:
            retire(model, block)


@native
def _take_slot(model: Model, scheduler: Scheduler, timer: Timer, timed: Timed) -> None:
    now = model.now
    charge_stalls(scheduler, timer, timed, now)
    scheduler.free, scheduler.last = now + timed.operations, timer.position
    timer.resume = moment(scheduler.free, Stall.DEPENDENCY)
    until = now + timed.busy_cycles
    if timed.unit == Unit.MEMORY:
        backlog = model.units[scheduler.compute_unit].load_store_free >> TICK_SHIFT
        until = max(until, backlog - model.queue_cycles)
    hold_pipe(scheduler, timed.unit, until)
    record(model.memory[0].activity, scheduler.compute_unit, now, timed.operations, 0)


@native
def _issue(model: Model, machine: Machine, scheduler: Scheduler, timer: Timer, warp: Warp) -> bool:
    """Execute the warp's next instruction and charge for it. False if it was not executed."""
    operation, timed, now = machine.code[warp.pc], model.code[warp.pc], model.now
    is_partial = warp.active != warp.alive or timed.keeps_waiting
    if not step(machine, warp):
        return False
    late = 0  # how long a sunk instruction's operands, and so its result, are still to come
    if timed.is_sunk:
        operands = operands_ready(model, timer, timed)
        late = max((operands >> REASON_BITS) - now, 0)
        ready = max(operands, now << REASON_BITS) + (timed.latency_cycles << REASON_BITS)
        timer.owed = max(timer.owed, operands if timed.operations else 0)
    else:
        ready = moment(now + timed.latency_cycles, Stall.DEPENDENCY)
    if timed.uses_memory:
        ready = max(ready, use_memory(model, machine, timer, timed) + (late << REASON_BITS))
    mark_results(model, timer, timed, ready, is_partial)
    if timed.commits_copies:
        commit_copies(model, timer)
    if timed.operations:
        _take_slot(model, scheduler, timer, timed)
    if timed.sleeps:
        timer.resume = max(timer.resume, ready)
    if timed.is_control:
        if warp.pc != operation.next:
            timer.resume = max(timer.resume, moment(now + timed.latency_cycles, Stall.BRANCH))
        _after_control(model, machine, timer, warp)
    is_watched = timer.identity == model.pause_identity
    if is_watched and (warp.executed >= model.pause_executed or warp.alive == 0):
        machine.stop = max(machine.stop, Stop.PAUSED.value)  # a system call must still be made
        model.has_paused, model.pause_executed = True, warp.executed
    return True


@native
def _serve(model: Model, machine: Machine, scheduler: Scheduler) -> None:
    """One scheduler's turn: one instruction, and those after it that take no issue slot."""
    position = scheduler.folding if scheduler.folding >= 0 else _pick(model, scheduler)
    if position >= 0:
        offset = position * model.schedulers_per_unit * model.timer_bytes
        timer = record_at(Timer, scheduler.first_timer + offset)
        warp = record_at(Warp, timer.warp)
        scheduler.folding = -1
        while _issue(model, machine, scheduler, timer, warp) and warp.active:
            if not model.code[warp.pc].is_folded:
                break
            if machine.stop != Stop.RUNNING:
                scheduler.folding = position
                wake(model, scheduler, model.now)
                return
        await_next(model, timer)
        check_for_progress(machine, warp)
    wake(model, scheduler, max(least(scheduler.eligible, -1), scheduler.free, model.now))


@Entry
def simulate_some(model: Model, machine: Machine, until_cycle: int, instructions: int) -> int:
    """Run up to the start of a cycle, or for about that many warp instructions."""
    machine.stop = Stop.RUNNING
    limit = machine.executed + instructions
    while machine.stop == Stop.RUNNING and model.now < until_cycle:
        machine.clock = model.now
        while model.next_dispatch <= model.now:
            dispatch(model, machine)
        while machine.stop == Stop.RUNNING:
            number = take_due(model)
            if number < 0:
                break
            _serve(model, machine, model.schedulers[number])
        if machine.stop == Stop.RUNNING:
            if model.finished == machine.thread_blocks:
                machine.stop = Stop.FINISHED
            else:
                skip_idle_cycles(model, min(until_cycle, model.next_dispatch))
                if machine.executed >= limit:
                    break
    return machine.stop
