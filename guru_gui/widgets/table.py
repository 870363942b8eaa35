"""A read-only table that asks for each cell only when it is drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from guru_gui.widgets.text import tooltip

Index = QModelIndex | QPersistentModelIndex


@dataclass(frozen=True)
class Cell:
    text: str
    is_number: bool = False
    foreground: str | None = None
    background: str | None = None


class _Model(QAbstractTableModel):
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    cell: Callable[[int, int], Cell]

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        names = self.columns if orientation == Qt.Orientation.Horizontal else self.rows
        return names[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        read = _READERS.get(role)
        return read and read(self.cell(index.row(), index.column()))


_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_READERS: dict[int, Callable[[Cell], Any]] = {
    Qt.ItemDataRole.DisplayRole.value: lambda cell: cell.text,
    Qt.ItemDataRole.ToolTipRole.value: lambda cell: (
        tooltip(cell.text) if len(cell.text) > 24 else None
    ),
    Qt.ItemDataRole.ForegroundRole.value: lambda cell: cell.foreground and QColor(cell.foreground),
    Qt.ItemDataRole.BackgroundRole.value: lambda cell: cell.background and QColor(cell.background),
    Qt.ItemDataRole.TextAlignmentRole.value: lambda cell: (
        Qt.AlignmentFlag.AlignRight | _MIDDLE if cell.is_number else None
    ),
}


class Table(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self.setModel(self._model)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().setHighlightSections(False)
        self.verticalHeader().setMinimumSectionSize(8)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def show_cells(
        self, rows: Sequence[str], columns: Sequence[str], cell: Callable[[int, int], Cell]
    ) -> None:
        """The table stays scrolled to where it was."""
        bars = self.horizontalScrollBar(), self.verticalScrollBar()
        places = [bar.value() for bar in bars]
        self._model.beginResetModel()
        self._model.rows, self._model.columns, self._model.cell = rows, columns, cell
        self._model.endResetModel()
        self.updateGeometries()
        for bar, place in zip(bars, places, strict=True):
            bar.setValue(place)

    def show_rows(self, headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """For a few rows, with each column as wide as its text."""
        self.verticalHeader().hide()
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | _MIDDLE)
        self.horizontalHeader().setStretchLastSection(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.show_cells([""] * len(rows), headings, lambda row, column: rows[row][column])
        for column, heading in enumerate(headings):
            texts = (heading, *(row[column].text for row in rows))
            is_last = column == len(headings) - 1  # it takes what is left, and is cut short there
            width = 40 if is_last else max(map(self.fontMetrics().horizontalAdvance, texts)) + 18
            self.setColumnWidth(column, width)

    def set_column_characters(self, count: int) -> None:
        width = self.fontMetrics().horizontalAdvance("0" * count) + 14
        self.horizontalHeader().setDefaultSectionSize(width)

    def reveal_row(self, row: int) -> None:
        across = self.horizontalScrollBar().value()
        self.scrollTo(self._model.index(row, 0))
        self.horizontalScrollBar().setValue(across)

    def text_at(self, row: int, column: int) -> str:
        return self._model.cell(row, column).text

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)
            return
        lines: dict[int, list[str]] = {}
        for row, column in sorted((i.row(), i.column()) for i in self.selectedIndexes()):
            lines.setdefault(row, []).append(self.text_at(row, column))
        QApplication.clipboard().setText("\n".join(map("\t".join, lines.values())))
