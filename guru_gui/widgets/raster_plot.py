"""A zoomable plot whose content is an image, painted in the background for the part in view."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QGraphicsRectItem, QToolTip

from guru.charts.colours import VERMILION
from guru.charts.raster import Painter, Raster, Viewport
from guru.errors import GuruError
from guru_gui.jobs import Lane
from guru_gui.theme import Theme
from guru_gui.widgets.text import show_tooltip

_ZOOM_STEP = 0.7


def _round_steps(least: float) -> Iterator[float]:
    power = 10.0 ** math.floor(math.log10(least))
    return (power * digit for digit in (1, 2, 5, 10) if power * digit >= least)


class _Axis(pg.AxisItem):  # type: ignore[misc]
    """Few ticks, written in full. Rows are named at their middles."""

    smallest_step = 0.0
    count = math.inf

    def tickValues(self, low: float, high: float, pixels: float) -> list[Any]:
        low, high = sorted((low, high))
        is_rows = self.orientation == "left"
        room = 28 if is_rows else 34 + 7 * len(f"{high:,.0f}")
        step = next(
            _round_steps(max((high - low) * room / max(pixels, 1), self.smallest_step, 1e-6))
        )
        shift = 0.5 * is_rows
        numbers = range(
            max(math.ceil((low - shift) / step), 0), math.floor((high - shift) / step) + 1
        )
        return [(step, [n * step + shift for n in numbers if n * step + shift <= self.count])]

    def tickStrings(self, values: list[float], scale: float, step: float) -> list[str]:
        digits = max(-math.floor(math.log10(step)), 0)
        return [f"{x - 0.5 * (self.orientation == 'left'):,.{digits}f}" for x in values]


class _ViewBox(pg.ViewBox):  # type: ignore[misc]
    wheel_axis: int | None = None  # None zooms both; with Shift or Ctrl, the wheel zooms y

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        keys = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
        own = 1 if event.modifiers() & keys else self.wheel_axis
        super().wheelEvent(event, own if axis is None else axis)


class RasterPlot(pg.PlotWidget):  # type: ignore[misc]
    """y runs downwards, one unit a row. Drag pans, the wheel zooms, and a double click resets."""

    clicked = Signal(float, float)
    failed = Signal(object)

    def __init__(self, theme: Theme, axis_width: int, margin: float = 0.0) -> None:
        self.box = _ViewBox(invertY=True, enableMenu=False, defaultPadding=0)
        self.axes = {side: _Axis(side, maxTickLength=3) for side in ("left", "bottom")}
        super().__init__(viewBox=self.box, axisItems=self.axes, enableMenu=False)
        self.describe: Callable[[float, float], str] = lambda x, y: ""
        self.extent = (0.0, 0)
        self._theme, self._margin = theme, margin
        self._painter: Painter | None = None
        self._is_outdated = False
        self._pressed_at = QPointF()
        self.lane = Lane(self)
        self.image = pg.ImageItem(axisOrder="row-major")
        self.marker = QGraphicsRectItem()
        self.marker.setZValue(5)
        self.marker.hide()
        self.box.addItem(self.image)
        self.box.addItem(self.marker, ignoreBounds=True)
        self.box.disableAutoRange()
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(0, 5, 10, 1)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(60, 24)
        font = QApplication.font()
        font.setPointSizeF(font.pointSizeF() - 1)
        for axis in self.axes.values():
            axis.setStyle(tickFont=font, tickTextOffset=2, hideOverlappingLabels=False)
            axis.label.setFont(font)
            axis.enableAutoSIPrefix(False)
        self.axes["left"].setWidth(axis_width)
        self.axes["left"].smallest_step = 1
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._paint)
        self.box.sigRangeChanged.connect(self.repaint_soon)
        self.box.sigResized.connect(self.repaint_soon)
        theme.changed.connect(self._apply_theme)
        self._apply_theme()

    @property
    def is_painting(self) -> bool:
        return self.lane.is_busy or self._soon.isActive()

    def _apply_theme(self) -> None:
        colours = self._theme.colours
        self.setBackground(colours.base)
        self.box.setBorder(pg.mkPen(colours.border))
        self.marker.setPen(pg.mkPen(VERMILION, width=2))
        for axis in self.axes.values():
            axis.setPen(colours.border)
            axis.setTextPen(colours.muted)

    def set_painter(self, painter: Painter | None) -> None:
        self._painter = painter
        if painter is None:
            self.lane.cancel()
            self.image.clear()
        self.repaint_soon()

    def set_extent(self, width: float, rows: int, finest: float = 1) -> None:
        """`finest` is the least that x can differ by."""
        self.extent = width, rows
        self.axes["left"].count, self.axes["bottom"].count = rows, width
        self.axes["bottom"].smallest_step = finest
        x, y = self._margin * width, self._margin * rows
        self.box.setLimits(
            xMin=-x, xMax=width + x, yMin=-y, yMax=rows + y,
            minXRange=min(8 * finest, width), minYRange=1,
        )  # fmt: skip

    def fit(self) -> None:
        (width, rows), margin = self.extent, self._margin
        self.box.setRange(xRange=(0, width), yRange=(0, rows), padding=margin)

    def mark(self, rectangle: QRectF | None) -> None:
        self.marker.setVisible(rectangle is not None)
        self.marker.setRect(rectangle or QRectF())

    def reveal(self, x: float | None = None, y: float | None = None) -> None:
        """Pan to a place that is out of view."""
        shifts = [
            0 if at is None or low <= at <= high else at - (low + high) / 2
            for at, (low, high) in zip((x, y), self.box.viewRange(), strict=True)
        ]
        if any(shifts):
            self.box.translateBy(x=shifts[0], y=shifts[1])

    def repaint_soon(self) -> None:
        self._soon.start()

    def _paint(self) -> None:
        """While one image is under way the view may move on; the old one moves with it."""
        painter, self._is_outdated = self._painter, self.lane.is_busy
        (left, right), (top, bottom) = self.box.viewRange()
        width, height = (
            round(x * self.devicePixelRatioF()) for x in (self.box.width(), self.box.height())
        )
        if painter and not self._is_outdated and min(width, height) > 3:
            view = Viewport(left, right, top, bottom, width, height)
            self.lane.submit(lambda _: painter(view), self._show, self._fail)

    def _show(self, raster: Raster) -> None:
        self.image.setImage(raster.image, autoLevels=False)
        width, height = raster.right - raster.left, raster.bottom - raster.top
        self.image.setRect(QRectF(raster.left, raster.top, width, height))
        if self._is_outdated:
            self._paint()

    def _fail(self, error: GuruError) -> None:
        self.failed.emit(error)

    def _place_of(self, position: QPointF) -> tuple[float, float] | None:
        point = self.mapToScene(position.toPoint()) + QPointF(0.5, 0.5)
        if not self.box.sceneBoundingRect().contains(point):
            return None
        place = self.box.mapSceneToView(point)
        return place.x(), place.y()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        is_click = (event.position() - self._pressed_at).manhattanLength() < 5
        place = self._place_of(event.position())
        if is_click and place and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(*place)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = QPointF(-99, -99)
        self.fit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        place = self._place_of(event.position())
        show_tooltip(self, self.describe(*place) if place and not event.buttons() else "")

    def viewportEvent(self, event: QEvent) -> bool:
        """The scene has no tooltips of its own, and would hide the one on show."""
        return event.type() == QEvent.Type.ToolTip or bool(super().viewportEvent(event))

    def leaveEvent(self, event: QEvent) -> None:
        QToolTip.hideText()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        (left, right), (top, bottom) = self.box.viewRange()
        key = Qt.Key
        across = {key.Key_Left: -1, key.Key_Right: 1}.get(key(event.key()), 0)
        down = {key.Key_Up: -1, key.Key_Down: 1}.get(key(event.key()), 0)
        zoom = {"+": _ZOOM_STEP, "=": _ZOOM_STEP, "-": 1 / _ZOOM_STEP}.get(event.text())
        if across or down:
            self.box.translateBy(x=across * (right - left) / 8, y=down * (bottom - top) / 8)
        elif zoom:
            self.box.scaleBy(x=zoom, y=1 if self.box.wheel_axis == 0 else zoom)
        elif event.key() == key.Key_Home:
            self.fit()
        else:
            event.ignore()
