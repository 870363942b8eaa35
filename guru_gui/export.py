"""Saving a view as a figure."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QWidget,
)

from guru.charts.page import FORMATS, WIDTHS_IN
from guru.ptx.names import bare_name, file_name
from guru_gui.jobs import Job, Lane
from guru_gui.model.workspace import Workspace

if TYPE_CHECKING:
    from guru.charts.paper import Chart

_NAMES = {"cfg": "Control-flow graph", "footprint": "Footprints", "timeline": "Timeline"}


def charts_of(workspace: Workspace) -> dict[str, "Chart"]:
    """Those that have something to show, with the window's selection and zoom."""
    program, timing, selection = workspace.program, workspace.timing, workspace.selection
    recording, charts = workspace.transport.recording, dict[str, "Chart"]()
    unfinished = ", unfinished" * bool(recording and not recording.is_whole)
    if cfg := workspace.cfg:
        title = bare_name(cfg.cfg.function.name)
        if program and timing and cfg.block_values():
            caption = program.caption(selection.launch, timing.gpu) + unfinished
            title = caption if cfg.cfg.function.is_kernel else f"{title} in {caption}"
        charts["cfg"] = replace(cfg, title=title)
    if program and workspace.footprints and workspace.footprints.panels:
        title = program.caption(selection.launch) + ", up to its fault" * bool(
            workspace.footprints_note
        )
        charts["footprint"] = replace(
            workspace.footprints, selected=selection.thread_block, title=title
        )
    if program and recording:
        cycles, units = workspace.timeline_window or (None, None)
        title = program.caption(None, recording.timings[0].gpu) + unfinished
        charts["timeline"] = replace(recording.chart, title=title, cycles=cycles, units=units)
    return charts


class ExportDialog(QDialog):
    saved = Signal(Path)

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a chart")
        self._workspace, self._folder = workspace, Path.cwd()
        self.lane = Lane(self)
        self.chart, self.page_width, self.format = QComboBox(), QComboBox(), QComboBox()
        for name, inches in reversed(WIDTHS_IN.items()):
            self.page_width.addItem(f"{name.capitalize()} column ({inches:g} in)", inches)
        self.format.addItems([format.upper() for format in FORMATS])
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.save_button = self.buttons.addButton("Save…", QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self._save)
        self.buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        for label, widget in (
            ("Chart", self.chart),
            ("Width", self.page_width),
            ("Format", self.format),
        ):
            form.addRow(label, widget)
        form.addRow(self.buttons)

    def offer(self, chart: str = "") -> None:
        self.chart.clear()
        for name in charts_of(self._workspace):
            self.chart.addItem(_NAMES[name], name)
        self.chart.setCurrentIndex(max(self.chart.findData(chart), 0))
        self.open()

    def _save(self) -> None:
        name, format, width_in = (
            self.chart.currentData(),
            self.format.currentText(),
            self.page_width.currentData(),
        )
        chart = charts_of(self._workspace).get(name)
        suggested = (
            self._folder / f"{file_name(self._workspace.kernel or 'chart')}-{name}.{format.lower()}"
        )
        chosen, _ = QFileDialog.getSaveFileName(
            self, "Export", str(suggested), f"{format} (*.{format.lower()})"
        )
        if not chosen or chart is None:
            return
        path = Path(
            chosen if Path(chosen).suffix[1:].lower() in FORMATS else f"{chosen}.{format.lower()}"
        )
        self._folder = path.parent

        def write(_: Job) -> None:
            from guru.charts import paper  # matplotlib is slow to import

            paper.save(chart, path, width_in)

        self.lane.submit(write, lambda _: self.saved.emit(path), self._workspace.report)
        self.accept()
