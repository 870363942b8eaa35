"""Caches and DRAM. A request is up to four sectors of one 128-byte line.

A request goes through all its levels at the cycle at which it issues, and books its turn at each
port on the way, so it needs no events of its own. Ports serve requests in the order of their
issue. Queueing is counted first, and the latency of the level that has the data is added last.
"""

from guru.execute.warps import lanes_equal_to
from guru.native.functions import (
    count_bits,
    load_i64,
    lowest_bit,
    native,
    quotient,
    store_i64,
    vectorised,
)
from guru.native.lanes import Lanes, Row
from guru.native.records import address_of
from guru.timing.state import TICK_SHIFT, Hierarchy, Level, Set, Slice
from guru.trace.activity import record

SECTORS = 0xF
DIRTY_SHIFT = 4
IN_FLIGHT_SHIFT = 8
READY_SHIFT = 12


@vectorised
def _least_recent(used: Row, ways: Lanes) -> Lanes:
    stamps = used.load()
    return ((stamps == stamps.reduce("min", ways)).pack() & ways).apply("cttz", False)


@native
def _spread(index: int, buckets: int) -> tuple[int, int]:
    """A bucket, and the index within it. Any `buckets` indices in a row get one each, and a
    stride gets them at random, so that no stride camps on a few."""
    turn = quotient(index, buckets)
    rotation = ((turn * 0x9E37_79B1 ^ turn >> 7) * 0x85EB_CA6B >> 16 & 0xFFFF) * buckets >> 16
    bucket = index - turn * buckets + rotation
    return bucket - buckets if bucket >= buckets else bucket, turn


@native
def _locate(level: Level, unit: int, line: int) -> tuple[Slice, Set]:
    number, index = 0, line
    if level.slices_per_copy > 1:
        number, index = _spread(line, level.slices_per_copy)
    home = level.slices[level.first_slices[unit] + number]
    return home, level.sets[home.first_set + _spread(index, level.sets_per_slice)[0]]


@native
def _look_up(home: Slice, ways: Set, line: int) -> int:
    """The way that holds the line, or -1."""
    found = lanes_equal_to(ways.tags, line)
    if found == 0:
        return -1
    home.clock += 1
    ways.used[lowest_bit(found)] = home.clock
    return lowest_bit(found)


@native
def _replace(level: Level, home: Slice, ways: Set, line: int) -> tuple[int, int, int]:
    """Make room for the line. Returns its way, then the old line and its dirty sectors."""
    way = _least_recent(ways.used, level.ways_mask)
    victim, dirty = ways.tags[way], ways.states[way] >> DIRTY_SHIFT & SECTORS
    home.clock += 1
    ways.tags[way], ways.used[way], ways.states[way] = line, home.clock, 0
    return way, victim, dirty


@native
def _book_port(home: Slice, now: int, ticks: int) -> int:
    turn = max(home.port_free, now)
    home.port_free = turn + ticks
    return turn


@native
def _wait_for_miss_slot(memory: Hierarchy, level: Level, home: Slice, at: int) -> int:
    level.pending_miss = 0
    if level.max_misses:
        index = home.first_miss + home.next_miss
        home.next_miss = home.next_miss + 1 if home.next_miss + 1 < level.max_misses else 0
        level.pending_miss = address_of(level.misses) + 8 * index
        at = max(at, level.misses[index] << TICK_SHIFT)
        memory.held_until = max(memory.held_until, at)
    return at


@native
def _use_dram(memory: Hierarchy, line: int, now: int, reads: int, writes: int) -> int:
    """Returns the tick at which the channel has moved those sectors."""
    channel = _spread(line >> memory.interleave_shift, memory.channel_count)[0]
    turn = max(memory.channels_free[channel], now)
    memory.channels_free[channel] = turn + (reads + writes) * memory.sector_ticks
    memory.dram_read_sectors += reads
    memory.dram_write_sectors += writes
    component = memory.first_channel_component + channel
    record(memory.activity, component, turn >> TICK_SHIFT, reads, writes)
    return memory.channels_free[channel]


