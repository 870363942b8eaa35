"""A launch file as the user is editing it, and the opening of files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import guru_resources
from guru.errors import GuruError
from guru.files import is_toml, read_text
from guru.launch.file import LaunchFile
from guru.launch.schema import MAX_LAUNCHES
from guru.ptx.module import Module
from guru.ptx.names import demangled
from guru.tomlfile import Source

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
    def has_changed_on_disk(self) -> bool:
        source = self.original.source
        try:
            return source.path is not None and Source.read(source.path) != source
        except GuruError:
            return False

    @property
    def entries(self) -> list[int]:
        """For each launch, its `[[launch]]`. A count that is wrong counts as one for now."""
        repeats = (launch.get("repeat") for launch in self.draft["launch"])
        counts = (n if isinstance(n, int) and 0 < n <= MAX_LAUNCHES else 1 for n in repeats)
        return [entry for entry, count in enumerate(counts) for _ in range(count)]

    @property
    def kernels(self) -> list[str]:
        """One for each launch."""
        return [self.draft["launch"][entry]["kernel"] for entry in self.entries]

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
    lines: list[str] = field(compare=False)
    kernels: dict[str, str] = field(compare=False, default_factory=dict)  # and their C++ names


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
            text = read_text(error.path or path, _SHOWN_MIB)
            listing = Listing(error.path or path, text, text.split("\n"))
        except GuruError:
            listing = None
        return Opened(listing, launch_file, error=error)
    kernels = {name: demangled(name)[:300] for name in module.kernel_names}
    listing = Listing(module.path, module.text, module.text.split("\n"), kernels)
    return Opened(listing, launch_file, module)
