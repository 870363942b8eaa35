"""What the kernels have printed, as far as the simulation has got."""

from PySide6.QtWidgets import QFrame, QPlainTextEdit

from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme, code_font
from guru_gui.widgets.pane import Pane


class OutputView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.text = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.text.setFont(code_font())
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.set_content(self.text)
        self._shown = ""
        workspace.transport.recording_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        recording = self.workspace.transport.recording
        output = recording.output if recording else ""
        self.set_filled(bool(output), "Nothing was printed." * bool(recording))
        if output != self._shown:
            self._shown = output
            self.text.setPlainText(output)
