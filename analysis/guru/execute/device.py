"""Builds the engine's state: memory for a whole run, and a `Machine` for each launch in it."""

import mmap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guru.execute.addresses import (
    CONST_WINDOW,
    LOCAL_WINDOW,
    PARAM_WINDOW,
    SHARED_WINDOW,
    align_up,
)
from guru.execute.blocks import STACK_COPIES
from guru.execute.plan import Launch, Plan
from guru.execute.state import (
    ALL_LANES,
    LANES,
    MAX_ACCESSES,
    Access,
    LaunchConstants,
    Machine,
    Operation,
    Region,
    Space,
    ThreadBlock,
    ThreadNumbers,
    Warp,
)
from guru.launch.schema import xyz
from guru.native.functions import Entry
from guru.native.records import HOST_LINE_BYTES, U8, Record, Table, address_of, aligned_bytes

MAX_STATE_BYTES = 16 << 30  # registers, shared memory and stacks of the resident thread blocks


@dataclass(frozen=True)
class Area:
    """A region with its name, for messages."""

    name: str
    space: Space
    start: int
    size_bytes: int
    host: int  # for shared memory, from the start of the thread block's slot

    @property
    def end(self) -> int:
        return self.start + self.size_bytes


@dataclass(frozen=True)
class Observer:
    """See `Machine.observer`."""

    entry: Entry[Any]
    state: Record


class Memory:
    """Global and constant memory, which last from one launch to the next."""

    def __init__(self, plan: Plan) -> None:
        self.buffers: dict[str, NDArray[Any]] = {}
        self.areas: list[Area] = []
        self.output = bytearray()  # of printf
        self.is_output_cut = False
        self.variables = {variable: data.copy() for variable, data in plan.variables.items()}
        for variable, data in self.variables.items():
            space = Space[variable.space.upper()]
            start = plan.data.addresses[variable] + CONST_WINDOW * (space == Space.CONST)
            self.areas.append(Area(variable.name, space, start, data.size, data.ctypes.data))
        for name, buffer in plan.buffers.items():
            data = aligned_bytes(buffer.size_bytes)
            self.buffers[name] = data.view(buffer.dtype).reshape(buffer.shape)
            self.buffers[name][...] = plan.pointers.get(name, buffer.initial)
            start = plan.addresses[name]
            self.areas.append(Area(name, Space.GLOBAL, start, data.size, data.ctypes.data))

    @property
    def output_text(self) -> str:
        return (
            self.output.decode(errors="replace")
            + "\n(The output is cut here.)\n" * self.is_output_cut
        )


def slot_bytes(launch: Launch) -> int:
    shared_bytes = align_up(launch.shared_bytes, HOST_LINE_BYTES)
    return (
        ThreadBlock.dtype.itemsize + shared_bytes + launch.warps_per_block * launch.code.warp_bytes
    )


def state_bytes_per_block(launch: Launch) -> int:
    return slot_bytes(launch) + launch.warps_per_block * launch.code.stack_bytes * STACK_COPIES


