"""What each instruction costs. This never changes a value, a count or the order of the steps.

PTX is not machine code: the assembler removes some instructions, expands others, and moves loads
up. A `Cost` says what is left of one instruction, and every cycle stays charged to its PTX line.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from guru.errors import GuruError, suggest
from guru.execute.decoded import Decoded, Located
from guru.execute.isa.fragments import shape_of
from guru.execute.isa.table import Form
from guru.execute.lowering import Code, LoweredFunction
from guru.execute.spinning import is_synchronising
from guru.execute.state import LANES, Kind, Place, Space
from guru.ptx.syntax import Register
from guru.timing.profile import Gpu, Pipe
from guru.timing.state import Unit

CostOverrides = Mapping[int, Mapping[str, Any]]  # by PTX line, new values for fields of `Cost`

_SPECIAL_REGISTER_CYCLES = 20
_SYSTEM_REGISTERS = 6  # the stack pointer, descriptors and temporaries that PTX does not show
_HOISTED_LOADS = 8  # that the assembler keeps in flight, at most


@dataclass(frozen=True)
class Cost:
    unit: Unit
    operations: int  # machine instructions; with none, it takes no time at all
    latency_cycles: int  # a memory access takes at least this long
    # It issues without waiting, and only its result waits for its operands. So the loads after it
    # start early, as if they had been hoisted above it.
    is_sunk: bool = False
    lane_operations: int = LANES  # that each operation gives its pipe to do


# Unit, operations and the length of their longest chain, for instructions that the assembler
# expands. The counts are estimates of the usual path.
_Expansion = tuple[Unit, int, int]
_INTEGER: dict[str, tuple[_Expansion, _Expansion]] = {  # 32 and 64 bits
    "div": ((Unit.INTEGER, 20, 20), (Unit.INTEGER, 30, 28)),
    "rem": ((Unit.INTEGER, 20, 20), (Unit.INTEGER, 30, 28)),
    "mul": ((Unit.INTEGER, 1, 1), (Unit.INTEGER, 3, 2)),
    "mad": ((Unit.INTEGER, 1, 1), (Unit.INTEGER, 3, 2)),
    **dict.fromkeys(("popc", "clz", "bfind", "brev"), ((Unit.SPECIAL, 1, 1), (Unit.SPECIAL, 2, 1))),
}
_FLOAT: dict[str, tuple[_Expansion, _Expansion]] = {  # IEEE rounding, in f32 and f64
    "div": ((Unit.FP32, 9, 12), (Unit.FP64, 10, 13)),
    "rcp": ((Unit.FP32, 7, 9), (Unit.FP64, 8, 11)),
    "sqrt": ((Unit.FP32, 7, 9), (Unit.FP64, 9, 12)),
    "rsqrt": ((Unit.SPECIAL, 1, 1), (Unit.FP64, 7, 9)),
}
_APPROXIMATED = ("div", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh")
# What stands in for a feature that a profile `lacks`.
_EQUIVALENTS: dict[str, tuple[str, _Expansion | None]] = {
    "wgmma": ("mma", None),
    "ldmatrix": ("loads from shared memory", None),
    "stmatrix": ("stores to shared memory", None),
    "cp.async": ("a load and a store that nothing waits for", None),
    "mbarrier": ("atomics on shared memory", None),
    "redux": ("five shuffles", (Unit.MEMORY, 5, 5)),
    "match": ("a loop of votes", (Unit.INTEGER, 32, 16)),
    "elect": ("a vote", (Unit.INTEGER, 3, 3)),
    "tanh": ("ex2 and rcp", (Unit.SPECIAL, 2, 3)),
    "bf16": ("f32 with conversions", (Unit.FP32, 3, 3)),
    "bf16x2": ("f32 with conversions", (Unit.FP32, 6, 3)),
    "f32x2": ("two f32 operations", (Unit.FP32, 2, 1)),
    "tf32": ("integer rounding", (Unit.INTEGER, 2, 2)),
    "e4m3x2": ("integer operations", (Unit.INTEGER, 16, 8)),
    "e5m2x2": ("integer operations", (Unit.INTEGER, 16, 8)),
}


def pipe_of(gpu: Gpu, unit: Unit) -> Pipe:
    pipe: Pipe = getattr(gpu.pipes, unit.name.lower())
    return pipe


def is_control(decoded: Decoded) -> bool:
    return decoded.kind not in (
        Kind.COMPUTE,
        Kind.CLOCK,
        Kind.MEMORY,
        Kind.COLLECTIVE,
        Kind.SEQUENCE,
    )


def _reads_special_register(decoded: Decoded) -> bool:
    places = (Place.THREAD, Place.WARP)
    atoms = [] if decoded.parts else decoded.read_atoms
    return any(isinstance(x, Located) and x.place in places for x in atoms)


def _is_removed(decoded: Decoded) -> bool:
    """Copies, constants and call parameters all end up as operands of other instructions."""
    form, opcode = decoded.form, decoded.form.definition.opcode
    if decoded.guard or _reads_special_register(decoded):
        return False
    if opcode == "cvt":
        is_integer = all(type.kind != "float" for type in form.types)
        return is_integer and "sat" not in form and 32 <= form.type.bits <= form.types[1].bits
    is_parameter = decoded.space == Space.LOCAL and form.choice("param|param::func")
    return opcode == "mov" or (opcode == "cvta" and "global" in form) or bool(is_parameter)


def _expansion(decoded: Decoded) -> _Expansion:
    form, opcode = decoded.form, decoded.form.definition.opcode
    if _is_removed(decoded):
        return Unit.INTEGER, 0, 0
    if is_control(decoded):
        return Unit.BRANCH, 1, 1
    if decoded.accesses or opcode in ("shfl", "redux", "match", "movmatrix"):
        return Unit.MEMORY, len(decoded.accesses) if opcode == "wmma" else 1, 0
    is_wide = any(type.bits == 64 for type in form.types)
    if opcode in ("mov", "selp", "slct") or all(type.kind != "float" for type in form.types):
        plain = (Unit.INTEGER, 1, 1), (Unit.INTEGER, 1 if opcode == "cvt" else 2, 1)
        return _INTEGER.get(opcode, plain)[is_wide]
    if opcode in _FLOAT and (is_wide or not form.choice("approx|full")):
        return _FLOAT[opcode][is_wide]
    if opcode in _APPROXIMATED or (opcode == "cvt" and "16" not in form.types[1].name):
        return Unit.SPECIAL, 1, 1
    return Unit.FP64 if is_wide else Unit.FP32, 1, 1


def _missing_feature(decoded: Decoded, gpu: Gpu) -> str | None:
    opcode, modifiers = decoded.instruction.opcode, decoded.instruction.modifiers
    words = (opcode, ".".join((opcode, *modifiers[:1])), *modifiers)
    return next((word for word in words if word in gpu.lacks and word in _EQUIVALENTS), None)


def _product_cost(products: list[Form], gpu: Gpu) -> Cost:
    """A tensor core's lane does one multiply-add of halves, and more or fewer of other types."""
    bits = products[0].types[1].bits
    effort = 16 if bits == 64 else bits / 16
    work = (
        sum(math.prod(shape_of(form)) * (1 + 3 * ("quads" in form)) for form in products) * effort
    )
    pipe = gpu.pipes.tensor
    busy_cycles = work * gpu.compute_unit.schedulers / pipe.lanes_per_cycle
    # Longer products overlap their latency with the next one's start.
    return Cost(
        Unit.TENSOR, 1, max(pipe.latency_cycles, round(busy_cycles)), lane_operations=round(work)
    )


