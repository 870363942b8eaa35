"""Calls and returns, lane by lane.

All functions share one register file. The caller moves its live registers and the arguments to
the lane's stack, which makes recursion and calls through pointers no different from other calls.
"""

from guru.execute.addresses import FUNCTION_BYTES, FUNCTION_WINDOW
from guru.execute.memory import stack_address
from guru.execute.state import (
    FRAME_ALIGN,
    LANES,
    Machine,
    Operation,
    Place,
    Range,
    Stop,
    Warp,
)
from guru.execute.warps import fail, park, regroup, value_of
from guru.native.functions import (
    load_i64,
    load_u8,
    load_u32,
    lowest_bit,
    native,
    store_i64,
    store_u8,
    store_u32,
)
from guru.native.records import address_of


@native
def _copy(warp: Warp, lane: int, source: int, target: int, size_bytes: int) -> None:
    for byte in range(size_bytes):
        value = load_u8(stack_address(warp.stack, lane, source + byte))
        store_u8(stack_address(warp.stack, lane, target + byte), value)


@native
def _spill(machine: Machine, warp: Warp, lane: int, transfers: Range) -> None:
    frame = warp.frame[lane]
    for index in range(transfers.start, transfers.stop):
        transfer = machine.transfers[index]
        offset = frame + transfer.stack_offset
        home = stack_address(warp.stack, lane, offset)
        register = address_of(warp) + transfer.word
        if transfer.place == Place.NARROW:
            store_u32(home, load_u32(register + 4 * lane))
        elif transfer.place == Place.WIDE:
            store_i64(home, load_i64(register + 8 * lane))
        elif transfer.place == Place.PREDICATE:
            store_u32(home, load_u32(register) >> lane & 1)
        elif transfer.place == Place.FRAME:
            _copy(warp, lane, frame + transfer.word, offset, transfer.size_bytes)
        else:
            store_i64(home, transfer.word)


@native
def _fill(machine: Machine, warp: Warp, lane: int, transfers: Range) -> None:
    frame = warp.frame[lane]
    for index in range(transfers.start, transfers.stop):
        transfer = machine.transfers[index]
        offset = frame + transfer.stack_offset
        home = stack_address(warp.stack, lane, offset)
        register = address_of(warp) + transfer.word
        if transfer.place == Place.NARROW:
            store_u32(register + 4 * lane, load_u32(home))
        elif transfer.place == Place.WIDE:
            store_i64(register + 8 * lane, load_i64(home))
        elif transfer.place == Place.PREDICATE:
            store_u32(register, load_u32(register) & ~(1 << lane) | (load_u32(home) & 1) << lane)
        elif transfer.place == Place.FRAME:
            _copy(warp, lane, offset, frame + transfer.word, transfer.size_bytes)


@native
def _return_address(machine: Machine, warp: Warp, lane: int) -> int:
    """It lies beyond the frames, where no store of the kernel can reach it."""
    position = warp.frame[lane] // FRAME_ALIGN * LANES + lane
    return warp.stack + machine.stack_bytes * LANES + 4 * position


@native
def _frame_stride(site: Operation) -> int:
    return site.frame_bytes + FRAME_ALIGN - 1 & -FRAME_ALIGN


@native
def _callee(machine: Machine, warp: Warp, site: Operation, lane: int) -> int:
    """The index of the routine that a lane calls, or -1 if its pointer leads to none that fits."""
    index, rest = divmod(value_of(site.first, warp, lane) - FUNCTION_WINDOW, FUNCTION_BYTES)
    if rest or not 0 <= index < machine.routine_count:
        return -1
    routine = machine.routines[index]
    return index if routine.entry >= 0 and routine.argument_bytes == site.argument_bytes else -1


@native
def enter(machine: Machine, warp: Warp, site: Operation, lanes: int) -> None:
    for lane in range(LANES):
        if lanes >> lane & 1:
            index = _callee(machine, warp, site, lane)
            if index < 0:
                fail(machine, warp, Stop.BAD_TARGET, lane, value_of(site.first, warp, lane))
                return
            end = warp.frame[lane] + _frame_stride(site) + machine.routines[index].frame_bytes
            if end > machine.stack_bytes:
                fail(machine, warp, Stop.STACK_OVERFLOW, lane, machine.stack_bytes)
                return
    while lanes:
        lane = lowest_bit(lanes)
        routine = machine.routines[_callee(machine, warp, site, lane)]
        _spill(machine, warp, lane, site.before)
        warp.frame[lane] += _frame_stride(site)
        store_u32(_return_address(machine, warp, lane), warp.pc)
        _fill(machine, warp, lane, routine.prologue)
        park(warp, 1 << lane, routine.entry)
        lanes &= lanes - 1
    park(warp, warp.active, site.next)
    regroup(warp)


@native
def leave(machine: Machine, warp: Warp, operation: Operation, lanes: int) -> None:
    while lanes:
        lane = lowest_bit(lanes)
        _spill(machine, warp, lane, operation.before)
        site = machine.code[load_u32(_return_address(machine, warp, lane))]
        warp.frame[lane] -= _frame_stride(site)
        _fill(machine, warp, lane, site.after)
        park(warp, 1 << lane, site.next)
        lanes &= lanes - 1
    park(warp, warp.active, operation.next)
    regroup(warp)
