"""Labels, legends and tooltips. What comes from a user's file is always shown as plain text."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QLabel, QSizePolicy, QToolTip, QWidget


def plain_label(text: str = "", is_muted: bool = False, wraps: bool = False) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wraps)
    label.setProperty("role", "muted" if is_muted else "")
    return label


def rich_label(wraps: bool = False) -> QLabel:
    """For legends. It is cut off rather than keeping its pane from shrinking."""
    label = plain_label(is_muted=True, wraps=wraps)
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    policy = label.sizePolicy()
    policy.setHeightForWidth(wraps)
    label.setSizePolicy(policy)
    return label


def coloured(text: str, colour: str) -> str:
    return f'<span style="color: {colour}">{html.escape(text)}</span>'


def key(colour: str, meaning: str, symbol: str = "■") -> str:
    return f"{coloured(symbol, colour)}&nbsp;{html.escape(meaning).replace(' ', '&nbsp;')}"


def ramp_key(colours: Sequence[str], low: str, high: str) -> str:
    steps = "".join(f'<span style="background-color: {c}">&nbsp;</span>' for c in colours)
    return f"{html.escape(low)}&nbsp;{steps}&nbsp;{html.escape(high)}"


def spaced(*keys: str) -> str:
    return "&nbsp;&nbsp; ".join(keys)


def tooltip(text: str) -> str:
    """Qt takes a tooltip for HTML whenever it looks like it, so it is always given as HTML."""
    return f'<p style="white-space: pre">{html.escape(text)}</p>' if text else ""


def show_tooltip(widget: QWidget, text: str) -> None:
    QToolTip.showText(QCursor.pos(), tooltip(text), widget)
