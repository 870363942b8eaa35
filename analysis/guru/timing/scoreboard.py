"""When a warp's next instruction may issue, and what is charged for the wait."""

from guru.execute.state import Warp
from guru.native.functions import load_i64, native, record_at, store_i64, vectorised
from guru.native.lanes import Lanes, Row, maximum, where
from guru.native.records import address_of
from guru.timing.load_store import moment
from guru.timing.state import (
    COPY_GROUPS,
    NEVER,
    REASON_BITS,
    Model,
    Scheduler,
    Stall,
    Timed,
    Timer,
    Unit,
)

NO_SOURCE = 0  # an entry that is always ready, to pad the lists of reads
NO_RESULT = 1  # one that nobody reads
FIRST_REGISTER = 2
_TIMER_BYTES = Timer.dtype.itemsize


@vectorised
def _delay(eligible: Row, warps: Lanes, cycle: Lanes) -> None:
    eligible.store(maximum(eligible.load(), cycle), warps)


@vectorised
def _set_one(row: Row, position: Lanes, value: Lanes) -> None:
    """As a whole vector, since the host is slow to load one that a single store has changed."""
    lanes = row.load()
    row.store(where(lanes.lane_numbers() == position, value, lanes))


@native
def _entry(timer: Timer, register: int) -> int:
    return address_of(timer) + _TIMER_BYTES + 8 * register


@native
def operands_ready(model: Model, timer: Timer, timed: Timed) -> int:
    latest, index, registers = 0, timed.reads.start, model.registers
    while index < timed.reads.stop:
        first = max(
            load_i64(_entry(timer, registers[index])), load_i64(_entry(timer, registers[index + 1]))
        )
        second = max(
            load_i64(_entry(timer, registers[index + 2])),
            load_i64(_entry(timer, registers[index + 3])),
        )
        latest = max(latest, first, second)
        index += 4
    return latest


@native
def mark_results(model: Model, timer: Timer, timed: Timed, ready: int, is_partial: bool) -> None:
    """When only some lanes are written, the others may still wait for an earlier result."""
    for index in range(timed.writes.start, timed.writes.stop):
        entry = _entry(timer, model.registers[index])
        store_i64(entry, max(ready, load_i64(entry) if is_partial else 0))


@native
def commit_copies(model: Model, timer: Timer) -> None:
    """Each group gets one older. A group is done once all older ones are, so none is lost."""
    newest = model.register_count - COPY_GROUPS
    for register in range(model.register_count - 1, newest, -1):
        store_i64(_entry(timer, register), load_i64(_entry(timer, register - 1)))


@native
def await_next(model: Model, timer: Timer) -> None:
    """Tell the warp's scheduler when its next instruction becomes eligible, if it has one."""
    warp, scheduler = record_at(Warp, timer.warp), record_at(Scheduler, timer.scheduler)
    scheduler.wanting[timer.unit] &= ~(1 << timer.position)
    eligible = NEVER
    if warp.active:
        timed = model.code[warp.pc]
        ready = max(timer.resume, timer.owed if timed.settles else 0)
        ready = max(ready, 0 if timed.is_sunk else operands_ready(model, timer, timed))
        if timed.waits_for_all:
            for register in range(FIRST_REGISTER, model.register_count):
                ready = max(ready, load_i64(_entry(timer, register)))
        if timed.waits_for_stores:
            ready = max(ready, moment(timer.stores_done, Stall.FENCE))
        timer.ready, timer.unit = ready, timed.unit
        eligible = ready >> REASON_BITS
        if timed.operations:
            scheduler.wanting[timed.unit] |= 1 << timer.position
            eligible = max(eligible, scheduler.pipe_free[timed.unit])
    _set_one(scheduler.eligible, timer.position, eligible)


@native
def hold_pipe(scheduler: Scheduler, unit: int, until: int) -> None:
    scheduler.pipe_free[unit] = until
    _delay(scheduler.eligible, scheduler.wanting[unit], until)


@native
def charge_stalls(scheduler: Scheduler, timer: Timer, timed: Timed, now: int) -> None:
    """Each cycle since the warp last issued goes to one reason, on the instruction that waited."""
    ready = max(timer.ready >> REASON_BITS, timer.since)
    pipe_free = max(scheduler.pipe_free[timed.unit], ready)
    timed.stalls[timer.ready & (1 << REASON_BITS) - 1] += ready - timer.since
    busy = Stall.MEMORY_QUEUE if timed.unit == Unit.MEMORY else Stall.PIPE_BUSY
    timed.stalls[busy] += pipe_free - ready
    timed.stalls[Stall.NOT_SELECTED] += now - pipe_free
    timed.issue_cycles += timed.operations
    timer.since = now + timed.operations
