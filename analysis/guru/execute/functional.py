"""Running for values only, in the order that suits the host's caches.

One thread block runs at a time, and each of its warps for a long turn. Only a thread block that
keeps spinning gives way to another, so those that wait for each other all get to start.
"""

from guru.execute.blocks import block_in, start_block
from guru.execute.state import PATIENCE, Machine, Stop, ThreadBlock, Warp
from guru.execute.step import check_for_progress, step
from guru.execute.warps import warp_of
from guru.native.functions import Entry, native
from guru.native.records import I64, Record

WARP_TURN_INSTRUCTIONS = 4096
WARP_TURN_SPIN = PATIENCE
BLOCK_TURN_SPIN = 256 * PATIENCE


class Turns(Record):
    """Whose turn it is. Kept here so that pausing a run does not change its order."""

    started: I64
    finished: I64
    slot: I64
    slots_in_use: I64
    block_spin_limit: I64
    warp: I64
    warp_spin_limit: I64
    warp_instructions_left: I64


@native
def _run_warp(machine: Machine, turns: Turns, warp: Warp) -> None:
    left, spin_limit = turns.warp_instructions_left, turns.warp_spin_limit
    while left and warp.active and machine.spin < spin_limit and machine.stop == Stop.RUNNING:
        machine.clock = machine.executed
        step(machine, warp)
        left -= 1
    turns.warp_instructions_left = left
    check_for_progress(machine, warp)


@native
def _next_warp(machine: Machine, turns: Turns) -> None:
    turns.warp = turns.warp + 1 if turns.warp + 1 < machine.warps_per_block else 0
    turns.warp_spin_limit = machine.spin + WARP_TURN_SPIN
    turns.warp_instructions_left = WARP_TURN_INSTRUCTIONS


@native
def _switch_to(machine: Machine, turns: Turns, slot: int) -> None:
    turns.slot = slot
    turns.slots_in_use = max(turns.slots_in_use, slot + 1)
    turns.block_spin_limit = machine.spin + BLOCK_TURN_SPIN
    turns.warp = -1
    _next_warp(machine, turns)


@native
def _next_slot(machine: Machine, turns: Turns) -> int:
    may_grow = turns.started < machine.thread_blocks
    slots = machine.slot_count if may_grow else turns.slots_in_use
    return turns.slot + 1 if turns.slot + 1 < slots else 0


@native
def _take_turn(machine: Machine, turns: Turns, block: ThreadBlock) -> None:
    _run_warp(machine, turns, warp_of(machine, block, turns.warp))
    if block.running == 0:
        turns.finished += 1
    elif machine.stop == Stop.RUNNING:
        _next_warp(machine, turns)
        if turns.warp == 0 and machine.spin >= turns.block_spin_limit:
            _switch_to(machine, turns, _next_slot(machine, turns))


@Entry
def run_some(machine: Machine, turns: Turns, instructions: int) -> int:
    """Run for about that many warp instructions, or until the machine stops."""
    machine.stop = Stop.RUNNING
    limit = machine.executed + instructions
    while machine.stop == Stop.RUNNING and machine.executed < limit:
        block = block_in(machine, turns.slot)
        if block.running:
            _take_turn(machine, turns, block)
        elif turns.started < machine.thread_blocks:
            start_block(machine, turns.slot, turns.started, 0, 0)
            turns.started += 1
            _switch_to(machine, turns, turns.slot)
        elif turns.finished < machine.thread_blocks:
            _switch_to(machine, turns, _next_slot(machine, turns))
        else:
            machine.stop = Stop.FINISHED
    return machine.stop
