"""The docked views, and their first arrangement."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme
from guru_gui.views.cfg import CfgView
from guru_gui.views.footprints import FootprintView
from guru_gui.views.launch import LaunchView
from guru_gui.views.memory import MemoryView
from guru_gui.views.origin import OriginView
from guru_gui.views.output import OutputView
from guru_gui.views.registers import RegistersView
from guru_gui.views.source import SourceView
from guru_gui.views.summary import SummaryView
from guru_gui.views.timeline import TimelineView
from guru_gui.views.warps import WarpsView
from guru_gui.widgets.properties import with_properties

_WIDTHS = (22, 22, 27, 29)  # per cent


class Panes(QMainWindow):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setDockNestingEnabled(True)
        self.setContentsMargins(4, 0, 4, 0)
        self._workspace = workspace
        self.source = SourceView(workspace, theme)
        self.origin = OriginView(workspace, theme)
        self.cfg = CfgView(workspace, theme)
        self.footprints = FootprintView(workspace, theme)
        self.timeline = TimelineView(workspace, theme)
        self.launch = LaunchView(workspace, theme)
        self.summary = SummaryView(workspace, theme)
        self.warps = WarpsView(workspace, theme)
        self.registers = RegistersView(workspace, theme)
        self.memory = MemoryView(workspace, theme)
        self.output = OutputView(workspace, theme)
        self._floating: list[QDockWidget] = []
        self.docks: dict[QWidget, QDockWidget] = {}
        for view, title in (
            (self.source, "PTX"), (self.cfg, "Control flow"), (self.footprints, "Footprints"),
            (self.timeline, "Timeline"), (self.launch, "Launch"), (self.summary, "Summary"),
            (self.warps, "Warps"), (self.registers, "Registers"), (self.memory, "Memory"),
            (self.output, "Output"), (self.origin, "Source"),
        ):  # fmt: skip
            dock = self.docks[view] = with_properties(QDockWidget(title, self), objectName=title)
            dock.setWidget(view)
        self._dock_all()
        self._first_state = self.saveState()
        self.origin.availability_changed.connect(self._show_origin)
        self._show_origin()
        workspace.transport.stepped.connect(self._show_the_warp)
        workspace.problem_changed.connect(self._show_the_form)

    def arrange(self) -> None:
        for dock in self.docks.values():
            dock.setFloating(False)
        self.restoreState(self._first_state)
        self._show_origin()
        self.share_space()

    def show_floating(self, is_shown: bool) -> None:
        """A floating pane would stay on the screen when the others give way to the gallery."""
        for dock in self._floating if is_shown else []:
            dock.show()
        floating = [dock for dock in self.docks.values() if dock.isFloating() and dock.isVisible()]
        self._floating = [] if is_shown else self._floating + floating
        for dock in self._floating:
            dock.hide()

    def _show_origin(self) -> None:
        dock, source = self.docks[self.origin], self.docks[self.source]
        was_hidden = dock.isHidden()
        dock.setVisible(self.origin.is_available)
        if was_hidden and self.origin.is_available:
            self.resizeDocks([dock, source], [2, 3], Qt.Orientation.Vertical)

    def _dock_all(self) -> None:
        source, cfg, footprints, timeline, *below, origin = self.docks.values()
        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, origin)
        self.splitDockWidget(origin, cfg, across)
        self.splitDockWidget(origin, source, down)
        self.splitDockWidget(cfg, below[0], down)
        self.splitDockWidget(cfg, footprints, across)
        self.splitDockWidget(footprints, timeline, across)
        for dock in below[1:]:
            self.tabifyDockWidget(below[0], dock)

    def share_space(self) -> None:
        self.docks[self.summary].raise_()
        source, cfg, footprints, timeline, *_ = self.docks.values()
        widths = [self.width() * share // 100 for share in _WIDTHS]
        below, height = self.docks[self.summary], self.height()
        self.resizeDocks([source, below], [widths[0], sum(widths[1:])], Qt.Orientation.Horizontal)
        self.resizeDocks([cfg, footprints, timeline], widths[1:], Qt.Orientation.Horizontal)
        self.resizeDocks(
            [cfg, below], [height * 71 // 100, height * 29 // 100], Qt.Orientation.Vertical
        )

    def reveal(self, view: QWidget) -> None:
        self.docks[view].show()
        self.docks[view].raise_()

    def _show_the_warp(self) -> None:
        if all(view.visibleRegion().isEmpty() for view in (self.warps, self.memory, self.output)):
            self.docks[self.registers].raise_()

    def _show_the_form(self) -> None:
        problem, module = self._workspace.problem, self._workspace.files.module
        if (
            problem
            and module
            and problem.path != module.path
            and not self._workspace.transport.is_ready
        ):
            self.docks[self.launch].raise_()
