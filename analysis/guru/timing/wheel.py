"""The timing wheel: which schedulers are due in each of the coming cycles.

Waking a scheduler that has nothing to do is harmless, so nothing is ever taken off the wheel, and
a time beyond its reach is just brought forward.
"""

from guru.native.functions import lowest_bit, native
from guru.timing.state import NEVER, WHEEL_CYCLES, Model, Scheduler


@native
def wake(model: Model, scheduler: Scheduler, cycle: int) -> None:
    if cycle < NEVER:
        spoke = min(cycle, model.now + WHEEL_CYCLES - 1) & WHEEL_CYCLES - 1
        word = scheduler.number >> 6
        model.wheel[spoke * model.wheel_words + word] |= 1 << (scheduler.number & 63)
        model.wheel_summary[spoke] |= 1 << word


@native
def take_due(model: Model) -> int:
    """The lowest-numbered scheduler that is due now, or -1."""
    spoke = model.now & WHEEL_CYCLES - 1
    summary = model.wheel_summary[spoke]
    if summary == 0:
        return -1
    index = spoke * model.wheel_words + lowest_bit(summary)
    due = model.wheel[index]
    model.wheel[index] = due & due - 1
    if due & due - 1 == 0:
        model.wheel_summary[spoke] = summary & summary - 1
    return lowest_bit(summary) << 6 | lowest_bit(due)


@native
def skip_idle_cycles(model: Model, limit: int) -> None:
    """Move on by at least one cycle, to the next with work or to `limit`."""
    cycle = model.now + 1
    while cycle < limit and model.wheel_summary[cycle & WHEEL_CYCLES - 1] == 0:
        cycle += 1
    model.now = cycle
