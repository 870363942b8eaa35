"""Zooming, panning and pointing in the graph."""

import bisect

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from guru.charts.cfg import LINE_HEIGHT, CfgChart
from guru.debug.warps import WarpState
from guru_gui.theme import Theme
from guru_gui.views.cfg.drawing import Drawing
from guru_gui.widgets.text import show_tooltip

_READABLE_SCALE = 0.8
_MAX_SCALE = 3.0
_MAP_SIZE = QSizeF(64, 150)


class Canvas(QWidget):
    line_chosen = Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.drawing: Drawing | None = None
        self.scale, self.origin = 1.0, QPointF()  # the point of the graph at the top left
        self._line: int | None = None
        self._warp: WarpState | None = None
        self._is_placed_by_user = False
        self._map: QPixmap | None = None
        self._pressed_at = self._dragged_to = QPointF()
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(120, 80)

    def set_chart(self, chart: CfgChart | None) -> None:
        old = self.drawing
        self.drawing, self._map = chart and Drawing(chart, self._theme), None
        if chart and (old is None or old.chart.nodes is not chart.nodes):
            self._is_placed_by_user = False
            self._place()
        self.update()

    def set_marks(self, line: int | None, warp: WarpState | None) -> None:
        is_new, self._line, self._warp = line != self._line, line, warp
        if is_new:
            self._reveal()
        self.update()

    @property
    def _view(self) -> QRectF:
        return QRectF(self.origin, QSizeF(self.size()) / self.scale)

    def _whole_scale(self) -> float:
        chart = self.drawing and self.drawing.chart
        return min(self.width() / chart.width, self.height() / chart.height, 1.0) if chart else 1.0

    def _place(self) -> None:
        """As much of the graph as can still be read."""
        if self.drawing:
            chart = self.drawing.chart
            across = min(max(self.width() / chart.width, _READABLE_SCALE), 1.0)
            self.scale = max(self._whole_scale(), min(across, 0.92))
            entry = chart.nodes[0]
            self._move_to(QPointF(entry.left + (entry.width - self._view.width()) / 2, 0))
            self._reveal()

    def fit(self) -> None:
        self._is_placed_by_user, self.scale = True, self._whole_scale()
        self._move_to(QPointF())

    def _move_to(self, origin: QPointF) -> None:
        """A graph that is smaller than the view stays in its middle."""
        if self.drawing:
            view, chart = self._view, self.drawing.chart
            x, y = (
                spare / 2 if spare < 0 else min(max(at, 0), spare)
                for at, spare in (
                    (origin.x(), chart.width - view.width()),
                    (origin.y(), chart.height - view.height()),
                )
            )
            self.origin = QPointF(x, y)
        self.update()

    def _reveal(self) -> None:
        area = self.drawing and self._line and self.drawing.area_of_line(self._line)
        if area and not self._view.contains(area.center()):
            self._move_to(area.center() - QPointF(self._view.width(), self._view.height()) / 2)

    def zoom(self, factor: float, around: QPointF) -> None:
        fixed = self.to_graph(around)
        self.scale = min(max(self.scale * factor, self._whole_scale()), _MAX_SCALE)
        self._is_placed_by_user = True
        self._move_to(fixed - around / self.scale)

    def to_graph(self, point: QPointF) -> QPointF:
        return self.origin + point / self.scale

    def _map_area(self) -> QRectF | None:
        """The small map of the whole graph, while some of it is out of view."""
        if not self.drawing or self.scale <= self._whole_scale() * 1.001:
            return None
        size = QSizeF(self.drawing.chart.width, self.drawing.chart.height)
        size = size.scaled(_MAP_SIZE, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSizeF(14, 14))
        return QRectF(
            QPointF(self.width() - size.width() - 6, self.height() - size.height() - 6), size
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.drawing:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(self.scale, self.scale)
            painter.translate(-self.origin)
            self.drawing.paint(painter, self._view, self.scale, self._line, self._warp)
            painter.resetTransform()
            if area := self._map_area():
                self._paint_map(painter, area, self.drawing)

    def _paint_map(self, painter: QPainter, area: QRectF, drawing: Drawing) -> None:
        chart, colours, ratio = drawing.chart, self._theme.colours, self.devicePixelRatioF()
        across, down = area.width() / chart.width, area.height() / chart.height
        if self._map is None:
            self._map = QPixmap((area.size() * ratio).toSize())
            self._map.fill(QColor(colours.raised))
            with QPainter(self._map) as small:
                small.scale(across * ratio, down * ratio)
                drawing.paint(
                    small, QRectF(0, 0, chart.width, chart.height), min(down, 0.1), None, None
                )
        painter.drawPixmap(area, self._map, QRectF(self._map.rect()))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QColor(colours.border))
        painter.drawRect(area)
        painter.setPen(QColor(colours.accent))
        view = self._view
        seen = QRectF(
            view.x() * across, view.y() * down, view.width() * across, view.height() * down
        )
        painter.drawRect(seen.translated(area.topLeft()).intersected(area))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_placed_by_user:
            self._move_to(self.origin)
        else:
            self._place()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.0015 ** event.angleDelta().y(), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = self._dragged_to = event.position()
        self._drag(event.position())

    def _drag(self, to: QPointF) -> None:
        area, view = self._map_area(), self._view
        if area and area.contains(self._pressed_at) and self.drawing:
            chart, within = self.drawing.chart, to - area.topLeft()
            x, y = (
                within.x() / area.width() * chart.width,
                within.y() / area.height() * chart.height,
            )
            self._move_to(QPointF(x - view.width() / 2, y - view.height() / 2))
        else:
            self._move_to(self.origin - (to - self._dragged_to) / self.scale)
        self._is_placed_by_user |= to != self._dragged_to
        self._dragged_to = to

    def _line_at(self, point: QPointF) -> int | None:
        area = self._map_area()
        if not self.drawing or (area and area.contains(point)):
            return None
        return self.drawing.line_at(self.to_graph(point))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self._drag(event.position())
            return
        line, heat = self._line_at(event.position()), self.drawing and self.drawing.chart.heat
        show_tooltip(
            self, f"line {line}\n{heat.describe(line) if heat else ''}".strip() if line else ""
        )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = (event.position() - self._pressed_at).manhattanLength() < 5
        if is_click and (line := self._line_at(event.position())):
            self.line_chosen.emit(line)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Switches between the whole graph and its text at full size."""
        if self.scale < _READABLE_SCALE:
            self.zoom(1 / self.scale, event.position())
        else:
            self.fit()
        self._pressed_at = QPointF(-99, -99)
        self._dragged_to = event.position()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        factor = {"+": 1.3, "=": 1.3, "-": 1 / 1.3}.get(event.text())
        if factor:
            self.zoom(factor, QRectF(self.rect()).center())
        elif key == Qt.Key.Key_Home:
            self.fit()
        elif key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            across = 4 * LINE_HEIGHT * (1 if key == Qt.Key.Key_Right else -1)
            self._move_to(self.origin + QPointF(across / self.scale, 0))
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.drawing and self.drawing.lines:
            lines, line = self.drawing.lines, self._line or 0
            is_down = key == Qt.Key.Key_Down
            index = (
                bisect.bisect_right(lines, line) if is_down else bisect.bisect_left(lines, line) - 1
            )
            self.line_chosen.emit(lines[min(max(index, 0), len(lines) - 1)])
        else:
            event.ignore()