class Execution:
    """One launch under way, with room for `slots` resident thread blocks."""

    def __init__(
        self, plan: Plan, launch: Launch, memory: Memory, slots: int, endless_after: int
    ) -> None:
        self.plan, self.launch, self.memory = plan, launch, memory
        code, spec, warps = launch.code, launch.spec, launch.warps_per_block
        tables = launch.tables
        if slots * state_bytes_per_block(launch) > MAX_STATE_BYTES:
            cause = f"its resident threads need more than {MAX_STATE_BYTES >> 30} GiB of state"
            raise plan.launch_file.error(("launch", launch.index), cause)
        self.operations = tables.operations.copy()
        constants = self._constants()
        self.areas = sorted(memory.areas + self._own_areas(constants), key=lambda a: a.start)
        regions = self._regions()
        # Plain pages, not NumPy's huge ones: most of a stack is never touched.
        stacks = mmap.mmap(-1, slots * warps * code.stack_bytes * STACK_COPIES + 1)
        self.machine = Machine(
            accesses=Table.of(Access, MAX_ACCESSES),
            code=self.operations,
            parts=tables.parts.copy(),
            clock_mhz=1000,
            is_printing=not memory.is_output_cut,
            regions=regions,
            region_count=len(regions.array),
            routines=tables.routines,
            routine_count=len(tables.routines.array),
            transfers=tables.transfers,
            branch_targets=tables.branch_targets,
            entry=code.entry,
            constants=constants,
            numbers=self._thread_numbers(),
            thread_blocks=spec.thread_blocks,
            threads_per_block=spec.threads_per_block,
            warps_per_block=warps,
            slots=Table.of(U8, slots * slot_bytes(launch)),
            slot_count=slots,
            slot_bytes=slot_bytes(launch),
            first_warp_offset=slot_bytes(launch) - warps * code.warp_bytes,
            warp_bytes=code.warp_bytes,
            stacks=Table(np.frombuffer(stacks, np.uint8)),
            stack_bytes=code.stack_bytes,
            kernel_frame_bytes=code.functions[code.kernel.name].frame.stride_bytes,
            endless_after=endless_after,
        )

    def observe(self, observer: Observer) -> None:
        self.machine.observer = observer.entry.address
        self.machine.observer_state = address_of(observer.state)

    def _constants(self) -> Table[LaunchConstants]:
        """The parameters follow the record, in as many more of its size as they need."""
        launch, size = self.launch, LaunchConstants.dtype.itemsize
        constants: Table[LaunchConstants] = Table.of(
            LaunchConstants, 2 + len(launch.parameters) // size
        )
        parameters = np.frombuffer(launch.parameters, np.uint8)
        constants.array.view(np.uint8)[size : size + parameters.size] = parameters
        first = constants[0]
        first.ntid_x, first.ntid_y, first.ntid_z = xyz(launch.spec.block)
        first.nctaid_x, first.nctaid_y, first.nctaid_z = xyz(launch.spec.grid)
        first.nsmid, first.nwarpid, first.gridid = 1, launch.warps_per_block, launch.index
        first.dynamic_smem_size = launch.spec.shared_bytes
        first.total_smem_size = launch.shared_bytes
        return constants

    def _thread_numbers(self) -> Table[ThreadNumbers]:
        numbers: Table[ThreadNumbers] = Table.of(ThreadNumbers, self.launch.warps_per_block)
        rows, (width, height, _) = numbers.array, xyz(self.launch.spec.block)
        thread = np.arange(rows.size * LANES).reshape(-1, LANES)
        rows["tid_x"], rows["tid_y"] = thread % width, thread // width % height
        rows["tid_z"] = thread // (width * height)
        rows["laneid"] = np.arange(LANES)
        own = 1 << np.arange(LANES)
        rows["lanemask_eq"], rows["lanemask_lt"], rows["lanemask_le"] = own, own - 1, 2 * own - 1
        rows["lanemask_ge"], rows["lanemask_gt"] = ALL_LANES ^ own - 1, ALL_LANES ^ 2 * own - 1
        return numbers

    def _own_areas(self, constants: Table[LaunchConstants]) -> list[Area]:
        code = self.launch.code
        parameters = address_of(constants[1])
        layout = code.shared
        shared = [
            (v.name, layout.addresses[v], at, v.size_bytes) for v, at in layout.offsets.items()
        ]
        dynamic = layout.dynamic_address, layout.dynamic_offset, self.launch.spec.shared_bytes
        shared.append(("dynamic shared memory", *dynamic))
        return [
            Area("local memory", Space.LOCAL, LOCAL_WINDOW, code.stack_bytes, 0),
            *(
                Area(v.name, Space.PARAM, PARAM_WINDOW + at, v.size_bytes, parameters + at)
                for v, at in code.parameters.items()
            ),
            *(
                Area(
                    name,
                    Space.SHARED,
                    SHARED_WINDOW + address,
                    size,
                    ThreadBlock.dtype.itemsize + at,
                )
                for name, address, at, size in shared
            ),
        ]

    def _regions(self) -> Table[Region]:
        rows = [(a.start, a.end, a.host - a.start, a.space) for a in self.areas if a.size_bytes]
        return Table(np.array([(0, 0, 0, Space.GLOBAL), *rows], Region.dtype), Region)

    def block_in(self, slot: int) -> ThreadBlock:
        return ThreadBlock.within(self.machine.slots.array[slot * self.machine.slot_bytes :])

    def warp_memory(self, slot: int, index: int) -> NDArray[np.uint8]:
        """A `Warp` and its registers."""
        machine = self.machine
        start = slot * machine.slot_bytes + machine.first_warp_offset + index * machine.warp_bytes
        return machine.slots.array[start : start + machine.warp_bytes]

    def operation_at(self, address: int) -> Operation:
        """An instruction, or a part of one."""
        tables = self.operations, self.machine.parts
        [table] = (t for t in tables if 0 <= address - address_of(t) < t.array.nbytes)
        return table[(address - address_of(table)) // Operation.dtype.itemsize]

    def warp_at(self, address: int) -> tuple[ThreadBlock, Warp]:
        slots = self.machine.slots
        warp = Warp.within(slots.array[address - address_of(slots) :])
        return ThreadBlock.within(slots.array[warp.block - address_of(slots) :]), warp
