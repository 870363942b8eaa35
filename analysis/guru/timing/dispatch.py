"""Hands thread blocks to compute units that have room, and notes when each starts and ends."""

from guru.execute.blocks import block_in, start_block
from guru.execute.state import LANES, Machine, Stop, ThreadBlock
from guru.execute.warps import warp_of
from guru.native.functions import clear_bytes, native, record_at
from guru.native.records import address_of
from guru.timing.load_store import moment
from guru.timing.scoreboard import await_next
from guru.timing.state import NEVER, Model, Stall, Timer
from guru.timing.wheel import wake


@native
def timer_of(model: Model, machine: Machine, slot: int, index: int) -> Timer:
    number = slot * machine.warps_per_block + index
    return record_at(Timer, address_of(model.timers) + number * model.timer_bytes)


@native
def _start(model: Model, machine: Machine, unit: int, index: int) -> None:
    place = 0
    while block_in(machine, unit * model.slots_per_unit + place).running:
        place += 1
    slot, first_warp = unit * model.slots_per_unit + place, place * machine.warps_per_block
    start_block(machine, slot, index, unit, first_warp)
    task = model.tasks[index]
    task.start, task.end, task.unit, task.slot = model.now, -1, unit, place
    model.units[unit].resident += 1
    model.dispatched += 1
    if model.pause_identity // LANES == index and model.pause_executed == 0:
        machine.stop, model.has_paused = Stop.PAUSED, True
    for number in range(machine.warps_per_block):
        position, which = divmod(first_warp + number, model.schedulers_per_unit)
        scheduler = model.schedulers[unit * model.schedulers_per_unit + which]
        scheduler.age[position] = model.dispatched
        timer = timer_of(model, machine, slot, number)
        clear_bytes(address_of(timer), model.timer_bytes)
        timer.warp = address_of(warp_of(machine, block_in(machine, slot), number))
        timer.scheduler, timer.position = address_of(scheduler), position
        timer.identity = index * LANES + number
        timer.started = timer.since = model.now
        timer.resume = moment(model.now + model.start_cycles, Stall.DISPATCH)
        await_next(model, timer)
        wake(model, scheduler, model.now + model.start_cycles)


@native
def dispatch(model: Model, machine: Machine) -> None:
    """Start one thread block, on the first unit after the last one that has room and work."""
    unit = model.last_unit
    model.next_dispatch = NEVER
    for _ in range(model.unit_count if model.dispatched < machine.thread_blocks else 0):
        unit = unit + 1 if unit + 1 < model.unit_count else 0
        queue = model.queues[model.units[unit].queue]
        if model.units[unit].resident < model.slots_per_unit and queue.next < queue.end:
            _start(model, machine, unit, model.order[queue.next])
            queue.next += 1
            model.last_unit = unit
            model.next_dispatch = model.dispatcher_free = model.now + model.dispatch_cycles
            return


@native
def retire(model: Model, block: ThreadBlock) -> None:
    task = model.tasks[block.index]
    task.end = model.now + 1
    model.units[task.unit].resident -= 1
    model.finished += 1
    model.next_dispatch = max(model.dispatcher_free, model.now + 1)
