"""Each component's activity over time, in a fixed number of bins that widen as the run goes on."""

from guru.native.functions import native
from guru.native.records import I64, U32, Record, Table

BINS = 2048
SERIES = 2  # a cache's hits and misses; DRAM's reads and writes
FIRST_BIN_SHIFT = 2


class Activity(Record):
    counts: Table[U32]  # by bin, then component, then series
    row_length: I64
    bin_shift: I64
    bins_used: I64


def begin(activity: Activity, components: int) -> None:
    length = components * SERIES
    activity.update(
        counts=Table.of(U32, BINS * length), row_length=length, bin_shift=FIRST_BIN_SHIFT
    )


@native
def _merge_pairs(activity: Activity) -> None:
    counts, length = activity.counts, activity.row_length
    for row in range(BINS // 2):
        for column in range(length):
            first = 2 * row * length + column
            counts[row * length + column] = counts[first] + counts[first + length]
    for index in range(BINS // 2 * length, BINS * length):
        counts[index] = 0
    activity.bin_shift += 1
    activity.bins_used = (activity.bins_used + 1) >> 1


@native
def record(activity: Activity, component: int, cycle: int, first: int, second: int) -> None:
    if cycle >> activity.bin_shift >= activity.bins_used:
        while cycle >> activity.bin_shift >= BINS:
            _merge_pairs(activity)
        activity.bins_used = (cycle >> activity.bin_shift) + 1
    at = (cycle >> activity.bin_shift) * activity.row_length + SERIES * component
    activity.counts[at] += first
    activity.counts[at + 1] += second
