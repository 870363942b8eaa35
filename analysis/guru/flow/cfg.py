"""The control-flow graph of one function, with its dominators and loops."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import networkx as nx

from guru.errors import GuruError
from guru.ptx.syntax import Function, Instruction, Label, Name, Operand

EdgeKind = Literal["taken", "fall-through"]
ENTRY = 0
EXIT = -1  # the virtual node that follows every return, in `post_dominators`
_LEAVES = ("ret", "exit", "trap")
_BRANCHES = ("bra", "brx")


@dataclass(frozen=True, slots=True)
class BasicBlock:
    index: int
    label: str
    instructions: range  # positions in `Function.instructions`


@dataclass(frozen=True, slots=True)
class Loop:
    header: int
    body: frozenset[int]  # basic blocks, with the header and those of inner loops
    depth: int


class ControlFlowGraph:
    """`graph` has a node for each basic block's index, and a `kind` on each edge."""

    def __init__(self, function: Function) -> None:
        self.function = function
        count = len(function.instructions)
        self.targets = [self._targets(instruction) for instruction in function.instructions]
        starts = {0} | {target for targets in self.targets for target in targets}
        starts |= {
            position + 1
            for position, instruction in enumerate(function.instructions)
            if instruction.opcode in _LEAVES + _BRANCHES
        }
        bounds = [*sorted(starts - {count} or {0}), count]
        # Of several labels on one instruction, the one that is jumped to names it.
        labels = {position: label.name for label, position in function.labels.items()}
        for instruction in function.instructions:
            if instruction.opcode == "bra" and isinstance(label := instruction.operands[0], Label):
                labels[function.labels[label]] = label.name
        self.blocks = [
            BasicBlock(index, labels.get(start, ""), range(start, bounds[index + 1]))
            for index, start in enumerate(bounds[:-1])
        ]
        self.block_of = [block.index for block in self.blocks for _ in block.instructions]
        self.graph = nx.DiGraph()
        self.graph.add_nodes_from(range(len(self.blocks)))
        self.exits: set[int] = set()
        for block in self.blocks:
            self._connect(block)

    def _targets(self, instruction: Instruction) -> tuple[int, ...]:
        if instruction.opcode not in _BRANCHES:
            return ()
        function = self.function
        named: tuple[Operand, ...] = instruction.operands[-1:]
        if named and isinstance(named[0], Label):
            named = function.branch_tables.get(named[0], named)
        known = [label for label in named if isinstance(label, Label) and label in function.labels]
        if len(instruction.operands) != 1 + (instruction.opcode == "brx") or len(known) < len(
            named
        ):
            unknown = next((name.text for name in named if isinstance(name, Name)), None)
            cause = f"label {unknown} is not defined" if unknown else "a branch needs one label"
            raise GuruError(cause, function.path, instruction.line)
        return tuple(function.labels[label] for label in known)

    def falls_through(self, position: int) -> bool:
        instruction = self.function.instructions[position]
        return instruction.guard is not None or instruction.opcode not in _LEAVES + _BRANCHES

    def _connect(self, block: BasicBlock) -> None:
        if not block.instructions:
            self.exits.add(block.index)
            return
        last = block.instructions[-1]
        edges: list[tuple[int, EdgeKind]] = [(target, "taken") for target in self.targets[last]]
        if self.falls_through(last):
            edges.append((last + 1, "fall-through"))
        if self.function.instructions[last].opcode in _LEAVES:
            self.exits.add(block.index)
        for position, kind in edges:
            if position == len(self.block_of):
                self.exits.add(block.index)
            else:
                self.graph.add_edge(block.index, self.block_of[position], kind=kind)

    @cached_property
    def dominators(self) -> dict[int, int]:
        """The immediate dominator of each basic block that the entry reaches, but the entry."""
        return dict(nx.immediate_dominators(self.graph, ENTRY))

    @cached_property
    def post_dominators(self) -> dict[int, int]:
        """The immediate post-dominator, or `EXIT`, of each basic block that can return."""
        backwards = nx.DiGraph((target, source) for source, target in self.graph.edges)
        backwards.add_node(EXIT)
        backwards.add_edges_from((EXIT, block) for block in self.exits)
        return dict(nx.immediate_dominators(backwards, EXIT))

    @property
    def loops(self) -> list[Loop]:
        """Every loop, outer ones first. A loop with several entries is headed by the first."""
        return self._structure[1]

    @property
    def order(self) -> list[int]:
        """The basic blocks, each before its successors but for back edges, and each loop whole.

        A warp that always runs the lanes that are earliest in this order reconverges at the
        first chance, wherever the compiler placed its cold code.
        """
        return self._structure[0]

    @cached_property
    def back_edges(self) -> set[tuple[int, int]]:
        rank = {block: position for position, block in enumerate(self.order)}
        return {(a, b) for a, b in self.graph.edges if rank[b] <= rank[a]}

    @cached_property
    def loop_depths(self) -> list[int]:
        depths = [0] * len(self.blocks)
        for loop in self.loops:
            for block in loop.body:
                depths[block] = loop.depth
        return depths

    @cached_property
    def _structure(self) -> tuple[list[int], list[Loop]]:
        """Nested strongly connected components: a loop's body, less its header, holds the rest."""
        order: list[int] = []
        loops: list[Loop] = []
        pending: list[tuple[set[int], Loop | None]] = [
            (part, None) for part in reversed(self._components(set(self.graph)))
        ]
        while pending:
            part, outer = pending.pop()
            entries = (b for b in part if b == ENTRY or not part.issuperset(self.graph.pred[b]))
            header = min(entries, default=min(part))
            order.append(header)
            if len(part) > 1 or self.graph.has_edge(header, header):
                loop = Loop(header, frozenset(part), outer.depth + 1 if outer else 1)
                loops.append(loop)
                pending += [(inner, loop) for inner in reversed(self._components(part - {header}))]
        return order, loops

    def _components(self, blocks: set[int]) -> list[set[int]]:
        """The strongly connected components among `blocks`, in topological then text order."""
        region = nx.DiGraph()
        region.add_nodes_from(blocks)
        region.add_edges_from((a, b) for a in blocks for b in self.graph[a] if b in blocks)
        condensed = nx.condensation(region)
        members = dict(condensed.nodes(data="members"))
        first = {node: min(part) for node, part in members.items()}
        return [members[n] for n in nx.lexicographical_topological_sort(condensed, first.get)]
