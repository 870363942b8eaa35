"""Open, the kernel, launch and GPU pickers, the transport, and the cycle scrubber."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QFileDialog, QSlider, QToolBar

from guru.files import is_toml
from guru.ptx.names import bare_name
from guru.timing.profile import DEFAULT_GPU, built_in_gpus
from guru_gui.model.workspace import Workspace
from guru_gui.widgets.properties import with_properties
from guru_gui.widgets.text import plain_label

_SCRUBBER_STEPS = 10_000
_OTHER_GPU = "Profile file…"


class Toolbar(QToolBar):
    def __init__(self, workspace: Workspace, opener: QAction, transport: Sequence[QAction]) -> None:
        super().__init__("Toolbar", movable=False, iconSize=QSize(20, 20))
        self._workspace = workspace
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.addAction(opener)
        self.kernel = self._add_picker("Kernel", 20)
        self.launch = self._add_picker("Launch", 16)
        self.gpu = self._add_picker("GPU", 8)
        self.addSeparator()
        self.addActions(transport)
        self.addSeparator()
        self.scrubber = with_properties(
            QSlider(Qt.Orientation.Horizontal), maximum=_SCRUBBER_STEPS, accessibleName="Cycle"
        )
        self.scrubber.setSingleStep(_SCRUBBER_STEPS // 200)
        self.scrubber.setPageStep(_SCRUBBER_STEPS // 20)
        self.cycle = with_properties(
            QDoubleSpinBox(), decimals=0, keyboardTracking=False, prefix="cycle "
        )  # no 32-bit limit
        self.cycle.setMinimumWidth(130)
        self.total = plain_label(is_muted=True)
        for widget in (self.scrubber, self.cycle, self.total):
            self.addWidget(widget)

        self.kernel.activated.connect(self._choose_kernel)
        self.launch.activated.connect(self._choose_launch)
        self.gpu.activated.connect(self._choose_gpu)
        self.scrubber.valueChanged.connect(self._scrub)
        self.cycle.valueChanged.connect(self._choose_cycle)
        workspace.source_changed.connect(self._list_kernels)
        workspace.document_changed.connect(self._list_launches)
        workspace.selection_changed.connect(self._follow)
        workspace.transport.recording_changed.connect(self._follow)
        self._list_kernels()

    def _add_picker(self, name: str, characters: int) -> QComboBox:
        picker = with_properties(
            QComboBox(), accessibleName=name, minimumContentsLength=characters, maxVisibleItems=30
        )
        picker.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.addWidget(plain_label(f" {name} ", is_muted=True))
        picker.view().setMinimumWidth(22 * characters if name == "Kernel" else 0)
        self.addWidget(picker)
        return picker

    def _list_kernels(self) -> None:
        listing = self._workspace.files.listing
        self._kernels = list(listing.kernels) if listing else []
        self.kernel.clear()
        self.kernel.addItems(list(listing.kernels.values()) if listing else [])
        self.kernel.setEnabled(self.kernel.count() > 0)
        self._list_launches()

    def _list_launches(self) -> None:
        document = self._workspace.document
        self.launch.clear()
        for number, kernel in enumerate(document.kernels if document else []):
            self.launch.addItem(
                "guessed"
                if document and document.is_guessed
                else f"{number}: {bare_name(kernel)[:80]}"
            )
        self.launch.setEnabled(self.launch.count() > 0)
        gpu = self._workspace.gpu or (document and document.draft.get("gpu")) or DEFAULT_GPU
        self.gpu.clear()
        for name in built_in_gpus():
            self.gpu.addItem(name, name)
        if is_toml(gpu) and document:
            gpu = str(document.original.resolve(gpu))
            self.gpu.addItem(Path(gpu).stem, gpu)
        self.gpu.addItem(_OTHER_GPU)
        self.gpu.setCurrentIndex(self.gpu.findData(gpu if is_toml(gpu) else gpu.lower()))
        self._follow()

    def _follow(self) -> None:
        workspace = self._workspace
        recording, cycle = workspace.transport.recording, workspace.selection.cycle
        kernel = workspace.kernel
        self.kernel.setCurrentIndex(self._kernels.index(kernel) if kernel in self._kernels else -1)
        self.launch.setCurrentIndex(workspace.selection.launch)
        end = recording.cycles if recording else 0
        self.total.setText(f" of {end:,} " if recording else "")
        with QSignalBlocker(self.scrubber), QSignalBlocker(self.cycle):
            self.scrubber.setEnabled(end > 0)
            self.cycle.setEnabled(end > 0)
            self.cycle.setMaximum(end)
            self.cycle.setValue(cycle)
            if not self.scrubber.isSliderDown():
                self.scrubber.setValue(round(_SCRUBBER_STEPS * cycle / max(end, 1)))

    def _choose_kernel(self, index: int) -> None:
        self._workspace.choose_kernel(self._kernels[index])

    def _choose_launch(self, launch: int) -> None:
        self._workspace.select(launch=launch)

    def _choose_gpu(self) -> None:
        gpu = self.gpu.currentData()
        gpu = gpu or QFileDialog.getOpenFileName(self, "GPU profile", "", "Profiles (*.toml)")[0]
        if gpu:
            self._workspace.choose_gpu(gpu)
        self._list_launches()

    def _scrub(self, value: int) -> None:
        self._choose_cycle(self.cycle.maximum() * value / _SCRUBBER_STEPS)

    def _choose_cycle(self, cycle: float) -> None:
        self._workspace.select(cycle=round(cycle))
