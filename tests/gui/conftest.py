import gc
import threading

import pytest

pytest.importorskip(
    "PySide6.QtWidgets", reason="Qt lacks a system library; see the README", exc_type=ImportError
)

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QMessageBox

from guru_gui.jobs import Lane
from guru_gui.theme import Theme
from guru_gui.window import FULL_SIZE, Window


@pytest.fixture
def settings(tmp_path):
    return QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat)


@pytest.fixture
def window(qtbot, settings, monkeypatch):
    """A shown window. Afterwards, it must have left no thread behind."""
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    gc.disable()  # as the application does
    window = Window(Theme("light"), settings)
    window.resize(FULL_SIZE)
    with qtbot.waitActive(window):
        window.show()
    yield window
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    assert window.close()
    for lane in window.findChildren(Lane):
        lane.join(60)
    assert "guru job" not in [thread.name for thread in threading.enumerate()]
    window.deleteLater()
    gc.enable()
    gc.collect()


@pytest.fixture
def settle(qtbot, window):
    """Waits until all that the window is doing is done, compiling the engine included."""
    return lambda: qtbot.waitUntil(lambda: window.is_idle, timeout=120_000)


@pytest.fixture
def open_file(window, settle):
    def open_file(path):
        window.open(path)
        settle()

    return open_file


@pytest.fixture
def choose_file(monkeypatch):
    def choose(path):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))

    return choose
