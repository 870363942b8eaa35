"""From text to statements, through the Lark grammar. Names are resolved in `scopes`."""

import functools
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from guru.errors import GuruError
from guru.ptx import expressions
from guru.ptx.expressions import BadExpression, unwrapped
from guru.ptx.scan import MAX_NESTING
from guru.ptx.syntax import (
    Address,
    Applied,
    Group,
    Instruction,
    Name,
    Not,
    Offset,
    Operand,
    Variable,
    Vector,
    children,
)
from guru.ptx.types import TYPES

SPACES = ("reg", "sreg", "const", "global", "local", "param", "shared", "tex")


@dataclass(frozen=True, slots=True)
class LabelStatement:
    name: str
    line: int
    targets: tuple[Operand, ...] | None = None  # of `.branchtargets`


@dataclass(frozen=True, slots=True)
class Scope:
    statements: list["Instruction | LabelStatement | list[Variable] | Scope"]
    end_line: int


@dataclass(frozen=True, slots=True)
class Signature:
    name: str
    is_kernel: bool
    params: list[Variable]
    results: list[Variable]
    directives: dict[str, tuple[int, ...]]


@dataclass(frozen=True, slots=True)
class Setting:
    """`.version`, `.target`, `.address_size` or `.alias`."""

    name: str
    values: tuple[str, ...]
    line: int


