"""A number for each instruction, by which the PTX and the control-flow graph are coloured."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import final

from guru.timing.results import STALL_NAMES, LaunchTiming

METRICS = {"stalls": "stall cycles", "executions": "executions"}


@final
@dataclass(frozen=True, eq=False)
class Heat:
    timing: LaunchTiming
    metric: str

    @property
    def unit(self) -> str:
        return METRICS[self.metric]

    @cached_property
    def _values(self) -> list[int]:
        timing = self.timing
        values = timing.stalls.sum(axis=1) if self.metric == "stalls" else timing.executions
        return list(values.tolist())

    def of_function(self, name: str) -> list[int] | None:
        """For each of its instructions; None if it had no part in the launch."""
        function = self.timing.launch.code.functions.get(name)
        return function and [self._values[pc] for pc in function.pcs[:-1]]

    @cached_property
    def by_line(self) -> Counter[int]:
        lines: Counter[int] = Counter()
        for line, value in zip(self.timing.launch.code.lines, self._values, strict=True):
            lines[line] += value
        return lines

    def describe(self, line: int) -> str:
        """All that was measured on a line."""
        timing = self.timing
        pcs = [pc for pc, own in enumerate(timing.launch.code.lines) if own == line]
        executions, lanes = (int(x[pcs].sum()) for x in (timing.executions, timing.lane_executions))
        if not executions:
            return "never executed" if pcs else ""
        rows = [f"executed {executions:,} times, by {lanes / executions:.1f} lanes on average"]
        if sectors := timing.charged["global_sectors"][pcs].sum():
            rows.append(
                f"{sectors / timing.charged['global_requests'][pcs].sum():.1f} sectors a request"
            )
        if conflicts := timing.charged["bank_conflicts"][pcs].sum():
            rows.append(f"{conflicts:,} bank conflicts")
        stalls = Counter(
            dict(zip(STALL_NAMES, timing.stalls[pcs].sum(axis=0).tolist(), strict=True))
        )
        rows += [
            f"{cycles:,} stall cycles: {name}" for name, cycles in stalls.most_common() if cycles
        ]
        return "\n".join(rows)
