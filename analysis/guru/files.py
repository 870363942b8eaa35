"""Reading and writing users' files, with the system's failures turned into messages."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from guru.errors import GuruError

_EXTRACT = "; `cuobjdump -ptx` writes any PTX that it holds"
_BINARIES = {  # as they start once decoded
    "\x7fELF": f"a cubin or another ELF binary, not PTX{_EXTRACT}",
    "P\ufffdU\ufffd": f"a fat binary, not PTX{_EXTRACT}",
    "BC\ufffd": "LLVM bitcode, not PTX",
    "\ufffdNUMPY": "a NumPy array; a launch file can name it as a buffer",
}


class UnreadableFile(GuruError):
    """So that a file which names another can take the blame, with its own line."""


def is_toml(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".toml")


def read_text(path: Path, limit_mib: int) -> str:
    try:
        if path.stat().st_size > limit_mib << 20:
            raise GuruError(f"the file is larger than the limit of {limit_mib} MiB", path)
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UnreadableFile(f"cannot read the file: {error.strerror}", path) from None
    text = text.rstrip("\0")  # NVRTC's output is often saved with its terminator
    if "\0" in text:
        known = (kind for start, kind in _BINARIES.items() if text.startswith(start))
        raise GuruError(f"this is {next(known, 'a binary file, or text saved as UTF-16')}", path)
    return text


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole, so a failure loses nothing."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GuruError(f"cannot write the file: {error.strerror}", path) from None
