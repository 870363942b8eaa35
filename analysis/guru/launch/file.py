"""A launch file: read from disk or made in memory, and saved with the user's comments kept."""

import os
from collections.abc import MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guru.errors import GuruError
from guru.files import UnreadableFile, is_toml, replacing
from guru.launch.schema import LaunchFileSpec
from guru.ptx.module import Module
from guru.tomlfile import Key, Source


@dataclass(frozen=True)
class LaunchFile:
    spec: LaunchFileSpec
    source: Source
    folder: Path  # what its paths are relative to
    is_guessed: bool = False

    @classmethod
    def read(cls, path: Path) -> "LaunchFile":
        source = Source.read(path)
        return cls(source.check(LaunchFileSpec, source.table()), source, path.parent)

    @classmethod
    def of(cls, table: dict[str, Any], folder: Path, is_guessed: bool = False) -> "LaunchFile":
        """From what a file would hold. Its errors name a key, but no file or line."""
        source = Source(None)
        return cls(source.check(LaunchFileSpec, table), source, folder, is_guessed)

    def resolve(self, path: str) -> Path:
        """Backslashes separate folders too, so that a file written on Windows opens anywhere."""
        return self.folder / path.replace("\\", "/").replace("\0", "")

    def read_module(self) -> Module:
        try:
            return Module.read(self.resolve(self.spec.ptx))
        except UnreadableFile as error:
            raise self.error(("ptx",), str(error)) from None

    def error(self, key: Key, cause: str) -> GuruError:
        return self.source.error(key, cause)

    def table(self) -> dict[str, Any]:
        return self.spec.model_dump(exclude_defaults=True)

    def save(self, path: Path, like: str = "") -> None:
        """Write to `path`, keeping the comments and the layout of the TOML text `like`."""
        import tomlkit  # only saving needs it, and it is slow to import

        table = self.table()
        owners = [(table, "ptx"), *((spec, "file") for spec in table.get("buffers", {}).values())]
        if is_toml(table.get("gpu", "")):
            owners.append((table, "gpu"))
        for owner, key in owners:
            if key in owner and not Path(owner[key]).is_absolute():
                target = self.resolve(owner[key]).resolve()
                owner[key] = Path(os.path.relpath(target, path.parent.resolve())).as_posix()
        document = tomlkit.parse(like)
        _merge(document, table)
        with replacing(path) as file:
            file.write(tomlkit.dumps(document).encode())


def _merge(old: MutableMapping[str, Any], new: dict[str, Any]) -> None:
    """Change only what differs, since replacing a value drops the comments inside it."""
    for key in [key for key in old if key not in new]:
        del old[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), MutableMapping):
            _merge(old[key], value)
        elif key == "launch" and len(old.get(key, ())) == len(value):
            for before, after in zip(old[key], value, strict=True):
                _merge(before, after)
        elif key not in old or old[key] != value:
            old[key] = value
