"""C++ and Rust names, as their authors wrote them."""

import contextlib
import functools
import re

import pycxxfilt


@functools.lru_cache(maxsize=16384)
def demangled(name: str) -> str:
    with contextlib.suppress(ValueError):
        if name.startswith(("_Z", "_R")):
            return pycxxfilt.demangle(name) or name
    return name


def bare_name(name: str) -> str:
    """With its template arguments, but without its result and its parameters."""
    whole, depth = demangled(name).removeprefix("void "), 0
    for position in reversed(range(len(whole) if whole.endswith(")") else 0)):
        depth += {")": 1, "(": -1}.get(whole[position], 0)
        if depth == 0:
            return whole[:position]
    return whole


def spellings(name: str) -> set[str]:
    bare = bare_name(name)
    plain = re.sub("<.*", "", bare)
    return {demangled(name), bare, plain, plain.rpartition("::")[2]}


def file_name(name: str) -> str:
    return re.sub(r"\W+", "_", bare_name(name)).strip("_")[:60]
