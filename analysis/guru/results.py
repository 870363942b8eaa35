"""What `Program.run` and `Program.simulate` return."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guru.errors import GuruError
from guru.execute.device import Memory
from guru.execute.run import LaunchCounts
from guru.files import replacing
from guru.launch.file import LaunchFile
from guru.timing.profile import Gpu
from guru.timing.results import LaunchTiming
from guru.trace.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Result:
    launch_file: LaunchFile
    memory: Memory  # after the last launch
    launches: Sequence[LaunchCounts]

    @property
    def buffers(self) -> dict[str, NDArray[Any]]:
        return self.memory.buffers

    @property
    def variables(self) -> dict[str, NDArray[np.uint8]]:
        """The bytes of the module's variables that the kernels use."""
        return {variable.name: data for variable, data in self.memory.variables.items()}

    @property
    def output(self) -> str:
        """Of printf."""
        return self.memory.output_text

    def to_dict(self) -> dict[str, Any]:
        launches = [launch.to_dict() for launch in self.launches]
        return {"guessed": self.launch_file.is_guessed, "launches": launches, "output": self.output}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write each buffer as NAME.npy. The launch file's own inputs are never replaced."""
        paths = {name: Path(folder, f"{name}.npy") for name in self.buffers}
        specs = self.launch_file.spec.buffers.values()
        inputs = [self.launch_file.resolve(spec.file) for spec in specs if spec.file]
        for path in filter(Path.exists, paths.values()):
            if any(source.exists() and source.samefile(path) for source in inputs):
                raise GuruError("this is an input of the launch; save to another folder", path)
        for name, path in paths.items():
            data = self.buffers[name]
            is_foreign = data.dtype.type.__module__ == "ml_dtypes"  # .npy cannot name these
            with replacing(path) as file:
                np.save(file, data.view(f"V{data.itemsize}") if is_foreign else data)


@dataclass(frozen=True, eq=False)
class TimedResult(Result):
    launches: Sequence[LaunchTiming]
    gpu: Gpu
    timeline: Timeline

    @property
    def cycles(self) -> int:
        return self.timeline.cycles

    @property
    def time_us(self) -> float:
        return self.cycles / self.gpu.clock_mhz

    def to_dict(self) -> dict[str, Any]:
        totals = {"gpu": self.gpu.name, "cycles": self.cycles, "time_us": self.time_us}
        return totals | super().to_dict()
