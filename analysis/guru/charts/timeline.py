"""The timeline: thread blocks on their compute units, and each cache's and channel's activity.

x is the cycle. In each band, lane i lies between y = i and y = i + 1.
"""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from guru.charts import colours
from guru.charts.raster import Raster, Viewport
from guru.trace.timeline import Group, Timeline

_FEWEST_LANES = 8
_GAP_FROM_PIXELS = 3  # bars that are smaller than this touch their neighbours


@final
@dataclass(frozen=True)
class Bar:
    launch: int
    thread_block: int
    unit: int
    start: int
    end: int
    top: float
    bottom: float


class BlockBand:
    """A compute unit's lane has a row for each thread block that it can hold."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.group = timeline, timeline.groups[0]
        self.rows_per_lane = max(launch.slots_per_unit for launch in timeline.launches)
        self._firsts = np.cumsum([0, *(launch.tasks.size for launch in timeline.launches)])
        tasks = np.concatenate([launch.tasks for launch in timeline.launches])
        started = np.flatnonzero(tasks["end"])
        self._period = timeline.cycles + 2
        rows = tasks["unit"][started].astype(np.int64) * self.rows_per_lane + tasks["slot"][started]
        ends = np.where(tasks["end"] < 0, timeline.cycles, tasks["end"])[started]
        # Rows end to end on one axis, so that one search finds the bar under every pixel.
        order = np.argsort(keys := rows * self._period + tasks["start"][started])
        self._starts = np.append(-1, keys[order])
        self._ends = np.append(-1, (rows * self._period + ends)[order])
        self._tasks = np.append(-1, started[order])
        shades = np.concatenate([np.linspace(0, 1, x.tasks.size) for x in timeline.launches])
        self._shades = np.append((shades * 255).astype(np.int16), 256)  # the last for no task
        busiest = int(tasks["unit"].max()) + 1
        self.lanes_in_use = min(max(busiest, _FEWEST_LANES), self.group.count)
        self.layout = self.rows_per_lane, self.lanes_in_use

    def _tasks_at(self, rows: ArrayLike, cycles: ArrayLike) -> NDArray[np.int64]:
        inside = np.clip(np.floor(cycles), -1, self.timeline.cycles).astype(np.int64)
        keys = np.asarray(rows) * self._period + inside
        found = np.searchsorted(self._starts, keys, "right") - 1
        return np.where(keys < self._ends[found], self._tasks[found], -1)

    def bar_at(self, cycle: float, y: float) -> Bar | None:
        task = int(self._tasks_at(int(y * self.rows_per_lane), cycle)) if y >= 0 else -1
        launch = int(np.searchsorted(self._firsts, task, "right")) - 1
        return None if task < 0 else self.bar_of(launch, task - int(self._firsts[launch]))

    def bar_of(self, launch: int, thread_block: int) -> Bar | None:
        launches = self.timeline.launches
        if launch >= len(launches) or thread_block >= launches[launch].tasks.size:
            return None
        start, end, unit, slot = launches[launch].tasks[thread_block].item()
        top, bottom = (unit + (slot + side) / self.rows_per_lane for side in (0, 1))
        finish = self.timeline.cycles if end < 0 else end
        return Bar(launch, thread_block, unit, start, finish, top, bottom) if end else None

    def paint(self, view: Viewport) -> Raster:
        ys = np.linspace(view.top, view.bottom, 2 * view.height + 1)[1::2]
        pixel_rows = np.floor(ys * self.rows_per_lane).astype(np.int64)
        rows, row_of_pixel = np.unique(pixel_rows, return_inverse=True)
        cycles = np.linspace(view.left, view.right, 2 * view.width + 1)[1::2]
        tasks = self._tasks_at(rows.clip(0)[:, None], cycles)
        tasks[rows < 0] = -1
        is_long = tasks[:, _GAP_FROM_PIXELS - 1 : -1] == tasks[:, :-_GAP_FROM_PIXELS]
        is_last = tasks[:, _GAP_FROM_PIXELS - 1 : -1] != tasks[:, _GAP_FROM_PIXELS:]
        tasks[:, _GAP_FROM_PIXELS - 1 : -1][is_long & is_last] = -1
        palette = np.zeros((257, 4), np.uint8)
        palette[:256] = colours.ramp(colours.THREAD_BLOCKS, np.linspace(0, 1, 256))
        image = palette.view(np.uint32)[:, 0][self._shades[tasks]][row_of_pixel]
        pixels = image.view(np.uint8).reshape(*image.shape, 4)
        lane_pixels = view.height / (view.bottom - view.top)
        if lane_pixels >= _GAP_FROM_PIXELS * self.rows_per_lane:
            pixels[:-1][np.diff(pixel_rows) != 0, :, 3] //= 2
        if lane_pixels >= _GAP_FROM_PIXELS:
            pixels[:-1][np.diff(np.floor(ys)) != 0] = 0
        return Raster(pixels, view.left, view.right, view.top, view.bottom)

    def launch_costs(self) -> list[tuple[int, int]]:
        """The spans in which a launch is under way and has no thread block yet."""
        return [
            (x.start, int(x.tasks["start"].min(initial=x.end, where=x.tasks["end"] != 0)))
            for x in self.timeline.launches
        ]


class ActivityBand:
    """Colour mixes the two series, and opacity is the square root of the share of peak."""

    def __init__(self, timeline: Timeline, group: Group, first: int) -> None:
        self.group, self._bin_cycles = group, timeline.bin_cycles
        counts = timeline.activity[:, first : first + group.count]
        self._totals = np.zeros((len(counts) + 2, *counts.shape[1:]))
        np.cumsum(counts, axis=0, out=self._totals[1:-1])
        self._totals[-1] = self._totals[-2]
        is_cache = group.kind == "cache"
        self.series = ("hits", "misses") if is_cache else ("reads", "writes")
        self.colours = (colours.HIT, colours.MISS) if is_cache else (colours.READ, colours.WRITE)

    def rates(self, edges: NDArray[np.floating], lanes: range) -> NDArray[np.float64]:
        """Per cycle, between the edges: by interval, lane and series."""
        bins = (edges / self._bin_cycles).clip(0, len(self._totals) - 2)
        whole, totals = bins.astype(np.int64), self._totals[:, lanes.start : lanes.stop]
        reached = (
            totals[whole] + (totals[whole + 1] - totals[whole]) * (bins - whole)[:, None, None]
        )
        return np.diff(reached, axis=0) / np.diff(edges)[:, None, None]  # type: ignore[no-any-return]

    def paint(self, view: Viewport) -> Raster:
        lanes = view.rows(self.group.count)
        rates = self.rates(np.linspace(view.left, view.right, view.width + 1), lanes).swapaxes(0, 1)
        both = rates.sum(axis=2)
        second = (255 * rates[..., 1] / np.maximum(both, 1e-12)).astype(np.uint8)
        image = colours.ramp(self.colours, np.linspace(0, 1, 256))[second]
        image[..., 3] = 255 * np.sqrt((both / self.group.peak_per_cycle).clip(0, 1))
        return Raster(image, view.left, view.right, lanes.start, lanes.stop)


@final
@dataclass(frozen=True, eq=False)
class TimelineChart:
    timeline: Timeline
    blocks: BlockBand
    issue: ActivityBand  # of the compute units; its first series is instructions
    memory: list[ActivityBand]
    title: str = ""
    cycles: tuple[float, float] | None = None  # the part to draw on paper
    units: tuple[float, float] | None = None


def timeline_chart(timeline: Timeline, title: str = "") -> TimelineChart:
    firsts = np.cumsum([0, *(group.count for group in timeline.groups)]).tolist()
    issue, *memory = (
        ActivityBand(timeline, group, first)
        for group, first in zip(timeline.groups, firsts, strict=False)
    )
    return TimelineChart(timeline, BlockBand(timeline), issue, memory, title)
