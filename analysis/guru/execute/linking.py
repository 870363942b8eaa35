"""Finds all that a kernel needs, decodes it, and lists what cannot be executed."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import networkx as nx

from guru.errors import GuruError
from guru.execute.decode import decode
from guru.execute.decoded import AddressOf, Decoded
from guru.execute.isa.table import Unsupported
from guru.execute.state import Kind
from guru.flow.cfg import ControlFlowGraph
from guru.ptx.module import Module
from guru.ptx.syntax import Function, Instruction, Name, Variable, leaves


@dataclass(frozen=True)
class Refusal:
    instruction: Instruction
    reason: str

    def __str__(self) -> str:
        return f"{self.instruction.name} {self.reason}"


@dataclass(eq=False)
class DecodedFunction:
    function: Function
    cfg: ControlFlowGraph
    # One for each instruction, and then the return that the end of a function implies.
    decoded: list[Decoded] = field(default_factory=list)


class Linkage:
    def __init__(self, module: Module, kernel: Function) -> None:
        self.module = module
        self.kernel = kernel
        self.functions: dict[str, DecodedFunction] = {}
        self.variables: dict[Variable, None] = {}  # an ordered set
        self.refusals: list[Refusal] = []
        self.calls = nx.DiGraph()
        self._pointed_at: set[str] = set()
        self._call_by_pointer: set[str] = set()
        self._pending = [kernel.name]
        while self._pending:
            if (name := self._pending.pop()) not in self.functions:
                self._decode(module.function(name))
        self.calls.add_edges_from(
            (caller, callee)
            for caller in sorted(self._call_by_pointer)
            for callee in sorted(self._pointed_at)
        )
        clusters = kernel.directives.get("reqnctapercluster", (1,))
        if math.prod(clusters) > 1:
            directive = Instruction(
                ".reqnctapercluster", (), (), None, kernel.line, kernel.line, ""
            )
            self.refusals.append(Refusal(directive, "asks for clusters, which are not implemented"))
        self.refusals.sort(key=lambda refusal: refusal.instruction.line)

    def _decode(self, function: Function) -> None:
        result = self.functions[function.name] = DecodedFunction(
            function, ControlFlowGraph(function)
        )
        self.calls.add_node(function.name)
        end = Instruction("ret", (), (), None, function.end_line, function.end_line, "}")
        for instruction in (*function.instructions, end):
            try:
                decoded = decode(instruction, function, self.module)
                self._follow(decoded, function)
            except Unsupported as reason:
                self.refusals.append(Refusal(instruction, str(reason)))
            else:
                result.decoded.append(decoded)

    def _follow(self, decoded: Decoded, caller: Function) -> None:
        if callee := decoded.callee:
            if self.module.spans[callee].is_kernel:
                raise Unsupported(f"cannot call the kernel {callee}")
            self.calls.add_edge(caller.name, callee)
            self._pending.append(callee)
            return
        if decoded.kind == Kind.CALL:
            self._call_by_pointer.add(caller.name)
        for atom in decoded.read_atoms:
            if isinstance(atom, AddressOf):
                self._take_address(atom.symbol)

    def _take_address(self, first: Variable | str) -> None:
        symbols = [first]
        while symbols:
            symbol = symbols.pop()
            if isinstance(symbol, str):
                if self.module.defines(symbol):
                    name = self.module.aliases.get(symbol, symbol)
                    if not self.module.spans[name].is_kernel:
                        self._pointed_at.add(name)
                        self._pending.append(name)
            elif symbol not in self.variables:
                self.variables[symbol] = None
                names = (x.text for x in leaves(symbol.initializer) if isinstance(x, Name))
                symbols += [self.module.variables.get(name, name) for name in names]

    @cached_property
    def callees_first(self) -> list[DecodedFunction]:
        """Lanes inside a call then run before those that wait for it to return."""
        called = list(nx.dfs_postorder_nodes(self.calls, self.kernel.name))
        return [self.functions[name] for name in dict.fromkeys([*called, *self.functions])]

    def check(self) -> None:
        if self.refusals:
            first, *others = self.refusals
            names = list(dict.fromkeys(r.instruction.name for r in others))
            names = [name for name in names if name != first.instruction.name]
            more = f" (also refused: {', '.join(names[:5])}{', ...' * (len(names) > 5)})"
            raise GuruError(
                f"{first}{more * bool(names)}", self.module.path, first.instruction.line
            )
