"""The text widget. Only the lines in view are ever coloured, so a long file costs nothing more."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from PySide6.QtCore import QPoint, QRect, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
    QTextLayout,
)
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTextEdit, QWidget

from guru.charts.colours import HEAT
from guru_gui.theme import Theme, blend, code_font
from guru_gui.widgets.colouring import Colouring
from guru_gui.widgets.text import show_tooltip

_MOST_RELATED = 500
_HEAT_WIDTH = 26
_MARKER_WIDTH = 14
_LONGEST_LINE = 2000  # an initialiser may be megabytes long


@dataclass(frozen=True)
class Marks:
    selected: int | None = None
    problem: int | None = None
    warp: int | None = None
    parked: frozenset[int] = frozenset()
    heat: Mapping[int, int] = field(default_factory=dict)  # by line
    describe: Callable[[int], str] = lambda _: ""
    related: frozenset[int] = frozenset()  # compiled from the same source line as the selected one


class _Gutter(QWidget):
    def __init__(self, editor: "Editor") -> None:
        super().__init__(editor)
        self._editor = editor
        self.setMouseTracking(True)

    def paintEvent(self, event: QPaintEvent) -> None:
        editor, colours = self._editor, self._editor.theme.colours
        marks, right = editor.marks, self.width() - _MARKER_WIDTH
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.raised))
            for line, _, area in editor.lines_in_view():
                top, height = area.top(), area.height()
                if value := marks.heat.get(line):
                    length = 1 + (_HEAT_WIDTH - 1) * value / editor.most_heat
                    painter.fillRect(QRectF(0, top + 1, length, height - 2), QColor(HEAT))
                painter.setPen(QColor(colours.error if line == marks.problem else colours.muted))
                painter.drawText(
                    QRectF(0, top, right, height), Qt.AlignmentFlag.AlignRight, str(line)
                )
                if line == marks.warp or line in marks.parked:
                    painter.setPen(QColor(colours.warp))
                    box = QRectF(right, top, _MARKER_WIDTH, height)
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, "▷▶"[line == marks.warp])

    def _cursor_at(self, event: QMouseEvent) -> QTextCursor:
        return self._editor.cursorForPosition(QPoint(0, round(event.position().y())))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._editor.setTextCursor(self._cursor_at(event))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        line = self._cursor_at(event).blockNumber() + self._editor.loaded.start
        show_tooltip(self, self._editor.marks.describe(line))


class Editor(QPlainTextEdit):
    line_chosen = Signal(int)

    def __init__(self, theme: Theme, colouring: Colouring) -> None:
        super().__init__()
        self.theme, self.marks, self.most_heat, self._colouring = theme, Marks(), 0, colouring
        self.loaded = range(1, 1)  # line numbers
        self._search = ""
        self._style = 0  # a line whose user state is this has been coloured
        self._is_quiet = False
        self._gutter = _Gutter(self)
        self.setFont(code_font())
        self.setReadOnly(True)
        flags = Qt.TextInteractionFlag
        self.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("  "))
        self.updateRequest.connect(self._refresh)
        self.cursorPositionChanged.connect(self._announce)
        theme.changed.connect(self._restyle)

    def show_lines(self, lines: list[str], first: int) -> None:
        self.loaded = range(first, first + len(lines))
        cut = (line if len(line) < _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines)
        self._is_quiet = True
        # Qt would also break lines at these, and so shift the numbers.
        self.setPlainText(re.sub("[\u2028\u2029\ufdd0\ufdd1]", " ", "\n".join(cut)))
        self._is_quiet = False
        digits = self.fontMetrics().horizontalAdvance("0" * len(str(self.loaded.stop)))
        self.setViewportMargins(_HEAT_WIDTH + digits + _MARKER_WIDTH + 3, 0, 0, 0)
        self._place_gutter()

    def holds(self, line: int) -> bool:
        return line in self.loaded

    def _block(self, line: int) -> QTextBlock:
        return self.document().findBlockByNumber(line - self.loaded.start)

    def move_quietly(self, cursor: QTextCursor) -> None:
        self._is_quiet = True
        self.setTextCursor(cursor)
        self._is_quiet = False

    def go_to(self, line: int) -> None:
        if self.holds(line) and self.textCursor().block() != self._block(line):
            in_view = [number for number, *_ in self.lines_in_view()]
            self.move_quietly(QTextCursor(self._block(line)))
            if line not in in_view[:-2]:
                self.verticalScrollBar().setValue(line - self.loaded.start - len(in_view) // 4)

    def _announce(self) -> None:
        if not self._is_quiet:
            self.line_chosen.emit(self.textCursor().blockNumber() + self.loaded.start)

    def set_marks(self, marks: Marks) -> None:
        self.marks, colours, bands = marks, self.theme.colours, []
        self.most_heat = max(marks.heat.values(), default=0)
        faint = blend(colours.base, colours.selected, 0.45).name()
        for line, colour in (
            *((line, faint) for line in sorted(marks.related)[:_MOST_RELATED]),
            (marks.selected, colours.selected),
            (marks.problem, colours.error_base),
        ):
            if line and self.holds(line):
                band = QTextEdit.ExtraSelection()
                band.cursor = QTextCursor(self._block(line))
                band.format.setBackground(QColor(colour))
                band.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
                bands.append(band)
        self.setExtraSelections(bands)
        self._gutter.update()

    def set_search(self, text: str) -> None:
        self._search = text
        self._restyle()

    def _restyle(self) -> None:
        self._style += 1
        self._refresh()

    def lines_in_view(self) -> Iterator[tuple[int, QTextBlock, QRectF]]:
        block = self.firstVisibleBlock()
        area = self.blockBoundingGeometry(block).translated(self.contentOffset())
        while block.isValid() and area.top() < self.viewport().height():
            yield block.blockNumber() + self.loaded.start, block, area
            block, area = block.next(), area.translated(0, area.height())

    def _refresh(self) -> None:
        self._gutter.update()
        stale = [block for _, block, _ in self.lines_in_view() if block.userState() != self._style]
        with QSignalBlocker(self):
            for block in stale:
                block.setUserState(self._style)
                block.layout().setFormats(self._formats(block.text()))
                self.document().markContentsDirty(block.position(), block.length())

    def _formats(self, text: str) -> list[QTextLayout.FormatRange]:
        colours, ranges = self.theme.colours, []

        def add(start: int, length: int, format: QTextCharFormat) -> None:
            piece = QTextLayout.FormatRange()
            piece.start, piece.length, piece.format = start, length, format
            ranges.append(piece)

        for start, length, colour in self._colouring(text, colours):
            format = QTextCharFormat()
            format.setForeground(QColor(colour))
            add(start, length, format)
        found = QTextCharFormat()
        found.setBackground(blend(colours.base, "#f0e442", 0.4))
        for match in re.finditer(re.escape(self._search) or "(?!)", text, re.IGNORECASE):
            add(match.start(), len(match[0]), found)
        return ranges

    def _place_gutter(self) -> None:
        self._gutter.setGeometry(
            QRect(0, 0, self.viewportMargins().left(), self.viewport().height())
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()
        self._refresh()
