"""A functional run: values and instruction counts, with no timing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guru.execute.device import MAX_STATE_BYTES, Execution, Memory, state_bytes_per_block
from guru.execute.functional import Turns, run_some
from guru.execute.plan import Launch, Plan
from guru.execute.state import Stop
from guru.execute.system_calls import attend_to

Progress = Callable[[float], None]  # told the fraction done; it may raise, to cancel

SLICE_INSTRUCTIONS = 250_000  # between two reports of progress
RESIDENT_WARPS = 16384  # more than any GPU holds, for thread blocks that wait for each other


@dataclass(frozen=True, eq=False)
class LaunchCounts:
    """How often each instruction ran, by program counter."""

    launch: Launch
    executions: NDArray[np.int64]
    lane_executions: NDArray[np.int64]

    @classmethod
    def of(cls, execution: Execution) -> "LaunchCounts":
        table, written = execution.operations.array, execution.launch.code.is_written
        return cls(
            execution.launch, table["executions"] * written, table["lane_executions"] * written
        )

    @property
    def warp_instructions(self) -> int:
        return int(self.executions.sum())

    def to_dict(self) -> dict[str, Any]:
        return {
            "kernel": self.launch.spec.kernel,
            "grid": self.launch.spec.grid,
            "block": self.launch.spec.block,
            "warp_instructions": self.warp_instructions,
            "thread_instructions": int(self.lane_executions.sum()),
        }


def start(plan: Plan, launch: Launch, memory: Memory, endless_after: int) -> Execution:
    affordable = MAX_STATE_BYTES // 8 // state_bytes_per_block(launch)
    slots = min(launch.spec.thread_blocks, RESIDENT_WARPS // launch.warps_per_block, affordable)
    return Execution(plan, launch, memory, max(slots, 1), endless_after)


def slices(execution: Execution) -> Iterator[float]:
    """Run the launch, yielding the fraction done now and then, and whenever an observer pauses."""
    turns = Turns()
    while run_some(execution.machine, turns, SLICE_INSTRUCTIONS) != Stop.FINISHED:
        attend_to(execution)
        yield turns.finished / execution.machine.thread_blocks


def run_plan(
    plan: Plan, progress: Progress | None, endless_after: int
) -> tuple[Memory, list[LaunchCounts]]:
    memory, counts = Memory(plan), []
    for done, launch in enumerate(plan.launches):
        execution = start(plan, launch, memory, endless_after)
        for fraction in slices(execution):
            if progress:
                progress((done + fraction) / len(plan.launches))
        counts.append(LaunchCounts.of(execution))
        if progress:
            progress((done + 1) / len(plan.launches))
    return memory, counts
