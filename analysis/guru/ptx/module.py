"""A PTX file. Opening one only finds its functions; each is parsed when first asked for."""

import re
import threading
from functools import cached_property
from pathlib import Path

from guru.errors import GuruError, suggest
from guru.files import read_text
from guru.ptx.cuda import compile_cuda
from guru.ptx.names import bare_name, spellings
from guru.ptx.parser import Setting, parse_declarations, parse_function
from guru.ptx.scan import scan
from guru.ptx.scopes import build_function
from guru.ptx.sources import SourceMap, source_files
from guru.ptx.syntax import Function, Variable

MAX_FILE_MIB = 512


# What cuobjdump prints before each module: a title, a rule, and lines of settings.
_DUMP_HEADING = re.compile(
    r"^(?:Fatbin \w+ code:\n=+\n(?:\w[^\n]*\n)*|member [^\n]*:$)", re.MULTILINE
)


class Module:
    def __init__(self, text: str, path: Path, file: Path | None = None) -> None:
        """`path` names the text in messages. `file` is the CUDA source, if it came from one."""
        self.text, self.path, self.file = text, path, file or path
        if not text.strip():
            raise GuruError("the file is empty", path)
        is_dump = "Fatbin " in text[:1000]
        if is_dump:
            text = _DUMP_HEADING.sub(lambda found: re.sub(".", " ", found[0]), text)
        spans, self._between_functions = scan(text, path)
        # A dump has a module for each architecture, the newest last.
        self.spans = {span.name: span for span in spans}
        for span in spans:
            if (last := self.spans[span.name]) is not span and not is_dump:
                cause = f"{span.name} is already defined on line {span.line}"
                raise GuruError(cause, path, last.line)
        self.kernel_names = [name for name, span in self.spans.items() if span.is_kernel]
        self._functions: dict[str, Function] = {}
        self._parsing = threading.Lock()  # so that two jobs do not parse one function twice

    @classmethod
    def read(cls, path: Path) -> "Module":
        text = read_text(path, MAX_FILE_MIB)
        if path.suffix.lower() == ".cu":
            return cls(compile_cuda(text, path), path.with_name(f"{path.name} (as PTX)"), path)
        return cls(text, path)

    @cached_property
    def source_files(self) -> dict[int, str]:
        """As `.file` directives number them."""
        return source_files(self._between_functions)

    def source_map(self, function: str) -> SourceMap:
        span = self.spans[function]
        return SourceMap(self.text[span.start : span.end], span.line, self.source_files)

    def _kernels_called(self, spelling: str) -> list[str]:
        return [name for name in self.kernel_names if spelling in spellings(name)]

    def real_name(self, kernel: str) -> str:
        """A kernel may also be called by its C++ name, whole or bare, if no other has that."""
        if kernel in self.spans:
            return kernel
        found = self._kernels_called(kernel)
        return found[0] if len(found) == 1 else kernel

    def hint_for(self, kernel: str) -> str:
        """What to say when there is no kernel of that name."""
        if found := self._kernels_called(kernel):
            return f"several have that name: {', '.join(found[:4])}"
        return suggest(kernel, map(bare_name, self.kernel_names[:2000]))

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
        with self._parsing:
            if name not in self._functions:
                span = self.spans[name]
                parsed = parse_function(self.text[span.start : span.end], self.path, span.line)
                self._functions[name] = build_function(
                    *parsed, self.variables, self.path, span.line
                )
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
            hint = "; a template needs an instantiation" * (self.file != self.path)
            raise GuruError(f"the file has no kernel (.entry){hint}", self.path)
        name = name and self.real_name(name)
        if name is not None and name not in self.kernel_names:
            cause = f"there is no kernel {name}; {self.hint_for(name)}"
            raise GuruError(cause, self.path)
        return self.function(name or self.kernel_names[0])
