"""Everything that the engine knows while a kernel runs. All of it lies in NumPy arrays.

Each resident thread block has a slot: its `ThreadBlock`, its shared memory, then its warps. Each
`Warp` is followed by its registers, so an operand is an offset from the warp's own address.
"""

from enum import IntEnum
from typing import Annotated

from guru.native.records import I32, I64, U8, U32, Flag, Record, Table

LANES = 32
ALL_LANES = 0xFFFF_FFFF
NOWHERE = 0x7FFF_FFFF  # later than every program counter
BARRIERS = 16
MAX_ACCESSES = 64  # of one instruction
FRAME_ALIGN = 32  # a stack interleaves its lanes in pieces of this size, the widest access
PATIENCE = 1 << 16  # the `spin` that some lanes may gather before the warp's others get a turn


class Kind(IntEnum):
    COMPUTE = 0
    MEMORY = 1
    BRANCH = 2
    CLOCK = 3  # a computation that reads %clock
    COLLECTIVE = 4  # waits for the lanes of a member mask
    BARRIER = 5
    BRANCH_TABLE = 6
    CALL = 7
    RETURN = 8
    EXIT = 9
    TRAP = 10
    SEQUENCE = 11  # several parts, all in one step
    SYSTEM_CALL = 12  # printf and assert, which Python carries out


class Space(IntEnum):
    GLOBAL = 0
    SHARED = 1
    LOCAL = 2
    CONST = 3
    PARAM = 4
    GENERIC = 5


class Place(IntEnum):
    """Where an operand lies. Its word is an offset from there, or the value itself."""

    NARROW = 0  # a row of 32-bit lanes after the warp
    WIDE = 1  # a row of 64-bit lanes
    PREDICATE = 2  # one bit a lane
    NOT_PREDICATE = 3
    IMMEDIATE = 4
    WARP = 5  # a field of the warp
    THREAD = 6  # a row of `ThreadNumbers`
    CONSTANT = 7  # in `LaunchConstants`, or the kernel's parameters after them
    FRAME = 8  # the address of something in the lane's call frame
    SINK = 9


class Stop(IntEnum):
    """Why the engine has returned. All from `OUT_OF_BOUNDS` on are faults."""

    RUNNING = 0
    FINISHED = 1
    PAUSED = 2
    SYSTEM_CALL = 3
    OUT_OF_BOUNDS = 4
    MISALIGNED = 5
    READ_ONLY = 6
    TRAP = 7
    DEADLOCK = 8
    BAD_BARRIER = 9
    BAD_TARGET = 10
    STACK_OVERFLOW = 11
    ENDLESS = 12


class Source(Record):
    """A number that the engine itself reads from each lane: a row, if any, plus an offset."""

    row: I32
    is_wide: Flag
    offset: I64


class Range(Record):
    start: I32
    stop: I32


class Operation(Record, multiple_of=64):
    """One PTX instruction, lowered."""

    handler: I64  # the machine code that does its work on 32 lanes; 0 if there is none
    operands: I64  # the address of its operands' words
    executions: I64
    lane_executions: I64
    next: I32
    target: I32
    guard: I32  # the offset of a predicate
    guard_flip: U32
    kind: U8
    spin: I32  # how much taking this branch suggests that the lanes wait for something
    next_spin: I32  # likewise, for not taking it

    first: Source  # an address, member mask, barrier, function pointer or index into a table
    second: Source  # the threads that a barrier waits for (0 for all), or a collective's value

    space: U8
    size_bytes: I32
    reads: Flag
    writes: Flag
    signals: Flag  # may be the write that other lanes of the warp are spinning on
    region: I32  # the one last touched, to try first
    address_mask: I64
    window: I64

    parts: Range  # in `Machine.parts`; one of kind `BRANCH` skips to `target` if no lane passes
    meeting: I32  # collectives of one form may pair up from different places; 0 if this cannot
    prints: Flag
    arrives_only: Flag
    votes: I32  # the predicate that a barrier or a vote reduces
    votes_flip: U32

    frame_bytes: I32  # of the function that the instruction is in
    argument_bytes: I32
    before: Range  # transfers into the stack, or a branch table's targets
    after: Range  # transfers out of it, once a call has returned


class Transfer(Record):
    """A value that crosses a call: between a `Place` and the stack."""

    place: U8
    word: I64
    stack_offset: I32  # from the frame of the function that makes the transfer
    size_bytes: I32


class Routine(Record):
    entry: I32  # -1 for a function that this kernel was not linked with
    frame_bytes: I32
    argument_bytes: I32
    prologue: Range


