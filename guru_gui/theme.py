"""The light and the dark theme."""

from dataclasses import dataclass

import qtawesome
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from guru.charts.colours import HEAT


@dataclass(frozen=True)
class Colours:
    window: str
    base: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    selected: str
    warp: str  # where the selected warp stands
    error: str
    error_base: str
    opcode: str
    number: str
    directive: str


THEMES = {
    "light": Colours(
        window="#eff1f4", base="#ffffff", raised="#f7f8fa", border="#cfd4dc", text="#1c2330",
        muted="#626b7a", accent="#0b6bcb", selected="#d6e8fb", warp="#007a59", error="#b3261e",
        error_base="#fde8e6", opcode="#0b57a4", number="#a3480a",
        directive="#8a3f9e",
    ),
    "dark": Colours(
        window="#22262e", base="#171a20", raised="#2b303a", border="#3d4450", text="#dfe3ea",
        muted="#97a0af", accent="#5aa9f5", selected="#233f5e", warp="#3ddbaa", error="#ff968d",
        error_base="#472323", opcode="#74b9fa", number="#f0b37e",
        directive="#d2a2e8",
    ),
}  # fmt: skip

_STYLE = """
QToolBar {{ border: none; border-bottom: 1px solid {border}; padding: 3px 6px; spacing: 4px; }}
QDockWidget::title {{ background: {window}; padding: 4px 8px; }}
QMainWindow::separator {{ background: {window}; width: 5px; height: 5px; }}
QMainWindow::separator:hover {{ background: {accent}; }}
QTableView {{ border: none; gridline-color: {window}; }}
QLineEdit {{ border: 1px solid {border}; border-radius: 2px; padding: 2px; background: {base}; }}
QLineEdit:focus {{ border-color: {accent}; }}
QAbstractSpinBox QLineEdit, QTableView QLineEdit {{ border: none; padding: 0; }}
QLabel[role="muted"] {{ color: {muted}; }}
QFrame[role="problem"] {{ background: {error_base}; border-bottom: 1px solid {error}; }}
QFrame[role="pane"] {{ background: {base}; border: 1px solid {border}; }}
QPushButton[role="card"] {{
    background: {base}; border: 1px solid {border}; border-radius: 6px; text-align: left;
}}
QPushButton[role="card"]:hover, QPushButton[role="card"]:focus {{ border-color: {accent}; }}
"""


def blend(first: str, second: str, amount: float) -> QColor:
    a, b = QColor(first), QColor(second)
    channels = ((a.red(), b.red()), (a.green(), b.green()), (a.blue(), b.blue()))
    red, green, blue = (round(x + (y - x) * amount) for x, y in channels)
    return QColor(red, green, blue)


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setFamilies([font.family(), "DejaVu Sans Mono", "Menlo", "Consolas"])
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(QApplication.font().pointSizeF() - 0.5)
    return font


class Theme(QObject):
    changed = Signal()

    def __init__(self, name: str) -> None:
        """`name` is light, dark, or system."""
        super().__init__()
        QApplication.setStyle("Fusion")
        self.choose(name)

    def choose(self, name: str) -> None:
        is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.name = name
        self.colours = c = THEMES.get(name) or THEMES["dark" if is_dark else "light"]
        self.style_sheet = _STYLE.format_map(vars(c))
        palette, role = QPalette(QColor(c.raised), QColor(c.window)), QPalette.ColorRole
        for roles, colour in (
            ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), c.text),
            ((role.HighlightedText,), c.text),
            ((role.Base, role.ToolTipBase), c.base),
            ((role.AlternateBase,), c.raised),
            ((role.Highlight,), c.selected),
            ((role.Link, role.Accent), c.accent),
            ((role.PlaceholderText,), c.muted),
        ):
            for each in roles:
                palette.setColor(each, QColor(colour))
        for each in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, blend(c.window, c.muted, 0.6))
        QApplication.setPalette(palette)
        self.changed.emit()

    def heat(self, fraction: float) -> QColor:
        """A background on which text stays readable."""
        return blend(self.colours.base, HEAT, 0.5 * fraction)

    def icon(self, name: str) -> QIcon:
        faint = blend(self.colours.window, self.colours.muted, 0.45)
        icon: QIcon = qtawesome.icon(f"mdi6.{name}", color=self.colours.text, color_disabled=faint)
        return icon
