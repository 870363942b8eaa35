"""PTX ISA, "Video Instructions". They work on parts of registers, widened here to 64 bits."""

import operator
import re

import numpy as np

from guru.execute.isa.table import Context, Form, Meaning, Unsupported, defines
from guru.native.lanes import Lanes, maximum, minimum, where

_WORD = "u32 s32"
_TESTS = "eq|ne|lt|le|gt|ge"
_SECOND = "add|min|max"
_OPERATIONS: dict[str, Meaning] = {
    "add": operator.add,
    "sub": operator.sub,
    "absdiff": lambda a, b: abs(a - b),
    "avrg": lambda a, b: a + b + (a + b >= 0) >> 1,
    "min": minimum,
    "max": maximum,
    "shl": lambda a, b: (
        minimum(maximum(a << minimum(b, 30), -(1 << 33)), 1 << 33) << maximum(b - 30, 0)
    ),
    "shr": operator.rshift,
}
_SIMD = ("add", "sub", "avrg", "absdiff", "min", "max")


def is_video(form: Form) -> bool:
    return form.definition.meaning in (scalar, multiply_add, simd)


def check_selectors(form: Form, operands: int) -> None:
    opcode = form.definition.opcode
    source, mask = {"2": ("h[0-3]{2}", "h1?0?"), "4": ("b[0-7]{4}", "b3?2?1?0?")}.get(
        opcode[-1], ("b[0-3]|h[01]", "" if opcode == "vmad" else "b[0-3]|h[01]")
    )
    for name, pattern in (("d", mask), ("a", source), ("b", source), ("c", "")):
        if not re.fullmatch(f"({pattern})?", form.setting(name)):
            raise Unsupported(f"cannot select .{form.setting(name)} of its operand {name}")
    if "-d" in form or (opcode != "vmad" and form.choice("-a|-b|-c")):
        raise Unsupported("cannot negate an operand")
    if operands < 4 and (form.setting("d") or form.choice(_SECOND)):
        raise Unsupported("needs a third input")


def _field(bits: Lanes, index: int, width: int, is_signed: bool) -> Lanes:
    top = bits.astype(np.uint64) << 64 - width * (index + 1)
    return ((top.signed if is_signed else top) >> 64 - width).signed


def _place(selector: str) -> tuple[int, int]:
    """The index and the width of a scalar's part."""
    return (int(selector[1]), 8 if selector[0] == "b" else 16) if selector else (0, 32)


def _selected(op: Context, a: Lanes, b: Lanes) -> list[Lanes]:
    return [
        _field(x, *_place(op.setting(name)), x.dtype.kind == "i")
        for name, x in (("a", a), ("b", b))
    ]


def _clamped(op: Context, value: Lanes, width: int, is_signed: bool) -> Lanes:
    least = -is_signed << width - 1
    return minimum(maximum(value, least), least + (1 << width) - 1) if "sat" in op else value


def _result(op: Context, a: Lanes, b: Lanes, width: int) -> Lanes:
    if test := op.choice(_TESTS):
        holds: Lanes = getattr(operator, test)(a, b)
        return holds.astype(np.int64)
    if op.choice("clamp|wrap"):
        b = minimum(b, 32) if "clamp" in op else b & 31
    name = op.definition.opcode[1:].rstrip("24")
    if name == "shl" and "sat" not in op:
        return a << b
    return _clamped(op, _OPERATIONS[name](a, b), width, op.type.kind == "signed")


def _merged(into: Lanes, value: Lanes, index: int, width: int) -> Lanes:
    mask = (1 << width) - 1 << width * index
    return into & ~mask | value << width * index & mask


_OPTIONS = f"{{sat}} {{{_SECOND}}}"


@defines(f"vadd|vsub|vabsdiff|vmin|vmax {_OPTIONS} D A B", "D = A B D?", D=_WORD, A=_WORD, B=_WORD)
@defines(f"vshl|vshr clamp|wrap {_OPTIONS} D A B", "D = A B D?", D=_WORD, A=_WORD, B="u32")
@defines(f"vset {_TESTS} {{{_SECOND}}} A B", "u32 = A B u32?", A=_WORD, B=_WORD)
def scalar(op: Context, a: Lanes, b: Lanes, c: Lanes | None = None) -> Lanes:
    index, width = _place(op.setting("d"))
    a, b = _selected(op, a, b)
    result = _result(op, a, b, width)
    if c is not None and (second := op.choice(_SECOND)):
        result = _OPERATIONS[second](result, c.astype(np.int64))
    elif c is not None:
        result = _merged(c.astype(np.int64), result, index, width)
    return result.astype(np.uint32)


@defines("vmad {po} {sat} {shr7|shr15} D A B", "D = A B u32", D=_WORD, A=_WORD, B=_WORD)
def multiply_add(op: Context, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    is_negated = ("-a" in op) != ("-b" in op)
    is_signed = "i" in (a.dtype.kind, b.dtype.kind) or is_negated or "-c" in op
    a, b = _selected(op, a, b)
    c = _field(~c if "-c" in op else c, 0, 32, is_signed) + ("-c" in op or "po" in op)
    shift = int((op.choice("shr7|shr15") or "shr0")[3:])
    product = -(a * b) if is_negated else a * b
    result = _clamped(op, product + c >> shift, 32, is_signed)
    if "sat" in op:  # the sum may not fit 64 bits, and then it is far out of range
        rough = a.astype(np.float64) * b * (-1.0 if is_negated else 1.0)
        limit = _clamped(op, where(rough < 0.0, a.constant(-(1 << 40)), 1 << 40), 32, is_signed)
        result = where(abs(rough) > 2.0**60, limit, result)
    return result.astype(np.uint32)


@defines(
    f"{'|'.join(f'v{name}{count}' for name in _SIMD for count in '24')} {{sat|add}} D A B",
    "u32 = A B u32", D=_WORD, A=_WORD, B=_WORD,
)  # fmt: skip
@defines(f"vset2|vset4 {_TESTS} {{add}} A B", "u32 = A B u32", A=_WORD, B=_WORD)
def simd(op: Context, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    count = int(op.definition.opcode[-1])
    width, both = 32 // count, b.astype(np.uint64) << 32 | a.unsigned
    defaults = {"d": range(count), "a": range(count), "b": range(count, 2 * count)}
    chosen = {name: [int(n) for n in op.setting(name)[:0:-1]] or x for name, x in defaults.items()}
    result = c.astype(np.int64)
    for index in chosen["d"]:
        x, y = (
            _field(both, chosen[n][index], width, v.dtype.kind == "i")
            for n, v in (("a", a), ("b", b))
        )
        value = _result(op, x, y, width)
        result = result + value if "add" in op else _merged(result, value, index, width)
    return result.astype(np.uint32)
