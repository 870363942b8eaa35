"""The selected launch's figures, why its warps stalled, and where."""

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QSplitter

from guru.charts.summary import STALL_MEANINGS, stall_shares, summary_rows, worst_instructions
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.table import Cell, Table

_WORST_INSTRUCTIONS = 20


class SummaryView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.header.setContentsMargins(0, 0, 0, 0)
        self.figures, self.stalls, self.instructions = Table(), Table(), Table()
        splitter = QSplitter()
        for table in (self.figures, self.stalls, self.instructions):
            table.setShowGrid(False)
            splitter.addWidget(table)
        splitter.setSizes([540, 400, 560])
        self.set_content(splitter)
        self.instructions.clicked.connect(self._choose)
        self.instructions.activated.connect(self._choose)
        workspace.heat_changed.connect(self._show)
        theme.changed.connect(self._show)
        self._show()

    def _choose(self, index: QModelIndex) -> None:
        self.workspace.select(line=int(self.instructions.text_at(index.row(), 0)))

    def _share(self, share: float) -> Cell:
        return Cell(f"{share:.1%}  ", is_number=True, background=self.theme.heat(share).name())

    def _show(self) -> None:
        timing, muted = self.workspace.timing, self.theme.colours.muted
        recording, document = self.workspace.transport.recording, self.workspace.document
        self.set_filled(timing is not None)
        if timing is None or recording is None:
            return
        remarks = [", guessed launch"] * bool(document and document.is_guessed)
        remarks += [", unfinished"] * (not recording.is_whole)
        self.figures.show_rows(
            (timing.launch.name[:24], timing.gpu.name + "".join(remarks)),
            [(Cell(name, foreground=muted), Cell(value)) for name, value in summary_rows(timing)],
        )
        self.stalls.show_rows(
            ("Stall", "Share", "A warp waits for"),
            [
                (Cell(name), self._share(share), Cell(STALL_MEANINGS[name], foreground=muted))
                for name, share in stall_shares(timing)
            ],
        )
        self.instructions.show_rows(
            ("Line", "Share", "Mostly", "Instruction that waits"),
            [
                (
                    Cell(str(line), True),
                    self._share(share),
                    Cell(reason, foreground=muted),
                    Cell(text),
                )
                for line, text, share, reason in worst_instructions(timing, _WORST_INSTRUCTIONS)
            ],
        )
