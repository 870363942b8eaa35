"""Loads, stores, atomics and fences.

The engine has checked the addresses, and the handler moves the bytes. So the meaning of a load or
a store is only its row; that of an atomic gives the new value in memory from the old one.

Instructions take effect in the order in which they issue, which is stronger than any ordering that
a scope or a fence can ask for. Those modifiers, and the cache hints, matter only to timing.
"""

from guru.execute.isa import floats
from guru.execute.isa.convert import SHARED, SPACES
from guru.execute.isa.formats import flushed
from guru.execute.isa.table import HALVES, SCALARS, Context, Meaning, define
from guru.execute.state import Kind
from guru.native.lanes import Lanes, maximum, minimum, where

ORDERED = "volatile|relaxed|acquire|release|acq_rel"
_SCOPE = "{cta|cluster|gpu|sys}"
_EVICTION = ("evict_normal", "evict_unchanged", "evict_first", "evict_last", "no_allocate")
_HINTS = (
    f"{{{'|'.join(f'L1::{policy}' for policy in _EVICTION)}}} "
    f"{{{'|'.join(f'L2::{policy}' for policy in _EVICTION)}}} "
    "{L2::64B|L2::128B|L2::256B} {L2::cache_hint}"
)
_COMMON = f"{{{SPACES}}} {{weak|{ORDERED}}} {{mmio}} {_SCOPE} {_HINTS} {{v2|v4|v8}}"
_MOVED = f"b8 u8 s8 {SCALARS}"

define(f"ld|ldu {_COMMON} {{ca|cg|cs|lu|cv}} {{nc}} T", "T* = [] b64?", None, Kind.MEMORY, T=_MOVED)
define(f"st {_COMMON} {{wb|cg|cs|wt}} T", "[] T* b64?", None, Kind.MEMORY, T=_MOVED)


def _atomic(name: str, types: str, meaning: Meaning) -> None:
    syntax = f"{name} {_COMMON} {{noftz}} T"

    def unhinted(op: Context, old: Lanes, b: Lanes, _: Lanes | None = None) -> Lanes:
        return meaning(op, old, b)  # type: ignore[no-any-return]

    define(f"atom {syntax}", "T* = [] T* b64?", unhinted, Kind.MEMORY, T=types)
    define(f"red {syntax}", "[] T* b64?", unhinted, Kind.MEMORY, T=types)


def _add_singles(op: Context, old: Lanes, b: Lanes) -> Lanes:
    """In global memory this flushes subnormals, and in shared memory not (PTX ISA, `atom`)."""
    if op.choice(SHARED):
        return old + b
    return flushed(flushed(old, op.type) + flushed(b, op.type), op.type)


_atomic("and", "b32 b64", lambda op, old, b: old & b)
_atomic("or", "b32 b64", lambda op, old, b: old | b)
_atomic("xor", "b32 b64", lambda op, old, b: old ^ b)
_atomic("exch", "b32 b64", lambda op, old, b: b)
_atomic("add", "u32 s32 u64 s64 f64", lambda op, old, b: old + b)
_atomic("add", "f32", _add_singles)
_atomic("add", HALVES, floats.add)
_atomic("min", "u32 s32 u64 s64", lambda op, old, b: minimum(old, b))
_atomic("max", "u32 s32 u64 s64", lambda op, old, b: maximum(old, b))
_atomic("min", HALVES, floats.floating(lambda op, a, b: a.apply("minimumnum", b)))
_atomic("max", HALVES, floats.floating(lambda op, a, b: a.apply("maximumnum", b)))
_atomic("inc", "u32", lambda op, old, b: where(old >= b, 0, old + 1))
_atomic("dec", "u32", lambda op, old, b: where((old == 0) | (old > b), b, old - 1))
define(
    f"atom cas {{{SPACES}}} {{{ORDERED}}} {_SCOPE} T",
    "T = [] T T",
    lambda op, old, expected, new: where(old == expected, new, old),
    Kind.MEMORY,
    T="b16 b32 b64",
)

define("membar cta|gl|sys", "", None)
define("fence {sc|acq_rel|acquire|release} cta|cluster|gpu|sys", "", None)
define("fence|membar proxy alias|async {global|shared::cta}", "", None)
define("fence mbarrier_init release cluster", "", None)

# Hints to the caches, which a GPU is free to ignore.
define("prefetch|prefetchu {global|local} L1|L2|L2::evict_last|L2::evict_normal", "[]", None)
define("applypriority|discard {global} L2|L2::evict_normal", "[] u32", None)
_PRIORITIES = "|".join(f"L2::{policy}" for policy in _EVICTION)
define(
    f"createpolicy fractional {_PRIORITIES} T",
    "T = f32?",
    lambda op, *_: op.active.constant(0),
    T="b64",
)
