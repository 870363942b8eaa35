"""TOML files that users write, checked against a pydantic model, with errors by line."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from guru.errors import GuruError, suggest
from guru.files import read_text

MAX_FILE_MIB = 16

Key = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)

lower_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class UnknownKey(ValueError):
    def __init__(self, key: str, hint: str) -> None:
        super().__init__(f"unknown key; {hint}")
        self.key = key


class Section(BaseModel):
    """A table whose keys are fixed, and may be written in any letter case."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        folded = {}
        for key, value in table.items():
            if key.lower() not in cls.model_fields:
                raise UnknownKey(key, suggest(key.lower(), cls.model_fields))
            if key.lower() in folded:
                raise ValueError(f"has {key.lower()} twice, in different letter case")
            folded[key.lower()] = value
        return folded


_NAME = r"""[\w-]+|"[^"\n]*"|'[^'\n]*'"""
_DOTTED = rf"(?:{_NAME})(?:\s*\.\s*(?:{_NAME}))*"
_LINE = re.compile(rf"\s*(?:(\[\[?)\s*({_DOTTED})\s*\]\]?\s*(?:#.*)?$|({_DOTTED})\s*=)")


@dataclass(frozen=True)
class Source:
    """The text that settings came from. Settings made in memory have a path and no text."""

    path: Path | None
    text: str = ""

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls(path, read_text(path, MAX_FILE_MIB))

    def table(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            cause, _, place = str(error).rpartition(" (at ")
            found = re.search(r"line (\d+)", place)
            line = int(found[1]) if found else len(self.text.splitlines())
            raise GuruError(f"this is not valid TOML: {_lower(cause)}", self.path, line) from None
        except (RecursionError, ValueError):
            raise GuruError("this TOML nests too deeply or has a huge number", self.path) from None

    def check(self, model: type[Model], table: dict[str, Any]) -> Model:
        try:
            return model.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
        # The members of a union add their own names to the key.
        key = [part for part in first["loc"] if part not in ("int", "float", "str")]
        cause = first.get("ctx", {}).get("error")
        if isinstance(cause, UnknownKey):
            key.append(cause.key)
        elif first["type"] == "missing":
            cause = "is missing"
        elif cause is None:
            is_table = first["type"] in ("model_type", "dict_type")
            wanted = "should be a table" if is_table else _lower(first["msg"])
            wanted = (
                wanted.removeprefix("input ").replace(" valid ", " ").replace("a int", "an int")
            )
            cause = f"{wanted.partition(' after validation')[0]}, not {first['input']!r:.60}"
        raise self.error(key, str(cause))

    def error(self, key: Key, cause: str) -> GuruError:
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        return GuruError(f"{name[1:]}: {cause}" if key else cause, self.path, self.line_of(key))

    def line_of(self, key: Key) -> int | None:
        """The line that sets the key, or else the nearest table around it."""
        lines: dict[tuple[str | int, ...], int] = {}
        for found, line in self._keys():
            for length in range(1, len(found) + 1):
                lines.setdefault(found[:length], line)
        wanted = tuple(part.lower() if isinstance(part, str) else part for part in key)
        prefixes = (wanted[:length] for length in range(len(wanted), 0, -1))
        return next((lines[prefix] for prefix in prefixes if prefix in lines), None)

    def _keys(self) -> Iterator[tuple[tuple[str | int, ...], int]]:
        table: tuple[str | int, ...] = ()
        counts: dict[tuple[str | int, ...], int] = {}
        for line, text in enumerate(self.text.split("\n"), 1):
            if found := _LINE.match(text):
                brackets, header, key = found.groups()
                names = tuple(n.strip("\"'").lower() for n in re.findall(_NAME, header or key))
                if brackets == "[[":
                    counts[names] = counts.get(names, -1) + 1
                    table = (*names, counts[names])
                elif brackets:
                    table = names
                yield table if brackets else (*table, *names), line


def _lower(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]