class ThreadNumbers(Record):
    """The special registers that differ between lanes, for one warp of any thread block."""

    tid_x: Annotated[Table[U32], LANES]
    tid_y: Annotated[Table[U32], LANES]
    tid_z: Annotated[Table[U32], LANES]
    laneid: Annotated[Table[U32], LANES]
    lanemask_eq: Annotated[Table[U32], LANES]
    lanemask_lt: Annotated[Table[U32], LANES]
    lanemask_le: Annotated[Table[U32], LANES]
    lanemask_gt: Annotated[Table[U32], LANES]
    lanemask_ge: Annotated[Table[U32], LANES]


class LaunchConstants(Record, multiple_of=64):
    """The special registers that are the same for the whole launch."""

    ntid_x: I64
    ntid_y: I64
    ntid_z: I64
    nctaid_x: I64
    nctaid_y: I64
    nctaid_z: I64
    nsmid: I64
    nwarpid: I64
    gridid: I64
    dynamic_smem_size: I64
    total_smem_size: I64


class Warp(Record):
    """The `active` lanes are at `pc`. Every other live lane is parked at its own `lane_pc`."""

    lane_pc: Annotated[Table[I32], LANES]
    frame: Annotated[Table[U32], LANES]
    offered: Annotated[Table[I64], LANES]  # the values of the `visitors`

    ctaid_x: I64
    ctaid_y: I64
    ctaid_z: I64
    smid: I64
    warpid: I64
    clock: I64
    globaltimer: I64
    constants: I64
    numbers: I64

    stack: I64
    voters: I64  # the threads that reached the last reducing barrier, and
    votes: I64  # those of them whose predicate was true
    stuck_at: I64  # the value of `executed` for which `stuck` holds
    stuck: U32  # lanes that found their partners missing at a collective
    excused: U32  # lanes whose collective was carried out when their partners reached another
    visitors: U32  # during such a meeting, the lanes of all its places
    blocked: U32  # lanes at a barrier
    yielded: U32  # lanes that let the others go first
    spin: I32
    fewest_spinning: I32
    barrier: I32
    index: I32

    # What every instruction reads shares a host cache line with the first predicates.
    block: I64
    executed: I64
    pc: I32
    join_pc: I32  # the earliest parked lane that may run; passing it means regrouping
    active: U32
    alive: U32
    always: U32  # the guard of an unguarded instruction


class Barrier(Record):
    arrived: I32  # warps
    expected: I32  # warps; 0 for all that are running
    waiting: U32  # one bit a warp
    voters: I32
    votes: I32


class ThreadBlock(Record, multiple_of=64):
    index: I64  # in the grid, x fastest
    slot: I32
    running: I32  # warps that have not exited
    waiting: I32  # of those, the ones at a barrier
    released: U32  # warps that a barrier has let go, for the timing model to wake
    barriers: Annotated[Table[Barrier], BARRIERS]


class Region(Record):
    """Generic addresses that may be touched, exact to the byte."""

    start: I64
    end: I64
    to_host: I64  # added to an address; for shared memory, so is the thread block's own address
    space: U8


class Access(Record, multiple_of=64):
    """One warp's memory instruction, as the observer and the timing model see it."""

    address: Annotated[Table[I64], LANES]  # generic
    host: Annotated[Table[I64], LANES]
    lanes: Annotated[Table[U32], 8]  # by `Space`
    operation: I64  # the address of the instruction, or of its part


class Fault(Record):
    """For a system call, `value` is the lanes that make it."""

    warp: I64
    pc: I32
    lane: I32
    value: I64  # the address, barrier or target at fault


class Machine(Record):
    accesses: Table[Access]  # those of the latest instruction
    access_count: I64
    code: Table[Operation]
    parts: Table[Operation]
    stop: I64
    executed: I64
    clock: I64
    clock_mhz: I64
    spin: I64
    is_printing: Flag  # until the limit on output is reached

    regions: Table[Region]
    region_count: I64
    # Called as observer(observer_state, warp, operation, access) before every access that is
    # about to succeed. A result other than 0 pauses the engine once the instruction is done.
    observer: I64
    observer_state: I64

    routines: Table[Routine]
    routine_count: I64
    transfers: Table[Transfer]
    branch_targets: Table[I32]
    entry: I64

    constants: Table[LaunchConstants]
    numbers: Table[ThreadNumbers]
    thread_blocks: I64
    threads_per_block: I64
    warps_per_block: I64

    slots: Table[U8]
    slot_count: I64
    slot_bytes: I64
    first_warp_offset: I64
    warp_bytes: I64
    stacks: Table[U8]
    stack_bytes: I64  # for one thread
    kernel_frame_bytes: I64

    endless_after: I64  # warp instructions that may pass without any warp exiting
    executed_at_last_exit: I64
    fault: Fault
