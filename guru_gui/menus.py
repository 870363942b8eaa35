"""The window's actions, with their menus and shortcuts."""

from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox

from guru_gui.views.gallery import examples

if TYPE_CHECKING:
    from guru_gui.window import Window

_CONTROLS = """<table cellpadding="3">
<tr><td><b>Click</b></td><td>Select an instruction, a thread block or a cycle</td></tr>
<tr><td><b>Wheel</b>, <b>+</b>, <b>-</b></td><td>Zoom; with Shift, zoom the rows only</td></tr>
<tr><td><b>Drag</b>, <b>arrows</b></td><td>Pan</td></tr>
<tr><td><b>Double click</b>, <b>Home</b></td><td>Show everything</td></tr>
<tr><td><b>Hover</b></td><td>Figures for the line, thread block or cache under the pointer</td></tr>
</table>"""


class Menus(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._icons: dict[QAction, str] = {}
        bar = window.menuBar()
        self._fill_file_menu(bar.addMenu("&File"))
        self._fill_edit_menu(bar.addMenu("&Edit"))
        self._fill_view_menu(bar.addMenu("&View"))
        self._fill_run_menu(bar.addMenu("&Simulation"))
        help = bar.addMenu("&Help")
        self._add(help, "&Controls", self._show_controls, "F1")
        self._add(help, "&About Guru", self._show_about)
        workspace = window.workspace
        for signal in (
            workspace.status_changed,
            workspace.document_changed,
            workspace.source_changed,
        ):
            signal.connect(self._enable)
        window.theme.changed.connect(self._set_icons)
        self._set_icons()
        self._enable()

    def _add(
        self, menu: QMenu, text: str, action: Callable[[], object], keys: str = "", icon: str = ""
    ) -> QAction:
        item = menu.addAction(text)
        item.setShortcut(QKeySequence(keys))
        item.setToolTip(f"{item.toolTip()} ({keys})" if keys else "")
        item.triggered.connect(lambda: action())
        if icon:
            self._icons[item] = icon
        return item

    def _fill_file_menu(self, menu: QMenu) -> None:
        window = self._window
        self.open = self._add(menu, "&Open…", window.ask_to_open, "Ctrl+O", "folder-open-outline")
        self._recent = menu.addMenu("Open &recent")
        gallery = menu.addMenu("Open &example")
        for path in examples():
            self._add(gallery, path.stem, partial(window.open, path))
        self.reload = self._add(menu, "Re&load", window.workspace.files.reload, "Ctrl+R")
        self.close = self._add(menu, "&Close", window.close_file, "Ctrl+W")
        menu.addSeparator()
        self.save = self._add(menu, "&Save launch", window.save, "Ctrl+S")
        self.save_as = self._add(menu, "Save launch &as…", window.save_as, "Ctrl+Shift+S")
        self.export = self._add(menu, "E&xport chart…", window.exporter.offer, "Ctrl+E")
        menu.addSeparator()
        self._add(menu, "&Quit", window.close, "Ctrl+Q")

    def _fill_edit_menu(self, menu: QMenu) -> None:
        source = self._window.panes.source
        self._add(menu, "&Find in the PTX", self._start_search, "Ctrl+F")
        self._add(menu, "Find &next", source.find_next, "F3")
        self._add(menu, "Find &previous", source.find_previous, "Shift+F3")

    def _fill_view_menu(self, menu: QMenu) -> None:
        window = self._window
        for number, view in enumerate(window.panes.docks, 1):
            title = window.panes.docks[view].windowTitle()
            self._add(menu, title, partial(window.focus_on, view), f"Alt+{number}" * (number < 10))
        menu.addSeparator()
        self._add(menu, "&Reset layout", window.panes.arrange)
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        self.themes = {}
        for name in ("system", "light", "dark"):
            item = self.themes[name] = self._add(
                themes, name.capitalize(), partial(window.choose_theme, name)
            )
            item.setCheckable(True)
            item.setChecked(name == window.theme.name)
            group.addAction(item)

    def _fill_run_menu(self, menu: QMenu) -> None:
        workspace = self._window.workspace
        by_cycle, by_instruction = (
            workspace.transport.step_cycle,
            workspace.transport.step_instruction,
        )
        self.run = self._add(menu, "&Run", workspace.run, "F5", "play")
        self.pause = self._add(menu, "&Pause", workspace.transport.pause, "F6", "pause")
        menu.addSeparator()
        self.steps = {
            name: self._add(menu, name, step, keys, icon)
            for name, step, keys, icon in (
                ("Back a cycle", partial(by_cycle, -1), "Shift+F9", "step-backward"),
                ("Step a cycle", partial(by_cycle, 1), "F9", "step-forward"),
                ("Back an instruction", partial(by_instruction, -1), "Shift+F10", "debug-step-out"),
                ("Step an instruction", partial(by_instruction, 1), "F10", "debug-step-into"),
            )
        }

    def set_recent(self, paths: list[Path]) -> None:
        self._recent.clear()
        self._recent.setEnabled(bool(paths))
        for path in paths:
            self._add(self._recent, str(path).replace("&", "&&"), partial(self._window.open, path))

    def _enable(self) -> None:
        workspace = self._window.workspace
        transport, has_launch = workspace.transport, workspace.document is not None
        for action in (self.reload, self.close):
            action.setEnabled(workspace.files.path is not None)
        for action in (self.save, self.save_as):
            action.setEnabled(has_launch)
        self.export.setEnabled(workspace.cfg is not None)
        self.run.setEnabled(has_launch and not transport.is_running)
        self.pause.setEnabled(transport.is_running)
        for action in self.steps.values():
            action.setEnabled(transport.snapshot is not None and not transport.is_running)

    def _set_icons(self) -> None:
        for action, icon in self._icons.items():
            action.setIcon(self._window.theme.icon(icon))

    def _start_search(self) -> None:
        panes = self._window.panes
        panes.reveal(panes.source)
        panes.source.start_search()

    def _show_controls(self) -> None:
        QMessageBox.information(self._window, "Controls", _CONTROLS)

    def _show_about(self) -> None:
        about = "See how a GPU kernel is built, what it touches and how it runs."
        QMessageBox.about(self._window, "About Guru", f"Guru {metadata.version('guru')}\n\n{about}")