def _cost(decoded: Decoded, gpu: Gpu) -> Cost:
    if products := [part.form for part in decoded.parts if part.instruction.opcode == "#mma"]:
        return _product_cost(products, gpu)
    feature = _missing_feature(decoded, gpu) if decoded.kind != Kind.MEMORY else None
    unit, operations, chain = (feature and _EQUIVALENTS[feature][1]) or _expansion(decoded)
    latency = chain * pipe_of(gpu, unit).latency_cycles
    if _reads_special_register(decoded) and decoded.kind != Kind.CLOCK:
        latency = _SPECIAL_REGISTER_CYCLES
    if decoded.instruction.opcode == "nanosleep" and isinstance(
        ns := decoded.inputs[0][1][0], Located
    ):
        latency = round(min(ns.word, 1_000_000) * gpu.clock_mhz / 1000)  # at most 1 ms (PTX ISA)
    return Cost(unit, operations, latency)


def _may_pass(decoded: Decoded, load: Decoded) -> bool:
    """Whether the assembler may move the load above this instruction."""
    if decoded.accesses:
        spaces = {decoded.accesses[-1].space, load.space}
        may_alias = (len(spaces) == 1 or Space.GENERIC in spaces) and "nc" not in load.form
        return not is_synchronising(decoded) and not (decoded.writes_memory and may_alias)
    is_product = any(part.instruction.opcode == "#mma" for part in decoded.parts)
    return is_product or (decoded.kind == Kind.COMPUTE and bool(decoded.form.definition.meaning))


