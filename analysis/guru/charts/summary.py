"""A timed launch in a few rows of text, for the command line and the window alike."""

from guru.charts.units import bytes_text, plural
from guru.timing.profile import SECTOR_BYTES
from guru.timing.results import LaunchTiming

STALL_MEANINGS = {
    "dependency": "the result of a computation",
    "global_memory": "a global or local load",
    "shared_memory": "shared memory or a shuffle",
    "constant_memory": "a constant load",
    "barrier": "other warps, at a barrier",
    "branch": "a taken branch",
    "fence": "earlier stores, at a fence",
    "dispatch": "its thread block to start",
    "pipe_busy": "a busy execution unit",
    "memory_queue": "room in the load-store queue",
    "not_selected": "its turn, while others issue",
}


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else "–"


def summary_rows(timing: LaunchTiming) -> list[tuple[str, str]]:
    gpu, counters, held = timing.gpu, timing.counters, timing.occupancy
    unit = gpu.compute_unit
    estimated = ", estimated" if timing.launch.spec.registers is None else ""
    slots = timing.cycles * unit.count * unit.schedulers
    lanes = _share(int(timing.lane_executions.sum()), 32 * timing.warp_instructions)
    achieved = _share(timing.warp_cycles, timing.cycles * unit.count * unit.max_warps)
    rows = [
        ("Time", f"{timing.time_us:,.2f} µs, {timing.cycles:,} cycles at {gpu.clock_mhz:g} MHz"),
        ("Warp instructions", f"{timing.warp_instructions:,}, with {lanes} of lanes active"),
        ("Issue slots used", _share(counters["issue_cycles"], slots)),
        ("Occupancy", f"{achieved} on average, of {held.fraction:.0%} at most"),
        (
            f"Each {unit.name} holds",
            f"{plural(held.thread_blocks, 'thread block')}, limited by {held.limiter}",
        ),
        ("Registers", f"{held.registers} a thread{estimated}"),
    ]
    for kind in ("load", "store", "atomic"):
        if requests := counters[f"global_{kind}_requests"]:
            sectors = counters[f"global_{kind}_sectors"]
            rows.append(
                (f"Global {kind}s", f"{sectors:,} sectors, {sectors / requests:.1f} a request")
            )
    if requests := counters["shared_requests"]:
        conflicts = plural(counters["shared_bank_conflicts"], "bank conflict")
        rows.append(("Shared memory", f"{plural(requests, 'request')}, {conflicts}"))
    for cache in gpu.caches:
        read, written = (counters[f"{cache.key}_{way}_sectors"] for way in ("read", "write"))
        hits = _share(counters[f"{cache.key}_read_hit_sectors"], read)
        moved = (bytes_text(sectors * SECTOR_BYTES) for sectors in (read, written))
        rows.append((cache.name, "{} read ({hits} hits), {} written".format(*moved, hits=hits)))
    read, written = counters["dram_read_bytes"], counters["dram_write_bytes"]
    peak = _share(read + written, gpu.dram.bandwidth_gb_s * 1000 * timing.time_us)
    rows.append(("DRAM", f"{bytes_text(read)} read, {bytes_text(written)} written; {peak} of peak"))
    return rows + [("Note", note) for note in timing.notes]


def stall_shares(timing: LaunchTiming) -> list[tuple[str, float]]:
    """The reasons that occurred, each with its share of all stall cycles, largest first."""
    totals = timing.stall_totals
    whole = sum(totals.values())
    return sorted(((n, c / whole) for n, c in totals.items() if c), key=lambda row: -row[1])


def worst_instructions(timing: LaunchTiming, count: int) -> list[tuple[int, str, float, str]]:
    """Line, text, share of all stall cycles, and main reason."""
    whole = sum(timing.stall_totals.values())
    rows = [
        (row["line"], row["text"], sum(stalls.values()) / whole, max(stalls, key=stalls.get))
        for row in timing.instructions()
        if (stalls := row["stall_cycles"])
    ]
    return sorted(rows, key=lambda row: -row[2])[:count]
