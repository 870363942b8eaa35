"""The selected warp's live registers, by lane."""

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QSpinBox

from guru.debug.values import FORMATS, texts_of
from guru_gui.model.simulator import Snapshot
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme, blend, code_font
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.table import Cell, Table
from guru_gui.widgets.text import coloured, key, plain_label, rich_label, spaced


class RegistersView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.warp = with_properties(QSpinBox(), keyboardTracking=False, accessibleName="Warp")
        self.format = with_properties(QComboBox(), toolTip="How values are written")
        self.format.addItems(FORMATS)
        self.title = rich_label()
        for widget in (plain_label("Warp"), self.warp):
            self.header.addWidget(widget)
        self.header.addWidget(self.title, 1)
        self.header.addWidget(self.format)
        self.table = Table()
        self.table.setFont(code_font())
        self.set_content(self.table)
        self._snapshot: Snapshot | None = None
        self._before: Snapshot | None = None  # the same warp at an earlier stop, to mark changes

        self.warp.valueChanged.connect(self._choose)
        self.format.currentIndexChanged.connect(self._show)
        workspace.transport.snapshot_changed.connect(self._take)
        theme.changed.connect(self._show)
        self._show()

    def _choose(self, warp: int) -> None:
        self.workspace.select(warp=warp)

    def _take(self) -> None:
        old, new = self._snapshot, self.workspace.transport.snapshot
        if not (old and new and old.warp.id == new.warp.id):
            self._before = None
        elif old.warp.executed != new.warp.executed:
            self._before = old
        self._snapshot = new
        self._show()

    def _show(self) -> None:
        snapshot, colours = self._snapshot, self.theme.colours
        self.warp.setEnabled(snapshot is not None)
        if snapshot is None:
            self.title.clear()
            self.set_filled(False)
            return
        warp, registers = snapshot.warp, snapshot.registers
        with QSignalBlocker(self.warp):
            self.warp.setMaximum(len(snapshot.warps) - 1)
            self.warp.setValue(warp.id.warp)
        changed_shade = blend(colours.base, colours.warp, 0.25).name()
        place = f"of thread block {warp.id.thread_block}, at cycle {snapshot.cycle:,}"
        upcoming = coloured(f"▶ {warp.line}: {warp.text}", colours.warp) if warp.line else ""
        keys = (
            key(changed_shade, "changed"),
            "grey: lane not active",
            "blank: value no longer needed",
        )
        self.title.setText(spaced(place, upcoming, *keys * bool(registers)))
        note = {
            "not started": "This warp has not started yet. Step an instruction (F10) to get to it.",
            "finished": "This warp has finished. Step back (Shift+F10), or pick another.",
        }.get(
            warp.status, "No register holds a value that will be read. Step an instruction (F10)."
        )
        self.set_filled(bool(registers), note)

        texts = [texts_of(register, self.format.currentText()) for register in registers]
        before = {r.name: r for r in self._before.registers} if self._before else None
        changes = [
            np.full(32, before is not None)
            if before is None or r.name not in before
            else r.differs_from(before[r.name])
            for r in registers
        ]

        def cell(row: int, lane: int) -> Cell:
            if not registers[row].live[lane]:
                return Cell("")
            ink = None if warp.active >> lane & 1 else colours.muted
            return Cell(texts[row][lane], True, ink, changed_shade if changes[row][lane] else None)

        self.table.set_column_characters(max([5, *(len(text) for row in texts for text in row)]))
        names = [f"{register.name} .{register.type}" for register in registers]
        self.table.show_cells(names, [f"lane {lane}" for lane in range(32)], cell)
        if rows := [
            row for row, changed in enumerate(changes) if (changed & registers[row].live).any()
        ]:
            self.table.reveal_row(rows[0])
