"""The model that all views share: the file, the results, and the one selection."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from guru.charts.cfg import CfgChart, cfg_chart
from guru.charts.footprint import FootprintChart, footprint_chart
from guru.charts.heat import Heat
from guru.charts.summary import worst_instructions
from guru.debug.debugger import Debugger
from guru.errors import GuruError, KernelFault
from guru.flow.cfg import ControlFlowGraph
from guru.guess.launch import guess_launch
from guru.launch.file import LaunchFile
from guru.locality.footprints import Recorder
from guru.program import Program
from guru.timing.results import LaunchTiming
from guru_gui.jobs import Job, Lane
from guru_gui.model.document import Document
from guru_gui.model.files import Files
from guru_gui.model.selection import Selection
from guru_gui.model.transport import Transport


class Workspace(QObject):
    source_changed = Signal()
    document_changed = Signal()
    cfg_changed = Signal()
    heat_changed = Signal()
    footprints_changed = Signal()
    selection_changed = Signal()
    problem_changed = Signal()
    status_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.selection = Selection()
        self.document: Document | None = None
        self.kernel: str | None = None
        self.gpu: str | None = None  # chosen in the window, over the launch file's own
        self.program: Program | None = None
        self.cfg: CfgChart | None = None
        self.metric = "stalls"
        self.heat: Heat | None = None
        self.footprints: FootprintChart | None = None
        self.footprints_note = ""
        self.footprints_fraction = 0.0
        self.problem: GuruError | None = None
        self.timeline_window: tuple[tuple[float, float], tuple[float, float]] | None = None

        self.files = Files(self)
        self.transport = Transport(self)
        self._layouts, self._launches, self.recorder = Lane(self), Lane(self), Lane(self)
        self._function: str | None = None
        self.files.loaded.connect(self._show_file)
        self.transport.recording_changed.connect(self._update_heat)
        self.transport.recorded.connect(self._select_worst_line)
        self.transport.moved.connect(self._follow)
        self.transport.failed.connect(self.report)
        self.transport.status_changed.connect(self.status_changed)
        for lane in self.findChildren(Lane):
            lane.changed.connect(self.status_changed)

    @property
    def is_busy(self) -> bool:
        return any(lane.is_busy for lane in self.findChildren(Lane))

    @property
    def is_preparing(self) -> bool:
        return self.files.lane.is_busy or self._launches.is_busy

    @property
    def timing(self) -> LaunchTiming | None:
        """Of the selected launch, as far as it has been simulated."""
        recording, launch = self.transport.recording, self.selection.launch
        return recording.timings[launch] if recording and launch < len(recording.timings) else None

    def open(self, path: Path, kernel: str | None = None) -> None:
        self.kernel = kernel
        self._discard_results()
        self.files.open(path.absolute())

    def close(self) -> None:
        self.files.close()
        self._show_file(is_again=False)

    def report(self, problem: GuruError | None) -> None:
        self.problem = problem
        self.problem_changed.emit()

    def _show_file(self, is_again: bool) -> None:
        module, documents = self.files.module, self.files.documents
        if not is_again:
            self.selection = Selection()
        elif module and self.kernel not in module.kernel_names:
            self.kernel = None
        self._function = self.cfg = self.document = None
        self._layouts.cancel()
        self._discard_results()
        self.source_changed.emit()
        self.cfg_changed.emit()
        if module is None:
            self.document = documents[0] if documents else None
            self.document_changed.emit()
            self.report(self.files.error)
            return
        first = [*(documents[0].kernels if documents else module.kernel_names), None][0]
        self.choose_kernel(self.kernel or first, is_again)

    def choose_kernel(self, kernel: str | None, keeps_selection: bool = False) -> None:
        """A kernel that the launch file does not launch gets a guessed launch."""
        module = self.files.module
        if module is None:
            return
        document = self.files.document_for(kernel) if kernel else None
        self.kernel = kernel
        launch = document.kernels.index(kernel) if document and kernel else 0
        if document and document is self.document:
            self.select(launch=launch)
            return
        if not keeps_selection:
            span = module.spans.get(kernel or "")
            self.selection = Selection(line=span and span.line, launch=launch)
        self.document = document
        self._show_function(kernel or next(iter(module.spans), None))
        self.selection_changed.emit()
        self.document_changed.emit()
        if document:
            self.restart(keeps_selection)
        else:
            self._discard_results()
            self._launches.submit(lambda _: guess_launch(module, kernel), self._adopt, self.report)

    def _adopt(self, guess: LaunchFile) -> None:
        self.document = Document(guess)
        self.files.documents.append(self.document)
        self.document_changed.emit()
        self.restart()

    def choose_gpu(self, gpu: str | None) -> None:
        self.gpu = gpu
        self.restart()

    def choose_metric(self, metric: str) -> None:
        self.metric = metric
        self._update_heat()

    def edit(self, draft: dict[str, Any], launch: int | None = None) -> None:
        if self.document is None or draft == self.document.draft:
            return
        self.document.draft = draft
        self.selection = replace(self.selection, launch=launch or 0, cycle=0)
        self._show_launch()
        self.files.watch()
        self.document_changed.emit()
        self.restart()

    def save(self, path: Path, document: Document | None = None) -> bool:
        try:
            if document := document or self.document:
                self.files.save(document, path.absolute(), self.gpu)
        except GuruError as error:
            self.report(error)
            return False
        self.document_changed.emit()
        self.restart(keeps_cycle=True)
        return True

    def _discard_results(self) -> None:
        self._launches.cancel()
        self.recorder.cancel()
        self.program = self.footprints = None
        self.footprints_note = ""
        self.transport.use(None)
        self.footprints_changed.emit()
        self.report(None)

    def restart(self, keeps_cycle: bool = False) -> None:
        """Check the launch, then record its footprints and simulate it."""
        module, gpu, document = self.files.module, self.gpu, copy.copy(self.document)
        if module is None or document is None:
            return
        self._discard_results()

        def prepare(_: Job) -> tuple[Program, Debugger | GuruError]:
            program = Program(module, document.launch_file())
            program.plan.launch(0)  # whose errors also rule out the footprints
            try:
                return program, program.debug(gpu)
            except GuruError as error:
                return program, error

        self._launches.submit(prepare, lambda ready: self._start(*ready, keeps_cycle), self.report)

    def _start(self, program: Program, debugger: Debugger | GuruError, keeps_cycle: bool) -> None:
        self.program = program
        self.selection = self._within_launch(self.selection)
        self.selection_changed.emit()
        self._record_footprints()
        if isinstance(debugger, GuruError):
            self.report(debugger)
        else:
            self.transport.use(debugger)
            self.transport.record(self.selection, keeps_cycle)

    def _record_footprints(self) -> None:
        program, launch = self.program, self.selection.launch
        if program is None:
            return

        def record(job: Job) -> tuple[FootprintChart, str]:
            def progress(fraction: float) -> None:
                job.check()
                if fraction - self.footprints_fraction > 0.01:
                    job.post(self._note_footprints_progress, fraction)

            recorder, note = Recorder(program.plan, launch), ""
            try:
                locality = recorder.record(progress, program.endless_after)
            except KernelFault:  # the simulation reports it, and can show its thread
                locality, note = recorder.so_far(), "Only as far as the kernel's fault."
            return footprint_chart(locality), note

        self.footprints, self.footprints_note, self.footprints_fraction = None, "", 0.0
        self.recorder.submit(
            record,
            lambda outcome: self._show_footprints(*outcome),
            lambda error: self._show_footprints(None, error.cause),
        )
        self.footprints_changed.emit()

    def _note_footprints_progress(self, fraction: float) -> None:
        self.footprints_fraction = fraction
        self.status_changed.emit()

    def _show_footprints(self, chart: FootprintChart | None, note: str) -> None:
        self.footprints, self.footprints_note = chart, note
        self.footprints_changed.emit()

    def run(self) -> None:
        if not self.transport.is_ready:
            self.restart()
            return
        if self.footprints is None and not self.recorder.is_busy:
            self._record_footprints()
        self.transport.run(self.selection)

    def cancel(self) -> None:
        self.transport.pause()
        self._launches.cancel()
        if self.recorder.is_busy:
            self.recorder.cancel()
            self._show_footprints(None, "Cancelled. Run records them again.")

    def _show_function(self, name: str | None) -> None:
        module = self.files.module
        if module is None or name == self._function or name not in module.spans or name is None:
            return
        self._function = name
        self._layouts.submit(
            lambda _: cfg_chart(ControlFlowGraph(module.function(name))),
            self._show_cfg,
            self._fail_layout,
        )

    def _show_cfg(self, chart: CfgChart | None) -> None:
        self.cfg = chart and chart.with_heat(self.heat)
        self.cfg_changed.emit()

    def _fail_layout(self, error: GuruError) -> None:
        self._show_cfg(None)
        self.report(error)

    def _update_heat(self) -> None:
        timing = self.timing
        self.heat = timing and Heat(timing, self.metric)
        self.cfg = self.cfg and self.cfg.with_heat(self.heat)
        self.heat_changed.emit()

    def _select_worst_line(self) -> None:
        """Unless the user has chosen one: until then, the kernel's heading is selected."""
        timing = self.timing
        if timing and self.selection.line in (None, timing.launch.code.kernel.line):
            for line, *_ in worst_instructions(timing, 1):
                self.select(line=line)

    def _within_launch(self, selection: Selection) -> Selection:
        if self.program is None:
            return selection
        launches = self.program.plan.launches
        launch = min(selection.launch, len(launches) - 1)
        block = min(selection.thread_block, launches[launch].spec.thread_blocks - 1)
        warp = min(selection.warp, launches[launch].warps_per_block - 1)
        return replace(selection, launch=launch, thread_block=block, warp=warp)

    def _show_launch(self) -> None:
        if self.document and self.selection.launch < len(self.document.kernels):
            self.kernel = self.document.kernels[self.selection.launch]
            self._show_function(self.kernel)

    def select(self, **changes: Any) -> None:
        """Choosing a thread block or a launch moves to a cycle at which it runs, and choosing a
        cycle moves to its launch."""
        recording, selection = self.transport.recording, replace(self.selection, **changes)
        if recording and "cycle" in changes:
            cycle = max(
                0, min(selection.cycle, recording.cycles) if recording.is_final else selection.cycle
            )
            selection = replace(selection, cycle=cycle, launch=recording.launch_at(cycle))
        selection = self._within_launch(selection)
        if "cycle" not in changes and changes.keys() - {"line"}:
            selection = self.transport.while_resident(selection)
        self._set(selection)
        if changes.keys() - {"line"}:
            self.transport.show(selection)

    def _follow(self, selection: Selection) -> None:
        self._set(
            self._within_launch(replace(selection, line=selection.line or self.selection.line))
        )

    def _set(self, selection: Selection) -> None:
        old, self.selection = self.selection, selection
        if selection.launch != old.launch:
            self._show_launch()
            self._update_heat()
            self._record_footprints()
        if selection.line and selection.line != old.line and self.files.module:
            self._show_function(self.files.module.function_at(selection.line))
        if selection != old:
            self.selection_changed.emit()
