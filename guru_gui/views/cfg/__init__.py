"""The control-flow graph of the function that holds the selection."""

from PySide6.QtWidgets import QComboBox

from guru.charts import colours
from guru.charts.cfg import EDGE_NAMES
from guru.charts.heat import METRICS
from guru.charts.units import count_text, plural
from guru.ptx.names import bare_name
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.views.cfg.canvas import Canvas
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.text import coloured, key, ramp_key, rich_label, spaced

_EDGE_SYMBOLS = {"taken": "━", "fall-through": "╍", "back": "━"}


class CfgView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.title = rich_label()
        self.colouring = with_properties(
            QComboBox(), toolTip="What the graph and the PTX are coloured by"
        )
        for metric in METRICS:
            self.colouring.addItem(metric.capitalize(), metric)
        self.canvas = Canvas(theme)
        self.header.addWidget(self.title, 1)
        self.header.addWidget(self.colouring)
        self.add_button("fit-to-screen-outline", "Fit the whole graph (Home)", self.canvas.fit)
        self.add_export_button("cfg")
        self.set_content(self.canvas)
        self.legend = rich_label()
        self.legend.setContentsMargins(8, 3, 4, 3)
        self.column.addWidget(self.legend)

        self.colouring.activated.connect(self._choose_metric)
        self.canvas.line_chosen.connect(self._choose_line)
        for signal in (workspace.cfg_changed, workspace.heat_changed, theme.changed):
            signal.connect(self._show)
        workspace.selection_changed.connect(self._mark)
        workspace.transport.snapshot_changed.connect(self._mark)
        self._show()

    def _choose_metric(self) -> None:
        self.workspace.choose_metric(self.colouring.currentData())

    def _choose_line(self, line: int) -> None:
        self.workspace.select(line=line)

    def _show(self) -> None:
        chart = self.workspace.cfg
        self.set_filled(chart is not None)
        self.export_button.setEnabled(chart is not None)
        self.canvas.set_chart(chart)
        self.title.clear()
        self.legend.clear()
        if chart is None:
            return
        cfg = chart.cfg
        size = f"{plural(len(cfg.blocks), 'basic block')}, {plural(len(cfg.loops), 'loop')}"
        self.title.setText(
            spaced(coloured(bare_name(cfg.function.name)[:80], self.theme.colours.text), size)
        )
        lines = [
            spaced(*(key(colours.EDGES[k], n, _EDGE_SYMBOLS[k]) for k, n in EDGE_NAMES.items()))
        ]
        if (values := chart.block_values()) and chart.heat:
            shades = [self.theme.heat(step / 15).name() for step in range(16)]
            lines.append(ramp_key(shades, "0", f"{count_text(max(values))} {chart.heat.unit}"))
        self.legend.setText(f"{lines[0]}<br>{(lines[1:] or ['&nbsp;'])[0]}")
        self._mark()

    def _mark(self) -> None:
        snapshot = self.workspace.transport.snapshot
        self.canvas.set_marks(self.workspace.selection.line, snapshot and snapshot.warp)
