"""PTX ISA, "Comparison and Selection Instructions"."""

import operator

import numpy as np

from guru.execute.isa.floats import inputs_of
from guru.execute.isa.formats import is_nan, is_packed, pack
from guru.execute.isa.table import HALVES, SCALARS, Context, define, defines, dtype_of
from guru.native.lanes import Lanes, where

_UNSIGNED_NAMES = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_TESTS = "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan"
_COMPARED = f"{SCALARS} {HALVES}"
_RESULTS = f"u16 s16 u32 s32 f32 {HALVES}"


def _test(name: str, a: Lanes, b: Lanes) -> Lanes:
    if name in _UNSIGNED_NAMES:
        name, a, b = _UNSIGNED_NAMES[name], a.unsigned, b.unsigned
    unordered = is_nan(a) | is_nan(b)
    if name in ("num", "nan"):
        return unordered if name == "nan" else ~unordered
    holds: Lanes = getattr(operator, name[:2])(a, b)
    return holds | unordered if name.endswith("u") else holds & ~unordered


def _tests(op: Context, a: Lanes, b: Lanes) -> list[Lanes]:
    pairs = inputs_of(op, a, b) if op.types[-1].kind == "float" else [(a, b)]
    return [_test(op.choice(_TESTS) or "", *pair) for pair in pairs]


def _combined(op: Context, holds: Lanes, other: Lanes | None) -> Lanes:
    if other is None:
        return holds
    return holds & other if "and" in op else holds | other if "or" in op else holds ^ other


@defines(f"setp {_TESTS} {{ftz}} T", "pred pred? = T T", T=_COMPARED)
@defines(f"setp {_TESTS} and|or|xor {{ftz}} T", "pred pred? = T T pred", T=_COMPARED)
def set_predicate(op: Context, a: Lanes, b: Lanes, c: Lanes | None = None) -> list[Lanes]:
    holds = _tests(op, a, b)
    return [_combined(op, x, c) for x in (holds if is_packed(op.type) else (*holds, ~holds[0]))]


@defines(f"set {_TESTS} {{ftz}} D T", "D = T T", D=_RESULTS, T=_COMPARED)
@defines(f"set {_TESTS} and|or|xor {{ftz}} D T", "D = T T pred", D=_RESULTS, T=_COMPARED)
def set_value(op: Context, a: Lanes, b: Lanes, c: Lanes | None = None) -> Lanes:
    holds = [_combined(op, x, c) for x in _tests(op, a, b)]
    if op.type.kind == "float":
        return pack([x.astype(np.float32) for x in (holds[0], holds[-1])], op.type)
    low, high = (-x.astype(dtype_of(op.type)) for x in (holds[0], holds[-1]))
    return low & 0xFFFF | high & ~0xFFFF


define("selp T", "T = T T pred", lambda op, a, b, c: where(c, a, b), T=SCALARS)


@defines("slct {ftz} D T", "D = D D T", D=SCALARS, T="s32 f32")
def select_by_sign(op: Context, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return where((inputs_of(op, c)[0][0] if op.types[1].kind == "float" else c) >= 0, a, b)
