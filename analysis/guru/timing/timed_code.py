"""Turns each instruction's `Cost` and dependencies into the records that the model reads."""

import math

import numpy as np

from guru.execute.decoded import Decoded, Located
from guru.execute.isa.expansion import is_scratch
from guru.execute.lowering import Code, Origin
from guru.execute.spinning import is_synchronising
from guru.execute.state import Kind
from guru.native.records import Table
from guru.timing.cost import Cost, is_control, pipe_of
from guru.timing.profile import Gpu
from guru.timing.scoreboard import FIRST_REGISTER, NO_RESULT, NO_SOURCE
from guru.timing.state import COPY_GROUPS, Timed, Unit


def scoreboard_size(code: Code) -> int:
    return FIRST_REGISTER + code.register_count + COPY_GROUPS * ("cp" in code.opcodes)


def _entries(code: Code, origin: Origin) -> tuple[list[int], list[int]]:
    """The scoreboard entries that an instruction waits for, and those that wait for it."""
    decoded = origin.decoded
    reads, writes = (
        [
            FIRST_REGISTER + code.register_number(origin.function, r)
            for r in dict.fromkeys(named)
            if not is_scratch(r)
        ]
        for named in (decoded.reads, decoded.writes)
    )
    open_group = FIRST_REGISTER + code.register_count
    if decoded.instruction.opcode == "cp" and decoded.parts:
        writes.append(open_group)
    elif decoded.instruction.opcode == "cp" and "commit_group" not in decoded.form:
        allowed = decoded.inputs[0][1][0] if decoded.inputs else None  # groups that may be pending
        age = min(allowed.word + 1, COPY_GROUPS - 1) if isinstance(allowed, Located) else 0
        reads.append(open_group + age)
    return reads, writes


def _behaviour(decoded: Decoded, cost: Cost, gpu: Gpu) -> dict[str, int]:
    form, opcode, is_folded = decoded.form, decoded.instruction.opcode, cost.operations == 0
    lanes_per_cycle = pipe_of(gpu, cost.unit).lanes_per_cycle / gpu.compute_unit.schedulers
    combines = decoded.kind == Kind.MEMORY and form.choice("add|min|max|and|or|xor")
    return {
        "unit": cost.unit,
        "is_sunk": cost.is_sunk or is_folded,
        "is_folded": is_folded and not is_control(decoded),
        "keeps_waiting": decoded.guard is not None or opcode == "cp",
        "commits_copies": opcode == "cp" and "commit_group" in form,
        "sleeps": opcode == "nanosleep",
        "is_control": is_control(decoded),
        "settles": not (cost.is_sunk or is_folded or decoded.reads_memory),
        # Functions share one register file, so no result may be pending across a call.
        "waits_for_all": decoded.kind in (Kind.CALL, Kind.RETURN),
        "waits_for_stores": opcode in ("membar", "fence") or bool(form.choice("release|acq_rel")),
        "uses_memory": cost.unit == Unit.MEMORY and not is_folded,
        "is_shuffle": not decoded.accesses,
        "skips_private_caches": is_synchronising(decoded) or "cg" in form,
        "aggregates": bool(combines) and form.type.kind != "float",
        "operations": max(cost.operations, is_control(decoded)),
        "busy_cycles": min(
            math.ceil(cost.operations * cost.lane_operations / lanes_per_cycle), 1 << 30
        ),
        "latency_cycles": 0 if is_folded else min(cost.latency_cycles, 1 << 30),
    }


def timed_code(code: Code, costs: list[Cost], gpu: Gpu) -> tuple[Table[Timed], Table[int]]:
    """The `Timed` records, and the lists of scoreboard entries that they point into."""
    entries: list[int] = []
    rows = []
    for origin, cost in zip(code.origins, costs, strict=True):
        (reads, writes), start = _entries(code, origin), len(entries)
        entries += reads + [NO_SOURCE] * (-len(reads) % 4 if reads else 4)
        middle = len(entries)
        entries += writes or [NO_RESULT]
        ranges = {
            "reads.start": start,
            "reads.stop": middle,
            "writes.start": middle,
            "writes.stop": len(entries),
        }
        rows.append(_behaviour(origin.decoded, cost, gpu) | ranges)
    return Table.from_rows(Timed, rows), Table(np.array(entries, np.int32))