@native
def write(
    memory: Hierarchy, first: int, unit: int, line: int, sectors: int, now: int, at: int
) -> int:
    """Write from level `first` down. Returns the cycle at which it has been taken in."""
    latency, depth = 0, first
    while sectors and depth < memory.level_count:
        level, count = memory.levels[depth], count_bits(sectors)
        home, ways = _locate(level, unit, line)
        turn = _book_port(home, now, count * level.sector_ticks)
        at = max(at, turn)
        way = _look_up(home, ways, line)
        level.write_sectors += count
        hits = count if way >= 0 else 0
        record(memory.activity, home.component, turn >> TICK_SHIFT, hits, count - hits)
        level.pending_miss = 0
        if level.write_back:  # it takes the sectors whole, with no fetch; an old line may go on
            written, latency = sectors, latency or level.latency_cycles
            sectors = 0
            if way < 0:
                way, line, sectors = _replace(level, home, ways, line)
            ways.states[way] |= written | written << DIRTY_SHIFT
        else:
            home.drain_free = max(home.drain_free, now) + count * level.link_ticks
            at = max(_wait_for_miss_slot(memory, level, home, at), home.drain_free)
        depth += 1
    if sectors:
        at = max(at, _use_dram(memory, line, now, 0, count_bits(sectors)))
    done = (at >> TICK_SHIFT) + (latency or memory.dram_latency_cycles)
    for passed in range(first, depth):
        if memory.levels[passed].pending_miss:
            store_i64(memory.levels[passed].pending_miss, done)
    return done


@native
def _claim(state: int, cycle: int, sectors: int) -> int:
    """A line's state once it waits for more sectors. Those that have arrived no longer count."""
    if state >> READY_SHIFT <= cycle:
        state &= ~(SECTORS << IN_FLIGHT_SHIFT)
    return state | sectors | sectors << IN_FLIGHT_SHIFT


@native
def _fill(memory: Hierarchy, missed_levels: int, done: int) -> None:
    for depth in range(missed_levels):
        level = memory.levels[depth]
        if level.pending_miss:
            store_i64(level.pending_miss, done)
        if level.pending_state:
            state = load_i64(level.pending_state)
            flags = state & (1 << READY_SHIFT) - 1
            store_i64(level.pending_state, max(state, done << READY_SHIFT | flags))


@native
def read(
    memory: Hierarchy, unit: int, line: int, sectors: int, now: int, at: int, is_coherent: bool,
    atomics: int,
) -> int:  # fmt: skip
    """Returns the cycle at which the data can be used.

    A coherent read passes by the private caches. So do `atomics`, that many on one address, which
    the first shared level carries out.
    """
    done, depth, cycle = 0, 0, now >> TICK_SHIFT
    while depth < memory.level_count:
        level, count = memory.levels[depth], count_bits(sectors)
        home, ways = _locate(level, unit, line)
        passes_by = is_coherent and level.is_private
        updates = atomics if not level.is_private else 0
        ticks = max(count * level.sector_ticks, updates * level.atomic_ticks)
        turn = _book_port(home, now, ticks)
        at = max(at, turn + (ticks if updates else 0))
        missing, level.pending_state = sectors, 0
        if not passes_by:
            way = _look_up(home, ways, line)
            if way < 0:
                way, victim, dirty = _replace(level, home, ways, line)
                if dirty:
                    write(memory, depth + 1, unit, victim, dirty, now, at)
            state = ways.states[way]
            missing = sectors & ~state
            hits = count - count_bits(missing)
            merged = sectors & state >> IN_FLIGHT_SHIFT if state >> READY_SHIFT > cycle else 0
            done = max(done, state >> READY_SHIFT if merged else 0)
            record(memory.activity, home.component, turn >> TICK_SHIFT, hits, count - hits)
            if updates:
                level.atomic_sectors += count
                state |= sectors << DIRTY_SHIFT if level.write_back else 0
                ways.states[way], atomics = state, 0
            else:
                level.read_sectors += count
                level.read_hit_sectors += hits
                level.read_merged_sectors += count_bits(merged)
            if missing == 0:
                done = max(done, (at >> TICK_SHIFT) + level.latency_cycles)
                break
            missing = level.fetch_masks[missing] & ~state
            ways.states[way] = _claim(state, cycle, missing)
            level.pending_state = address_of(ways.states) + 8 * way
        sectors = missing
        turn = max(home.fill_free, now)
        home.fill_free = turn + count_bits(sectors) * level.link_ticks
        at = max(_wait_for_miss_slot(memory, level, home, at), turn)
        depth += 1
    if depth == memory.level_count:
        at = max(at, _use_dram(memory, line, now, count_bits(sectors), 0))
        done = max(done, (at >> TICK_SHIFT) + memory.dram_latency_cycles)
    _fill(memory, depth, done)
    return done
