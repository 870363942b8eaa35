"""Splits a line of code into coloured pieces. It only has to look right, so it needs no parser."""

import re
from collections.abc import Callable, Iterator

from guru_gui.theme import Colours

Colouring = Callable[[str, Colours], Iterator[tuple[int, int, str]]]

_PIECE = re.compile(
    r"""(?P<muted>//.*|/\*.*?(?:\*/|$)|"[^"]*")
    |(?P<register>%[\w$.]+)
    |(?P<number>(?<![\w$])-?\d[\w.]*)
    |(?P<directive>(?<![\w$])\.[\w:]+)
    |(?P<word>[\w$]+(?:\.[\w:]+)*)(?P<label>\s*:(?!:))?
    |(?P<mark>[;{}]|@!?%?[\w$]+)""",
    re.VERBOSE,
)
_LONGEST_LINE = 500


def ptx_pieces(line: str, colours: Colours) -> Iterator[tuple[int, int, str]]:
    """Start, length and colour of all that is not plain text."""
    starts_statement = True
    for piece in _PIECE.finditer(line, 0, _LONGEST_LINE):
        kind, text = piece.lastgroup or "", piece[0]
        colour = getattr(colours, kind, None)
        if kind == "label" or text[0] == "@":
            colour = colours.warp
        elif kind == "word" and starts_statement and not line[piece.end() :].startswith(","):
            colour = colours.opcode
        starts_statement = kind in ("label", "mark") or (kind == "muted" and starts_statement)
        if colour:
            yield piece.start(), len(text), colour


_SOURCE_PIECE = re.compile(
    r"""(?P<muted>//.*|/\*.*?(?:\*/|$)|\#\ .*|"[^"]*")
    |(?P<number>\b\d[\w.]*)
    |(?P<directive>^\s*[@\#]\w[\w.]*|\b__\w+__\b)
    |(?P<opcode>\b(?:if|else|elif|for|while|do|in|return|break|continue|switch|case|def|fn|let|const
        |void|int|unsigned|long|char|bool|float|double|auto|struct|template|typename|extern)\b)""",
    re.VERBOSE,
)


def source_pieces(line: str, colours: Colours) -> Iterator[tuple[int, int, str]]:
    """For CUDA, Python and their like."""
    for piece in _SOURCE_PIECE.finditer(line, 0, _LONGEST_LINE):
        yield piece.start(), len(piece[0]), getattr(colours, piece.lastgroup or "")
