"""A launch file as the user is editing it, and the opening of files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import guru_resources
from guru.errors import GuruError
from guru.files import read_text
from guru.launch.file import LaunchFile, is_toml
from guru.ptx.module import Module

_SHOWN_MIB = 64


class Document:
    """`draft` is what the form says, right or wrong, so that an error never loses an edit."""

    def __init__(self, launch_file: LaunchFile) -> None:
        self.original = launch_file
        self.draft: dict[str, Any] = launch_file.table()

    @property
    def is_edited(self) -> bool:
        return self.draft != self.original.table()

    @property
    def is_guessed(self) -> bool:
        return self.original.is_guessed and not self.is_edited

    @property
    def own_path(self) -> Path | None:
        """Where it is saved without asking. The examples are never overwritten."""
        path = self.original.source.path
        return path if path and not path.resolve().is_relative_to(guru_resources.FOLDER) else None

    @property
    def kernels(self) -> list[str]:
        """One for each launch."""
        return [launch["kernel"] for launch in self.draft["launch"]]

    def launch_file(self) -> LaunchFile:
        return LaunchFile.of(self.draft, self.original.folder) if self.is_edited else self.original

    def save(self, path: Path, gpu: str | None) -> None:
        table = self.draft | ({"gpu": gpu} if gpu else {})
        LaunchFile.of(table, self.original.folder).save(path, like=self.original.source.text)
        self.original = LaunchFile.read(path)
        self.draft = self.original.table()


@dataclass(frozen=True)
class Listing:
    """The text in the source view: the PTX or, if that could not be reached, the file at fault."""

    path: Path
    text: str


@dataclass(frozen=True)
class Opened:
    listing: Listing | None
    launch_file: LaunchFile | None = None
    module: Module | None = None
    error: GuruError | None = None


def open_file(path: Path) -> Opened:
    launch_file = None
    try:
        launch_file = LaunchFile.read(path) if is_toml(path) else None
        module = launch_file.read_module() if launch_file else Module.read(path)
    except GuruError as error:
        try:
            listing = Listing(error.path or path, read_text(error.path or path, _SHOWN_MIB))
        except GuruError:
            listing = None
        return Opened(listing, launch_file, error=error)
    return Opened(Listing(module.path, module.text), launch_file, module)
