"""Notes the global bytes that each thread block touches, as a memory-access observer."""

from typing import Annotated

import numpy as np

from guru.execute.addresses import ADDRESS_BITS
from guru.execute.state import LANES, Access, Operation, Space, ThreadBlock, Warp
from guru.execute.warps import lanes_equal_to
from guru.native.functions import Entry, lowest_bit, native, record_at, vectorised
from guru.native.lanes import Lanes, Row
from guru.native.records import I64, U32, Record, Table

PIECE_SHIFT = 6  # a piece is 64 bytes, with one bit for each
WRITE_SHIFT = 62  # a position is: is it written, the thread block, the address
TABLE_SHIFT = 17
TABLE_SIZE = 1 << TABLE_SHIFT


class Piece(Record):
    position: I64  # 0 for an empty entry
    touched: I64


class Touches(Record):
    """A hash table, so that bytes which a thread block touches again take no more room."""

    pieces_of_lanes: Annotated[Table[U32], LANES]
    pieces: Table[Piece]
    count: I64
    # By program counter, the first and the latest address; they tell which buffer it uses.
    first_addresses: Table[I64]
    last_addresses: Table[I64]


@vectorised
def _find_pieces(pieces: Row, addresses: Row) -> None:
    pieces.store(addresses.load() >> PIECE_SHIFT)


@vectorised
def _bytes_touched(addresses: Row, lanes: Lanes, size_bytes: Lanes) -> Lanes:
    """An access is aligned and at most 32 bytes, so it never leaves its piece."""
    offsets = addresses.load().astype(np.uint64) & (1 << PIECE_SHIFT) - 1
    return (((1 << size_bytes) - 1) << offsets).reduce("or", lanes)


@native
def _note(touches: Touches, position: int, touched: int) -> None:
    index = position * 0x2545_F491_4F6C_DD1D >> 64 - TABLE_SHIFT & TABLE_SIZE - 1
    while touches.pieces[index].position and touches.pieces[index].position != position:
        index = index + 1 & TABLE_SIZE - 1
    piece = touches.pieces[index]
    touches.count += piece.position == 0
    piece.position = position
    piece.touched |= touched


@Entry
def note_access(touches: Touches, warp: Warp, operation: Operation, access: Access) -> int:
    """Pauses the run when the table is half full."""
    addresses, lanes = access.address, access.lanes[Space.GLOBAL]
    if lanes:
        touches.last_addresses[warp.pc] = addresses[lowest_bit(lanes)]
        if touches.first_addresses[warp.pc] == 0:
            touches.first_addresses[warp.pc] = touches.last_addresses[warp.pc]
        _find_pieces(touches.pieces_of_lanes, addresses)
    owner = record_at(ThreadBlock, warp.block).index << ADDRESS_BITS
    while lanes:
        piece = touches.pieces_of_lanes[lowest_bit(lanes)]
        here = lanes_equal_to(touches.pieces_of_lanes, piece) & lanes
        touched = _bytes_touched(addresses, here, operation.size_bytes)
        if operation.reads:
            _note(touches, owner | piece << PIECE_SHIFT, touched)
        if operation.writes:
            _note(touches, 1 << WRITE_SHIFT | owner | piece << PIECE_SHIFT, touched)
        lanes &= ~here
    return 2 * touches.count > TABLE_SIZE
