"""A compute unit's load-store unit: coalescing, shared-memory banks and the constant cache."""

import numpy as np

from guru.execute.addresses import LOCAL_WINDOW
from guru.execute.state import Access, Machine, Operation, Space, ThreadBlock, Warp
from guru.execute.warps import lanes_equal_to, set_lanes
from guru.native.functions import count_bits, lowest_bit, native, record_at, vectorised
from guru.native.lanes import Lanes, Row
from guru.native.records import Table
from guru.timing.hierarchy import read, write
from guru.timing.state import REASON_BITS, TICK_SHIFT, ComputeUnit, Model, Stall, Timed, Timer

FIRST_LOCAL_LINE = 1 << 31  # where the caches see local memory, beyond every buffer
SHARED_ATOMIC_PASSES = 2  # a read and a write


@native
def moment(cycle: int, reason: int) -> int:
    return cycle << REASON_BITS | reason


@vectorised
def _shift_right(result: Row, source: Row, bits: Lanes) -> None:
    result.store(source.load() >> bits)


@vectorised
def _lanes_with_bit(row: Row, bit: Lanes) -> Lanes:
    return (row.load() & bit != 0).pack()


@vectorised
def _interleave(lines: Row, words: Row, addresses: Row, first_line: Lanes) -> None:
    """The same local word of all 32 lanes lies in one line."""
    offsets = addresses.load() - LOCAL_WINDOW
    lines.store((offsets >> 2) + first_line)
    words.store(offsets.lane_numbers())


@vectorised
def _span(words: Row, lanes: Lanes) -> Lanes:
    return words.load().reduce("max", lanes) - words.load().reduce("min", lanes)


@vectorised
def _banks_touched(words: Row, lanes: Lanes, banks: Lanes) -> Lanes:
    return (1 << (words.load() & banks - 1)).reduce("or", lanes).astype(np.uint32)


@native
def _occupy(unit: ComputeUnit, now: int, cycles: int) -> int:
    """Returns the tick at which the last of those cycles starts."""
    unit.load_store_free = max(unit.load_store_free, now << TICK_SHIFT) + (cycles << TICK_SHIFT)
    return unit.load_store_free - (1 << TICK_SHIFT)


@native
def _most_on_one_word(words: Table[int], lanes: int) -> int:
    most = 0
    while lanes:
        alike = lanes_equal_to(words, words[lowest_bit(lanes)]) & lanes
        most = max(most, count_bits(alike))
        lanes &= ~alike
    return most


@native
def _busiest_bank(model: Model, lanes: int, banks: int, broadcasts: bool) -> int:
    """How many passes the lanes need. Lanes that read or write one word may share a pass."""
    if count_bits(_banks_touched(model.words, lanes, banks)) == count_bits(lanes):
        return min(lanes, 1)
    set_lanes(model.bank_loads, -1, 0)
    most = 0
    while lanes:
        word = model.words[lowest_bit(lanes)]
        model.bank_loads[word & banks - 1] += 1
        most = max(most, model.bank_loads[word & banks - 1])
        lanes &= ~lanes_equal_to(model.words, word) if broadcasts else lanes - 1
    return most


@native
def _shared(model: Model, access: Access, operation: Operation, timed: Timed) -> int:
    """Passes over 32 banks of 4 bytes. Wider accesses go by half or quarter warps."""
    lanes = access.lanes[Space.SHARED]
    shift = max(lowest_bit(operation.size_bytes), 2)
    banks = 128 >> shift
    is_atomic = operation.reads and operation.writes
    _shift_right(model.words, access.address, shift)
    timed.shared_requests += 1
    if not is_atomic and _span(model.words, lanes) < banks:
        return 1
    passes, phase = 0, (1 << banks) - 1
    while lanes:
        needed = _busiest_bank(model, lanes & phase, banks, not is_atomic)
        timed.bank_conflicts += max(needed - 1, 0)
        passes += needed
        lanes &= ~phase
        phase <<= banks
    return passes * SHARED_ATOMIC_PASSES if is_atomic else passes