def sunk_positions(function: LoweredFunction) -> set[int]:
    """The instructions that a later load of the same basic block is hoisted above."""
    sunk: set[int] = set()
    decoded = function.source.decoded
    for block in function.source.cfg.blocks:
        run: list[int] = []  # since the first load that is still in flight
        loads = 0
        for position in block.instructions:
            load = decoded[position]
            is_plain = not (load.writes_memory or is_synchronising(load) or _is_removed(load))
            if load.reads_memory and is_plain and load.instruction.opcode != "wgmma":
                if loads < _HOISTED_LOADS and all(_may_pass(decoded[p], load) for p in run):
                    sunk.update(run)
                    loads += 1
                else:
                    run, loads = [], 1
            if loads:
                run.append(position)
    return sunk


def costs_of(code: Code, gpu: Gpu, overrides: CostOverrides) -> list[Cost]:
    """By program counter."""
    sunk = {function: sunk_positions(function) for function in code.functions.values()}
    costs = []
    for origin in code.origins:
        cost = _cost(origin.decoded, gpu)
        cost = replace(cost, is_sunk=origin.position in sunk[origin.function])
        line = origin.decoded.instruction.line
        costs.append(_changed(cost, overrides[line], code, line) if line in overrides else cost)
    return costs


def _changed(cost: Cost, changes: Mapping[str, Any], code: Code, line: int) -> Cost:
    known = ("operations", "latency_cycles", "is_sunk")
    for name, value in changes.items():
        if name not in known:
            raise GuruError(f"a cost has no {name}; {suggest(name, known)}", code.kernel.path, line)
        if not isinstance(value, int) or not 0 <= value <= 100_000:
            cause = f"{name} must be a whole number from 0 to 100,000"
            raise GuruError(cause, code.kernel.path, line)
    return replace(cost, **changes)


def notes_on(code: Code, gpu: Gpu) -> list[str]:
    missing = {_missing_feature(origin.decoded, gpu) for origin in code.origins}
    return [
        f"The {gpu.name} has no {feature}: it is timed as {equivalent}."
        for feature, (equivalent, _) in _EQUIVALENTS.items()
        if feature in missing
    ]


def estimate_registers(code: Code) -> int:
    """The most 32-bit values that are live at once, but for constants, which need no register."""
    most = 0
    for function in code.functions.values():
        constant: dict[Register, bool] = {}
        for decoded in function.source.decoded:
            is_constant = _is_removed(decoded) and decoded.kind != Kind.MEMORY
            is_constant = is_constant and all(constant.get(source) for source in decoded.reads)
            for register in decoded.writes:
                constant[register] = is_constant and register not in constant
        allocation = function.allocation
        held = [r for r in allocation.registers if r.type.bits > 1 and not constant.get(r)]
        first, second = allocation.bits(held), allocation.bits(r for r in held if r.type.bits > 32)
        counts = (
            (live & first).bit_count() + (live & second).bit_count() for live in allocation.live
        )
        most = max(most, *counts)
    return most + _SYSTEM_REGISTERS
