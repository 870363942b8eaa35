"""Drives the debugger in the background, and hands copies of its state to the GUI thread."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, final

from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from guru.charts.timeline import TimelineChart, timeline_chart
from guru.debug.debugger import Debugger
from guru.debug.warps import RegisterValues, WarpState
from guru.errors import GuruError, KernelFault
from guru.execute.run import Progress
from guru.timing.results import LaunchTiming
from guru_gui.jobs import Job, Lane
from guru_gui.model.selection import MemoryPage, Selection

Move = Callable[[Debugger, Progress], None]

_REDRAW_S = 0.25


@final
@dataclass(frozen=True, eq=False)
class Recording:
    """The results as far as the simulation has ever got. Going back does not shorten them."""

    timings: list[LaunchTiming]
    chart: TimelineChart
    is_final: bool  # it has reached the end, or a fault
    is_whole: bool  # the end
    output: str

    @property
    def cycles(self) -> int:
        return self.chart.timeline.cycles

    def launch_at(self, cycle: int) -> int:
        launches = self.chart.timeline.launches
        return sum(launch.start <= cycle for launch in launches) - 1


@final
@dataclass(frozen=True, eq=False)
class Snapshot:
    """The selected thread block and warp, at one cycle."""

    cycle: int
    warp: WarpState
    warps: list[WarpState]
    registers: list[RegisterValues]
    page: MemoryPage | None = None
    values: NDArray[Any] | None = None
    fault: KernelFault | None = None


class _Driver:
    """The part that only the lane's thread touches."""

    def __init__(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self._recording: Recording | None = None

    def recording(self) -> Recording:
        simulation, old = self.debugger.simulation, self._recording
        is_final = simulation.is_finished or simulation.fault is not None
        if old is None or (not old.is_final and (is_final or simulation.cycle > old.cycles)):
            chart = timeline_chart(simulation.timeline())
            old = Recording(
                simulation.timings(),
                chart,
                is_final,
                simulation.is_finished,
                simulation.memory.output_text,
            )
        self._recording = old
        return old

    def snapshot(
        self, selection: Selection, page: MemoryPage | None, fault: KernelFault | None
    ) -> Snapshot:
        debugger, launch, block, warp = self.debugger, *_place(selection, fault)
        count = debugger.setup.plan.launch(launch).warps_per_block
        warps = [debugger.warp(block, index, launch) for index in range(count)]
        values, buffers = None, debugger.simulation.memory.buffers
        if page and page.buffer in buffers:
            values = buffers[page.buffer].reshape(-1)[page.first : page.first + page.count].copy()
        registers = debugger.registers(block, warp, launch)
        return Snapshot(debugger.cycle, warps[warp], warps, registers, page, values, fault)


def _place(selection: Selection, fault: KernelFault | None) -> tuple[int, int, int]:
    if fault:
        return fault.launch, fault.thread_block, fault.thread // 32
    return selection.launch, selection.thread_block, selection.warp


class Simulator(QObject):
    progressed = Signal(float)
    recorded = Signal(object)  # a `Recording`, also now and then while it grows
    arrived = Signal(object)  # a `Snapshot`
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.lane = Lane(self)
        self._driver: _Driver | None = None

    @property
    def is_ready(self) -> bool:
        return self._driver is not None

    def use(self, debugger: Debugger | None) -> None:
        self._driver = debugger and _Driver(debugger)
        self.lane.cancel()

    def move(self, move: Move, selection: Selection, page: MemoryPage | None) -> None:
        """It interrupts the move before it, which leaves the debugger at a whole cycle."""
        driver = self._driver
        if driver is None:
            return

        def work(job: Job) -> tuple[Recording, Snapshot]:
            next_redraw = time.monotonic() + _REDRAW_S

            def progress(fraction: float) -> None:
                nonlocal next_redraw
                job.check()
                if (now := time.monotonic()) >= next_redraw:
                    job.post(self.progressed.emit, fraction)
                    job.post(self.recorded.emit, driver.recording())
                    next_redraw = now + max(_REDRAW_S, 10 * (time.monotonic() - now))

            fault = None
            try:
                move(driver.debugger, progress)
            except KernelFault as error:
                fault = error
            return driver.recording(), driver.snapshot(selection, page, fault)

        self.lane.submit(work, self._arrive, self._fail)

    def _arrive(self, outcome: tuple[Recording, Snapshot]) -> None:
        self.recorded.emit(outcome[0])
        self.arrived.emit(outcome[1])

    def _fail(self, error: GuruError) -> None:
        self.failed.emit(error)