@native
def _coalesce(
    model: Model, number: int, operation: Operation, timed: Timed, lanes: int
) -> tuple[int, int]:
    """One request for each line among `model.lines`. Returns the sectors, and when all is done."""
    unit, memory = model.units[number], model.memory[0]
    odd, upper = _lanes_with_bit(model.words, 8), _lanes_with_bit(model.words, 16)
    now, taking_part, total, done = model.now << TICK_SHIFT, count_bits(lanes), 0, 0
    while lanes:
        line = model.lines[lowest_bit(lanes)]
        here = lanes_equal_to(model.lines, line) & lanes
        lanes &= ~here
        sectors = (
            (here & ~upper & ~odd != 0)
            | (here & ~upper & odd != 0) << 1
            | (here & upper & ~odd != 0) << 2
            | (here & upper & odd != 0) << 3
        )
        total += count_bits(sectors)
        memory.held_until = at = _occupy(unit, model.now, 1)
        if operation.reads:
            atomics = _most_on_one_word(model.words, here) if operation.writes else 0
            if timed.aggregates and atomics == taking_part:
                atomics = 1
            skips = timed.skips_private_caches != 0
            done = max(done, read(memory, number, line, sectors, now, at, skips, atomics))
        else:
            done = max(done, write(memory, 0, number, line, sectors, now, at))
        unit.load_store_free = memory.held_until + (1 << TICK_SHIFT)
    return total, done


@native
def _global(model: Model, access: Access, warp: Warp, operation: Operation, timed: Timed) -> int:
    _shift_right(model.words, access.address, 2)
    _shift_right(model.lines, access.address, 7)
    sectors, done = _coalesce(model, warp.smid, operation, timed, access.lanes[Space.GLOBAL])
    timed.global_requests += 1
    timed.global_sectors += sectors
    return done


@native
def _local(
    model: Model, machine: Machine, access: Access, warp: Warp, operation: Operation, timed: Timed
) -> int:
    done = 0
    number = record_at(ThreadBlock, warp.block).slot * machine.warps_per_block + warp.index
    first_line = FIRST_LOCAL_LINE + number * (machine.stack_bytes >> 2)
    for word in range((operation.size_bytes + 3) >> 2):
        _interleave(model.lines, model.words, access.address, first_line + word)
        sectors, end = _coalesce(model, warp.smid, operation, timed, access.lanes[Space.LOCAL])
        timed.local_sectors += sectors
        done = max(done, end)
    return done


@native
def _distinct_words(words: Table[int], lanes: int) -> int:
    count = 0
    while lanes:
        lanes &= ~lanes_equal_to(words, words[lowest_bit(lanes)])
        count += 1
    return count


@native
def _pass_through(model: Model, unit: ComputeUnit, passes: int) -> int:
    last = _occupy(unit, model.now, passes) >> TICK_SHIFT
    return moment(last + model.shared_latency_cycles, Stall.SHARED_MEMORY)


@native
def _time_access(model: Model, machine: Machine, timer: Timer, access: Access, timed: Timed) -> int:
    warp, operation = record_at(Warp, timer.warp), record_at(Operation, access.operation)
    unit, lanes, ready = model.units[warp.smid], access.lanes, 0
    if lanes[Space.SHARED]:
        ready = _pass_through(model, unit, _shared(model, access, operation, timed))
    if lanes[Space.GLOBAL] | lanes[Space.LOCAL]:
        done = _global(model, access, warp, operation, timed) if lanes[Space.GLOBAL] else 0
        if lanes[Space.LOCAL]:
            done = max(done, _local(model, machine, access, warp, operation, timed))
        ready = max(ready, moment(done, Stall.GLOBAL_MEMORY))
        if operation.writes:
            timer.stores_done = max(timer.stores_done, done)
    if lanes[Space.CONST] | lanes[Space.PARAM]:  # one address at a time
        _shift_right(model.words, access.address, 2)
        count = _distinct_words(model.words, lanes[Space.CONST] | lanes[Space.PARAM])
        last = _occupy(unit, model.now, count - 1) >> TICK_SHIFT if count > 1 else model.now
        ready = max(ready, moment(last + model.constant_latency_cycles, Stall.CONSTANT_MEMORY))
    return ready


@native
def use_memory(model: Model, machine: Machine, timer: Timer, timed: Timed) -> int:
    """Time the accesses that the engine has just made. Returns the moment their data is ready."""
    ready = 0
    if timed.is_shuffle:
        unit = model.units[record_at(Warp, timer.warp).smid]
        ready = _pass_through(model, unit, timed.operations)
    for index in range(machine.access_count):
        ready = max(ready, _time_access(model, machine, timer, machine.accesses[index], timed))
    return ready
