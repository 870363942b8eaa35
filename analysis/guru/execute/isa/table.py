"""The instruction table. A row is an instruction's syntax, its operands and its meaning:

    define("add {sat} T", "T = T T", meaning, T="s32")

The syntax lists the modifiers: `a|b` is a choice, `{a}` may be left out, and a capital letter is a
type, whose choices follow as keywords. Only the types' order matters. A modifier that no row lists
is refused, never ignored.

The operands are `results = inputs`. Each is a type's letter or name, `W` for twice the width of
`T`, `R` for a whole register of `T`s, `carry` for the carry flag, or `[]` for an address. `?` marks
one that may be left out, `*` one that is a vector under `.v2`, `.v4` or `.v8`, and `+` a vector of
any length.

The meaning takes a `Context` and the inputs as `Lanes`, and returns the results. An instruction
that is best said in others has an expansion instead (see `expansion.py`). An opcode that starts
with # exists only for those.
"""

import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from guru.execute.state import Kind
from guru.native.lanes import Lanes
from guru.ptx.types import TYPES, Type

UNSIGNED = "u16 u32 u64"
SIGNED = "s16 s32 s64"
INTEGERS = f"{UNSIGNED} {SIGNED}"
BITS = "b16 b32 b64"
FLOATS = "f32 f64"
HALVES = "f16 f16x2 bf16 bf16x2"
SCALARS = f"{BITS} {INTEGERS} {FLOATS}"
ROUNDING = "rn|rz|rm|rp"

Meaning = Callable[..., Any]
AnyMeaning = TypeVar("AnyMeaning", bound=Meaning)


@dataclass(frozen=True, eq=False)
class Definition:
    opcode: str
    required: tuple[frozenset[str], ...]
    optional: tuple[frozenset[str], ...]
    types: dict[str, frozenset[str]]
    results: tuple[str, ...]
    inputs: tuple[str, ...]
    meaning: Meaning | None
    kind: Kind
    expansion: Meaning | None = None

    def accepts(self, modifiers: list[str], types: list[str]) -> bool:
        if len(types) != len(self.types):
            return False
        left = list(modifiers)
        for group in self.required + self.optional:
            word = next((word for word in left if word in group), None)
            if word:
                left.remove(word)
            elif group in self.required:
                return False
        return not left and all(
            t in known for t, known in zip(types, self.types.values(), strict=True)
        )


class Unsupported(Exception):
    """Why an instruction cannot be executed, as the rest of a sentence after its name."""


@dataclass(frozen=True)
class Form:
    """A row of the table with its modifiers and types chosen."""

    definition: Definition
    modifiers: frozenset[str]
    types: tuple[Type, ...]

    def __contains__(self, modifier: str) -> bool:
        return modifier in self.modifiers

    def choice(self, choices: str) -> str | None:
        """Which of `a|b|c` is among the modifiers."""
        return next((word for word in choices.split("|") if word in self.modifiers), None)

    def setting(self, name: str) -> str:
        """What follows `name=` among the modifiers, where the decoder notes operands' selectors."""
        return next((m.partition("=")[2] for m in self.modifiers if m.startswith(f"{name}=")), "")

    @property
    def type(self) -> Type:
        return self.types[0]

    @property
    def vector(self) -> int:
        return int((self.choice("v2|v4|v8") or "v1")[1])

    def type_of(self, operand: str) -> Type:
        name = operand.rstrip("?*+")
        if name == "R":
            return TYPES["b64" if self.type.bits == 64 else "b32"]
        if name == "W":
            return TYPES[f"{self.type.name[0]}{2 * self.type.bits}"]
        if name in self.definition.types:
            return self.types[list(self.definition.types).index(name)]
        return TYPES["pred" if name == "carry" else name]


@dataclass(frozen=True, eq=False)
class Context(Form):
    """What a meaning may consult: its form, and the warp that executes it."""

    active: Lanes  # one mask
    warp: Lanes  # the address of the `Warp`


TABLE: dict[str, list[Definition]] = defaultdict(list)


def define(
    syntax: str,
    operands: str,
    meaning: Meaning | None,
    kind: Kind = Kind.COMPUTE,
    expansion: Meaning | None = None,
    /,
    **types: str,
) -> None:
    opcodes, *words = syntax.split()
    groups = [word for word in words if word not in types]
    results, _, inputs = operands.rpartition("=")
    for opcode in opcodes.split("|"):
        definition = Definition(
            opcode,
            tuple(frozenset(group.split("|")) for group in groups if group[0] != "{"),
            tuple(frozenset(group[1:-1].split("|")) for group in groups if group[0] == "{"),
            {word: frozenset(types[word].split()) for word in words if word in types},
            tuple(results.split()),
            tuple(inputs.split()),
            meaning,
            kind,
            expansion,
        )
        TABLE[opcode].append(definition)


def defines(
    syntax: str, operands: str, kind: Kind = Kind.COMPUTE, **types: str
) -> Callable[[AnyMeaning], AnyMeaning]:
    """`define`, as a decorator."""

    def add(meaning: AnyMeaning) -> AnyMeaning:
        define(syntax, operands, meaning, kind, None, **types)
        return meaning

    return add


def expands(syntax: str, kind: Kind, **types: str) -> Callable[[AnyMeaning], AnyMeaning]:
    """A row with an expansion. Of kind `COLLECTIVE`, it waits for the whole warp."""

    def add(expansion: AnyMeaning) -> AnyMeaning:
        define(syntax, "", None, kind, expansion, **types)
        return expansion

    return add


@functools.lru_cache(maxsize=4096)
def find_form(opcode: str, words: tuple[str, ...]) -> Form | None:
    types = [word for word in words if word in TYPES]
    modifiers = [word for word in words if word not in TYPES]
    for definition in TABLE.get(opcode, ()):
        if definition.accepts(modifiers, types):
            return Form(definition, frozenset(modifiers), tuple(TYPES[type] for type in types))
    return None


def dtype_of(type: Type) -> np.dtype[Any]:
    """How a meaning receives a type. Floats that the host lacks come as their raw bits."""
    if type.kind == "predicate":
        return np.dtype(bool)
    letter = "f" if type.name in ("f32", "f64") else "i" if type.kind == "signed" else "u"
    return np.dtype(f"{letter}{type.bytes}")
