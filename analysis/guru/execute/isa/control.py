"""Control flow and barriers. The engine itself carries these out, by their `Kind`."""

import numpy as np

from guru.execute.isa.table import Context, define, defines
from guru.execute.state import LANES, Kind, Warp
from guru.native.lanes import Lanes

define("bra {uni}", "", None, Kind.BRANCH)
define("brx idx {uni}", "", None, Kind.BRANCH_TABLE)
define("call {uni}", "", None, Kind.CALL)
define("ret {uni}", "", None, Kind.RETURN)
define("exit", "", None, Kind.EXIT)
define("trap|brkpt", "", None, Kind.TRAP)
define("nanosleep T", "T", None, T="u32")  # may sleep for any time from zero up
define("setmaxnreg inc|dec sync aligned T", "T", None, T="u32")  # registers are not rationed here
define("griddepcontrol launch_dependents|wait", "", None)  # launches never overlap
define("pmevent {mask}", "u32", None)

_BARRIER = "bar|barrier {cta} {aligned}"
define(f"{_BARRIER} sync", "u32 u32?", None, Kind.BARRIER)
define(f"{_BARRIER} arrive", "u32 u32", None, Kind.BARRIER)


@defines(f"{_BARRIER} red popc T", "T = u32 u32? pred", Kind.BARRIER, T="u32")
@defines(f"{_BARRIER} red and|or T", "T = u32 u32? pred", Kind.BARRIER, T="pred")
def barrier_result(op: Context, *_: Lanes) -> Lanes:
    """Runs when the barrier lets the warp go."""
    votes, voters = ((op.warp + Warp.offset_of(f)).load(np.uint32) for f in ("votes", "voters"))
    result = votes if "popc" in op else votes == voters if "and" in op else votes != 0
    return result.broadcast(LANES)
