"""The launch form. Each finished edit goes to the workspace, which runs the launch again."""

import copy
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QWidget,
)

from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.views.launch.fields import extents_of, number_of, put, text_of, toml_of, value_of
from guru_gui.views.launch.tables import ArgumentTable, BufferTable
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.text import coloured, rich_label


class LaunchView(Pane):
    open_requested = Signal()
    save_requested = Signal()
    save_as_requested = Signal()

    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.title = rich_label()
        self.header.addWidget(self.title, 1)
        self.buttons: dict[str, QPushButton] = {}
        self.buffers, self.arguments = BufferTable(), ArgumentTable()
        for text, action in (
            ("Add buffer", self.buffers.add_row),
            ("Remove buffer", self.buffers.remove_row),
            ("Add launch", self._add_launch),
            ("Remove launch", self._remove_launch),
            ("Load…", self.open_requested),
            ("Save", self.save_requested),
            ("Save as…", self.save_as_requested),
        ):
            self.buttons[text] = QPushButton(text)
            self.buttons[text].clicked.connect(action)
            self.header.addWidget(self.buttons[text])

        self.kernel, self.caches = QComboBox(), QComboBox()
        self.kernel.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.caches.addItems(["warm", "cold"])
        self.caches.setToolTip("Whether the shared caches keep their contents between launches")
        self.fields = {
            "grid": QLineEdit(placeholderText="x, y, z"),
            "block": QLineEdit(placeholderText="x, y, z"),
            "shared_bytes": QLineEdit(placeholderText="0"),
            "registers": QLineEdit(placeholderText="estimated"),
            "repeat": QLineEdit(placeholderText="1"),
        }
        self.variables = QLineEdit(placeholderText="{n = 5, t = {f32 = [1, 2]}}")
        settings = QWidget()
        settings.setFixedWidth(300)
        form = QFormLayout(settings)
        form.setContentsMargins(8, 4, 8, 4)
        form.setVerticalSpacing(2)
        labels = (
            "Kernel",
            "Grid",
            "Thread block",
            "Dynamic shared (B)",
            "Registers",
            "Repeat",
            "Caches",
            "Variables",
        )
        for label, widget in zip(
            labels, (self.kernel, *self.fields.values(), self.caches, self.variables), strict=True
        ):
            form.addRow(label, widget)
        content = QWidget()
        row = QHBoxLayout(content)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(settings, 0, Qt.AlignmentFlag.AlignTop)
        row.addWidget(self.arguments, 2)
        row.addWidget(self.buffers, 3)
        scroller = with_properties(
            QScrollArea(), widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame
        )
        scroller.setWidget(content)
        content.setBackgroundRole(content.palette().ColorRole.Base)
        self.set_content(scroller)
        self._shown: tuple[dict[str, Any], int] | None = None

        workspace.problem_changed.connect(self._mark_problem)
        for field in (*self.fields.values(), self.variables):
            field.editingFinished.connect(self.commit)
        for signal in (
            self.kernel.activated,
            self.caches.activated,
            self.arguments.edited,
            self.buffers.edited,
        ):
            signal.connect(self.commit)
        workspace.source_changed.connect(self._list_kernels)
        for signal in (
            workspace.document_changed,
            workspace.selection_changed,
            workspace.cfg_changed,
            theme.changed,
        ):
            signal.connect(self._show)
        self._show()

    def _list_kernels(self) -> None:
        listing, name = self.workspace.files.listing, self.kernel.currentData()
        self.kernel.clear()
        for kernel, label in listing.kernels.items() if listing else ():
            self.kernel.addItem(label, kernel)
        self._set_kernel(name)

    def _set_kernel(self, name: str) -> None:
        if name and self.kernel.findData(name) < 0:
            self.kernel.addItem(name, name)
        self.kernel.setCurrentIndex(self.kernel.findData(name))

    def _show(self) -> None:
        document, colours = self.workspace.document, self.theme.colours
        self.set_filled(document is not None)
        for text, button in self.buttons.items():
            button.setEnabled(document is not None or text == "Load…")
        if document is None:
            self.title.clear()
            self._shown = None
            return
        draft, path = document.draft, document.original.source.path
        entries = document.entries
        index = entries[min(self.workspace.selection.launch, len(entries) - 1)]
        launch = draft["launch"][index]
        self.buttons["Remove launch"].setEnabled(len(draft["launch"]) > 1)
        name = path.name if path else "Not saved yet"
        name += " (edited)" * document.is_edited
        state = f"{name}, launch[{index}]" if len(draft["launch"]) > 1 else name
        guessed = "This launch is a guess. Correct it here, and save it as a launch file."
        self.title.setText(
            coloured(guessed, colours.number)
            if document.is_guessed
            else coloured(state, colours.muted)
        )
        if self._shown != (draft, index):  # else the user may be in the middle of typing
            self._shown = draft, index
            self._set_kernel(launch["kernel"])
            self.caches.setCurrentText(draft.get("caches", "warm"))
            for key, field in self.fields.items():
                field.setText(text_of(launch.get(key)))
            self.variables.setText(toml_of(draft["variables"]) if "variables" in draft else "")
            self.buffers.set_buffers(draft.get("buffers", {}))
            self.arguments.set_values(launch.get("args", []))
        module = self.workspace.files.module
        kernel = module and module.parsed(module.real_name(launch["kernel"]))
        self.arguments.set_parameters(kernel.params if kernel else [])

    def _mark_problem(self) -> None:
        problem = self.workspace.problem
        key = problem.cause.partition(":")[0] if problem else ""
        for name, field in (*self.fields.items(), ("variables", self.variables)):
            is_at_fault = f"].{name}" in key or key.startswith(name)
            field.setStyleSheet(f"border-color: {self.theme.colours.error}" * is_at_fault)

    def commit(self) -> None:
        if self._shown is None:
            return
        draft, index = copy.deepcopy(self._shown)
        launch = draft["launch"][index]
        launch["kernel"] = self.kernel.currentData()
        for key, field in self.fields.items():
            read = extents_of if key in ("grid", "block") else number_of
            put(launch, key, read(field.text()), default={"shared_bytes": 0, "repeat": 1}.get(key))
        put(draft, "caches", self.caches.currentText(), default="warm")
        put(draft, "variables", value_of(self.variables.text().strip()), default={})
        old, new = draft.get("buffers", {}), self.buffers.buffers()
        for before, after in zip(old, new, strict=False) if len(old) == len(new) else ():
            if before != after:
                self.arguments.rename(before, after)
                for other in draft["launch"]:
                    put(
                        other,
                        "args",
                        [after if x == before else x for x in other.get("args", [])],
                        default=[],
                    )
        put(draft, "buffers", new, default={})
        put(launch, "args", self.arguments.values(draft.get("buffers", {})), default=[])
        self._shown = draft, index
        self.workspace.edit(draft, index)

    def _add_launch(self) -> None:
        if self._shown:
            draft, index = copy.deepcopy(self._shown)
            draft["launch"].insert(index, copy.deepcopy(draft["launch"][index]))
            self.workspace.edit(draft, index + 1)

    def _remove_launch(self) -> None:
        if self._shown:
            draft, index = copy.deepcopy(self._shown)
            del draft["launch"][index]
            self.workspace.edit(draft, max(index - 1, 0))
