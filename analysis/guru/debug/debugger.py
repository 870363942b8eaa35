"""Moves through a simulation. Going back starts it again and replays, since runs repeat exactly."""

from typing import Any, final

from numpy.typing import NDArray

from guru.debug.warps import RegisterValues, WarpState, registers_of, warp_state
from guru.errors import GuruError, suggest
from guru.execute.run import Progress
from guru.timing.simulation import Setup, Simulation, WarpId
from guru.timing.state import NEVER


@final
class Debugger:
    """At cycle n, all that issued before n has taken effect. A kernel fault is raised by the move
    that reaches it, and leaves the debugger at the faulting instruction."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.simulation = Simulation(setup)

    @property
    def cycle(self) -> int:
        return self.simulation.cycle

    @property
    def is_finished(self) -> bool:
        return self.simulation.is_finished

    def seek(self, cycle: int, progress: Progress | None = None) -> None:
        """Land exactly on a cycle, or on the end of the run if that comes first."""
        if cycle < 0:
            raise GuruError(f"there is no cycle {cycle}; they start at 0")
        if cycle < self.cycle + self.simulation.is_mid_cycle:
            self.simulation = Simulation(self.setup)
        self.simulation.advance(min(int(cycle), NEVER), progress)

    def step(self, cycles: int = 1) -> None:
        self.seek(max(self.cycle + cycles, 0))

    def run(self, progress: Progress | None = None) -> None:
        self.simulation.advance(progress=progress)

    def step_instruction(self, thread_block: int = 0, warp: int = 0, launch: int = 0) -> None:
        """Run until that warp has executed one more PTX instruction."""
        state = self.warp(thread_block, warp, launch)
        if state.status != "finished":
            self.seek_instruction(state.id, state.executed + 1)

    def seek_instruction(self, id: WarpId, count: int, progress: Progress | None = None) -> None:
        """Land just after the warp's `count`th instruction, or its last if it has fewer. For a
        count of 0, land just after its thread block has started."""
        state = warp_state(self.simulation, self._checked(id))
        if state.executed > count or state.status == "finished":
            self.simulation = Simulation(self.setup)
        elif state.executed == count and state.status != "not started":
            return
        self.simulation.advance(progress=progress, pause_at=(id, count))

    def seek_last_instruction(self, id: WarpId, progress: Progress | None = None) -> None:
        """Land where the warp has one instruction left."""
        self.seek_instruction(id, NEVER, progress)
        self.seek_instruction(id, self.simulation.model.pause_executed - 1, progress)

    def _checked(self, id: WarpId) -> WarpId:
        launch = self.setup.plan.launch(id.launch)
        blocks, warps = launch.spec.thread_blocks, launch.warps_per_block
        if not (0 <= id.thread_block < blocks and 0 <= id.warp < warps):
            raise GuruError(
                f"there is no warp {id.warp} of thread block {id.thread_block}; "
                f"the launch has {blocks:,} thread blocks of {warps} warps"
            )
        return id

    def buffer(self, name: str) -> NDArray[Any]:
        """A copy of its contents at this cycle."""
        buffers = self.simulation.memory.buffers
        if name not in buffers:
            raise GuruError(f"there is no buffer {name}; {suggest(name, buffers)}")
        return buffers[name].copy()

    def warp(self, thread_block: int = 0, warp: int = 0, launch: int = 0) -> WarpState:
        return warp_state(self.simulation, self._checked(WarpId(launch, thread_block, warp)))

    def registers(
        self, thread_block: int = 0, warp: int = 0, launch: int = 0
    ) -> list[RegisterValues]:
        return registers_of(self.simulation, self._checked(WarpId(launch, thread_block, warp)))
