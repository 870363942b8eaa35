"""Run, pause, step and seek: where in the simulation the window stands."""

from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from guru.debug.debugger import Debugger
from guru.execute.run import Progress
from guru.timing.simulation import WarpId
from guru_gui.model.selection import MemoryPage, Selection
from guru_gui.model.simulator import Move, Recording, Simulator, Snapshot

_FRAME_MS = 40
_FRAMES = 200  # in which a finished run is played from start to end


class Transport(QObject):
    """A launch is first simulated to its end at full speed. After that, Run plays it slowly."""

    recording_changed = Signal()
    snapshot_changed = Signal()
    status_changed = Signal()
    stepped = Signal()
    recorded = Signal()  # the first run has reached its end
    moved = Signal(object)  # the `Selection` that a move has led to
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.recording: Recording | None = None
        self.snapshot: Snapshot | None = None
        self.page: MemoryPage | None = None
        self.fraction: float | None = None  # of a long move
        self.is_recording = False
        self._selection = Selection()
        self._keeps_cycle = False
        self._follows_warp = False
        self._wanted_instruction: int | None = None
        self._simulator = Simulator(self)
        self._simulator.progressed.connect(self._note_progress)
        self._simulator.recorded.connect(self._take_recording)
        self._simulator.arrived.connect(self._arrive)
        self._simulator.failed.connect(self._fail)
        self._player = QTimer(self, interval=_FRAME_MS)
        self._player.timeout.connect(self._play_a_frame)

    @property
    def is_ready(self) -> bool:
        return self._simulator.is_ready

    @property
    def is_running(self) -> bool:
        return self.is_recording or self._player.isActive()

    @property
    def is_moving(self) -> bool:
        return self._simulator.lane.is_busy

    def use(self, debugger: Debugger | None) -> None:
        self._player.stop()
        self.recording = self.snapshot = self.fraction = self._wanted_instruction = None
        self.is_recording = False
        self._simulator.use(debugger)
        self.recording_changed.emit()
        self.snapshot_changed.emit()

    def _move(self, move: Move, selection: Selection, follows_warp: bool = True) -> None:
        self._selection, self._follows_warp = selection, follows_warp
        self.fraction = self._wanted_instruction = None
        self._simulator.move(move, selection, self.page)

    def record(self, selection: Selection, keeps_cycle: bool = False) -> None:
        self.is_recording, self._keeps_cycle = True, keeps_cycle
        self._move(lambda debugger, progress: debugger.run(progress), selection)

    def run(self, selection: Selection) -> None:
        if self.recording is None or not self.recording.is_final:
            self.record(selection)
            return
        self._selection = selection
        if selection.cycle >= self.recording.cycles:
            self._go_to(0)
        self._player.start()
        self.status_changed.emit()

    def pause(self) -> None:
        self._player.stop()
        self.is_recording = False
        if self.is_moving:
            self._move(lambda *_: None, self._selection)
        self.status_changed.emit()

    def _play_a_frame(self) -> None:
        end = self.recording.cycles if self.recording else 0
        if self._selection.cycle >= end:
            self._player.stop()
            self.status_changed.emit()
        elif not self.is_moving:
            self._go_to(min(self._selection.cycle + -(-end // _FRAMES), end))

    def _go_to(self, cycle: int) -> None:
        launch = self.recording.launch_at(cycle) if self.recording else 0
        if launch != self._selection.launch:
            self._selection = replace(self._selection, launch=launch, thread_block=0, warp=0)
        self.show(replace(self._selection, cycle=cycle))

    def while_resident(self, selection: Selection) -> Selection:
        """The selection at a cycle at which its thread block runs, if that is known."""
        chart = self.recording and self.recording.chart
        bar = chart and chart.blocks.bar_of(selection.launch, selection.thread_block)
        if bar is None or bar.start < selection.cycle < bar.end:
            return selection
        return replace(selection, cycle=(bar.start + bar.end + 1) // 2)

    def show(self, selection: Selection, follows_warp: bool = True) -> None:
        """While the first run is under way, the window goes there once it is done."""
        if self.is_recording:
            self._keeps_cycle |= selection.cycle != self._selection.cycle
            self._selection = selection
            return

        def seek(debugger: Debugger, progress: Progress) -> None:
            if debugger.cycle != selection.cycle:  # else a step within the cycle would be undone
                debugger.seek(selection.cycle, progress)

        self._move(seek, selection, follows_warp)

    def show_memory(self, page: MemoryPage | None) -> None:
        self.page = page
        if self.snapshot and not self.is_moving:
            self.show(self._selection, follows_warp=False)

    def step_cycle(self, cycles: int) -> None:
        if self.snapshot and not self.is_running:
            end = self.recording.cycles if self.recording and self.recording.is_final else None
            cycle = max(self._selection.cycle + cycles, 0)
            self._go_to(cycle if end is None else min(cycle, end))
            self.stepped.emit()

    def step_instruction(self, instructions: int) -> None:
        """Steps add up, even when they come faster than the debugger answers."""
        if self.snapshot is None or self.is_running:
            return
        selection, warp = self._selection, self.snapshot.warp
        id = WarpId(selection.launch, selection.thread_block, selection.warp)
        if warp.status == "finished":
            if instructions < 0:
                self._move(lambda d, progress: d.seek_last_instruction(id, progress), selection)
        else:
            start = warp.executed if self._wanted_instruction is None else self._wanted_instruction
            count = max(start + instructions, 0)
            self._move(lambda d, progress: d.seek_instruction(id, count, progress), selection)
            self._wanted_instruction = count
        self.stepped.emit()

    def _note_progress(self, fraction: float) -> None:
        self.fraction = fraction
        self.status_changed.emit()

    def _take_recording(self, recording: Recording) -> None:
        if recording is not self.recording:
            self.recording = recording
            self.recording_changed.emit()

    def _arrive(self, snapshot: Snapshot) -> None:
        was_recording, self.is_recording = self.is_recording, False
        self.fraction = self._wanted_instruction = None
        if was_recording and not snapshot.fault:
            selection = self._selection
            if not self._keeps_cycle:
                selection = self.while_resident(replace(selection, cycle=0))
            self.show(selection, follows_warp=False)
            self.recorded.emit()
            return
        warp, fault = snapshot.warp, snapshot.fault
        line = fault.line if fault else warp.line if self._follows_warp else None
        self.snapshot = snapshot
        self._selection = Selection(
            line, warp.id.launch, warp.id.thread_block, warp.id.warp, snapshot.cycle
        )
        self.snapshot_changed.emit()
        self.moved.emit(self._selection)
        if fault:
            self._fail(fault)
        elif snapshot.page != self.page:
            self.show_memory(self.page)

    def _fail(self, error: Exception) -> None:
        self._player.stop()
        self.is_recording = False
        self.failed.emit(error)
