"""Guru: see how a GPU kernel is built, what it touches and how it runs, with no GPU."""

import os
from typing import TYPE_CHECKING

from guru.errors import GuruError, KernelFault

if TYPE_CHECKING:
    from guru.program import Program

__all__ = ["GuruError", "KernelFault", "load"]


def load(path: str | os.PathLike[str], kernel: str | None = None) -> "Program":
    """Open a launch file, or a PTX file with a guessed launch.

    `kernel` keeps only that kernel's launches, or names the kernel to guess a launch for.
    """
    from guru.program import Program  # imported late, so that `guru --help` starts at once

    return Program.load(path, kernel)
