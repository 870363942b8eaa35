"""The main window: it joins the model and the views, and asks the user about files."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QMainWindow,
    QMessageBox,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

import guru_resources
from guru.files import is_toml
from guru.ptx.names import file_name
from guru_gui.export import ExportDialog
from guru_gui.jobs import Lane
from guru_gui.menus import Menus
from guru_gui.model.document import Document
from guru_gui.model.workspace import Workspace
from guru_gui.panes import Panes
from guru_gui.theme import Theme
from guru_gui.toolbar import Toolbar
from guru_gui.views.gallery import Gallery
from guru_gui.widgets.problem_bar import ProblemBar
from guru_gui.widgets.raster_plot import RasterPlot
from guru_gui.widgets.status_bar import StatusBar

FULL_SIZE = QSize(1920, 1080)
_RECENT_FILES = 8
_FILES = "Kernels and launch files (*.ptx *.cu *.toml *.PTX *.CU *.TOML);;All files (*)"


class Window(QMainWindow):
    def __init__(self, theme: Theme, settings: QSettings) -> None:
        super().__init__()
        self.theme, self._settings = theme, settings
        self.workspace = workspace = Workspace(self)
        self.gallery, self.panes = Gallery(), Panes(workspace, theme)
        self.problem_bar, self.status = ProblemBar(workspace), StatusBar(workspace)
        self.exporter = ExportDialog(workspace, self)
        self.menus = Menus(self)
        transport = [self.menus.run, self.menus.pause, *self.menus.steps.values()]
        self.toolbar = Toolbar(workspace, self.menus.open, transport)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.gallery)
        self._pages.addWidget(self.panes)
        column = QVBoxLayout(centre := QWidget())
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.problem_bar)
        column.addWidget(self._pages, 1)
        self.setCentralWidget(centre)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.setWindowIcon(QIcon(str(guru_resources.FOLDER / "icons/guru.svg")))
        self._is_arranged = self._restore_layout()

        self.gallery.chosen.connect(self.open)
        self.gallery.open_requested.connect(self.ask_to_open)
        self.panes.launch.open_requested.connect(self.ask_to_open)
        self.panes.launch.save_requested.connect(self.save)
        self.panes.launch.save_as_requested.connect(self.save_as)
        for view in (self.panes.cfg, self.panes.footprints, self.panes.timeline):
            view.export_requested.connect(self.exporter.offer)
        self.exporter.saved.connect(self._announce_saved)
        workspace.source_changed.connect(self._show_page)
        workspace.document_changed.connect(self._show_title)
        theme.changed.connect(self._apply_theme)
        self._apply_theme()
        self._show_page()

    @property
    def is_idle(self) -> bool:
        """Nothing that the window shows is still on its way."""
        plots = (plot.is_painting for plot in self.findChildren(RasterPlot))
        return not any(lane.is_busy for lane in self.findChildren(Lane)) and not any(plots)

    def _restore_layout(self) -> bool:
        geometry, panes = (self._settings.value(key, QByteArray()) for key in ("geometry", "panes"))
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize(self.screen().availableSize().boundedTo(FULL_SIZE))
        return isinstance(panes, QByteArray) and self.panes.restoreState(panes)

    def _apply_theme(self) -> None:
        self.setStyleSheet(self.theme.style_sheet)

    def choose_theme(self, name: str) -> None:
        self._settings.setValue("theme", name)
        self.theme.choose(name)

    def focus_on(self, view: QWidget) -> None:
        self.panes.reveal(view)
        view.setFocus()
        view.focusNextChild()

    def _show_page(self) -> None:
        files = self.workspace.files
        self._pages.setCurrentWidget(self.panes if files.listing else self.gallery)
        if files.listing and not self._is_arranged:
            self._is_arranged = True
            self.panes.resize(self._pages.size())
            self.panes.share_space()
        self.panes.show_floating(files.listing is not None)
        self._remember(files.path if files.listing else None)
        self._show_title()

    def _show_title(self) -> None:
        files = self.workspace.files
        name = f"{files.path.name}{' (edited)' * bool(files.edited)} – " if files.path else ""
        self.setWindowTitle(f"{name}Guru".replace("[*]", "[*][*]"))

    def _remember(self, path: Path | None) -> None:
        stored = self._settings.value("recent", [], list)
        recent = (
            [Path(name) for name in stored if isinstance(name, str)]
            if isinstance(stored, list)
            else []
        )
        if path and not path.is_relative_to(guru_resources.FOLDER):
            recent = list(dict.fromkeys([path, *recent]))[:_RECENT_FILES]
            self._settings.setValue("recent", [str(each) for each in recent])
        self.gallery.set_recent(recent)
        self.menus.set_recent(recent)

    def _announce_saved(self, path: Path) -> None:
        self.status.showMessage(f"Saved {path}", 8000)

    def _folder(self) -> Path:
        path = self.workspace.files.path
        return (
            path.parent if path and not path.is_relative_to(guru_resources.FOLDER) else Path.cwd()
        )

    def ask_to_open(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "Open", str(self._folder()), _FILES)[0]:
            self.open(Path(chosen))

    def open(self, path: Path) -> None:
        if self._may_drop_edits():
            self.workspace.open(path)

    def close_file(self) -> None:
        if self._may_drop_edits():
            self.workspace.close()

    def save(self) -> None:
        self._finish_typing()
        if document := self.workspace.document:
            self._save(document, document.own_path)

    def save_as(self) -> None:
        self._finish_typing()
        if document := self.workspace.document:
            self._save(document, None)

    def _save(self, document: Document, path: Path | None) -> bool:
        if path is None:
            suggested = str(self._folder() / f"{file_name(document.kernels[0])}.toml")
            chosen, _ = QFileDialog.getSaveFileName(
                self, "Save the launch", suggested, "Launch files (*.toml)"
            )
            if not chosen:
                return False
            path = Path(chosen if is_toml(chosen) else f"{chosen}.toml")
        if path == document.own_path and document.has_changed_on_disk:
            buttons = QMessageBox.StandardButton
            question = "The launch file has changed on disk since you began to edit it. Replace it?"
            if (
                QMessageBox.question(
                    self, "Changed on disk", question, buttons.Save | buttons.Cancel, buttons.Cancel
                )
                != buttons.Save
            ):
                return False
        is_saved = self.workspace.save(path, document)
        if is_saved:
            self._remember(path.absolute())
        return is_saved

    def _finish_typing(self) -> None:
        """A field hands over its text when it loses the focus."""
        focused = QApplication.focusWidget()
        if focused and self.panes.launch.isAncestorOf(focused):
            self.panes.launch.setFocus()

    def _may_drop_edits(self) -> bool:
        self._finish_typing()
        buttons = QMessageBox.StandardButton
        for document in self.workspace.files.edited:
            question = f"Save your changes to the launch of {file_name(document.kernels[0])}?"
            choices = buttons.Save | buttons.Discard | buttons.Cancel
            answer = QMessageBox.question(self, "Unsaved launch", question, choices, buttons.Save)
            if answer == buttons.Cancel or (
                answer == buttons.Save and not self._save(document, document.own_path)
            ):
                return False
        return True

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths:
            self.open(max(paths, key=is_toml))  # a launch file, if one came with its PTX

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_drop_edits():
            event.ignore()
            return
        self._settings.setValue("geometry", self.saveGeometry())
        if self._is_arranged:
            self._settings.setValue("panes", self.panes.saveState())
        self.exporter.lane.join(60)  # a figure that was asked for is not thrown away
        self.workspace.close()
        for lane in self.findChildren(Lane):
            lane.cancel()
