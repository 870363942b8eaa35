"""The warps of the selected thread block, at the selected cycle."""

from PySide6.QtCore import QModelIndex

from guru.charts.summary import STALL_MEANINGS
from guru.debug.warps import WarpState
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.table import Cell, Table
from guru_gui.widgets.text import plain_label


class WarpsView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.title = plain_label(is_muted=True)
        self.header.addWidget(self.title)
        self.table = Table()
        self.table.setShowGrid(False)
        self.table.setSelectionMode(Table.SelectionMode.SingleSelection)
        self.set_content(self.table)
        self.table.clicked.connect(self._choose)
        self.table.activated.connect(self._choose)
        workspace.transport.snapshot_changed.connect(self._show)
        self._show()

    def _choose(self, index: QModelIndex) -> None:
        self.workspace.select(warp=index.row())

    def _row(self, warp: WarpState) -> list[Cell]:
        meaning = STALL_MEANINGS.get(warp.status)
        lanes = "".join(
            "■" if warp.active >> lane & 1 else "□" if warp.alive >> lane & 1 else "▫"
            for lane in range(32)
        )
        return [
            Cell(str(warp.id.warp), is_number=True),
            Cell(f"waits for {meaning}" if meaning else warp.status),
            Cell(f"{warp.executed:,}" if warp.line or warp.executed else "", is_number=True),
            Cell(lanes if warp.line else ""),
            Cell(str(warp.line or ""), is_number=True),
            Cell(warp.text),
        ]

    def _show(self) -> None:
        snapshot = self.workspace.transport.snapshot
        self.set_filled(snapshot is not None)
        self.title.clear()
        if snapshot:
            id = snapshot.warp.id
            self.title.setText(f"Thread block {id.thread_block} at cycle {snapshot.cycle:,}")
            headings = (
                "Warp",
                "State",
                "Executed",
                "Lanes: ■ active, □ parked, ▫ exited",
                "Line",
                "Next instruction",
            )
            self.table.show_rows(headings, [self._row(warp) for warp in snapshot.warps])
            self.table.selectRow(id.warp)
