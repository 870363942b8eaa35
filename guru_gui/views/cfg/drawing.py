"""Paints the part of a laid-out graph that is in view, with less detail the smaller it is."""

import bisect
from collections import defaultdict
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF

from guru.charts import colours
from guru.charts.cfg import (
    CHARACTER_WIDTH,
    LINE_HEIGHT,
    PADDING,
    TITLE_HEIGHT,
    CfgChart,
    Edge,
    Node,
)
from guru.charts.units import count_text
from guru.debug.warps import WarpState
from guru_gui.theme import Theme, code_font

_TEXT_FROM_SCALE = 0.42
_DETAILED_UP_TO = 300  # nodes in view
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


def _pen(colour: str, width: float, is_dashed: bool = False) -> QPen:
    pen = QPen(QColor(colour), width, Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine)
    pen.setCosmetic(True)
    return pen


def _polygon(points: list[tuple[float, float]]) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points])


def _box(node: Node) -> QRectF:
    return QRectF(node.left, node.top, node.width, node.height)


def _overlapping(boxes: NDArray[np.float64], view: QRectF) -> list[int]:
    left, top, right, bottom = boxes.T
    across = (left <= view.right()) & (right >= view.left())
    return list(np.flatnonzero(across & (top <= view.bottom()) & (bottom >= view.top())).tolist())


