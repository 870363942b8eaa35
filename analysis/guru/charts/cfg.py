"""The control-flow graph, laid out, in units in which a line of text is `LINE_HEIGHT` high."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np
from numpy.typing import NDArray

from guru.charts.heat import Heat
from guru.flow.cfg import BasicBlock, ControlFlowGraph
from guru.flow.layout import Point, lay_out

LINE_HEIGHT = 14.0
CHARACTER_WIDTH = 6.6
PADDING = 7.0
TITLE_HEIGHT = 20.0
MARGIN = 12.0
MAX_CHARACTERS = 52
_VALUE_CHARACTERS = 7  # left free after a title
_LOOP_REACH = 16.0
EDGE_NAMES = {"taken": "taken", "fall-through": "fall-through", "back": "loop back"}


@dataclass(frozen=True)
class Node:
    block: BasicBlock
    title: str
    lines: list[str]
    loop_depth: int
    left: float
    top: float
    width: float
    height: float

    def line_top(self, index: int) -> float:
        return self.top + TITLE_HEIGHT + 2 + index * LINE_HEIGHT


@dataclass(frozen=True)
class Edge:
    source: int
    target: int
    is_taken: bool  # else it falls through, and is dashed
    is_back: bool
    points: list[Point]

    @property
    def kind(self) -> str:
        return "back" if self.is_back else "taken" if self.is_taken else "fall-through"

    @property
    def arrow_head(self) -> list[Point]:
        (x0, y0), (x, y) = self.points[-2:]
        length = max(((x - x0) ** 2 + (y - y0) ** 2) ** 0.5, 1e-9)
        dx, dy = (x - x0) / length, (y - y0) / length
        return [(x, y), *((x - 8 * dx + side * dy, y - 8 * dy - side * dx) for side in (3.5, -3.5))]


@final
@dataclass(frozen=True, eq=False)
class CfgChart:
    cfg: ControlFlowGraph
    nodes: list[Node]
    edges: list[Edge]
    node_boxes: NDArray[np.float64]  # left, top, right, bottom
    edge_boxes: NDArray[np.float64]
    width: float
    height: float
    heat: Heat | None = None
    title: str = ""

    def with_heat(self, heat: Heat | None, title: str = "") -> "CfgChart":
        return replace(self, heat=heat, title=title)

    def block_values(self) -> list[int] | None:
        """A basic block's executions are those of its first instruction; its stalls are summed."""
        values = self.heat and self.heat.of_function(self.cfg.function.name)
        if values is None or self.heat is None:
            return None
        limit = 1 if self.heat.metric == "executions" else None
        return [sum(values[p] for p in block.instructions[:limit]) for block in self.cfg.blocks]


def _shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit * 2 // 3]}…{text[-(limit - limit * 2 // 3 - 1) :]}"


def _lines(cfg: ControlFlowGraph, block: BasicBlock, max_lines: int | None) -> list[str]:
    texts = [cfg.function.instructions[position].text for position in block.instructions]
    if max_lines is not None and len(texts) > max_lines:
        kept = max_lines - 1
        hidden = f"… {len(texts) - kept} more" if kept else f"{len(texts)} instructions"
        texts = [*texts[: kept // 2], hidden, *texts[len(texts) - (kept - kept // 2) :]]
    return [_shortened(text, MAX_CHARACTERS) for text in texts]


def _title(cfg: ControlFlowGraph, block: BasicBlock, headers: set[int]) -> str:
    name = _shortened(block.label, 24) or ("entry" if block.index == 0 else "")
    if not name:
        name = f"line {cfg.function.instructions[block.instructions[0]].line}"
    return f"{name} · loop" if block.index in headers else name


def _around(node: Node) -> list[Point]:
    """A basic block's edge to itself, from its last line back to its title."""
    right, top, bottom = node.left + node.width, node.top + 10, node.top + node.height - 8
    return [
        (right, bottom),
        (right + _LOOP_REACH, bottom),
        (right + _LOOP_REACH, top),
        (right, top),
    ]


def cfg_chart(cfg: ControlFlowGraph, max_lines: int | None = None) -> CfgChart:
    """`max_lines` shortens long basic blocks, for a small figure."""
    headers = {loop.header for loop in cfg.loops}
    nodes = []
    for block in cfg.blocks:
        title, lines = _title(cfg, block, headers), _lines(cfg, block, max_lines)
        characters = max([len(title) + _VALUE_CHARACTERS, *map(len, lines)])
        width = characters * CHARACTER_WIDTH + 2 * PADDING + 4
        height = TITLE_HEIGHT + len(lines) * LINE_HEIGHT + 6
        nodes.append(Node(block, title, lines, cfg.loop_depths[block.index], 0, 0, width, height))

    kinds = {(a, b): kind for a, b, kind in cfg.graph.edges(data="kind")}
    between = [(a, b, 1.0 if kind == "taken" else 4.0) for (a, b), kind in kinds.items() if a != b]
    sizes = [
        (node.width + 2 * _LOOP_REACH * ((index, index) in kinds), node.height)
        for index, node in enumerate(nodes)
    ]
    centres, routes = lay_out(sizes, between, cfg.back_edges)
    corners = [
        (x + side * width / 2, y + side * height / 2)
        for (x, y), (width, height) in zip(centres, sizes, strict=True)
        for side in (-1, 1)
    ]
    xs, ys = zip(*corners, *(point for route in routes for point in route), strict=True)
    dx, dy = MARGIN - min(xs), MARGIN - min(ys)
    nodes = [
        replace(node, left=x + dx - node.width / 2, top=y + dy - node.height / 2)
        for node, (x, y) in zip(nodes, centres, strict=True)
    ]
    points = {
        (a, b): [(x + dx, y + dy) for x, y in route]
        for (a, b, _), route in zip(between, routes, strict=True)
    }
    edges = [
        Edge(
            a, b, kind == "taken", (a, b) in cfg.back_edges, points.get((a, b)) or _around(nodes[a])
        )
        for (a, b), kind in kinds.items()
    ]
    node_boxes = np.array([(n.left, n.top, n.left + n.width, n.top + n.height) for n in nodes])
    edge_boxes = np.array([(*np.min(e.points, 0), *np.max(e.points, 0)) for e in edges]).reshape(
        -1, 4
    )
    size = max(xs) + dx + MARGIN, max(ys) + dy + MARGIN
    return CfgChart(cfg, nodes, edges, node_boxes, edge_boxes, *size)
