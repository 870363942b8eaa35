"""Splits a line of PTX into coloured pieces. It only has to look right, so it needs no parser."""

import re
from collections.abc import Iterator

from guru_gui.theme import Colours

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


def pieces(line: str, colours: Colours) -> Iterator[tuple[int, int, str]]:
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
