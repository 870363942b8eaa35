"""One quick pass that finds a module's functions, so that a body is parsed only when needed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import final

from guru.errors import GuruError

MAX_NESTING = 64

# A group under *+ is atomic, or Python before 3.11.5 keeps what its last, failed try consumed.
_COMMENT = r"//[^\n]*+|/\*.*?\*/"
_SKIPPED = rf"""{_COMMENT}|"[^"\n]*+\""""
_LANDMARK = re.compile(rf"{_SKIPPED}|(\.(?:entry|func|section)\b|[{{;])", re.DOTALL)
_TO_NEXT_BRACE = re.compile(rf"""(?>[^{{}}/"]++|{_SKIPPED}|[/"]|\{{[^{{}}/"]*+\}})*+""", re.DOTALL)
_GAP = rf"(?>\s++|{_COMMENT})*+"
_NAME = re.compile(
    rf"{_GAP}(?:\.attribute\s*\((?>[^()]|\([^()]*\))*+\){_GAP})?"
    rf"(?:\((?>{_COMMENT}|[^)])*+\){_GAP})?([%\w$]++)",
    re.DOTALL,
)
# Before PTX 3, compilers left the semicolon off a prototype.
_PROTOTYPE = re.compile(
    rf"{_NAME.pattern}{_GAP}(?:\([^(){{}}]*+\){_GAP})?(?:\.noreturn{_GAP})?"
    r"(?:;|(?=\.(?:visible|extern|weak|func|entry|global|const|shared|tex|file)\b))",
    re.DOTALL,
)
_LINKAGE = re.compile(r"(?:\.(?:visible|weak|extern)\s*)*\Z")
_HEADER = re.compile(rf"(?>[^{{;/.]++|{_COMMENT}|\.pragma[^;]*+;|[./])*+", re.DOTALL)


@final
@dataclass(frozen=True, slots=True)
class Span:
    """Where a function with a body lies in the text."""

    name: str
    is_kernel: bool
    start: int
    end: int
    line: int
    end_line: int


def scan(text: str, path: Path) -> tuple[list[Span], str]:
    """The functions, and the text that is left, on its own lines, without them or prototypes."""
    spans: list[Span] = []
    rest: list[str] = []
    position = kept_from = 0
    line = 1
    while found := _LANDMARK.search(text, position):
        position = found.end()
        if found[1] == "{":
            position = _closing(text, found.start(), path)
        if found[1] not in (".entry", ".func", ".section"):
            continue
        linkage = _LINKAGE.search(text, max(kept_from, found.start() - 40), found.start())
        start = linkage.start() if linkage else found.start()
        line += text.count("\n", kept_from, start)
        name = None
        if prototype := _PROTOTYPE.match(text, position):
            position = prototype.end()
        else:
            opening = _end(_HEADER, text, position)
            has_body = text.startswith("{", opening)  # if not, the parser will say what is wrong
            position = _closing(text, opening, path) if has_body else opening + 1
            if found[1] != ".section":
                name = _NAME.match(text, found.end())
                if not name:
                    raise GuruError(f"syntax error: {found[1]} needs a name", path, line)
        lines = text.count("\n", start, position)
        if name:
            spans.append(Span(name[1], found[1] == ".entry", start, position, line, line + lines))
        rest += text[kept_from:start], "\n" * lines
        line += lines
        kept_from = position
    return spans, "".join((*rest, text[kept_from:]))


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _closing(text: str, opening: int, path: Path) -> int:
    """The position after the brace that closes the one at `opening`."""
    position, depth = opening + 1, 1
    while 0 < depth <= MAX_NESTING and position < len(text):
        position = _end(_TO_NEXT_BRACE, text, position) + 1
        depth += {"{": 1, "}": -1, "": 0}[text[position - 1 : position]]
    if depth:
        cause = (
            f"braces nest deeper than the limit of {MAX_NESTING}"
            if depth > MAX_NESTING
            else "syntax error: this { is never closed; is the file cut short?"
        )
        raise GuruError(cause, path, text.count("\n", 0, opening) + 1)
    return position
