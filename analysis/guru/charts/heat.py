"""A number for each instruction, by which the PTX and the control-flow graph are coloured."""

from collections import Counter
from dataclasses import dataclass

from guru.execute.run import LaunchCounts
from guru.timing.results import LaunchTiming

METRICS = {"stalls": "stall cycles", "executions": "executions"}


@dataclass(frozen=True, eq=False)
class Heat:
    unit: str
    by_position: dict[tuple[str, int], int]  # by function, and position in it
    by_line: dict[int, int]


def heat_of(counts: LaunchCounts, metric: str) -> Heat:
    values = counts.executions
    if metric == "stalls":
        assert isinstance(counts, LaunchTiming)
        values = counts.stalls.sum(axis=1)
    by_position: dict[tuple[str, int], int] = {}
    by_line: Counter[int] = Counter()
    for origin, value in zip(counts.launch.code.origins, values.tolist(), strict=True):
        by_position[origin.function.source.function.name, origin.position] = value
        if origin.is_written:
            by_line[origin.decoded.instruction.line] += value
    return Heat(METRICS[metric], by_position, dict(by_line))
