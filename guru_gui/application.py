"""Starts Qt and shows the window, or takes its picture."""

import gc
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from guru.errors import GuruError, suggest
from guru.files import is_toml, replacing
from guru.processes import stop_processes

if TYPE_CHECKING:
    from guru_gui.window import Window

_THEMES = ("light", "dark", "system")
_QT_PACKAGES = "libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0"


def _choose_platform(is_screenshot: bool) -> None:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, names)):
        if not is_screenshot:
            raise GuruError("there is no display for the window; `guru --help` lists the commands")
        os.environ["QT_QPA_PLATFORM"] = "offscreen"


def _collect_garbage() -> None:
    """Left to itself the collector may run in a job's thread, and destroy a widget there."""
    counts, limits = gc.get_count(), gc.get_threshold()
    due = [generation for generation in range(3) if counts[generation] > limits[generation]]
    if due:
        gc.collect(max(due))


def _save_picture(window: "Window", path: Path) -> None:
    from PySide6.QtCore import QBuffer

    buffer = QBuffer()
    window.grab().save(buffer, "PNG")
    with replacing(path) as file:
        file.write(buffer.data().data())
    if window.workspace.problem:
        raise window.workspace.problem


def show_window(
    file: Path | None, kernel: str | None, gpu: str | None, theme: str | None, picture: Path | None
) -> None:
    if theme and theme.lower() not in _THEMES:
        raise GuruError(f"there is no theme {theme}; {suggest(theme.lower(), _THEMES)}")
    if picture and picture.suffix.lower() != ".png":
        raise GuruError("a screenshot is saved as .png", picture)
    _choose_platform(picture is not None)
    gc.disable()
    sys.setswitchinterval(0.001)  # so that a job which runs Python barely delays the GUI thread
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        from PySide6.QtCore import QSettings, QTimer
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise GuruError(f"Qt cannot start ({error}); on Debian, install {_QT_PACKAGES}") from None
    from guru_gui.jobs import Lane
    from guru_gui.theme import Theme
    from guru_gui.window import FULL_SIZE, Window

    application = QApplication(["guru"])
    application.setApplicationName("guru")
    application.setOrganizationName("guru")
    with tempfile.TemporaryDirectory() as scratch:
        # A picture neither depends on the remembered layout nor changes it.
        settings = (
            QSettings(f"{scratch}/guru.ini", QSettings.Format.IniFormat) if picture else QSettings()
        )
        window = Window(Theme((theme or str(settings.value("theme", "system"))).lower()), settings)
        gpu = gpu and (str(Path(gpu).absolute()) if is_toml(gpu) else gpu)
        window.workspace.gpu = gpu
        if picture:
            window.resize(FULL_SIZE)
        window.show()
        if file:
            window.workspace.open(file, kernel, gpu)
        gc.freeze()
        collector = QTimer(interval=500)
        collector.timeout.connect(_collect_garbage)
        collector.start()
        watcher = QTimer(interval=30)
        watcher.timeout.connect(lambda: window.is_idle and application.exit())
        if picture:
            watcher.start()
        application.exec()
        try:
            if picture:
                _save_picture(window, picture)
        finally:
            window.close()
            settings.sync()
            # No thread may still be in native code when the interpreter frees its memory.
            stop_processes()
            for lane in window.findChildren(Lane):
                lane.join(1)
