"""Thread-block schedulers. Each only makes a `Placement`, which the dispatcher follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from guru.errors import GuruError, suggest
from guru.execute.plan import Launch
from guru.timing.profile import Gpu


@dataclass(frozen=True)
class Placement:
    """Thread blocks in the order in which they start.

    With one queue, the next goes to the next compute unit that has room. With a queue for each
    compute unit, each takes only its own.
    """

    queues: Sequence[Sequence[int] | NDArray[np.integer]]

    def order(self, launch: Launch, gpu: Gpu) -> NDArray[np.int32]:
        """The queues end to end, once they are known to hold each thread block once."""
        count, units = launch.spec.thread_blocks, gpu.compute_unit.count
        if len(self.queues) not in (1, units):
            raise GuruError(f"a placement needs 1 queue or {units}, not {len(self.queues)}")
        order = np.concatenate([np.asarray(queue, np.int64) for queue in self.queues])
        if not np.array_equal(np.sort(order), np.arange(count)):
            raise GuruError(f"a placement must hold each of the {count:,} thread blocks once")
        return order.astype(np.int32)


BlockScheduler = Callable[[Launch, Gpu], Placement]

SCHEDULERS: dict[str, BlockScheduler] = {
    "round-robin": lambda launch, gpu: Placement([np.arange(launch.spec.thread_blocks)]),
}
DEFAULT_SCHEDULER = "round-robin"


def find_scheduler(name: str) -> BlockScheduler:
    if name.lower() not in SCHEDULERS:
        raise GuruError(f"there is no scheduler {name}; {suggest(name.lower(), SCHEDULERS)}")
    return SCHEDULERS[name.lower()]
