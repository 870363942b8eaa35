"""What a simulation leaves for the timeline: thread-block tasks, and binned activity."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from guru.native.records import I32, I64, Record
from guru.trace.activity import SERIES, Activity


class BlockTask(Record):
    """One thread block's stay on a compute unit. It has started if `end` is not 0."""

    start: I64
    end: I64  # -1 while it runs
    unit: I32
    slot: I32  # on that unit


@dataclass(frozen=True)
class Group:
    """Components of one kind. They are numbered on from those of the group before."""

    name: str
    kind: Literal["compute", "cache", "dram"]
    count: int
    peak_per_cycle: float  # of one component: instructions, or sectors


@dataclass(frozen=True, eq=False)
class LaunchTasks:
    kernel: str
    grid: list[int]
    start: int  # when its launch cost began
    end: int
    slots_per_unit: int
    tasks: NDArray[np.void]  # of `BlockTask`, by thread block


@dataclass(frozen=True, eq=False)
class Timeline:
    groups: list[Group]
    launches: list[LaunchTasks]
    activity: NDArray[np.uint32]  # by bin, component and series
    bin_cycles: int
    cycles: int
    clock_mhz: float


def binned(activity: Activity) -> tuple[NDArray[np.uint32], int]:
    """A copy of the bins that are in use, and their width in cycles."""
    counts = activity.counts.array[: activity.bins_used * activity.row_length].copy()
    return counts.reshape(-1, activity.row_length // SERIES, SERIES), 1 << activity.bin_shift
