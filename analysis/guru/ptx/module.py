"""A PTX file. Opening one only finds its functions; each is parsed when first asked for."""

from functools import cached_property
from pathlib import Path

from guru.errors import GuruError, suggest
from guru.files import read_text
from guru.ptx.parser import Setting, parse_declarations, parse_function
from guru.ptx.scan import scan
from guru.ptx.scopes import build_function
from guru.ptx.syntax import Function, Variable

MAX_FILE_MIB = 512


class Module:
    def __init__(self, text: str, path: Path) -> None:
        self.text = text
        self.path = path
        if not text.strip():
            raise GuruError("the file is empty", path)
        spans, self._between_functions = scan(text, path)
        self.spans = {span.name: span for span in spans}
        for span in spans:
            if (last := self.spans[span.name]) is not span:
                cause = f"{span.name} is already defined on line {span.line}"
                raise GuruError(cause, path, last.line)
        self.kernel_names = [span.name for span in spans if span.is_kernel]
        self._functions: dict[str, Function] = {}

    @classmethod
    def read(cls, path: Path) -> "Module":
        return cls(read_text(path, MAX_FILE_MIB), path)

    @cached_property
    def declarations(self) -> list[Setting | list[Variable]]:
        """All that stands outside the functions' bodies."""
        return parse_declarations(self._between_functions, self.path)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        lists = (item for item in self.declarations if isinstance(item, list))
        return {variable.name: variable for variables in lists for variable in variables}

    def _settings(self, name: str) -> list[tuple[str, ...]]:
        return [d.values for d in self.declarations if isinstance(d, Setting) and d.name == name]

    @cached_property
    def address_bits(self) -> int:
        return 64 if ("64",) in self._settings("address_size") else 32

    @cached_property
    def targets(self) -> tuple[str, ...]:
        return next(iter(self._settings("target")), ())

    @cached_property
    def aliases(self) -> dict[str, str]:
        return {alias: function for alias, function in self._settings("alias")}  # noqa: C416

    def defines(self, name: str) -> bool:
        return self.aliases.get(name, name) in self.spans

    def function(self, name: str) -> Function:
        name = self.aliases.get(name, name)
        if name not in self._functions:
            span = self.spans[name]
            parsed = parse_function(self.text[span.start : span.end], self.path, span.line)
            function = build_function(*parsed, self.variables, self.path, span.line)
            self._functions.setdefault(name, function)
        return self._functions[name]

    def parsed(self, name: str) -> Function | None:
        """The function if it has been parsed already, for a caller that must not wait."""
        return self._functions.get(name)

    def function_at(self, line: int) -> str | None:
        return next((s.name for s in self.spans.values() if s.line <= line <= s.end_line), None)

    def kernel(self, name: str | None = None) -> Function:
        """The kernel of that name or, with no name, the first."""
        if not self.kernel_names:
            _ = self.declarations  # a file that is not PTX at all fails here, with its line
            raise GuruError("the file has no kernel (.entry)", self.path)
        if name is not None and name not in self.kernel_names:
            cause = f"there is no kernel {name}; {suggest(name, self.kernel_names)}"
            raise GuruError(cause, self.path)
        return self.function(name or self.kernel_names[0])
