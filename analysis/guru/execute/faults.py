"""Puts a fault into words: the line, the thread block, the thread and the address."""

from guru.errors import KernelFault
from guru.execute.addresses import WINDOW_BYTES, WINDOWS
from guru.execute.device import Execution
from guru.execute.state import LANES, Kind, Space, Stop
from guru.launch.schema import describe_index
from guru.ptx.names import bare_name


def describe_address(execution: Execution, address: int, space: Space) -> str:
    """An address in its own state space, and how it lies to the nearest thing there."""
    if space == Space.GENERIC:
        windows = (s for s in Space if WINDOWS[s] and 0 <= address - WINDOWS[s] < WINDOW_BYTES)
        space = next(windows, Space.GLOBAL)
    own = (address - WINDOWS[space]) % 2**64
    text = f"{space.name.lower()} address {own:#x}"
    if space == Space.GLOBAL and own < WINDOW_BYTES:
        return f"{text}, which is {'a' if own == 0 else 'near a'} null pointer"
    if space != Space.GLOBAL and own >= 2**31:  # a negative index
        address -= 2**32
    areas = [area for area in execution.areas if area.space == space and area.size_bytes]
    if not areas:
        hint = "; does the launch need shared_bytes?" * (space == Space.SHARED)
        return f"{text}, but the kernel has no {space.name.lower()} memory{hint}"
    area = min(areas, key=lambda area: max(area.start - address, address + 1 - area.end))
    offset = address - area.start
    if space == Space.LOCAL:
        return text
    name = bare_name(area.name)
    if offset < 0:
        return f"{text}, {-offset:,} bytes before the start of {name}"
    return f"{text}, byte {offset:,} of {name}, which has {area.size_bytes:,}"


def _cause(execution: Execution) -> str:
    machine = execution.machine
    stop, value = Stop(machine.stop), machine.fault.value
    operation = execution.operations[machine.fault.pc]
    if stop in (Stop.OUT_OF_BOUNDS, Stop.MISALIGNED, Stop.READ_ONLY):
        operation = execution.operation_at(machine.accesses[machine.access_count - 1].operation)
        verb = "update" if operation.reads and operation.writes else "write"
        access = f"{operation.size_bytes}-byte {verb if operation.writes else 'read'}"
        problem = {Stop.MISALIGNED: "misaligned", Stop.READ_ONLY: "illegal"}.get(stop)
        where = describe_address(execution, value, Space(operation.space))
        if not problem and where.startswith("local"):
            where += ", beyond the thread's local variables"
        return f"{problem or 'out-of-bounds'} {access} at {where}"
    waits_for = "lanes of its member mask" if operation.kind == Kind.COLLECTIVE else "threads"
    return {
        Stop.TRAP: "the kernel trapped",
        Stop.DEADLOCK: f"deadlock: this waits for {waits_for} that wait somewhere else",
        Stop.BAD_BARRIER: f"barrier {value} is not 0 to 15, or its count is not whole warps",
        Stop.BAD_TARGET: f"{value % 2**64:#x} selects no label, or no function of this prototype",
        Stop.STACK_OVERFLOW: f"stack overflow: the calls need more than {value:,} bytes",
        Stop.ENDLESS: f"endless loop? No warp has finished in {value:,} warp instructions "
        "(--endless-after raises the limit)",
    }[stop]


def fault_of(execution: Execution, cause: str = "", lane: int | None = None) -> KernelFault:
    fault, launch = execution.machine.fault, execution.launch
    block, warp = execution.warp_at(fault.warp)
    thread = warp.index * LANES + (fault.lane if lane is None else lane)
    instruction = launch.code.origins[fault.pc].decoded.instruction
    function = launch.code.origins[fault.pc].function.source.function
    source = execution.plan.module.source_map(function.name)[instruction.line]
    place = f" at {source}" if source else ""
    guess = f". The launch is a guess (grid {launch.spec.grid}, block {launch.spec.block})"
    error = KernelFault(
        f"{cause or _cause(execution)}: `{instruction.text[:160]}` in {launch.name}{place}, "
        f"thread block {describe_index(block.index, launch.spec.grid)}, "
        f"thread {describe_index(thread, launch.spec.block)}"
        + guess
        * execution.plan.launch_file.is_guessed,
        execution.plan.module.path,
        instruction.line,
    )
    error.launch = execution.plan.launches.index(launch)
    error.output = execution.memory.output_text
    error.thread_block, error.thread = block.index, thread
    error.address = fault.value if execution.machine.stop == Stop.OUT_OF_BOUNDS else None
    return error
