"""Literals and constant expressions (PTX ISA, "Constants")."""

import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from guru.ptx.syntax import Group, Name, Not, Offset, Operand, Pair, Real, Selected


class BadExpression(Exception):
    """With no position in the text, the parser blames the token that it has just read."""

    def __init__(self, cause: str, position: int | None = None) -> None:
        super().__init__(cause)
        self.position = position


def _divide(a: int | float, b: int | float) -> int | float:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Rank and meaning; a higher rank binds tighter.
_BINARY: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "*": (6, operator.mul),
    "/": (6, _divide),
    "%": (6, operator.mod),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "<<": (4, lambda a, b: a << min(b, 64)),
    ">>": (4, operator.rshift),
    "&": (3, operator.and_),
    "^": (2, operator.xor),
    "|": (1, operator.or_),
}


def integer(text: str) -> int:
    digits = text.removesuffix("U")
    try:
        value = int(digits, 8) if digits[0] == "0" and digits.isdigit() else int(digits, 0)
    except ValueError:
        raise BadExpression(f"{text[:40]} is not a number") from None
    if value >> 64:
        raise BadExpression(f"{text[:40]} does not fit in 64 bits")
    return value


def real(text: str) -> Real:
    if text[1] in "fF":
        return Real(struct.unpack(">f", bytes.fromhex(text[2:]))[0], int(text[2:], 16))
    if text[1] in "dD":
        return Real(struct.unpack(">d", bytes.fromhex(text[2:]))[0])
    return Real(float(text))


def unwrapped(operand: Operand) -> Operand:
    """`(x)` is a list of one to a call, and plain `x` to everything else."""
    while isinstance(operand, Group) and len(operand.items) == 1:
        operand = operand.items[0]
    return operand


def unary(sign: str, operand: Operand) -> Operand:
    match sign, unwrapped(operand):
        case "+", value:
            return value
        case "-", int(value):
            return -value
        case "-", Real(value, bits):
            return Real(-value, None if bits is None else bits ^ 1 << 31)
        case "~", int(value):
            return ~value
        case "!", int(value):
            return int(not value)
        case "-", Name() as name:
            return Selected(name, "-")
        case "!", Name() as name:
            return Not(name)
    raise BadExpression(f"{sign} needs a number after it")


def expression(parts: Sequence[Any]) -> Operand:
    """Fold `term, operator, term, ...` by the operators' ranks."""
    terms: list[Operand] = [parts[0]]
    waiting: list[str] = []

    def fold_down_to(rank: int) -> None:
        while waiting and _BINARY[waiting[-1]][0] >= rank:
            right = terms.pop()
            terms.append(_binary(waiting.pop(), unwrapped(terms.pop()), unwrapped(right)))

    for sign, term in zip(parts[1::2], parts[2::2], strict=True):
        fold_down_to(_BINARY[sign][0])
        waiting.append(str(sign))
        terms.append(term)
    fold_down_to(0)
    return terms[0]


def _binary(sign: str, left: Operand, right: Operand) -> Operand:
    if isinstance(left, int | Real) and isinstance(right, int | Real):
        try:
            value = _BINARY[sign][1](
                *(x.value if isinstance(x, Real) else x for x in (left, right))
            )
        except (ArithmeticError, TypeError, ValueError):
            raise BadExpression(f"{sign} cannot be applied to these numbers") from None
        return Real(value) if isinstance(value, float) else (value + 2**63) % 2**64 - 2**63
    if sign == "|":
        return Pair(left, right)
    if sign in "+-" and isinstance(right, int):
        amount = right if sign == "+" else -right
        if isinstance(left, Offset) and not left.in_elements:
            return Offset(left.base, left.amount + amount)
        return Offset(left, amount)
    if sign == "+" and isinstance(left, int):
        return _binary(sign, right, left)
    raise BadExpression(f"{sign} needs a constant after it")
