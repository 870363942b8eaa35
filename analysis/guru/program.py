"""The library's face: a module, with the launches to make of it."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from guru.debug.debugger import Debugger
from guru.errors import GuruError, suggest
from guru.execute.plan import DEFAULT_ENDLESS_AFTER, Kernels, Plan
from guru.execute.run import Progress, run_plan
from guru.files import is_toml
from guru.guess.launch import guess_launch
from guru.launch.arguments import check_launches
from guru.launch.buffers import describe_buffers
from guru.launch.file import LaunchFile
from guru.locality.footprints import Locality, Recorder
from guru.ptx.module import Module
from guru.results import Result, TimedResult
from guru.timing.cost import CostOverrides
from guru.timing.placement import DEFAULT_SCHEDULER, BlockScheduler, find_scheduler
from guru.timing.profile import DEFAULT_GPU, Gpu, find_gpu, load_gpu
from guru.timing.simulation import Setup, Simulation


class Program:
    """Every call starts from the initial buffers and cold caches.

    `progress` is called now and then with the fraction done, and may raise to cancel.
    """

    def __init__(
        self, kernels: Kernels, launch_file: LaunchFile, kernel: str | None = None
    ) -> None:
        self.module = module = kernels.module
        self._kernels, self.launch_file = kernels, launch_file
        self._only_kernel = kernel and module.real_name(kernel)
        # Warp instructions that may pass with no warp finishing, before a run is stopped.
        self.endless_after = DEFAULT_ENDLESS_AFTER
        launched = dict.fromkeys(module.real_name(spec.kernel) for spec in launch_file.spec.launch)
        if kernel is not None and self._only_kernel not in launched:
            cause = f"there is no launch of {kernel}; {suggest(kernel, launched)}"
            raise GuruError(cause, launch_file.source.path)
        self._buffers = describe_buffers(launch_file)
        check_launches(launch_file, module, self._buffers)

    @classmethod
    def load(cls, path: str | os.PathLike[str], kernel: str | None = None) -> "Program":
        if is_toml(path):
            launch_file = LaunchFile.read(Path(path))
            return cls(Kernels(launch_file.read_module()), launch_file, kernel)
        kernels = Kernels(Module.read(Path(path)))
        return cls(kernels, guess_launch(kernels, kernel))

    @cached_property
    def plan(self) -> Plan:
        return Plan(self._kernels, self.launch_file, self._buffers, self._only_kernel)

    def run(self, progress: Progress | None = None) -> Result:
        """Values and instruction counts, with no timing."""
        memory, counts = run_plan(self.plan, progress, self.endless_after)
        return Result(self.launch_file, memory, counts)

    def simulate(
        self,
        gpu: str | os.PathLike[str] | None = None,
        scheduler: str | BlockScheduler = DEFAULT_SCHEDULER,
        overrides: Mapping[str, Any] | None = None,
        costs: CostOverrides | None = None,
        progress: Progress | None = None,
    ) -> TimedResult:
        """`overrides` changes settings of the GPU, and `costs` the instructions on some lines."""
        setup = self._setup(gpu, scheduler, overrides, costs)
        simulation = Simulation(setup)
        simulation.advance(progress=progress)
        memory, timings = simulation.memory, simulation.timings()
        return TimedResult(
            self.launch_file,
            memory,
            timings,
            setup.gpu,
            simulation.timeline(),
        )

    def debug(
        self,
        gpu: str | os.PathLike[str] | None = None,
        scheduler: str | BlockScheduler = DEFAULT_SCHEDULER,
        overrides: Mapping[str, Any] | None = None,
        costs: CostOverrides | None = None,
    ) -> Debugger:
        """The same simulation, standing at cycle 0."""
        return Debugger(self._setup(gpu, scheduler, overrides, costs))

    def locality(
        self, granularity: int = 32, launch: int = 0, progress: Progress | None = None
    ) -> Locality:
        recorder = Recorder(self.plan, launch, granularity)
        return recorder.record(progress, self.endless_after)

    def caption(self, launch: int | None, gpu: Gpu | None = None) -> str:
        """What a chart of that launch, or of them all, shows."""
        launches = self.plan.launches if launch is None else [self.plan.launch(launch)]
        text = ", ".join(dict.fromkeys(launch.name for launch in launches))
        text += f" on {gpu.name}" if gpu else ""
        return f"{text} (guessed launch)" if self.launch_file.is_guessed else text

    def _setup(
        self,
        gpu: str | os.PathLike[str] | None,
        scheduler: str | BlockScheduler,
        overrides: Mapping[str, Any] | None,
        costs: CostOverrides | None,
    ) -> Setup:
        profile = load_gpu(self._own_gpu() if gpu is None else os.fspath(gpu), overrides)
        place = find_scheduler(scheduler) if isinstance(scheduler, str) else scheduler
        return Setup(self.plan, profile, place, costs or {}, self.endless_after)

    def _own_gpu(self) -> str:
        name = self.launch_file.spec.gpu or DEFAULT_GPU
        name = str(self.launch_file.resolve(name)) if is_toml(name) else name
        try:
            if not find_gpu(name).is_file():
                raise GuruError("there is no such file", Path(name))
        except GuruError as error:
            raise self.launch_file.error(("gpu",), str(error)) from None
        return name
