"""Builds the timing model's state from a GPU profile: its memory once, the rest for each launch."""

import math

import numpy as np

from guru.execute.addresses import align_up
from guru.execute.plan import Launch
from guru.native.records import HOST_LINE_BYTES, I64, U8, Table, address_of
from guru.timing.placement import Placement
from guru.timing.profile import LINE_BYTES, SECTOR_BYTES, CacheLevel, Gpu
from guru.timing.state import (
    NEVER,
    TICK_SHIFT,
    WHEEL_CYCLES,
    ComputeUnit,
    Hierarchy,
    Level,
    Model,
    Queue,
    Scheduler,
    Set,
    Slice,
    Timer,
)
from guru.timing.timed_code import scoreboard_size
from guru.trace.activity import begin
from guru.trace.timeline import BlockTask, Group


def _sector_ticks(bytes_per_cycle: float | None) -> int:
    return math.ceil((SECTOR_BYTES << TICK_SHIFT) / bytes_per_cycle) if bytes_per_cycle else 0


def _channel_bytes_per_cycle(gpu: Gpu) -> float:
    return gpu.dram.bandwidth_gb_s * 1000 / gpu.clock_mhz / gpu.dram.channels


def component_groups(gpu: Gpu) -> list[Group]:
    unit = gpu.compute_unit
    return [
        Group(unit.name, "compute", unit.count, unit.schedulers),
        *(
            Group(c.name, "cache", gpu.copies_of(c) * c.slices, c.bytes_per_cycle / SECTOR_BYTES)
            for c in gpu.caches
        ),
        Group("DRAM", "dram", gpu.dram.channels, _channel_bytes_per_cycle(gpu) / SECTOR_BYTES),
    ]


def build_hierarchy(gpu: Gpu) -> Hierarchy:
    """The caches have no lines until `empty_cache` gives them some."""
    firsts = np.cumsum([group.count for group in component_groups(gpu)]).tolist()
    last_latency = gpu.caches[-1].latency_cycles if gpu.caches else 0
    memory = Hierarchy(
        levels=Table.of(Level, len(gpu.caches)),
        level_count=len(gpu.caches),
        channels_free=Table.of(I64, gpu.dram.channels),
        channel_count=gpu.dram.channels,
        first_channel_component=firsts[-2],
        interleave_shift=(gpu.dram.interleave_bytes // LINE_BYTES).bit_length() - 1,
        sector_ticks=_sector_ticks(_channel_bytes_per_cycle(gpu) * gpu.dram.efficiency),
        dram_latency_cycles=last_latency + round(gpu.dram.latency_ns * gpu.clock_mhz / 1000),
    )
    begin(memory.activity, firsts[-1])
    for depth, cache in enumerate(gpu.caches):
        count = gpu.copies_of(cache) * cache.slices
        slices: Table[Slice] = Table.of(Slice, count)
        slices.array["component"] = firsts[depth] + np.arange(count)
        slices.array["first_miss"] = np.arange(count) * (cache.max_misses or 0)
        copies = np.arange(gpu.compute_unit.count) // (cache.shared_by or gpu.compute_unit.count)
        memory.levels[depth].update(
            slices=slices,
            misses=Table.of(I64, count * (cache.max_misses or 0)),
            first_slices=Table((copies * cache.slices).astype(np.int32)),
            slices_per_copy=cache.slices,
            ways_mask=(1 << cache.ways) - 1,
            fetch_masks=[_fetched(missing, cache) for missing in range(16)],
            latency_cycles=cache.latency_cycles,
            sector_ticks=_sector_ticks(cache.bytes_per_cycle),
            link_ticks=_sector_ticks(cache.link_bytes_per_cycle),
            atomic_ticks=cache.atomic_cycles << TICK_SHIFT,
            max_misses=cache.max_misses or 0,
            is_private=cache.shared_by > 0,
            write_back=cache.write_back,
        )
    return memory


def _fetched(missing: int, cache: CacheLevel) -> int:
    width = cache.fetch_bytes // SECTOR_BYTES
    pieces = ((1 << width) - 1 << start for start in range(0, 4, width))
    return sum(piece for piece in pieces if piece & missing)


def empty_cache(level: Level, cache: CacheLevel, size_kib: int) -> None:
    sets = max((size_kib << 10) // (cache.slices * cache.ways * LINE_BYTES), 1)
    slices = level.slices.array
    slices["first_set"] = np.arange(slices.size) * sets
    level.update(sets=Table.of(Set, slices.size * sets), sets_per_slice=sets)


def build_model(
    gpu: Gpu, launch: Launch, slots_per_unit: int, placement: Placement, start_cycle: int
) -> Model:
    """All but its code and its memory."""
    unit = gpu.compute_unit
    register_count = scoreboard_size(launch.code)
    timer_bytes = align_up(Timer.dtype.itemsize + 8 * register_count, HOST_LINE_BYTES)
    unit_bytes = slots_per_unit * launch.warps_per_block * timer_bytes
    timers = Table.of(U8, unit.count * unit_bytes)

    number = np.arange(unit.count * unit.schedulers)
    schedulers: Table[Scheduler] = Table.of(Scheduler, number.size)
    rows = schedulers.array
    rows["number"], rows["compute_unit"] = number, number // unit.schedulers
    rows["first_timer"] = (
        address_of(timers)
        + number // unit.schedulers * unit_bytes
        + number % unit.schedulers * timer_bytes
    )
    rows["eligible"], rows["folding"] = NEVER, -1

    order = placement.order(launch, gpu)
    lengths = np.array([len(queue) for queue in placement.queues])
    queues: Table[Queue] = Table.of(Queue, lengths.size)
    queues.array["end"], queues.array["next"] = lengths.cumsum(), lengths.cumsum() - lengths
    units: Table[ComputeUnit] = Table.of(ComputeUnit, unit.count)
    units.array["queue"] = np.arange(unit.count) % lengths.size

    wheel_words = -(-number.size // 64)
    first_dispatch = start_cycle + round(gpu.launch_us * gpu.clock_mhz)
    return Model(
        now=start_cycle,
        register_count=register_count,
        wheel=Table.of(I64, WHEEL_CYCLES * wheel_words),
        wheel_words=wheel_words,
        wheel_summary=Table.of(I64, WHEEL_CYCLES),
        schedulers=schedulers,
        schedulers_per_unit=unit.schedulers,
        is_round_robin=unit.warp_scheduling == "round-robin",
        timers=timers,
        timer_bytes=timer_bytes,
        units=units,
        unit_count=unit.count,
        slots_per_unit=slots_per_unit,
        order=Table(order),
        queues=queues,
        tasks=Table.of(BlockTask, order.size),
        next_dispatch=first_dispatch,
        last_unit=-1,
        dispatch_cycles=gpu.dispatch_cycles,
        start_cycles=unit.start_cycles,
        barrier_cycles=unit.barrier_cycles,
        queue_cycles=unit.memory_queue_cycles,
        shared_latency_cycles=gpu.pipes.memory.latency_cycles,
        constant_latency_cycles=unit.constant_latency_cycles,
        pause_identity=-1,
    )
