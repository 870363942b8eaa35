"""From PTX lines to the source lines that they were compiled from (`.file` and `.loc`)."""

import bisect
import os
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

_FILE = re.compile(r'\.file\s+(\d{1,9})\s+"([^"\n]*)"(?:\s+"([^"\n]*)")?')
_PLACE = r"(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})"
_LOC = re.compile(rf"\s*\.loc\s+{_PLACE}(?:.*inlined_at\s+{_PLACE})?")


class SourceLine(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{PureWindowsPath(self.file).name}:{self.line}"


def source_files(text: str) -> dict[int, str]:
    """LLVM may give the folder and the name apart."""
    return {int(n): f"{first}/{name}" if name else first for n, first, name in _FILE.findall(text)}


def find_source(recorded: str, ptx: Path) -> Path | None:
    """Where it was compiled or, since files get copied, beside the PTX."""
    places = ptx.parent / recorded, ptx.parent / PureWindowsPath(recorded).name
    return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113


class SourceMap:
    """Of one function. Code inlined from other files counts as the line that called it."""

    def __init__(self, text: str, first_line: int, files: dict[int, str]) -> None:
        self._starts: list[int] = []
        self._places: list[SourceLine | None] = []
        self.file: str | None = None  # the function's own
        resolved: dict[tuple[str, ...], SourceLine] = {}
        for number, line in enumerate(text.split("\n") if files else [], first_line):
            if (found := _LOC.match(line)) and int(found[1]) in files:
                place = SourceLine(files[int(found[1])], int(found[2]))
                self.file = self.file or place.file
                if found[4] and place.file != self.file:
                    caller = SourceLine(files.get(int(found[4]), ""), int(found[5]))
                    place = resolved.get(found.groups()[3:], caller)
                resolved[found.groups()[:3]] = place
                self._starts.append(number)
                self._places.append(place if place.line else None)

    def __getitem__(self, ptx_line: int) -> SourceLine | None:
        index = bisect.bisect(self._starts, ptx_line)
        return self._places[index - 1] if index else None
