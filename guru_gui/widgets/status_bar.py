"""Progress on the left, and the selection on the right."""

from PySide6.QtWidgets import QProgressBar, QStatusBar, QToolButton

from guru_gui.model.status import activity
from guru_gui.model.workspace import Workspace
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.text import plain_label


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace = workspace
        self.doing, self.selection = plain_label(), plain_label(is_muted=True)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedSize(200, 12)
        self.cancel = with_properties(QToolButton(), text="Cancel", autoRaise=True)
        self.cancel.clicked.connect(workspace.cancel)
        self.setFixedHeight(self.cancel.sizeHint().height() + 6)
        self.setContentsMargins(6, 0, 8, 0)
        for widget in (self.progress, self.doing, self.cancel):
            self.addWidget(widget)
        self.addPermanentWidget(self.selection)
        workspace.status_changed.connect(self._show)
        workspace.selection_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        workspace = self._workspace
        doing = activity(workspace)
        if doing:
            text, fraction = doing
            self.clearMessage()
            self.doing.setText(text)
            self.progress.setMaximum(0 if fraction is None else 1000)
            self.progress.setValue(round(1000 * (fraction or 0)))
        for widget in (self.progress, self.doing, self.cancel):
            widget.setVisible(doing is not None)
        at, document = workspace.selection, workspace.document
        parts = ["guessed launch"] * bool(document and document.is_guessed)
        parts += [f"line {at.line}"] * bool(at.line)
        if workspace.program:
            parts += [f"thread block {at.thread_block}", f"warp {at.warp}", f"cycle {at.cycle:,}"]
        self.selection.setText("  ·  ".join(parts))
