"""Everything that the timing model knows, beside the engine's own `Machine`."""

from enum import IntEnum
from typing import Annotated

from guru.execute.state import LANES, Range
from guru.native.records import I32, I64, U8, U32, Flag, Record, Table
from guru.trace.activity import Activity
from guru.trace.timeline import BlockTask

NEVER = 1 << 56
TICK_SHIFT = 10  # a port's time is in 1/1024 cycles, since its rate is seldom whole
REASON_BITS = 3  # a "moment" is a cycle, then the `Stall` of whoever has to wait for it
WHEEL_CYCLES = 1024
WARP_POSITIONS = 32
WAYS = 16
COPY_GROUPS = 9  # scoreboard entries for `cp.async`: the open group, then ever older ones


class Unit(IntEnum):
    """The pipes of a scheduler."""

    INTEGER = 0
    FP32 = 1
    FP64 = 2
    SPECIAL = 3
    BRANCH = 4
    MEMORY = 5
    TENSOR = 6


class Stall(IntEnum):
    """Why a warp could not issue its next instruction. The first eight fit in a moment."""

    DEPENDENCY = 0
    GLOBAL_MEMORY = 1
    SHARED_MEMORY = 2
    CONSTANT_MEMORY = 3
    BARRIER = 4
    BRANCH = 5
    FENCE = 6
    DISPATCH = 7
    PIPE_BUSY = 8
    MEMORY_QUEUE = 9
    NOT_SELECTED = 10


class Timed(Record, multiple_of=64):
    """One instruction's `Cost`, as the model reads it, and what has been charged to it."""

    unit: U8
    is_sunk: Flag
    is_folded: Flag  # takes no issue slot, and waits for nothing
    keeps_waiting: Flag  # its results may still wait for what they waited for before
    commits_copies: Flag
    is_control: Flag
    sleeps: Flag
    settles: Flag  # waits for the operands of the sunk instructions before it
    waits_for_all: Flag
    waits_for_stores: Flag
    uses_memory: Flag
    is_shuffle: Flag
    skips_private_caches: Flag
    aggregates: Flag  # an atomic that a whole warp on one address turns into one
    operations: I32
    busy_cycles: I32
    latency_cycles: I32
    reads: Range  # in `Model.registers`; padded to a multiple of 4
    writes: Range

    issue_cycles: I64
    stalls: Annotated[Table[I64], len(Stall)]
    global_requests: I64
    global_sectors: I64
    local_sectors: I64
    shared_requests: I64
    bank_conflicts: I64


class Timer(Record):
    """A warp's timing. Its scoreboard follows it: for each register, the moment it is ready."""

    warp: I64
    scheduler: I64
    position: I32
    unit: I32  # that its next instruction needs
    identity: I64  # its thread block * 32 + its index there
    since: I64  # the cycle from which it has been waiting
    resume: I64  # the moment before which it cannot go on
    ready: I64  # the moment at which its next instruction can issue, pipes aside
    owed: I64  # the latest moment that a sunk instruction did not wait for
    stores_done: I64
    started: I64


class Scheduler(Record, multiple_of=64):
    eligible: Annotated[Table[I64], WARP_POSITIONS]  # the cycle at which each warp could issue
    age: Annotated[Table[U32], WARP_POSITIONS]
    pipe_free: Annotated[Table[I64], len(Unit)]
    free: I64
    first_timer: I64
    wanting: Annotated[Table[U32], len(Unit)]  # the warps whose next instruction needs each pipe
    last: I32
    folding: I32  # a warp that was paused before an instruction that takes no issue slot, or -1
    number: I32
    compute_unit: I32


class ComputeUnit(Record):
    load_store_free: I64  # ticks
    resident: I32
    queue: I32


class Queue(Record):
    next: I64  # in `Model.order`
    end: I64


class Set(Record):
    tags: Annotated[Table[U32], WAYS]  # 0 for an empty way
    used: Annotated[Table[U32], WAYS]
    # Ready cycle << 12 | sectors in flight << 8 | dirty sectors << 4 | valid sectors.
    states: Annotated[Table[I64], WAYS]


class Slice(Record, multiple_of=64):
    port_free: I64  # ticks
    fill_free: I64
    drain_free: I64
    first_set: I64
    clock: U32  # for least-recently-used replacement
    next_miss: I32
    first_miss: I32  # in `Level.misses`
    component: I32


class Level(Record):
    slices: Table[Slice]
    sets: Table[Set]
    misses: Table[I64]  # when each of a slice's latest misses ends, in a ring
    first_slices: Table[I32]  # by compute unit
    slices_per_copy: I64
    sets_per_slice: I64
    ways_mask: I64
    fetch_masks: Annotated[Table[U8], 16]  # the sectors fetched for each set of missing ones
    latency_cycles: I64
    sector_ticks: I64
    link_ticks: I64
    atomic_ticks: I64
    max_misses: I64
    is_private: Flag
    write_back: Flag

    # Where the request under way missed, to be filled in once its end is known.
    pending_state: I64
    pending_miss: I64

    read_sectors: I64
    read_hit_sectors: I64
    read_merged_sectors: I64  # hits on sectors that were still on their way
    write_sectors: I64
    atomic_sectors: I64


class Hierarchy(Record):
    levels: Table[Level]
    level_count: I64
    channels_free: Table[I64]  # ticks
    channel_count: I64
    first_channel_component: I64
    interleave_shift: I64  # from a line's number to that of its piece of a channel
    sector_ticks: I64
    dram_latency_cycles: I64
    dram_read_sectors: I64
    dram_write_sectors: I64
    held_until: I64  # the tick until which the latest request kept its load-store unit waiting
    activity: Activity


class Model(Record):
    lines: Annotated[Table[U32], LANES]  # scratch, for one instruction
    words: Annotated[Table[U32], LANES]
    bank_loads: Annotated[Table[U8], LANES]

    now: I64
    code: Table[Timed]
    registers: Table[I32]
    register_count: I64
    memory: Table[Hierarchy]

    # For each of the coming cycles, a bit for each scheduler that is due, and one for each word.
    wheel: Table[I64]
    wheel_words: I64
    wheel_summary: Table[I64]
    schedulers: Table[Scheduler]
    schedulers_per_unit: I64
    is_round_robin: Flag
    timers: Table[U8]
    timer_bytes: I64

    units: Table[ComputeUnit]
    unit_count: I64
    slots_per_unit: I64
    order: Table[I32]
    queues: Table[Queue]
    tasks: Table[BlockTask]
    next_dispatch: I64
    dispatcher_free: I64
    last_unit: I64
    dispatched: I64
    finished: I64
    end: I64  # the latest cycle that the launch is known to need

    dispatch_cycles: I64
    start_cycles: I64
    barrier_cycles: I64
    queue_cycles: I64
    shared_latency_cycles: I64
    constant_latency_cycles: I64

    warp_cycles: I64
    has_paused: Flag
    pause_identity: I64  # pause once this warp has executed
    pause_executed: I64  # this many instructions, or has exited; then, how many it has
