"""A timed run of a whole launch file. It can stop at any cycle and go on, with the same result."""

from dataclasses import dataclass, field
from functools import cached_property

from guru.errors import GuruError, KernelFault
from guru.execute.device import Execution, Memory
from guru.execute.lowering import Code
from guru.execute.plan import DEFAULT_ENDLESS_AFTER, Launch, Plan
from guru.execute.run import LaunchCounts, Progress
from guru.execute.state import LANES, Stop
from guru.execute.system_calls import attend_to
from guru.native.records import Table
from guru.timing.build import (
    build_hierarchy,
    build_model,
    component_groups,
    empty_cache,
)
from guru.timing.cost import CostOverrides, costs_of, estimate_registers, notes_on
from guru.timing.issue import simulate_some
from guru.timing.occupancy import Occupancy, occupancy
from guru.timing.placement import BlockScheduler, Placement
from guru.timing.profile import Gpu
from guru.timing.results import LaunchTiming, traffic
from guru.timing.state import NEVER, Timed
from guru.timing.timed_code import timed_code
from guru.trace.timeline import LaunchTasks, Timeline, binned

SLICE_INSTRUCTIONS = 200_000  # between two reports of progress


@dataclass(frozen=True)
class _Kernel:
    timed: Table[Timed]
    registers: Table[int]
    estimated_registers: int
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Setup:
    """What to simulate, on what. Every simulation of one setup is the same, cycle for cycle."""

    plan: Plan
    gpu: Gpu
    scheduler: BlockScheduler
    costs: CostOverrides = field(default_factory=dict)
    endless_after: int = DEFAULT_ENDLESS_AFTER

    @cached_property
    def kernels(self) -> dict[Code, _Kernel]:
        codes, gpu = dict.fromkeys(launch.code for launch in self.plan.launches), self.gpu
        lines = {line for code in codes for line in code.lines}
        for line in self.costs.keys() - lines:
            cause = "there is no instruction here whose cost could change"
            raise GuruError(cause, self.plan.module.path, line)
        return {
            code: _Kernel(
                *timed_code(code, costs_of(code, gpu, self.costs), gpu),
                estimate_registers(code),
                notes_on(code, gpu),
            )
            for code in codes
        }

    @cached_property
    def occupancies(self) -> list[Occupancy]:
        """Asking for them refuses any launch that the GPU could not hold."""
        source = self.plan.launch_file
        return [
            occupancy(self.gpu, launch, self.kernels[launch.code].estimated_registers, source)
            for launch in self.plan.launches
        ]


@dataclass(frozen=True)
class WarpId:
    launch: int  # among the plan's launches
    thread_block: int
    warp: int  # within its thread block


