"""What the window shows with no file: recent files, and the examples."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

import guru_resources
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.text import plain_label, tooltip

_COLUMNS = 4
_ORDER = ("saxpy", "gemm", "stencil", "transpose_naive", "transpose_tiled", "transpose", "matvec")


def examples() -> dict[Path, str]:
    """Each launch file with its first comment, the simplest first."""

    def rank(path: Path) -> tuple[int, str]:
        return next((i for i, x in enumerate(_ORDER) if path.stem.startswith(x)), 99), path.stem

    paths = sorted(guru_resources.FOLDER.glob("examples/*.toml"), key=rank)
    return {path: path.read_text("utf-8").partition("\n")[0].removeprefix("# ") for path in paths}


def _heading(text: str, growth: float) -> QWidget:
    label = plain_label(text)
    font = label.font()
    font.setPointSizeF(font.pointSizeF() * growth)
    font.setBold(True)
    label.setFont(font)
    return label


class Gallery(QScrollArea):
    chosen = Signal(Path)
    open_requested = Signal()

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.cards: dict[str, QPushButton] = {}
        page = QWidget()
        page.setMaximumWidth(1160)
        column = QVBoxLayout(page)
        column.setSpacing(12)
        column.addStretch(1)
        column.addWidget(_heading("Guru", 2.6))
        opener = QPushButton("Open a file…")
        opener.clicked.connect(self.open_requested)
        invitation = QHBoxLayout()
        invitation.addWidget(opener)
        hint = "or drop a PTX file or a launch file here. No GPU is needed."
        invitation.addWidget(plain_label(hint, is_muted=True), 1)
        column.addLayout(invitation)
        self._recent_heading, self._recent = _heading("Recent", 1.25), QGridLayout()
        grid = QGridLayout()
        for heading, cards in (
            (self._recent_heading, self._recent),
            (_heading("Examples", 1.25), grid),
        ):
            column.addSpacing(10)
            column.addWidget(heading)
            column.addLayout(cards)
            cards.setSpacing(12)
            for index in range(_COLUMNS):
                cards.setColumnStretch(index, 1)
        column.addStretch(2)
        for index, (path, about) in enumerate(examples().items()):
            self.cards[path.stem] = self._card(path, path.stem, about, 92)
            grid.addWidget(self.cards[path.stem], *divmod(index, _COLUMNS))
        centred = QWidget()
        QHBoxLayout(centred).addWidget(page)
        self.setWidget(centred)

    def _card(self, path: Path, title: str, about: str, height: int) -> QPushButton:
        card = with_properties(QPushButton(), accessibleName=title, autoDefault=True)
        card.setProperty("role", "card")
        card.setFixedHeight(height)
        card.setCursor(Qt.CursorShape.PointingHandCursor)
        column = QVBoxLayout(card)
        column.setContentsMargins(12, 9, 12, 6)
        column.addWidget(_heading(title, 1.08))
        column.addWidget(
            plain_label(about, is_muted=True, wraps=True), 1, Qt.AlignmentFlag.AlignTop
        )
        card.clicked.connect(lambda: self.chosen.emit(path))
        return card

    def set_recent(self, paths: Sequence[Path]) -> None:
        while item := self._recent.takeAt(0):
            if widget := item.widget():
                widget.deleteLater()
        self._recent_heading.setVisible(bool(paths))
        for index, path in enumerate(paths[: 2 * _COLUMNS]):
            card = self._card(path, path.name, path.parent.name, 58)
            card.setToolTip(tooltip(str(path)))
            self._recent.addWidget(card, *divmod(index, _COLUMNS))
