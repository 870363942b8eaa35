"""Each thread block's footprint in global memory, exact to the byte, recorded from a run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guru.errors import GuruError
from guru.execute import run
from guru.execute.addresses import ADDRESS_BITS
from guru.execute.device import Memory, Observer
from guru.execute.plan import Launch, Plan
from guru.locality.observer import TABLE_SIZE, WRITE_SHIFT, Piece, Touches, note_access
from guru.locality.spans import Spans
from guru.native.records import I64, Table

MAX_SPANS = 20_000_000


@dataclass(frozen=True, eq=False)
class BufferFootprint:
    """The reads, or the writes, of one buffer or module variable. Sorted by thread block."""

    name: str
    is_written: bool
    shape: tuple[int, ...]
    item_bytes: int
    size_bytes: int
    thread_blocks: NDArray[np.int64]
    starts: NDArray[np.int64]  # bytes from the start of the buffer
    ends: NDArray[np.int64]
    lines: frozenset[int]  # of instructions seen to make these accesses

    def of(self, thread_block: int) -> Spans:
        own = slice(*np.searchsorted(self.thread_blocks, [thread_block, thread_block + 1]))
        return Spans(self.starts[own], self.ends[own])


@dataclass(frozen=True, eq=False)
class Locality:
    """Sizes are in bytes, with each touched unit of `granularity` bytes counted whole."""

    plan: Plan
    launch: Launch
    positions: Spans  # as `observer` numbers them
    sampled_addresses: NDArray[np.int64]  # two for each program counter
    granularity: int
    method = "executed"

    def _spans(self, thread_block: int, is_written: bool) -> Spans:
        count = self.launch.spec.thread_blocks
        if not 0 <= thread_block < count:
            raise GuruError(f"there is no thread block {thread_block}; the launch has {count:,}")
        low = is_written << WRITE_SHIFT | int(thread_block) << ADDRESS_BITS
        return self.positions.between(low, low + (1 << ADDRESS_BITS) - 1).rounded(self.granularity)

    def read_bytes(self, thread_block: int) -> int:
        return self._spans(thread_block, False).size

    def written_bytes(self, thread_block: int) -> int:
        return self._spans(thread_block, True).size

    def common_bytes(self, first: int, second: int) -> int:
        """Read by both."""
        a, b = self._spans(first, False), self._spans(second, False)
        return a.size + b.size - Spans.union([a, b]).size

    @cached_property
    def buffers(self) -> list[BufferFootprint]:
        """Those that are touched, in the launch file's order, with reads before writes."""
        plan, starts = self.plan, self.positions.starts
        places = [
            (name, plan.addresses[name], b.shape, b.dtype.itemsize, b.size_bytes)
            for name, b in plan.buffers.items()
        ] + [
            (v.name, address, v.shape, v.type.bytes * v.vector, v.size_bytes)
            for v, address in plan.data.addresses.items()
            if v.space == "global"
        ]
        addresses, is_write = starts & (1 << ADDRESS_BITS) - 1, starts >> WRITE_SHIFT != 0
        code = self.launch.code
        found = []
        for name, base, shape, item_bytes, size_bytes in places:
            inside = (addresses >= base) & (addresses < base + size_bytes)
            sampled = (self.sampled_addresses >= base) & (
                self.sampled_addresses < base + size_bytes
            )
            for is_written in (False, True):
                own = np.flatnonzero(inside & (is_write == is_written))
                users = sampled.any(axis=0) & (code.writes if is_written else code.reads)
                lines = (code.lines[pc] for pc in np.flatnonzero(users))
                offsets = addresses[own] - base
                blocks = (starts[own] & (1 << WRITE_SHIFT) - 1) >> ADDRESS_BITS
                ends = offsets + self.positions.ends[own] - starts[own]
                layout = shape or (1,), item_bytes, size_bytes
                found.append(
                    BufferFootprint(
                        name, is_written, *layout, blocks, offsets, ends, frozenset(lines)
                    )
                )
        return [footprint for footprint in found if len(footprint.starts)]

    def to_dict(self) -> dict[str, Any]:
        rows = []
        for buffer in self.buffers:
            owners = buffer.thread_blocks * -(-(1 << ADDRESS_BITS) // self.granularity)
            owners *= self.granularity
            each = Spans(owners + buffer.starts, owners + buffer.ends).rounded(self.granularity)
            distinct = Spans(buffer.starts, buffer.ends).rounded(self.granularity)
            rows.append(
                {
                    "name": buffer.name,
                    "access": "write" if buffer.is_written else "read",
                    "thread_blocks": len(np.unique(buffer.thread_blocks)),
                    "summed_bytes": each.size,
                    "distinct_bytes": distinct.size,
                }
            )
        return {
            "kernel": self.launch.spec.kernel,
            "guessed": self.plan.launch_file.is_guessed,
            "method": self.method,
            "granularity": self.granularity,
            "thread_blocks": self.launch.spec.thread_blocks,
            "buffers": rows,
        }


class Recorder:
    """Runs the launches up to one, and observes that one. After a fault it has what came first."""

    def __init__(self, plan: Plan, launch_index: int, granularity: int = 1) -> None:
        if not 1 <= granularity <= 1 << 30:
            raise GuruError(f"the granularity must be from 1 byte to 1 GiB, not {granularity}")
        self._plan, self._granularity = plan, granularity
        self._launches = [*plan.launches[:launch_index], plan.launch(launch_index)]
        pcs = len(self._launches[-1].code.origins)
        self._touches = Touches(
            pieces=Table.of(Piece, TABLE_SIZE),
            first_addresses=Table.of(I64, pcs),
            last_addresses=Table.of(I64, pcs),
        )
        self._parts: list[Spans] = []
        self.executed = 0  # warp instructions, by the launch under way
        self.printed = 0  # bytes

    def record(self, progress: run.Progress | None, endless_after: int) -> Locality:
        memory = Memory(self._plan)
        for done, launch in enumerate(self._launches):
            execution = run.start(self._plan, launch, memory, endless_after)
            if launch is self._launches[-1]:
                execution.observe(Observer(note_access, self._touches))
            for fraction in run.slices(execution):
                if 2 * self._touches.count > TABLE_SIZE:
                    self._drain()
                self.executed, self.printed = execution.machine.executed, len(memory.output)
                if progress:
                    progress((done + fraction) / len(self._launches))
        return self.so_far()

    def _drain(self) -> None:
        pieces = self._touches.pieces.array
        used = pieces[pieces["position"] != 0]
        self._parts.append(Spans.of_bits(used["position"], used["touched"].view(np.uint64)))
        pieces[:], self._touches.count = 0, 0
        if sum(map(len, self._parts)) > 1.5 * MAX_SPANS:
            self._parts = [Spans.union(self._parts)]
            if len(self._parts[0]) > MAX_SPANS:
                cause = f"its footprints have more than the limit of {MAX_SPANS:,} separate spans"
                raise self._plan.launch_file.error(("launch", self._launches[-1].index), cause)

    def so_far(self) -> Locality:
        self._drain()
        sampled = np.stack(
            [self._touches.first_addresses.array, self._touches.last_addresses.array]
        )
        positions = Spans.union(self._parts)
        return Locality(self._plan, self._launches[-1], positions, sampled, self._granularity)
