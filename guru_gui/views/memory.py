"""A buffer's values at the selected cycle, a page at a time."""

import math

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QSpinBox

from guru.debug.values import number_text
from guru_gui.model.selection import MemoryPage
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme, code_font
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.table import Cell, Table
from guru_gui.widgets.text import plain_label

_PAGE_ROWS = 128
_WIDEST_ROW = 4096
_FOLDED_COLUMNS = 16


class MemoryView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.buffer = with_properties(QComboBox(), accessibleName="Buffer")
        self.buffer.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.first = with_properties(QSpinBox(), keyboardTracking=False, accessibleName="First row")
        self.first_label, self.title = plain_label(), plain_label(is_muted=True)
        for widget in (self.buffer, self.first_label, self.first, self.title):
            self.header.addWidget(widget)
        self.header.addStretch()
        self.table = Table()
        self.table.setFont(code_font())
        self.set_content(self.table)
        self._columns, self._step = 1, 1  # elements in a row, and in one count of `first`

        self.buffer.activated.connect(self._ask)
        self.first.valueChanged.connect(self._ask)
        workspace.transport.snapshot_changed.connect(self._show)
        self._show()

    def _ask(self) -> None:
        program, page = self.workspace.program, None
        buffer = program and program.plan.buffers.get(self.buffer.currentText())
        if buffer:
            count = math.prod(buffer.shape)
            is_matrix = len(buffer.shape) > 1 and 0 < buffer.shape[-1] <= _WIDEST_ROW
            self._columns = buffer.shape[-1] if is_matrix else min(_FOLDED_COLUMNS, max(count, 1))
            self._step = self._columns if is_matrix else 1
            self.first_label.setText("from row" if is_matrix else "from element")
            self.title.setText(f"{buffer.dtype}, {' × '.join(map(str, buffer.shape))}")
            with QSignalBlocker(self.first):
                self.first.setMaximum(min(max(count // self._step - 1, 0), 2**31 - 1))
                self.first.setSingleStep(_PAGE_ROWS * self._columns // self._step)
            page = MemoryPage(
                buffer.name, self.first.value() * self._step, _PAGE_ROWS * self._columns
            )
        if page != self.workspace.transport.page:
            self.workspace.transport.show_memory(page)

    def _show(self) -> None:
        snapshot, program = self.workspace.transport.snapshot, self.workspace.program
        names = list(program.plan.buffers) if program else []
        if names and names != [self.buffer.itemText(i) for i in range(self.buffer.count())]:
            self.buffer.clear()
            self.buffer.addItems(names)
        if snapshot:
            self._ask()
        page, values = snapshot and snapshot.page, snapshot.values if snapshot else None
        if page is None or values is None:
            self.set_filled(False, "This launch has no buffers." if program and not names else "")
            return
        self.set_filled(True)
        columns = page.count // _PAGE_ROWS

        def cell(row: int, column: int) -> Cell:
            index = row * columns + column
            return Cell(number_text(values[index]) if index < values.size else "", is_number=True)

        starts = range(page.first, page.first + values.size, columns)
        self.table.set_column_characters(12)
        names = [f"{'+' * (self._step == 1)}{column}" for column in range(columns)]
        self.table.show_cells([str(start // self._step) for start in starts], names, cell)
