"""Which registers hold a value that may yet be read, as bit sets over numbered registers."""

from collections.abc import Iterator, Sequence

from guru.flow.cfg import ControlFlowGraph


def live_before(
    cfg: ControlFlowGraph, reads: Sequence[int], kills: Sequence[int], at_exit: int
) -> list[int]:
    """The live set before each instruction, and last the one at the function's end."""
    summaries = []
    for block in cfg.blocks:
        used = killed = 0
        for position in reversed(block.instructions):
            used = used & ~kills[position] | reads[position]
            killed |= kills[position]
        summaries.append((used, killed))

    live_in = [0] * len(cfg.blocks)

    def live_out(block: int) -> int:
        live = at_exit if block in cfg.exits else 0
        for successor in cfg.graph[block]:
            live |= live_in[successor]
        return live

    changed = True
    while changed:
        changed = False
        for index in reversed(cfg.order):
            used, killed = summaries[index]
            live = live_out(index) & ~killed | used
            changed |= live != live_in[index]
            live_in[index] = live

    before = [0] * len(reads) + [at_exit]
    for block in cfg.blocks:
        live = live_out(block.index)
        for position in reversed(block.instructions):
            before[position] = live = live & ~kills[position] | reads[position]
    return before


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