class Drawing:
    def __init__(self, chart: CfgChart, theme: Theme) -> None:
        self.chart, self._theme = chart, theme
        self.lines = [instruction.line for instruction in chart.cfg.function.instructions]
        self._block_values = chart.block_values()
        self._block_most = max([1, *(self._block_values or [])])
        self._font = code_font()
        self._font.setPixelSize(11)
        self._font.setHintingPreference(self._font.HintingPreference.PreferNoHinting)
        advance = QFontMetricsF(self._font).horizontalAdvance("0" * 100) / 100
        self._font.setLetterSpacing(
            self._font.SpacingType.AbsoluteSpacing, CHARACTER_WIDTH - advance
        )

    def _position_of(self, line: int | None) -> int | None:
        """The instruction on a line."""
        position = bisect.bisect_left(self.lines, line or 0)
        if position < len(self.lines) and self.lines[position] == line:
            return position
        is_within = (
            position and (line or 0) <= self.chart.cfg.function.instructions[position - 1].end_line
        )
        return position - 1 if is_within else None

    def _area_of(self, position: int) -> QRectF:
        node = self.chart.nodes[self.chart.cfg.block_of[position]]
        top = node.line_top(position - node.block.instructions.start)
        return QRectF(node.left, top, node.width, LINE_HEIGHT)

    def area_of_line(self, line: int) -> QRectF | None:
        position = self._position_of(line)
        return None if position is None else self._area_of(position)

    def line_at(self, point: QPointF) -> int | None:
        for index in _overlapping(self.chart.node_boxes, QRectF(point, point)):
            node = self.chart.nodes[index]
            if positions := node.block.instructions:
                row = int((point.y() - node.line_top(0)) // LINE_HEIGHT)
                return self.lines[positions[min(max(row, 0), len(positions) - 1)]]
        return None

    def paint(
        self,
        painter: QPainter,
        view: QRectF,
        scale: float,
        line: int | None,
        warp: WarpState | None,
    ) -> None:
        chart, theme = self.chart, self._theme.colours
        nodes = [chart.nodes[index] for index in _overlapping(chart.node_boxes, view)]
        is_detailed = len(nodes) <= _DETAILED_UP_TO and scale > 0.1
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_detailed)
        edges = [chart.edges[index] for index in _overlapping(chart.edge_boxes, view)]
        if is_detailed:
            for edge in edges:
                self._paint_edge(painter, edge)
            for node in nodes:
                self._paint_box(painter, node)
        else:
            self._sketch(painter, nodes, edges)
        if (selected := self._position_of(line)) is not None:
            painter.setPen(_pen(theme.accent, 1.2))
            painter.setBrush(QColor(theme.selected))
            painter.drawRect(self._area_of(selected))
        if is_detailed and scale >= _TEXT_FROM_SCALE:
            for node in nodes:
                self._paint_text(painter, node, view)
        elif is_detailed:
            for node in nodes:
                self._paint_name(painter, node)
        if warp and warp.line:
            for marked in (*warp.parked_lines, warp.line):
                self._paint_warp(painter, marked, marked == warp.line, scale)

    def _share(self, node: Node) -> float:
        return self._block_values[node.block.index] / self._block_most if self._block_values else 0

    def _border(self, node: Node) -> str:
        return colours.PURPLE if node.loop_depth else self._theme.colours.muted

    def _sketch(self, painter: QPainter, nodes: list[Node], edges: list[Edge]) -> None:
        """In few calls to the painter, since each may have to wait for a job to give up the GIL."""
        segments: dict[str, list[QLineF]] = defaultdict(list)
        for edge in edges:
            segments[edge.kind] += (QLineF(*a, *b) for a, b in pairwise(edge.points))
        for kind, lines in segments.items():
            painter.setPen(_pen(colours.EDGES[kind], 1))
            painter.drawLines(lines)
        boxes: dict[tuple[float, str], list[QRectF]] = defaultdict(list)
        for node in nodes:
            boxes[round(self._share(node), 2), self._border(node)].append(_box(node))
        for share, border in sorted(boxes):
            painter.setPen(_pen(border, 1))
            painter.setBrush(self._theme.heat(share))
            painter.drawRects(boxes[share, border])

    def _paint_edge(self, painter: QPainter, edge: Edge) -> None:
        colour = colours.EDGES[edge.kind]
        painter.setPen(_pen(colour, 1.5, not edge.is_taken))
        painter.drawPolyline(_polygon(edge.points))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawPolygon(_polygon(edge.arrow_head))

    def _paint_box(self, painter: QPainter, node: Node) -> None:
        painter.setPen(_pen(self._border(node), 1 + min(node.loop_depth, 3)))
        painter.setBrush(self._theme.heat(self._share(node)))
        painter.drawRoundedRect(_box(node), 4, 4)

    def _paint_text(self, painter: QPainter, node: Node, view: QRectF) -> None:
        theme, font, left = self._theme.colours, self._font, node.left + PADDING + 2
        title = QRectF(left, node.top + 1, node.width - 2 * PADDING - 2, TITLE_HEIGHT)
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(QColor(theme.text))
        painter.drawText(title, _MIDDLE, node.title)
        font.setBold(False)
        painter.setFont(font)
        if self._block_values:
            value = count_text(self._block_values[node.block.index])
            painter.drawText(title, _MIDDLE | Qt.AlignmentFlag.AlignRight, value)
        first = max(int((view.top() - node.line_top(0)) // LINE_HEIGHT), 0)
        for row in range(
            first, min(first + int(view.height() // LINE_HEIGHT) + 2, len(node.lines))
        ):
            painter.drawText(QPointF(left, node.line_top(row) + 11), node.lines[row])

    def _paint_name(self, painter: QPainter, node: Node) -> None:
        """Too small for its instructions, a node still has its name, at a size that can be read."""
        box = painter.transform().mapRect(_box(node))
        if box.height() >= LINE_HEIGHT - 2 and box.width() >= 6 * CHARACTER_WIDTH:
            painter.save()
            painter.resetTransform()
            painter.setFont(self._font)
            painter.setPen(QColor(self._theme.colours.text))
            name = node.title.split()[0 if node.block.label else -1][
                -int(box.width() / CHARACTER_WIDTH) :
            ]
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)
            painter.restore()

    def _paint_warp(self, painter: QPainter, line: int, is_active: bool, scale: float) -> None:
        if area := self.area_of_line(line):
            colour, size = self._theme.colours.warp, 5 / min(scale, 1)
            x, y = area.left() + 3, area.center().y()
            painter.setPen(_pen(colour, 1.2))
            painter.setBrush(QColor(colour if is_active else self._theme.colours.base))
            painter.drawPolygon(
                _polygon([(x, y), (x - 2 * size, y - size), (x - 2 * size, y + size)])
            )
