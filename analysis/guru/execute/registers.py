"""Maps a function's virtual registers to a compact file, by liveness.

Thousands of warps are resident, so the size of their registers sets the host's cache misses.
Predicates, 32-bit and 64-bit registers have a pool each: a lane's bytes in a row of one width
would be another lane's in a row of the other.
"""

import heapq
from collections.abc import Iterable

from guru.execute.linking import DecodedFunction
from guru.execute.state import LANES, Place
from guru.flow.liveness import live_before, members
from guru.ptx.syntax import Register, leaves

POOLS = {Place.PREDICATE: 4, Place.NARROW: 4 * LANES, Place.WIDE: 8 * LANES}  # bytes a register


def pool_of(register: Register) -> Place:
    if register.type.kind == "predicate":
        return Place.PREDICATE
    return Place.WIDE if register.type.bits > 32 else Place.NARROW


class Allocation:
    """`slots` numbers each register within its pool. Positions are those of `decoded`."""

    def __init__(self, source: DecodedFunction) -> None:
        self.registers: list[Register] = []
        self._numbers: dict[Register, int] = {}
        self._cfg = cfg = source.cfg
        decoded, function = source.decoded[:-1], source.function
        reads = [self.bits(d.reads) for d in decoded]
        self._writes = [self.bits(d.writes) for d in decoded]
        # The parts of an expansion write while later ones have yet to read.
        self._held = [bits if d.parts else 0 for d, bits in zip(decoded, reads, strict=True)]
        kills = [0 if d.guard else bits for d, bits in zip(decoded, self._writes, strict=True)]
        returned = leaves(*(function.param_registers.get(result) for result in function.results))
        at_exit = self.bits(x for x in returned if isinstance(x, Register))
        self.live = live_before(cfg, reads, kills, at_exit)
        self.slots: dict[Register, int] = {}
        self.pool_sizes = dict.fromkeys(POOLS, 0)
        self._allocate()

    def bits(self, registers: Iterable[Register]) -> int:
        bits = 0
        for register in registers:
            if register not in self._numbers:
                self._numbers[register] = len(self.registers)
                self.registers.append(register)
            bits |= 1 << self._numbers[register]
        return bits

    def named(self, bits: int) -> list[Register]:
        return [self.registers[number] for number in members(bits)]

    def live_after(self, position: int) -> int:
        live = self.live[position + 1] if self._cfg.falls_through(position) else 0
        for target in self._cfg.targets[position]:
            live |= self.live[target]
        return live

    def _allocate(self) -> None:
        """Linear scan. A result may reuse the slot of an input, since handlers read first."""
        cfg = self._cfg
        moments = [
            bits
            for block in cfg.order
            for position in cfg.blocks[block].instructions
            for bits in (
                self.live[position],
                self.live_after(position) | self._writes[position] | self._held[position],
            )
        ]
        moments.append(self.live[-1])
        ends, seen = [], 0
        for bits in reversed(moments):
            ends.append(bits & ~seen)
            seen |= bits
        free: dict[Place, list[int]] = {pool: [] for pool in POOLS}
        seen = 0
        for bits, ending in zip(moments, reversed(ends), strict=True):
            for register in self.named(bits & ~seen):
                pool = pool_of(register)
                if not free[pool]:
                    free[pool].append(self.pool_sizes[pool])
                    self.pool_sizes[pool] += 1
                self.slots[register] = heapq.heappop(free[pool])
            seen |= bits
            for register in self.named(ending):
                heapq.heappush(free[pool_of(register)], self.slots[register])
