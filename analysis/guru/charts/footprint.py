"""Footprints: thread block against address, and one thread block on the buffer's own shape."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from guru.charts import colours
from guru.charts.raster import Raster, Viewport, coverage
from guru.charts.units import byte_unit
from guru.locality.footprints import BufferFootprint, Locality

_DOT = 2  # pixels; on a buffer's shape, the least that can be seen


def _paint(
    rows: NDArray[np.int64], starts: NDArray[np.floating], ends: NDArray[np.floating],
    row_count: int, view: Viewport, colour: str, faintest: float = 0.4,
) -> Raster:  # fmt: skip
    """`rows` is sorted. When there are more rows than pixels, a whole number share each.

    `faintest` is the opacity of a pixel of which only a little is touched.
    """
    visible = view.rows(row_count)
    together = -(-len(visible) // max(view.height, 1))
    height = -(-len(visible) // together)
    chosen = slice(*np.searchsorted(rows, [visible.start, visible.stop]))
    scale = view.width / (view.right - view.left)
    starts, ends = ((edges[chosen] - view.left) * scale for edges in (starts, ends))
    covered = coverage((rows[chosen] - visible.start) // together, starts, ends, height, view.width)
    opacity = np.where(
        covered > 1e-9, faintest + (1 - faintest) * (covered / together).clip(0, 1), 0
    )
    bottom = visible.start + height * together
    return Raster(colours.tinted(colour, opacity), view.left, view.right, visible.start, bottom)


@dataclass(frozen=True, eq=False)
class FootprintPanel:
    buffer: BufferFootprint
    thread_blocks: int

    @property
    def access(self) -> str:
        return "writes" if self.buffer.is_written else "reads"

    @property
    def colour(self) -> str:
        return colours.WRITE if self.buffer.is_written else colours.READ

    @property
    def unit(self) -> tuple[int, str]:
        """Of the address axis: its bytes and its name."""
        return byte_unit(self.buffer.size_bytes)

    @property
    def extent(self) -> float:
        return self.buffer.size_bytes / self.unit[0]

    @property
    def is_folded(self) -> bool:
        """A buffer of one dimension is cut into rows, to be drawn as a square."""
        return sum(extent > 1 for extent in self.buffer.shape) < 2

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of elements."""
        count = math.prod(self.buffer.shape)
        columns = [extent for extent in (1, *self.buffer.shape) if extent > 1 or count == 1][-1]
        if self.is_folded:
            columns = 1 << count.bit_length() // 2
        return -(-count // columns), columns

    def paint_addresses(self, view: Viewport) -> Raster:
        buffer, unit = self.buffer, self.unit[0]
        starts, ends = buffer.starts / unit, buffer.ends / unit
        return _paint(buffer.thread_blocks, starts, ends, self.thread_blocks, view, self.colour)

    def paint_shape(self, thread_block: int, view: Viewport) -> Raster:
        spans, (row_count, columns) = self.buffer.of(thread_block), self.grid
        item, row_bytes = self.buffer.item_bytes, columns * self.buffer.item_bytes
        # A span that runs over the end of a row becomes one piece for each row.
        first = spans.starts // row_bytes
        pieces = (spans.ends - 1) // row_bytes - first + 1
        span = np.repeat(np.arange(len(spans)), pieces)
        rows = first[span] + np.arange(span.size) - (pieces.cumsum() - pieces)[span]
        starts = (spans.starts[span] - rows * row_bytes).clip(0) / item
        ends = (spans.ends[span] - rows * row_bytes).clip(max=row_bytes) / item
        coarse = replace(view, width=view.width // _DOT + 1, height=view.height // _DOT + 1)
        return _paint(rows, starts, ends, row_count, coarse, self.colour, faintest=0.7)

    def nearest_thread_block(self, byte: int, near: int) -> int | None:
        """Of those that touch a byte, the closest to `near`."""
        owners = self.buffer.thread_blocks[(self.buffer.starts <= byte) & (byte < self.buffer.ends)]
        return int(owners[abs(owners - near).argmin()]) if owners.size else None


@dataclass(frozen=True, eq=False)
class FootprintChart:
    panels: list[FootprintPanel]
    grid: list[int]
    selected: int = 0  # the thread block that is drawn on each buffer's shape
    title: str = ""


def footprint_chart(locality: Locality, selected: int = 0, title: str = "") -> FootprintChart:
    spec = locality.launch.spec
    locality.read_bytes(selected)  # refuses a thread block that the launch does not have
    panels = [FootprintPanel(buffer, spec.thread_blocks) for buffer in locality.buffers]
    return FootprintChart(panels, spec.grid, selected, title)