_BLANKS = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)+", re.DOTALL)


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """One method for each rule of the grammar, called as the rule is reduced."""

    text = ""
    lines_before = 0

    def _line(self, token: Token) -> int:
        return (token.line or 1) + self.lines_before

    def declarations(self, *items: Any) -> list[Any]:
        return list(items)

    def version(self, number: Token) -> Setting:
        return Setting("version", (str(number),), self._line(number))

    def target(self, *names: Token) -> Setting:
        return Setting("target", tuple(map(str, names)), self._line(names[0]))

    def address_size(self, bits: Token) -> Setting:
        return Setting("address_size", (str(bits),), self._line(bits))

    def alias(self, alias: Token, function: Token) -> Setting:
        return Setting("alias", (str(alias), str(function)), self._line(alias))

    def function(self, signature: Signature, body: Scope) -> tuple[Signature, Scope]:
        return signature, body

    def signature(self, *parts: Any) -> Signature:
        *_, keyword, _, results, name, params, directives = parts
        return Signature(str(name), keyword == ".entry", params or [], results or [], directives)

    def parameters(self, *variables: Variable) -> list[Variable]:
        return list(variables)

    def parameter(self, qualifiers: list[Any], declarator: tuple[Any, ...]) -> Variable:
        return self._variable(qualifiers, *declarator)

    def directives(self, *pairs: tuple[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
        return dict(pairs)

    def directive(self, word: Token, *numbers: Token) -> tuple[str, tuple[int, ...]]:
        return word[1:], tuple(map(expressions.integer, numbers))

    def scope(self, *parts: Any) -> Scope:
        return Scope(list(parts[:-1]), self._line(parts[-1]))

    def label(self, name: Token) -> LabelStatement:
        return LabelStatement(str(name), self._line(name))

    def branch_table(self, name: Token, targets: tuple[Operand, ...]) -> LabelStatement:
        return LabelStatement(str(name), self._line(name), targets)

    def call_table(self, name: Token, *_: Any) -> LabelStatement:
        return LabelStatement(str(name), self._line(name), ())

    def instruction(self, guard: tuple[Token, Operand] | None, name: Token, *rest: Any) -> Any:
        *words, operands, end = rest
        opcode, *modifiers = "".join((name, *words)).split(".")
        first, predicate = guard or (name, None)
        text = _BLANKS.sub(" ", self.text[first.start_pos : end.start_pos]).strip()
        lines = self._line(first), self._line(end)
        return Instruction(opcode, tuple(modifiers), operands or (), predicate, *lines, text)

    def guard(self, at: Token, negated: Token | None, name: Token) -> tuple[Token, Operand]:
        return at, Not(Name(str(name))) if negated else Name(str(name))

    def variables(self, qualifiers: list[Any], *declarators: tuple[Any, ...]) -> list[Variable]:
        return [self._variable(qualifiers, *declarator) for declarator in declarators]

    def qualifiers(self, *qualifiers: Any) -> list[Any]:
        return [q[1:] if isinstance(q, Token) else q for q in qualifiers if q is not None]

    def alignment(self, number: Token) -> int:
        value = expressions.integer(number)
        if value.bit_count() != 1 or value > 1 << 16:
            raise BadExpression(f".align {value} is not a power of two up to 65536")
        return value

    def attribute(self, *_: Any) -> None:
        return None

    def declarator(self, name: Token, count: Token | None, *rest: Any) -> tuple[Any, ...]:
        return name, count and expressions.integer(count), rest[:-1], rest[-1]

    def extent(self, size: Operand | None) -> int:
        size = unwrapped(size or 0)
        if not isinstance(size, int) or size < 0:
            raise BadExpression("the size of an array must be a whole number")
        return size

    def _variable(
        self,
        qualifiers: list[Any],
        name: Token,
        count: int | None,
        shape: tuple[int, ...],
        initializer: Operand | None,
    ) -> Variable:
        words = tuple(q for q in qualifiers if isinstance(q, str))
        space = next((w.split("::")[0] for w in words if w.split("::")[0] in SPACES), None)
        type = next((TYPES[word] for word in words if word in TYPES), None)
        if not space or not type:
            cause = f"{name} needs a known {'type' if space else 'state space'}"
            raise BadExpression(cause, name.start_pos)
        vector = next((int(word[1]) for word in words if word in ("v2", "v4", "v8")), 1)
        # After `.ptr`, an alignment describes what the pointer points at.
        own = qualifiers[: qualifiers.index("ptr")] if "ptr" in words else qualifiers
        align = max([type.bytes * vector, *(q for q in own if isinstance(q, int))])
        if shape and not shape[0] and isinstance(initializer, Vector):
            shape = (len(initializer.items), *shape[1:])
        line = self._line(name)
        return Variable(
            str(name), space, type, line, shape, vector, align, words, initializer, count
        )

    def operands(self, *operands: Operand) -> tuple[Operand, ...]:
        return operands

    fields = operands

    def field(self, _: Token, value: Operand) -> Operand:
        return value

    def name(self, name: Token) -> Operand:
        return 32 if name == "WARP_SZ" else Name(str(name))

    def integer(self, number: Token) -> int:
        return expressions.integer(number)

    def real(self, number: Token) -> Operand:
        return expressions.real(number)

    def unary(self, sign: Token, operand: Operand) -> Operand:
        return expressions.unary(str(sign), operand)

    def expression(self, *parts: Any) -> Operand:
        return _shallow(expressions.expression(parts))

    def element(self, name: Token, index: Operand) -> Operand:
        if not isinstance(index, int):
            raise BadExpression(f"the index of {name} must be a constant")
        return Offset(Name(str(name)), index, in_elements=True)

    def applied(self, function: Token, operand: Operand) -> Operand:
        return _shallow(Applied(str(function), operand))

    def address(self, operands: tuple[Operand, ...]) -> Operand:
        match unwrapped(operands[0]):
            case int(offset):
                return Address(None, offset, operands[1:])
            case Offset(base, offset, False):
                return _shallow(Address(base, offset, operands[1:]))
            case base:
                return _shallow(Address(base, 0, operands[1:]))

    def vector(self, items: tuple[Operand, ...] | None) -> Operand:
        return _shallow(Vector(items or ()))

    def group(self, items: tuple[Operand, ...] | None) -> Operand:
        return _shallow(Group(items or ()))


def _depth(operand: Operand | None) -> int:
    return 1 + max(map(_depth, children(operand)), default=0)


def _shallow(operand: Operand) -> Operand:
    """Later passes recurse over operands, so their depth is bounded here."""
    if _depth(operand) > MAX_NESTING:
        raise BadExpression(f"an operand nests deeper than the limit of {MAX_NESTING}")
    return operand


_builder = _Builder()
_builder_lock = threading.Lock()


@functools.cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=["declarations", "function"], transformer=_builder)


def parse_declarations(text: str, path: Path) -> list[Setting | list[Variable]]:
    return list(_parse(text, "declarations", path, 1))


def parse_function(text: str, path: Path, line: int) -> tuple[Signature, Scope]:
    signature, body = _parse(text, "function", path, line)
    return signature, body


def _parse(text: str, rule: str, path: Path, line: int) -> Any:
    with _builder_lock:
        _builder.text, _builder.lines_before = text, line - 1
        parser: Any = _lark().parse_interactive(text, rule)
        lexer = parser.lexer_thread.state
        try:
            return parser.resume_parse()
        except UnexpectedToken as error:
            cause, position = _unexpected(error)
        except UnexpectedCharacters as error:
            cause, position = f"unexpected character {error.char!r}", error.pos_in_stream or 0
            cause = "this comment is never closed" if text.startswith("/*", position) else cause
        except BadExpression as error:
            cause, position = str(error), error.position or lexer.line_ctr.char_pos
        finally:
            _builder.text = ""
    raise GuruError(f"syntax error: {cause}", path, line + text.count("\n", 0, position))


def _unexpected(error: UnexpectedToken) -> tuple[str, int]:
    token = error.token
    position = token.start_pos or 0
    if token.type == "$END":
        return "the file ends in the middle of a statement", position
    previous = error.token_history[-1] if error.token_history else None
    accepted = error.accepts or set()
    if previous and previous.line != token.line and "END" in accepted:
        return f"a ; is missing after {previous[:40]}", previous.start_pos or 0
    after = f" after {previous[:40]}" if previous else ""
    return f"unexpected {token[:40]}{after}", position
