"""Sets of integers, as sorted and disjoint half-open spans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Spans:
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def covering(cls, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> "Spans":
        """From spans in any order, which may overlap. Starts and ends can be sorted apart: the
        set has a gap wherever as many spans have ended as have begun."""
        starts, ends = np.sort(starts), np.sort(ends)
        gaps = starts[1:] > ends[:-1]
        edge = np.ones(min(len(starts), 1), bool)
        return cls(starts[np.concatenate([edge, gaps])], ends[np.concatenate([gaps, edge])])

    @classmethod
    def union(cls, parts: Sequence["Spans"]) -> "Spans":
        none = np.empty(0, np.int64)
        starts = np.concatenate([none, *(part.starts for part in parts)])
        return cls.covering(starts, np.concatenate([none, *(part.ends for part in parts)]))

    @classmethod
    def of_bits(cls, bases: NDArray[np.int64], bits: NDArray[np.uint64]) -> "Spans":
        """Bit i of each word stands for its base + i. Each round peels one run off every word."""
        starts, ends = [bases[:0]], [bases[:0]]
        while len(bits):
            lowest = bits & -bits
            beyond = bits + lowest
            starts.append(bases + np.bitwise_count(lowest - np.uint64(1)))
            ends.append(starts[-1] + np.bitwise_count(bits & ~beyond))
            bits = bits & beyond
            bases, bits = bases[bits != 0], bits[bits != 0]
        return cls.covering(np.concatenate(starts), np.concatenate(ends))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def size(self) -> int:
        return int((self.ends - self.starts).sum())

    def between(self, low: int, high: int) -> "Spans":
        """Those that start in that range, counted from `low`."""
        chosen = slice(*np.searchsorted(self.starts, [low, high]))
        return Spans(self.starts[chosen] - low, self.ends[chosen] - low)

    def rounded(self, unit: int) -> "Spans":
        return Spans.covering(self.starts // unit * unit, -(-self.ends // unit) * unit)
