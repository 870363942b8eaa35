"""The source that the PTX was compiled from, linked to it both ways."""

from pathlib import PureWindowsPath

from PySide6.QtCore import Signal

from guru.errors import KernelFault
from guru.ptx.sources import SourceLine
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.widgets.colouring import source_pieces
from guru_gui.widgets.editor import Editor, Marks
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.text import coloured, rich_label


class OriginView(Pane):
    availability_changed = Signal()

    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.title = rich_label()
        self.header.addWidget(self.title, 1)
        self.editor = Editor(theme, source_pieces)
        self.set_content(self.editor)
        self.is_available = False
        self._file, self._lines = "", list[str]()
        self._heat: dict[int, int] = {}
        self.editor.line_chosen.connect(self._choose)
        for signal in (
            workspace.cfg_changed,
            workspace.heat_changed,
            workspace.problem_changed,
            workspace.selection_changed,
            workspace.transport.snapshot_changed,
            theme.changed,
        ):
            signal.connect(self._show)
        self._show()

    def _choose(self, line: int) -> None:
        """Selects the hottest instruction that came from the line."""
        origin, heat = self.workspace.origin, self.workspace.heat
        lines = origin.compiled.get(SourceLine(self._file, line)) if origin else None
        if lines and self.workspace.selection.line not in lines:
            self.workspace.select(line=max(lines, key=lambda own: heat.by_line[own] if heat else 0))

    def _describe(self, line: int) -> str:
        heat = self.workspace.heat
        return f"{self._heat[line]:,} {heat.unit}" if heat and line in self._heat else ""

    def _show(self) -> None:
        workspace, origin = self.workspace, self.workspace.origin
        if workspace.cfg and self.is_available != bool(origin and origin.places):
            self.is_available = not self.is_available
            self.availability_changed.emit()
        if origin is None or not origin.places:
            self.title.clear()
            self.set_filled(
                False, "This PTX has no line information; compile it with -lineinfo." * bool(origin)
            )
            return
        selected = origin.places.get(workspace.selection.line or 0)
        self._file = file = selected.file if selected else origin.file or ""
        name, lines = PureWindowsPath(file).name, origin.texts.get(file, [])
        self.title.setText(coloured(str(selected or name), self.theme.colours.text))
        self.set_filled(
            bool(lines), f"{name} was not found. Put it beside the PTX, and reload (Ctrl+R)."
        )
        if lines is not self._lines:
            self._lines = lines
            self.editor.show_lines(lines, 1)

        def own(ptx_line: int | None) -> int | None:
            place = origin.places.get(ptx_line or 0)
            return place.line if place and place.file == file else None

        heat, snapshot, problem = workspace.heat, workspace.transport.snapshot, workspace.problem
        self._heat = {
            place.line: sum(heat.by_line[line] for line in set(compiled))
            for place, compiled in origin.compiled.items()
            if heat and place.file == file
        }
        line = selected.line if selected else min(filter(None, map(own, origin.places)), default=1)
        if line != self.editor.marks.selected:
            self.editor.go_to(line)
        at_fault = own(problem.line) if isinstance(problem, KernelFault) else None
        warp = own(snapshot.warp.line) if snapshot else None
        self.editor.set_marks(Marks(line, at_fault, warp, heat=self._heat, describe=self._describe))
