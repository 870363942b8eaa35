"""The frame of a view: a row of controls, then its content or a note on why it is empty."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QStackedWidget, QToolButton, QVBoxLayout, QWidget

from guru_gui.model.status import why_empty
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.widgets.text import plain_label


class Pane(QFrame):
    export_requested = Signal(str)

    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__()
        self.workspace, self.theme = workspace, theme
        self.setProperty("role", "pane")
        self.header = QHBoxLayout()
        self.header.setContentsMargins(8, 4, 4, 2)
        self.header.setSpacing(4)
        self.note = plain_label(is_muted=True, wraps=True)
        self.note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.note.setMargin(12)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.note)
        self._own_note = ""
        self._icons: dict[QToolButton, str] = {}
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(1, 1, 1, 1)
        self.column.setSpacing(0)
        self.column.addLayout(self.header)
        self.column.addWidget(self._stack, 1)
        workspace.status_changed.connect(self._update_note)
        workspace.problem_changed.connect(self._update_note)
        theme.changed.connect(self._update_icons)

    def set_content(self, content: QWidget) -> None:
        self._stack.addWidget(content)

    @property
    def is_filled(self) -> bool:
        return self._stack.currentIndex() == 1

    def set_filled(self, is_filled: bool, note: str = "") -> None:
        self._own_note = note
        self._stack.setCurrentIndex(int(is_filled))
        self._update_note()

    def _update_note(self) -> None:
        if not self.is_filled:
            self.note.setText(self._own_note or why_empty(self.workspace))

    def add_button(self, icon: str, tip: str, action: Callable[[], object]) -> QToolButton:
        button = QToolButton(autoRaise=True)
        button.setToolTip(tip)
        button.setAccessibleName(tip)
        button.setIcon(self.theme.icon(icon))
        button.clicked.connect(action)
        self._icons[button] = icon
        self.header.addWidget(button)
        return button

    def add_export_button(self, chart: str) -> None:
        self.export_button = self.add_button(
            "export-variant", "Export this chart…", lambda: self.export_requested.emit(chart)
        )

    def _update_icons(self) -> None:
        for button, icon in self._icons.items():
            button.setIcon(self.theme.icon(icon))
