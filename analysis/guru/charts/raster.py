"""Charts with too many marks to draw one by one make an image of the part that is in view."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Viewport:
    """A rectangle in a chart's own units, with y downwards, and its size in pixels."""

    left: float
    right: float
    top: float
    bottom: float
    width: int
    height: int

    def rows(self, count: int) -> range:
        """Those of `count` unit rows that are at least partly in view; never none."""
        first = min(max(math.floor(self.top), 0), count - 1)
        return range(first, max(min(math.ceil(self.bottom), count), first + 1))


@dataclass(frozen=True, eq=False)
class Raster:
    image: NDArray[np.uint8]  # RGBA, top row first
    left: float
    right: float
    top: float
    bottom: float


Painter = Callable[[Viewport], Raster]

_CHUNK = 1 << 18


def coverage(
    rows: NDArray[np.integer], starts: NDArray[np.floating], ends: NDArray[np.floating],
    height: int, width: int,
) -> NDArray[np.float64]:  # fmt: skip
    """How much of each pixel the spans cover. Their ends are in pixels, and need not be whole."""
    stride = width + 2
    changes = np.zeros(height * stride)
    for first in range(0, len(rows), _CHUNK):  # a chunk at a time lets other threads run
        part = slice(first, first + _CHUNK)
        for edges, sign in ((starts[part], 1), (ends[part], -1)):
            edges = edges.clip(0, width)
            pixels = edges.astype(np.int64)
            beyond, cells = edges - pixels, rows[part] * stride + pixels
            changes += sign * np.bincount(cells, 1 - beyond, changes.size)
            changes += sign * np.bincount(cells + 1, beyond, changes.size)
    return changes.reshape(height, stride).cumsum(axis=1)[:, :width]
