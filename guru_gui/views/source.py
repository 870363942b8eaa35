"""The PTX, with search and a heat gutter."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut, QTextCursor, QTextDocument
from PySide6.QtWidgets import QLineEdit

from guru.charts.colours import HEAT
from guru.charts.units import count_text
from guru_gui.model.document import Listing
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.widgets.colouring import ptx_pieces
from guru_gui.widgets.editor import Editor, Marks
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.text import key, plain_label, rich_label, spaced

_WHOLE_FILE_LINES = 30_000  # of a longer file, only the part around the selection is loaded


class SourceView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.search = QLineEdit(placeholderText="Find (Ctrl+F)", clearButtonEnabled=True)
        self.matches = plain_label(is_muted=True)
        self.header.addWidget(self.search, 1)
        self.header.addWidget(self.matches)
        self.add_button("chevron-up", "Previous match (Shift+F3)", self.find_previous)
        self.add_button("chevron-down", "Next match (F3)", self.find_next)
        self.editor = Editor(theme, ptx_pieces)
        self.set_content(self.editor)
        self.legend = rich_label(wraps=True)
        self.legend.setContentsMargins(8, 3, 4, 3)
        self.column.addWidget(self.legend)
        self._listing: Listing | None = None
        self._lines: list[str] = []

        self.search.textChanged.connect(self._search_again)
        self.search.returnPressed.connect(self.find_next)
        leave = QShortcut(QKeySequence(Qt.Key.Key_Escape), self.search)
        leave.setContext(Qt.ShortcutContext.WidgetShortcut)
        leave.activated.connect(self.editor.setFocus)
        self.editor.line_chosen.connect(self._choose)
        workspace.source_changed.connect(self._load)
        workspace.selection_changed.connect(self._follow)
        workspace.problem_changed.connect(self._show_problem)
        for signal in (
            workspace.cfg_changed,
            workspace.heat_changed,
            workspace.transport.snapshot_changed,
            theme.changed,
        ):
            signal.connect(self._mark)
        self._load()

    def _load(self) -> None:
        old, self._listing = self._listing, self.workspace.files.listing
        self.set_filled(self._listing is not None)
        if self._listing != old:
            self._lines = self._listing.lines if self._listing else []
            self.editor.show_lines([], 1)
            self._go_to(self.workspace.selection.line or 1)
            self._search_again()
        self._mark()

    def _go_to(self, line: int) -> None:
        if self._lines and not self.editor.holds(line := min(line, len(self._lines))):
            first = max(min(line - _WHOLE_FILE_LINES // 4, len(self._lines) - _WHOLE_FILE_LINES), 0)
            self.editor.show_lines(self._lines[first : first + _WHOLE_FILE_LINES], first + 1)
        self.editor.go_to(line)

    def _choose(self, line: int) -> None:
        self.workspace.select(line=line)

    def _follow(self) -> None:
        line = self.workspace.selection.line
        if line and line != self.editor.marks.selected:
            self._go_to(line)
        self._mark()

    def _problem_line(self) -> int | None:
        problem, listing = self.workspace.problem, self._listing
        return problem.line if problem and listing and problem.path == listing.path else None

    def _show_problem(self) -> None:
        if line := self._problem_line():
            self._go_to(line)
        self._mark()

    def _mark(self) -> None:
        workspace, colours = self.workspace, self.theme.colours
        heat, snapshot = workspace.heat, workspace.transport.snapshot
        warp = snapshot and snapshot.warp
        self.editor.set_marks(
            Marks(
                workspace.selection.line,
                self._problem_line(),
                warp and warp.line,
                warp.parked_lines if warp else frozenset(),
                heat.by_line if heat else {},
                heat.describe if heat else lambda _: "",
                workspace.origin.siblings(workspace.selection.line)
                if workspace.origin
                else frozenset(),
            )
        )
        keys = [key(colours.warp, "warp", "▶"), key(colours.warp, "its other lanes", "▷")]
        if heat:
            keys.insert(0, key(HEAT, f"{heat.unit}, up to {count_text(self.editor.most_heat)}"))
        self.legend.setText(spaced(*keys) if heat else "")

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _search_again(self) -> None:
        wanted = self.search.text()
        count = self._listing.text.lower().count(wanted.lower()) if self._listing and wanted else 0
        self.matches.setText(f"{count:,} found" if wanted else "")
        self.editor.set_search(wanted)
        cursor = self.editor.textCursor()
        cursor.setPosition(cursor.selectionStart())
        self.editor.move_quietly(cursor)
        self.find_next()

    def find_next(self) -> None:
        self._find(backwards=False)

    def find_previous(self) -> None:
        self._find(backwards=True)

    def _find(self, backwards: bool) -> None:
        wanted, editor = self.search.text(), self.editor
        flags = QTextDocument.FindFlag.FindBackward if backwards else QTextDocument.FindFlag(0)
        if not wanted or editor.find(wanted, flags):
            return
        # Go round, through the lines that are not loaded.
        count, loaded = len(self._lines), editor.loaded
        start, step = (loaded.start - 2, -1) if backwards else (loaded.stop - 1, 1)
        indices = ((start + step * offset) % count for offset in range(count))
        index = next((i for i in indices if wanted.lower() in self._lines[i].lower()), None)
        if index is not None:
            self._go_to(index + 1)
            cursor = editor.textCursor()
            end = QTextCursor.MoveOperation
            cursor.movePosition(end.EndOfBlock if backwards else end.StartOfBlock)
            editor.move_quietly(cursor)
            editor.find(wanted, flags)
