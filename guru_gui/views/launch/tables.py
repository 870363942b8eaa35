"""The form's tables: a kernel's arguments, and the buffers."""

import itertools
import re
from collections.abc import Container, Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from guru.ptx.syntax import Variable
from guru_gui.views.launch.fields import extents_of, number_of, put, text_of, toml_of, value_of
from guru_gui.widgets.text import tooltip


class _EditableTable(QTableWidget):
    edited = Signal()

    def __init__(self, headings: Sequence[str]) -> None:
        super().__init__(0, len(headings))
        self.setHorizontalHeaderLabels(headings)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(48)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.setEditTriggers(self.editTriggers() | QTableWidget.EditTrigger.SelectedClicked)
        self.itemChanged.connect(self.edited)

    def put_text(self, row: int, column: int, text: str, is_editable: bool = True) -> None:
        item = QTableWidgetItem(text)
        item.setToolTip(tooltip(text))
        if not is_editable:
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
        with QSignalBlocker(self):
            self.setItem(row, column, item)

    def text_at(self, row: int, column: int) -> str:
        item = self.item(row, column)
        return item.text().strip() if item else ""


class ArgumentTable(_EditableTable):
    """A row for each parameter, and for each argument too many, so that it can be cleared."""

    def __init__(self) -> None:
        super().__init__(("Parameter", "Type", "Value"))
        self.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._parameters: list[Variable] | None = None

    def set_values(self, values: Sequence[Any]) -> None:
        self._parameters = None
        self.setRowCount(len(values))
        for row, value in enumerate(values):
            self.put_text(
                row, 2, toml_of(value) if isinstance(value, list | dict) else text_of(value)
            )

    def set_parameters(self, parameters: list[Variable]) -> None:
        if parameters != self._parameters:
            self._parameters = parameters
            self.setRowCount(max(len(self.values(())), len(parameters)))
            for row, parameter in itertools.zip_longest(range(self.rowCount()), parameters):
                self.put_text(
                    row,
                    0,
                    re.sub(r".*_(param_\d+)$", r"\1", parameter.name) if parameter else "",
                    is_editable=False,
                )
                self.put_text(row, 1, parameter.type_text if parameter else "", is_editable=False)

    def rename(self, old: str, new: str) -> None:
        for row in range(self.rowCount()):
            if self.text_at(row, 2) == old:
                self.put_text(row, 2, new)

    def values(self, buffers: Container[str]) -> list[Any]:
        texts = [self.text_at(row, 2) for row in range(self.rowCount())]
        while texts and not texts[-1]:
            texts.pop()
        return [text if text in buffers or not text else value_of(text) for text in texts]


class BufferTable(_EditableTable):
    _KEYS = ("dtype", "shape", "fill", "low", "high", "seed")

    def __init__(self) -> None:
        super().__init__(("Buffer", "Dtype", "Shape", "Contents", "Low", "High", "Seed"))
        if heading := self.horizontalHeaderItem(3):
            heading.setToolTip(
                "A number, arange, random, the path of a .npy file, or &NAME for a buffer's address"
            )
        for column in (4, 5, 6):
            self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Fixed)
            self.setColumnWidth(column, 52)

    def set_buffers(self, buffers: dict[str, Any]) -> None:
        self.setRowCount(len(buffers))
        for row, (name, buffer) in enumerate(buffers.items()):
            self._put_buffer(row, name, buffer)

    def _put_buffer(self, row: int, name: str, buffer: dict[str, Any]) -> None:
        pointer = f"&{buffer['points_to']}" if "points_to" in buffer else None
        shown = buffer | {"fill": pointer or buffer.get("file", buffer.get("fill", 0))}
        for column, value in enumerate((name, *map(shown.get, self._KEYS))):
            self.put_text(row, column, text_of(value))

    def _names(self) -> list[str]:
        return [self.text_at(row, 0) for row in range(self.rowCount())]

    def buffers(self) -> dict[str, Any]:
        buffers: dict[str, Any] = {}
        for row, name in enumerate(self._names()):
            dtype, shape, fill, *options = (
                self.text_at(row, 1 + i) for i in range(len(self._KEYS))
            )
            while name in buffers:  # two of one name would lose the first
                name += "_2"
                self.put_text(row, 0, name)
            buffer = buffers[name] = {}
            put(buffer, "dtype", dtype or None)
            put(buffer, "shape", extents_of(shape))
            contents = number_of(fill)
            is_file = isinstance(contents, str) and not fill.isalpha()
            if fill.startswith("&"):
                buffer["points_to"] = fill[1:].strip()
            else:
                put(buffer, "file" if is_file else "fill", contents, default=0)
            for key, text in zip(self._KEYS[3:], options, strict=True):
                put(buffer, key, number_of(text))
        return buffers

    def add_row(self) -> None:
        name = next(n for i in itertools.count(1) if (n := f"buffer{i}") not in self._names())
        self.insertRow(row := self.rowCount())
        self._put_buffer(row, name, {"dtype": "float32", "shape": [1024]})
        self.setCurrentCell(row, 0)
        self.edited.emit()

    def remove_row(self) -> None:
        if self.currentRow() >= 0:
            self.removeRow(self.currentRow())
            self.edited.emit()
