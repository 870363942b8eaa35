"""A warp's loads, stores and atomics. Every lane is checked before any byte moves."""

import numpy as np

from guru.execute.addresses import LOCAL_WINDOW
from guru.execute.state import (
    FRAME_ALIGN,
    LANES,
    Access,
    Machine,
    Operation,
    Region,
    Space,
    Stop,
    Warp,
)
from guru.execute.warps import fail, set_lanes
from guru.native.functions import call, lowest_bit, native, vectorised
from guru.native.lanes import Lanes, Row
from guru.native.records import address_of


@vectorised
def _from_wide(addresses: Row, row: Lanes, offset: Lanes, mask: Lanes, window: Lanes) -> None:
    addresses.store((row.load(np.int64, LANES) + offset & mask) + window)


@vectorised
def _from_narrow(addresses: Row, row: Lanes, offset: Lanes, window: Lanes) -> None:
    addresses.store((row.load(np.uint32, LANES) + offset).astype(np.int64) + window)


@vectorised
def _misaligned(addresses: Row, size_bytes: Lanes) -> Lanes:
    return (addresses.load() & size_bytes - 1 != 0).pack()


@vectorised
def _within(addresses: Row, first: Lanes, last: Lanes) -> Lanes:
    lanes = addresses.load()
    return ((lanes >= first) & (lanes <= last)).pack()


@vectorised
def _translate(host: Row, addresses: Row, lanes: Lanes, to_host: Lanes) -> None:
    host.store(addresses.load() + to_host, lanes)


def _stack_address(stack: Lanes, lane: Lanes, offset: Lanes) -> Lanes:
    within = offset & FRAME_ALIGN - 1
    return (offset - within) * LANES + lane * FRAME_ALIGN + within + stack


@vectorised
def stack_address(stack: Lanes, lane: Lanes, offset: Lanes) -> Lanes:
    """Where a byte of a lane's stack lies on the host."""
    return _stack_address(stack, lane, offset)


@vectorised
def _translate_local(
    host: Row, addresses: Row, lanes: Lanes, stack: Lanes, frames: Row, room: Lanes
) -> Lanes:
    """Returns the lanes that stay below the end of their own innermost frame."""
    offsets = addresses.load() - LOCAL_WINDOW
    host.store(_stack_address(stack, offsets.lane_numbers(), offsets), lanes)
    return (offsets <= frames.load().astype(np.int64) + room).pack()


@native
def _region_for(machine: Machine, operation: Operation, address: int) -> Region:
    """The last region that starts at or below the address."""
    guess = machine.regions[operation.region]
    if guess.start <= address < guess.end:
        return guess
    low, high = 0, machine.region_count
    while high - low > 1:
        middle = (low + high) >> 1
        if machine.regions[middle].start <= address:
            low = middle
        else:
            high = middle
    operation.region = low
    return machine.regions[low]


@native
def _find_addresses(access: Access, warp: Warp, operation: Operation) -> None:
    addresses, source = access.address, operation.first
    row = address_of(warp) + source.row
    if source.row == 0:
        set_lanes(addresses, -1, source.offset + operation.window)
    elif source.is_wide:
        _from_wide(addresses, row, source.offset, operation.address_mask, operation.window)
    else:
        _from_narrow(addresses, row, source.offset, operation.window)


@native
def access_memory(machine: Machine, warp: Warp, operation: Operation, lanes: int) -> bool:
    """Returns False on a fault."""
    if lanes == 0:
        return True
    access, size = machine.accesses[machine.access_count], operation.size_bytes
    machine.access_count += 1
    access.operation = address_of(operation)
    _find_addresses(access, warp, operation)
    set_lanes(access.lanes, -1, 0)
    is_generic = operation.space == Space.GENERIC
    unplaced = lanes
    while unplaced:  # once for each region that the warp touches, so nearly always once
        lane = lowest_bit(unplaced)
        region = _region_for(machine, operation, access.address[lane])
        inside = _within(access.address, region.start, region.end - size) & unplaced
        if region.space == Space.LOCAL:
            room = operation.frame_bytes - size
            inside &= _translate_local(
                access.host, access.address, inside, warp.stack, warp.frame, room
            )
        else:
            own = warp.block if region.space == Space.SHARED else 0
            _translate(access.host, access.address, inside, region.to_host + own)
        if not inside >> lane & 1 or not (is_generic or operation.space == region.space):
            fail(machine, warp, Stop.OUT_OF_BOUNDS, lane, access.address[lane])
            return False
        if operation.writes and region.space >= Space.CONST:
            fail(machine, warp, Stop.READ_ONLY, lane, access.address[lane])
            return False
        access.lanes[region.space] |= inside
        unplaced &= ~inside
    misaligned = _misaligned(access.address, size) & lanes
    if misaligned:
        lane = lowest_bit(misaligned)
        fail(machine, warp, Stop.MISALIGNED, lane, access.address[lane])
        return False
    if machine.observer and call(machine.observer, machine.observer_state, warp, operation, access):
        machine.stop = Stop.PAUSED
    call(operation.handler, warp, operation.operands, lanes, access.host)
    return True
