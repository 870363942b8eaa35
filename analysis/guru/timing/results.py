"""What a timed launch measured: cycles, counters, and each instruction's stalls."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from guru.execute.run import LaunchCounts
from guru.timing.occupancy import Occupancy
from guru.timing.profile import SECTOR_BYTES, Gpu
from guru.timing.state import Hierarchy, Stall

STALL_NAMES = [stall.name.lower() for stall in Stall]
_LEVEL_COUNTERS = (
    "read_sectors", "read_hit_sectors", "read_merged_sectors", "write_sectors", "atomic_sectors"
)  # fmt: skip


def traffic(memory: Hierarchy, gpu: Gpu) -> dict[str, int]:
    """Since the run began."""
    return {
        **{
            f"{cache.key}_{name}": int(level[name])
            for cache, level in zip(gpu.caches, memory.levels.array, strict=True)
            for name in _LEVEL_COUNTERS
        },
        "dram_read_bytes": memory.dram_read_sectors * SECTOR_BYTES,
        "dram_write_bytes": memory.dram_write_sectors * SECTOR_BYTES,
    }


@final
@dataclass(frozen=True, eq=False)
class LaunchTiming(LaunchCounts):
    gpu: Gpu
    occupancy: Occupancy
    cycles: int
    warp_cycles: int  # each warp's stay, summed
    charged: NDArray[np.void]  # of `Timed`, by program counter
    traffic: dict[str, int]
    notes: list[str]

    @property
    def time_us(self) -> float:
        return self.cycles / self.gpu.clock_mhz

    @property
    def stalls(self) -> NDArray[np.int64]:
        """Warp cycles, by program counter and `Stall`."""
        return self.charged["stalls"]

    @property
    def stall_totals(self) -> dict[str, int]:
        return dict(zip(STALL_NAMES, self.stalls.sum(axis=0).tolist(), strict=True))

    @cached_property
    def counters(self) -> dict[str, int]:
        charged, reads, writes = self.charged, self.launch.code.reads, self.launch.code.writes
        kinds = {"load": reads & ~writes, "store": writes & ~reads, "atomic": reads & writes}
        return {
            **{
                f"global_{kind}_{what}": int(charged[f"global_{what}"][chosen].sum())
                for kind, chosen in kinds.items()
                for what in ("requests", "sectors")
            },
            "local_sectors": int(charged["local_sectors"].sum()),
            "shared_requests": int(charged["shared_requests"].sum()),
            "shared_bank_conflicts": int(charged["bank_conflicts"].sum()),
            **self.traffic,
            "issue_cycles": int(charged["issue_cycles"].sum()),
            "warp_cycles": self.warp_cycles,
        }

    def instructions(self) -> list[dict[str, Any]]:
        """Those that ran or stalled, in the order of the text."""
        origins, rows = self.launch.code.origins, []
        for pc in np.flatnonzero(self.executions | self.stalls.any(axis=1)).tolist():
            instruction, stalls = origins[pc].decoded.instruction, self.stalls[pc].tolist()
            rows.append(
                {
                    "line": instruction.line,
                    "text": instruction.text,
                    "executions": int(self.executions[pc]),
                    "stall_cycles": {n: c for n, c in zip(STALL_NAMES, stalls, strict=True) if c},
                }
            )
        return sorted(rows, key=lambda row: row["line"])

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "cycles": self.cycles,
            "time_us": self.time_us,
            "occupancy": {
                "thread_blocks_per_unit": self.occupancy.thread_blocks,
                "theoretical": self.occupancy.fraction,
                "limiter": self.occupancy.limiter,
                "registers": self.occupancy.registers,
                "registers_are_estimated": self.launch.spec.registers is None,
            },
            "counters": self.counters,
            "stall_cycles": self.stall_totals,
            "instructions": self.instructions(),
            "notes": self.notes,
        }
