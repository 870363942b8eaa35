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
from guru.execute.plan import Kernels
from guru.flow.cfg import ControlFlowGraph
from guru.guess.launch import guess_launch
from guru.launch.file import LaunchFile
from guru.locality.footprints import Recorder
from guru.program import Program
from guru.timing.results import LaunchTiming
from guru_gui.jobs import Job, Lane
from guru_gui.model.document import Document
from guru_gui.model.files import Files
from guru_gui.model.origin import Origin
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
        self.origin: Origin | None = None
        self.metric = "stalls"
        self.heat: Heat | None = None
        self.footprints: FootprintChart | None = None
        self.footprints_note = ""
        self.footprints_fraction = 0.0
        self.problem: GuruError | None = None
        self.timeline_window: tuple[tuple[float, float], tuple[float, float] | None] | None = None

        self.files = Files(self)
        self.transport = Transport(self)
        self._layouts, self._launches, self.recorder = Lane(self), Lane(self), Lane(self)
        self._function: str | None = None
        self._opened_on: str | None = None
        self._function_line = 0  # where it began, when the file was last read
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
    def is_guessing(self) -> bool:
        return self._launches.is_busy and self.document is None

    @property
    def timing(self) -> LaunchTiming | None:
        """Of the selected launch, as far as it has been simulated."""
        recording, launch = self.transport.recording, self.selection.launch
        return recording.timings[launch] if recording and launch < len(recording.timings) else None

    def open(self, path: Path, kernel: str | None = None, gpu: str | None = None) -> None:
        self.kernel, self._opened_on = kernel, gpu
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
            names_a_gpu = documents and "gpu" in documents[0].draft
            self.gpu = self._opened_on or (None if names_a_gpu else self.gpu)
        elif module:
            self.kernel = self.kernel if self.kernel in module.kernel_names else None
            if self.selection.line and (span := module.spans.get(self._function or "")):
                line = min(
                    max(self.selection.line + span.line - self._function_line, span.line),
                    span.end_line,
                )
                self.selection = replace(self.selection, line=line)
        self._function = self.cfg = self.origin = self.document = None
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
        self.kernel = kernel = kernel and module.real_name(kernel)
        document, launch = self.files.launch_of(kernel)
        if document and document is self.document:
            self.select(launch=launch)
            return
        self._discard_results()
        if not keeps_selection:
            span = module.spans.get(kernel or "")
            self.selection = Selection(line=span and span.line, launch=launch)
        self.document = document
        selected = self.selection.line and module.function_at(self.selection.line)
        self._show_function(selected or kernel or next(iter(module.spans), None))
        self.selection_changed.emit()
        self.document_changed.emit()
        if document:
            self.restart(keeps_selection)
        else:
            self._launches.submit(
                lambda job: guess_launch(Kernels(module), kernel, lambda _: job.check()),
                self._adopt,
                self.report,
            )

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

    def edit(self, draft: dict[str, Any], entry: int = 0) -> None:
        """`entry` is the `[[launch]]` to select."""
        if self.document is None or draft == self.document.draft:
            return
        self.document.draft = draft
        self.selection = replace(self.selection, launch=self.document.entries.index(entry), cycle=0)
        self._show_launch()
        self.files.watch()
        self.restart()
        self.document_changed.emit()
        self.selection_changed.emit()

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
            program = Program(Kernels(module), document.launch_file())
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
        self._function, self._function_line = name, module.spans[name].line
        self._layouts.submit(
            lambda _: (cfg_chart(ControlFlowGraph(module.function(name))), Origin(module, name)),
            lambda shown: self._show_cfg(*shown),
            self._fail_layout,
        )

    def _show_cfg(self, chart: CfgChart | None, origin: Origin | None = None) -> None:
        self.origin = origin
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
        """The selected line moves to the launch's kernel, if that is another one."""
        module, launches = self.files.module, self.document.kernels if self.document else []
        if module and self.selection.launch < len(launches):
            old, self.kernel = self.kernel, module.real_name(launches[self.selection.launch])
            span, line = module.spans.get(self.kernel), self.selection.line or 0
            if span and self.kernel != old and not span.line <= line <= span.end_line:
                self.selection = replace(self.selection, line=span.line)
                self._show_function(self.kernel)

    def select(self, **changes: Any) -> None:
        """Choosing a thread block or a launch moves to a cycle at which it runs, and choosing a
        cycle, or a line of another kernel, moves to its launch."""
        if "line" in changes and (module := self.files.module):
            function = module.function_at(changes["line"])
            document, launch = self.files.launch_of(function)
            if document and document is self.document and function != self.kernel:
                changes["launch"] = launch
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
        line = self.selection.line
        if line and line != old.line and self.files.module:
            self._show_function(self.files.module.function_at(line))
        if selection != old:
            self.selection_changed.emit()