class Simulation:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.occupancies = setup.occupancies
        self.memory = Memory(setup.plan)
        self.hierarchy = build_hierarchy(setup.gpu)
        self.cycle = 0
        self.is_mid_cycle = False  # some of the current cycle's instructions have issued
        self.fault: KernelFault | None = None
        self._timings: list[LaunchTiming] = []
        self._tasks: list[LaunchTasks] = []
        self._begin(0)

    def _begin(self, index: int) -> None:
        setup, gpu = self.setup, self.setup.gpu
        self.launch_index, self._start_cycle, self._end_cycle = index, self.cycle, NEVER
        launch, held = setup.plan.launches[index], self.occupancies[index]
        is_cold = index == 0 or setup.plan.launch_file.spec.caches == "cold"
        for depth, cache in enumerate(gpu.caches):
            if is_cold or cache.shared_by:  # private caches are not coherent, so never kept
                size_kib = cache.size_kib - (held.carve_out_kib if depth == 0 else 0)
                empty_cache(self.hierarchy.levels[depth], cache, size_kib)
        self._traffic_before = traffic(self.hierarchy, gpu)

        placement, units = setup.scheduler(launch, gpu), gpu.compute_unit.count
        if not isinstance(placement, Placement):
            raise GuruError("a scheduler must return a guru.timing.placement.Placement")
        most = max(map(len, placement.queues), default=0)
        slots = min(
            held.thread_blocks, max(most if len(placement.queues) > 1 else -(-most // units), 1)
        )
        self.execution = Execution(
            setup.plan, launch, self.memory, units * slots, setup.endless_after
        )
        self.execution.machine.constants[0].update(nsmid=units, nwarpid=gpu.compute_unit.max_warps)
        self.execution.machine.clock_mhz = round(gpu.clock_mhz)
        kernel = setup.kernels[launch.code]
        self.model = build_model(gpu, launch, slots, placement, self.cycle)
        self.model.update(
            code=kernel.timed.copy(),
            registers=kernel.registers,
            memory=Table.around(self.hierarchy),
        )

    @property
    def launch(self) -> Launch:
        return self.execution.launch

    @property
    def is_finished(self) -> bool:
        return len(self._timings) == len(self.setup.plan.launches)

    @property
    def fraction_done(self) -> float:
        own = self.model.finished / self.launch.spec.thread_blocks
        return (self.launch_index + own) / len(self.setup.plan.launches)

    def has_started(self, id: WarpId) -> bool:
        if id.launch != self.launch_index:
            return id.launch < self.launch_index
        return self.model.tasks[id.thread_block].end != 0

    def slot_of(self, id: WarpId) -> int | None:
        """Where the warp's thread block is resident, if it is."""
        if id.launch != self.launch_index:
            return None
        task = self.model.tasks[id.thread_block]
        return task.unit * self.model.slots_per_unit + task.slot if task.end == -1 else None

    def advance(
        self,
        until_cycle: int = NEVER,
        progress: Progress | None = None,
        pause_at: tuple[WarpId, int] | None = None,
    ) -> bool:
        """Run to the start of a cycle, or to the end, or until a warp has executed that many
        instructions or has exited. Says whether it was the warp that stopped it."""
        while not self.is_finished and self.cycle < until_cycle:
            if self.fault:
                raise self.fault
            if self._end_cycle == NEVER and self._run_slice(until_cycle, pause_at):
                return True
            if self._end_cycle < NEVER:  # only its last stores are still on their way
                self.cycle, self.is_mid_cycle = min(self._end_cycle, until_cycle), False
                if self.cycle == self._end_cycle:
                    self._end_launch()
            if progress:
                progress(self.fraction_done)
        return False

    def _run_slice(self, until_cycle: int, pause_at: tuple[WarpId, int] | None) -> bool:
        model = self.model
        model.pause_identity, model.has_paused = -1, False
        if pause_at and pause_at[0].launch == self.launch_index:
            warp, model.pause_executed = pause_at
            model.pause_identity = warp.thread_block * LANES + warp.warp
        stop = simulate_some(model, self.execution.machine, until_cycle, SLICE_INSTRUCTIONS)
        self.cycle, self.is_mid_cycle = model.now, stop != Stop.RUNNING
        try:
            attend_to(self.execution)
        except KernelFault as fault:
            self.fault = fault
            raise
        if stop == Stop.FINISHED:
            self._end_cycle = model.end
        return bool(model.has_paused)

    def _end_launch(self) -> None:
        self._tasks.append(self._current_tasks())
        self._timings.append(self._current_timing())
        if not self.is_finished:
            self._begin(self.launch_index + 1)

    def _current_timing(self) -> LaunchTiming:
        counts, gpu = LaunchCounts.of(self.execution), self.setup.gpu
        moved = traffic(self.hierarchy, gpu)
        return LaunchTiming(
            self.launch,
            counts.executions,
            counts.lane_executions,
            gpu,
            self.occupancies[self.launch_index],
            self.cycle - self._start_cycle,
            self.model.warp_cycles,
            self.model.code.array.copy(),
            {name: moved[name] - self._traffic_before[name] for name in moved},
            self.setup.kernels[self.launch.code].notes,
        )

    def _current_tasks(self) -> LaunchTasks:
        spec, model = self.launch.spec, self.model
        tasks = model.tasks.array.copy()
        return LaunchTasks(
            self.launch.name, spec.grid, self._start_cycle, self.cycle, model.slots_per_unit, tasks
        )

    def timings(self) -> list[LaunchTiming]:
        """Of the launches so far, the one under way included. They do not change afterwards."""
        return self._timings + ([] if self.is_finished else [self._current_timing()])

    def timeline(self) -> Timeline:
        gpu = self.setup.gpu
        launches = self._tasks + ([] if self.is_finished else [self._current_tasks()])
        activity, bin_cycles = binned(self.hierarchy.activity)
        return Timeline(
            component_groups(gpu), launches, activity, bin_cycles, self.cycle, gpu.clock_mhz
        )
