"""GPU profiles. A profile is data: one compiled engine simulates them all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

import guru_resources
from guru.errors import GuruError, suggest
from guru.files import is_toml
from guru.timing.state import WARP_POSITIONS, WAYS
from guru.tomlfile import Section, Source, lower_case

DEFAULT_GPU = "a100"
LINE_BYTES = 128
SECTOR_BYTES = 32
MAX_SCHEDULERS = 4096

Count = Annotated[int, Field(ge=1, le=4096)]
Size = Annotated[int, Field(ge=0, le=1 << 20)]
Cycles = Annotated[int, Field(ge=0, le=100_000)]
Rate = Annotated[float, Field(ge=0.001, le=1e6)]


class ComputeUnit(Section):
    name: str
    count: Count
    schedulers: Count
    warp_scheduling: Annotated[Literal["greedy-then-oldest", "round-robin"], lower_case]
    max_warps: Count
    max_thread_blocks: Count
    registers: Annotated[int, Field(ge=1, le=1 << 24)]
    register_granule: Count  # a warp's registers are rounded up to this many
    start_cycles: Cycles  # from a thread block's dispatch to its first instruction
    barrier_cycles: Cycles
    memory_queue_cycles: Cycles  # how far the load-store unit may lag before it stalls warps
    constant_latency_cycles: Cycles

    @model_validator(mode="after")
    def _fits_the_engine(self) -> Self:
        if self.max_warps > self.schedulers * WARP_POSITIONS:
            raise ValueError(f"has more than {WARP_POSITIONS} warps for each scheduler")
        if self.count * self.schedulers > MAX_SCHEDULERS:
            raise ValueError(f"has more than {MAX_SCHEDULERS} schedulers in all")
        return self


class Pipe(Section):
    lanes_per_cycle: Rate  # of a whole compute unit
    latency_cycles: Cycles


class Pipes(Section):
    integer: Pipe
    fp32: Pipe
    fp64: Pipe
    special: Pipe
    tensor: Pipe  # a lane is one multiply-add of halves
    branch: Pipe
    memory: Pipe  # its latency is that of shared memory and shuffles


class SharedMemory(Section):
    size_kib: Size
    reserved_bytes: Size  # for each thread block, by the system
    granule_bytes: Count
    carve_outs_kib: list[Size]  # what it may take from the first cache; none if it stands apart


class CacheLevel(Section):
    name: Annotated[str, Field(pattern=r"^[A-Za-z][\w ]*$")]
    size_kib: Annotated[int, Field(ge=1, le=1 << 20)]  # of one copy, with all its slices
    shared_by: Annotated[int, Field(ge=0, le=4096)]  # compute units; 0 for the whole GPU
    slices: Count = 1
    ways: Annotated[int, Field(ge=1, le=WAYS)]
    fetch_bytes: Literal[32, 64, 128] = 32
    latency_cycles: Cycles  # from issue to use, on a hit here
    bytes_per_cycle: Rate  # of one slice
    link_bytes_per_cycle: Rate | None = None  # to the next level, each way
    max_misses: Count | None = None  # requests that may be under way beyond this level
    write_back: bool = False
    atomic_cycles: Cycles = 1  # between two atomics on one address

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.write_back and self.shared_by:
            raise ValueError("can be write_back only if the whole GPU shares it (shared_by = 0)")
        if self.size_kib << 10 < self.slices * self.ways * LINE_BYTES:
            raise ValueError(f"is too small for {self.slices} slices of {self.ways} ways")
        return self

    @property
    def key(self) -> str:
        return self.name.lower().replace(" ", "_")


class Dram(Section):
    channels: Count
    bandwidth_gb_s: Rate
    efficiency: Annotated[float, Field(ge=0.01, le=1)]  # the part of it that a stream sustains
    latency_ns: Annotated[float, Field(ge=0, le=1e5)]  # beyond the last cache
    interleave_bytes: Literal[128, 256, 512, 1024, 2048, 4096]


class Gpu(Section):
    name: str
    clock_mhz: Annotated[float, Field(ge=1, le=1e5)]
    launch_us: Annotated[float, Field(ge=0, le=1e4)]
    dispatch_cycles: Cycles  # between two thread blocks, over the whole GPU
    lacks: list[str]  # opcodes and types that it has no hardware for
    compute_unit: ComputeUnit
    pipes: Pipes
    shared_memory: SharedMemory
    caches: Annotated[list[CacheLevel], Field(max_length=8)]
    dram: Dram

    @model_validator(mode="after")
    def _caches_are_in_order(self) -> Self:
        reach = [level.shared_by or MAX_SCHEDULERS + 1 for level in self.caches]
        if reach != sorted(reach):
            raise ValueError("each cache must be shared at least as widely as the one before it")
        if len({level.key for level in self.caches}) < len(self.caches):
            raise ValueError("two caches have the same name")
        if sum(level.size_kib * self.copies_of(level) for level in self.caches) > 1 << 21:
            raise ValueError("the caches hold more than the limit of 2 GiB in all")
        return self

    def copies_of(self, level: CacheLevel) -> int:
        return -(-self.compute_unit.count // level.shared_by) if level.shared_by else 1


def built_in_gpus() -> dict[str, Path]:
    return {path.stem: path for path in sorted(guru_resources.FOLDER.glob("gpus/*.toml"))}


def find_gpu(name: str) -> Path:
    if is_toml(name):
        return Path(name)
    known = built_in_gpus()
    if name.lower() not in known:
        raise GuruError(f"there is no GPU {name}; {suggest(name.lower(), known)}")
    return known[name.lower()]


def load_gpu(name: str, overrides: Mapping[str, Any] | None = None) -> Gpu:
    """`name` is a built-in profile or a file. Keys are dotted, with a cache under its name."""
    source = Source.read(find_gpu(name))
    gpu = source.check(Gpu, source.table())
    if not overrides:
        return gpu
    table = gpu.model_dump()
    caches = {level.key: row for level, row in zip(gpu.caches, table["caches"], strict=True)}
    settings = _settings(table) | _settings(caches, "caches.")
    del settings["caches"]
    for key, value in overrides.items():
        if key.lower() not in settings:
            raise GuruError(f"{gpu.name} has no setting {key}; {suggest(key.lower(), settings)}")
        owner, last = settings[key.lower()]
        owner[last] = value.item() if hasattr(value, "item") else value  # NumPy's numbers too
    return Source(None).check(Gpu, table)


def _settings(table: dict[str, Any], prefix: str = "") -> dict[str, tuple[dict[str, Any], str]]:
    found: dict[str, tuple[dict[str, Any], str]] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            found |= _settings(value, f"{prefix}{key}.")
        else:
            found[prefix + key] = table, key
    return found
