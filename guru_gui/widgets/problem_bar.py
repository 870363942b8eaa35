"""The one place where a refusal or a fault is explained."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QToolButton

from guru_gui.model.workspace import Workspace
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.text import plain_label


class ProblemBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setProperty("role", "problem")
        self.message = plain_label(wraps=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMinimumWidth(1)
        dismiss = with_properties(
            QToolButton(), text="✕", autoRaise=True, toolTip="Hide this message"
        )
        dismiss.clicked.connect(self.hide)
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 5, 6, 5)
        row.addWidget(self.message, 1)
        row.addWidget(dismiss)
        workspace.problem_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        problem = self._workspace.problem
        self.message.setText(str(problem or "")[:1500])
        self.setVisible(problem is not None)
