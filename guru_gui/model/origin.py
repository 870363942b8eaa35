"""The CUDA, Triton or other source that one function was compiled from."""

from collections import defaultdict
from typing import final

from guru.errors import GuruError
from guru.files import read_text
from guru.ptx.module import Module
from guru.ptx.sources import SourceLine, find_source

_LARGEST_MIB = 4


@final
class Origin:
    """Its text is read when it is made, away from the GUI thread."""

    def __init__(self, module: Module, function: str) -> None:
        places = module.source_map(function)
        self.file = places.file
        self.places: dict[int, SourceLine] = {}  # by PTX line
        self.compiled: dict[SourceLine, list[int]] = defaultdict(list)
        for instruction in module.function(function).instructions:
            if place := places[instruction.line]:
                self.places[instruction.line] = place
                self.compiled[place].append(instruction.line)
        self.texts: dict[str, list[str]] = {}
        for file in {place.file for place in self.compiled}:
            try:
                if path := find_source(file, module.file):
                    self.texts[file] = read_text(path, _LARGEST_MIB).split("\n")
            except GuruError:
                continue

    def siblings(self, ptx_line: int | None) -> frozenset[int]:
        """The PTX lines that came from the same source line."""
        place = self.places.get(ptx_line or 0)
        return frozenset(self.compiled[place] if place else ())
