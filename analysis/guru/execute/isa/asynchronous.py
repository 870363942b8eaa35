"""`cp.async` and `mbarrier`. A copy's bytes move when it issues; only its timing comes later."""

import numpy as np

from guru.execute.isa.convert import SHARED
from guru.execute.isa.expansion import Expansion
from guru.execute.isa.table import Context, Unsupported, define, defines, expands
from guru.execute.state import Kind
from guru.native.lanes import Lanes, where
from guru.ptx.syntax import Address, Not, Operand, Register, Vector

_SHARED = "shared|shared::cta"

define("cp async commit_group|wait_all", "", None)
define("cp async wait_group", "u32", None)


@expands(
    f"cp async ca|cg {_SHARED} global {{L2::cache_hint}} {{L2::64B|L2::128B|L2::256B}}",
    Kind.SEQUENCE,
)
def copy(x: Expansion) -> None:
    hints = "L2::cache_hint" in x.form
    target, source, size, *rest = x.operands(3 + hints, 4 + hints)
    if not isinstance(size, int) or size not in (4, 8, 16):
        raise Unsupported("can copy only 4, 8 or 16 bytes")
    words = [x.scratch() for _ in range(size // 4)]
    type = f"v{len(words)}.b32" if size > 4 else "b32"
    load = f"ld.global.{x.form.choice('ca|cg')}.{type}", Vector(tuple(words)), source
    limit = rest[0] if len(rest) > hints else size
    if limit != size:  # what is not read is filled with zeros
        for word in words:
            x.emit("mov.b32", word, 0)
    if isinstance(limit, Register) and limit.type.kind == "predicate":
        x.emit(*load, guard=Not(limit))
    elif limit == size:
        x.emit(*load)
    else:
        x.emit(*load, guard=x.compute("setp.ge.u32", limit, size))
        _load_some_bytes(x, words, x.address(source), limit)
    x.emit(f"st.shared.{type}", target, Vector(tuple(words)))


def _load_some_bytes(x: Expansion, words: list[Register], source: Address, limit: Operand) -> None:
    """Byte by byte, since the rest may lie beyond the end of the buffer."""
    size = 4 * len(words)
    is_partial = x.compute("setp.lt.u32", x.compute("sub.u32", limit, 1), size - 1)
    byte, is_wanted = x.scratch(), x.scratch("pred")
    with x.if_any(is_partial):
        for offset in range(size - 1):
            word = words[offset // 4]
            x.emit("setp.gt.and.u32", is_wanted, limit, offset, is_partial)
            x.emit(
                "ld.global.u8", byte, Address(source.base, source.offset + offset), guard=is_wanted
            )
            x.emit("bfi.b32", word, byte, word, 8 * (offset % 4), 8, guard=is_wanted)


# An mbarrier's 64 bits are opaque. Here they are, from the top: its phase, the arrivals that each
# phase expects, those still pending, and the bytes still expected, which may be negative.
_PHASE, _EXPECTED, _PENDING = 63, 43, 22
_COUNT = (1 << 20) - 1
_ORDER = f"{{release|acquire|relaxed}} {{cta|cluster}} {{{SHARED}}}"


def _changed(old: Lanes, arrivals: Lanes | int, drops: bool, more_bytes: Lanes | int) -> Lanes:
    expected = (old >> _EXPECTED) - (arrivals if drops else 0) & _COUNT
    pending = (old >> _PENDING) - arrivals & _COUNT
    awaited = old + more_bytes & (1 << _PENDING) - 1
    is_complete = (pending == 0) & (awaited == 0)
    phase = old >> _PHASE ^ is_complete
    pending = where(is_complete, expected, pending)
    return phase << _PHASE | expected << _EXPECTED | pending << _PENDING | awaited


@defines(f"mbarrier init {_ORDER} T", "[] u32", Kind.MEMORY, T="b64")
def initialise(op: Context, old: Lanes, count: Lanes) -> Lanes:
    count = count.astype(np.uint64) & _COUNT
    return count << _EXPECTED | count << _PENDING


define(f"mbarrier inval {_ORDER} T", "[]", lambda op, old: old, Kind.MEMORY, T="b64")


@defines(
    f"mbarrier arrive|arrive_drop {{noComplete}} {_ORDER} T", "T = [] u32?", Kind.MEMORY, T="b64"
)
@defines(f"mbarrier arrive|arrive_drop expect_tx {_ORDER} T", "T = [] u32", Kind.MEMORY, T="b64")
def arrive(op: Context, old: Lanes, count: Lanes | int = 1) -> Lanes:
    arrivals, more_bytes = (1, count) if "expect_tx" in op else (count, 0)
    return _changed(old, arrivals, "arrive_drop" in op, more_bytes)


@defines(f"mbarrier expect_tx|complete_tx {_ORDER} T", "[] u32", Kind.MEMORY, T="b64")
def expect_bytes(op: Context, old: Lanes, count: Lanes) -> Lanes:
    return _changed(old, 0, False, count if "expect_tx" in op else -count)


@defines(f"cp async mbarrier arrive {{noinc}} {{{_SHARED}}} T", "[]", Kind.MEMORY, T="b64")
def arrive_after_copies(op: Context, old: Lanes) -> Lanes:
    return _changed(old, 1, False, 0) if "noinc" in op else old


@defines(f"mbarrier test_wait|try_wait {_ORDER} T", "pred = [] T u32?", Kind.MEMORY, T="b64")
@defines(
    f"mbarrier test_wait|try_wait parity {_ORDER} T", "pred = [] u32 u32?", Kind.MEMORY, T="b64"
)
def test(op: Context, old: Lanes, state: Lanes, _: Lanes | None = None) -> tuple[Lanes, Lanes]:
    return old, old >> _PHASE != (state & 1 if "parity" in op else state >> _PHASE)


define("mbarrier pending_count T", "u32 = T", lambda op, state: state >> _PENDING & _COUNT, T="b64")
