"""The errors that users see. Any other exception is a bug in Guru."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class GuruError(Exception):
    """A refusal of the user's input. The message names the file, the line and the cause."""

    exit_status = 2

    def __init__(self, cause: str, path: Path | None = None, line: int | None = None) -> None:
        super().__init__(cause, path, line)
        self.cause = cause
        self.path = path
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{place}: {self.cause}" if place else self.cause


class KernelFault(GuruError):
    """The kernel did something illegal while it ran."""

    exit_status = 1
    launch = 0
    thread_block = 0
    thread = 0
    output = ""  # what had been printed
    address: int | None = None  # generic, of an access that was out of bounds


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or a list of them."""
    names = list(known)
    if nearest := difflib.get_close_matches(word, names, n=1):
        return f"did you mean {nearest[0]}?"
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return f"choose from {listed}" if names else "there are none"
