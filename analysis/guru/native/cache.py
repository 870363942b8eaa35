"""Compiled entries, kept in the user's cache folder under a hash of all that they depend on."""

import contextlib
import functools
import hashlib
import os
import re
from pathlib import Path

import llvmlite
import platformdirs

from guru.errors import GuruError
from guru.files import replacing
from guru.native import jit
from guru.processes import run_module

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (guru[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_COMPILER = "guru.native.compiler"
_DIGEST_BYTES = 32


def _sources(*modules: str) -> list[str]:
    """The text of the modules, and of all that they import from Guru."""
    found: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
        if module not in found and path.exists():
            found[module] = path.read_text(encoding="utf-8")
            for package, names in _IMPORT.findall(found[module]):
                pending += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return [found[module] for module in sorted(found)]


@functools.cache
def path_for(entry: str) -> Path:
    inputs = [*_sources(entry.rpartition(".")[0], _COMPILER), *jit.host(), llvmlite.__version__]
    digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()
    folder = os.environ.get("GURU_CACHE_DIR") or platformdirs.user_cache_dir("guru")
    return Path(folder, f"{entry}-{digest[:20]}.o")


def object_code(entry: str) -> bytes:
    path = path_for(entry)
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if digest == hashlib.sha256(code).digest():  # damaged code would crash the process
            return code
    code = _compile(entry)
    with contextlib.suppress(GuruError), replacing(path) as file:  # no cache only costs time
        file.write(hashlib.sha256(code).digest() + code)
    return code


def _compile(entry: str) -> bytes:
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    settings["NUMBA_OPT"] = "0"  # the whole program is optimised once, at the end
    return run_module(_COMPILER, entry, environment=settings)
