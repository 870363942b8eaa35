"""Between a field's text and a launch file's value. What is not a number stays text, for the
launch file's own checks to refuse by name."""

import contextlib
import json
import re
import tomllib
from typing import Any


def text_of(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(text_of, value))
    return "" if value is None else str(value + 0 if isinstance(value, bool) else value)


def toml_of(value: Any) -> str:
    """A struct, or the variables, on one line as a launch file would have them."""
    if isinstance(value, dict):
        pairs = (
            f"{key if key.isidentifier() and key.isascii() else json.dumps(key)} = {toml_of(x)}"
            for key, x in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_of, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


def value_of(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        if text.startswith(("[", "{")):
            return tomllib.loads(f"value = {text}")["value"]
    return number_of(text)


def number_of(text: str) -> int | float | str | None:
    text = text.strip()
    for read in (int, lambda digits: int(digits, 0), float):
        with contextlib.suppress(ValueError):
            return read(text)
    return text or None


def extents_of(text: str) -> list[Any] | None:
    """`16, 16`, `16x16` and `[16 16]` are all the same."""
    parts = re.split(r"[\s,×]+|(?<=\d)(?<!\b0)x|\bx\b", text.strip(" []()"), flags=re.IGNORECASE)
    return [number_of(part) for part in parts if part] or None


def put(table: dict[str, Any], key: str, value: Any, default: Any = None) -> None:
    if value is None or value == default:
        table.pop(key, None)
    else:
        table[key] = value
