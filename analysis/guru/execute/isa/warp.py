"""Instructions that exchange values between the lanes of a warp.

With `.sync`, the last operand is a member mask, and the engine has already waited for its lanes.
"""

import operator
from collections.abc import Callable

import numpy as np

from guru.execute.isa.formats import pack
from guru.execute.isa.table import Context, define, defines
from guru.execute.state import LANES, Kind
from guru.native.lanes import Lanes, maximum, minimum, where

_SHUFFLES = "up|down|bfly|idx"
_REDUCTIONS: dict[str, Callable[[Lanes, Lanes], Lanes]] = {
    "add": operator.add,
    "min": minimum,
    "max": maximum,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}

define("activemask T", "T =", lambda op: op.active.broadcast(LANES), T="b32")
define("bar warp sync", "b32", None, Kind.COLLECTIVE)


def _partners(op: Context, members: Lanes | None) -> Lanes:
    return op.active.broadcast(LANES) if members is None else members & op.active


@defines(f"shfl {_SHUFFLES} T", "T pred? = T T T", T="b32")
@defines(f"shfl sync {_SHUFFLES} T", "T pred? = T T T b32", Kind.COLLECTIVE, T="b32")
def shuffle(op: Context, a: Lanes, b: Lanes, c: Lanes, _: Lanes | None = None) -> list[Lanes]:
    lane = a.lane_numbers(np.int32)
    step, segment = (b & 31).signed, (c >> 8 & 31).signed
    first = lane & segment
    bound = first | c & 31 & ~segment
    source = {
        "up": lane - step,
        "down": lane + step,
        "bfly": lane ^ step,
        "idx": first | step & ~segment,
    }[op.choice(_SHUFFLES) or ""]
    in_range = source >= bound if "up" in op else source <= bound
    return [a[where(in_range, source, lane)], in_range]


@defines("vote ballot T", "T = pred", T="b32")
@defines("vote all|any|uni T", "T = pred", T="pred")
@defines("vote sync ballot T", "T = pred b32", Kind.COLLECTIVE, T="b32")
@defines("vote sync all|any|uni T", "T = pred b32", Kind.COLLECTIVE, T="pred")
def vote(op: Context, a: Lanes, members: Lanes | None = None) -> Lanes:
    partners = _partners(op, members)
    ballot = partners & a.pack()
    if "ballot" in op:
        return ballot
    if "any" in op:
        return ballot != 0
    return ballot == partners if "all" in op else (ballot == partners) | (ballot == 0)


@defines("match any sync T", "b32 = T b32", Kind.COLLECTIVE, T="b32 b64")
@defines("match all sync T", "b32 pred? = T b32", Kind.COLLECTIVE, T="b32 b64")
def match(op: Context, a: Lanes, members: Lanes) -> list[Lanes]:
    partners, alike = _partners(op, members), members.constant(0)
    for lane in range(LANES):
        alike |= (a == a[lane]).astype(np.uint32) << lane
    alike &= partners
    return [alike] if "any" in op else [where(alike == partners, alike, 0), alike == partners]


@defines("redux sync add|min|max T", "T = T b32", Kind.COLLECTIVE, T="u32 s32")
@defines("redux sync min|max {abs} {NaN} T", "T = T b32", Kind.COLLECTIVE, T="f32")
@defines("redux sync and|or|xor T", "T = T b32", Kind.COLLECTIVE, T="b32")
def reduce(op: Context, a: Lanes, members: Lanes) -> Lanes:
    combine = _REDUCTIONS[op.choice("|".join(_REDUCTIONS)) or ""]
    if op.type.kind == "float":
        intrinsic = f"{op.choice('min|max')}imum{'' if 'NaN' in op else 'num'}"
        a, combine = abs(a) if "abs" in op else a, lambda x, y: x.apply(intrinsic, y)
    others, result = _partners(op, members) & ~(1 << members.lane_numbers()), a
    for lane in range(LANES):
        result = where(others >> lane & 1 != 0, combine(result, a[lane]), result)
    return pack([result], op.type) if op.type.kind == "float" else result


@defines("elect sync", "u32 pred = b32", Kind.COLLECTIVE)
def elect(op: Context, members: Lanes) -> list[Lanes]:
    leader = _partners(op, members).apply("cttz", False)
    return [leader, leader == leader.lane_numbers()]
