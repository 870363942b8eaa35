"""For each buffer, thread block against address, and the selected one on the buffer's shape."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QSpinBox, QVBoxLayout, QWidget

from guru.charts import colours
from guru.charts.footprint import FootprintPanel
from guru.charts.units import bytes_text
from guru.launch.schema import coordinates, describe_index
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.raster_plot import RasterPlot
from guru_gui.widgets.text import coloured, key, plain_label, rich_label, spaced

MAX_PANELS = 32
_PANEL_HEIGHT = 124


class PanelView(QWidget):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__()
        self._workspace, self._theme = workspace, theme
        self.panel: FootprintPanel | None = None
        self._thread_block = -1
        self.title, self.own_title = rich_label(), rich_label()
        self.title.setContentsMargins(8, 2, 0, 0)
        self.own_title.setContentsMargins(8, 2, 0, 0)
        self.addresses = RasterPlot(theme, axis_width=52, margin=0.015)
        self.shape = RasterPlot(theme, axis_width=46, margin=0.025)
        self.addresses.setLabel("left", "thread block")
        self.shape.setLabel("left", "row")
        for plot in (self.addresses, self.shape):
            plot.axes["bottom"].setHeight(2 * plot.fontMetrics().height() - 1)
        self._row = pg.InfiniteLine(angle=0)
        self.addresses.addItem(self._row, ignoreBounds=True)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(self.title, 0, 0)
        grid.addWidget(self.own_title, 0, 1)
        grid.addWidget(self.addresses, 1, 0)
        grid.addWidget(self.shape, 1, 1)
        grid.setColumnStretch(0, 8)
        grid.setColumnStretch(1, 5)
        self.setMinimumHeight(_PANEL_HEIGHT)
        self.addresses.describe, self.shape.describe = (
            self._describe_address,
            self._describe_element,
        )
        self.addresses.clicked.connect(self._choose_row)
        self.shape.clicked.connect(self._choose_owner)
        for plot in (self.addresses, self.shape):
            plot.failed.connect(workspace.report)

    def set_panel(self, panel: FootprintPanel | None) -> None:
        self.panel, self._thread_block = panel, -1
        self.setVisible(panel is not None)
        self.addresses.set_painter(None)
        self.shape.set_painter(None)
        if panel:
            (unit, name), (rows, columns) = panel.unit, panel.grid
            self.addresses.setLabel("bottom", f"offset ({name})")
            self.addresses.set_extent(panel.extent, panel.thread_blocks, 1 / unit)
            self.addresses.set_painter(panel.paint_addresses)
            self.shape.setLabel("bottom", "element in row" if panel.is_folded else "column")
            self.shape.set_extent(columns, rows)
            self.fit()

    def fit(self) -> None:
        self.addresses.fit()
        self.shape.fit()

    def follow(self) -> None:
        panel, selection, theme = self.panel, self._workspace.selection, self._theme.colours
        if panel is None:
            return
        buffer, block = panel.buffer, selection.thread_block
        name = f"<b>{coloured(buffer.name[:60], theme.text)}</b>"
        used_here = coloured(f"◀ line {selection.line}", theme.accent) * (
            selection.line in buffer.lines
        )
        shape = " × ".join(map(str, buffer.shape))
        self.title.setText(
            spaced(f"{key(panel.colour, panel.access + ' of')} {name}", shape, used_here)
        )
        self._row.setPen(pg.mkPen(theme.text, width=1))
        if block != self._thread_block:
            self._thread_block = block
            self.own_title.setText(f"{bytes_text(buffer.of(block).size)} by thread block {block}")
            self.shape.set_painter(partial(panel.paint_shape, block))
            self._row.setValue(block + 0.5)
            self.addresses.reveal(y=block + 0.5)

    def _byte_at(self, column: float, row: float) -> int:
        assert self.panel
        rows, columns = self.panel.grid
        element = int(min(max(row, 0), rows - 1)) * columns + int(min(max(column, 0), columns - 1))
        return element * self.panel.buffer.item_bytes

    def _element_name(self, byte: int) -> str:
        assert self.panel
        buffer = self.panel.buffer
        element = min(byte, buffer.size_bytes - 1) // buffer.item_bytes
        return f"{buffer.name}{[int(i) for i in np.unravel_index(element, buffer.shape)]}"

    def _describe_address(self, x: float, y: float) -> str:
        chart = self._workspace.footprints
        if not self.panel or not chart or not 0 <= y < self.panel.thread_blocks:
            return ""
        byte, buffer = max(int(x * self.panel.unit[0]), 0), self.panel.buffer
        return (
            f"thread block {describe_index(int(y), chart.grid)} {self.panel.access} "
            f"{bytes_text(buffer.of(int(y)).size)} of {buffer.name}\n"
            f"byte {byte:,} is {self._element_name(byte)}"
        )

    def _describe_element(self, x: float, y: float) -> str:
        if not self.panel:
            return ""
        element = self._element_name(self._byte_at(x, y))
        return f"{element}\nClick for a thread block that {self.panel.access} it."

    def _choose_row(self, _: float, y: float) -> None:
        self._workspace.select(thread_block=max(int(y), 0))

    def _choose_owner(self, x: float, y: float) -> None:
        owner = self.panel and self.panel.nearest_thread_block(
            self._byte_at(x, y), self._thread_block
        )
        if owner is not None:
            self._workspace.select(thread_block=owner)


class FootprintView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.thread_block = with_properties(
            QSpinBox(), keyboardTracking=False, accessibleName="Thread block"
        )
        self.place = rich_label()
        self.header.addWidget(plain_label("Thread block"))
        self.header.addWidget(self.thread_block)
        self.header.addWidget(self.place, 1)
        self.add_button("fit-to-screen-outline", "Show whole buffers (Home)", self._fit)
        self.add_export_button("footprint")
        self.panels: list[PanelView] = []  # kept and reused, since plots are slow to make
        content = QWidget()
        self._stack_of_panels = QVBoxLayout(content)
        self._stack_of_panels.setContentsMargins(0, 0, 0, 0)
        self._stack_of_panels.setSpacing(0)
        scroller = with_properties(
            QScrollArea(), widgetResizable=True, frameShape=QFrame.Shape.NoFrame
        )
        scroller.setWidget(content)
        content.setBackgroundRole(content.palette().ColorRole.Base)
        self.set_content(scroller)
        self.legend = rich_label(wraps=True)
        self.legend.setContentsMargins(8, 3, 4, 3)
        self.column.addWidget(self.legend)

        self.thread_block.valueChanged.connect(self._choose)
        workspace.footprints_changed.connect(self._show)
        workspace.selection_changed.connect(self._follow)
        theme.changed.connect(self._follow)
        self._show()

    def _choose(self, thread_block: int) -> None:
        self.workspace.select(thread_block=thread_block)

    def _fit(self) -> None:
        for view in self.panels:
            view.fit()

    def _show(self) -> None:
        chart, note = self.workspace.footprints, self.workspace.footprints_note
        panels = chart.panels[:MAX_PANELS] if chart else []
        while len(self.panels) < len(panels):
            self.panels.append(PanelView(self.workspace, self.theme))
            self._stack_of_panels.addWidget(self.panels[-1], 1)
        for index, view in enumerate(self.panels):
            view.set_panel(panels[index] if index < len(panels) else None)
        self.set_filled(
            bool(panels), note or ("This launch touches no global memory." if chart else "")
        )
        self.export_button.setEnabled(bool(panels))
        self._follow()

    def _follow(self) -> None:
        workspace, theme = self.workspace, self.theme.colours
        chart, selection, program = workspace.footprints, workspace.selection, workspace.program
        spec = program and program.plan.launches[selection.launch].spec
        self.thread_block.setEnabled(spec is not None)
        self.place.clear()
        if spec:
            with QSignalBlocker(self.thread_block):
                self.thread_block.setMaximum(spec.thread_blocks - 1)
                self.thread_block.setValue(selection.thread_block)
            place = coordinates(selection.thread_block, spec.grid) if len(spec.grid) > 1 else ""
            self.place.setText(f"{place} of {' × '.join(map(str, spec.grid))}")
        for view in self.panels:
            view.follow()
        keys = [key(colours.READ, "read"), key(colours.WRITE, "written"), "paler: in part"]
        keys.append(key(theme.text, "selected", "━"))
        if chart and len(chart.panels) > MAX_PANELS:
            keys = [f"The first {MAX_PANELS} of {len(chart.panels)} footprints."]
        note = workspace.footprints_note
        self.legend.setText(
            (coloured(note, theme.error) if note else spaced(*keys)) * self.is_filled
        )
