"""How many thread blocks a compute unit holds at once, and what limits them."""

from dataclasses import dataclass

from guru.execute.addresses import align_up
from guru.execute.plan import Launch
from guru.execute.state import LANES
from guru.launch.file import LaunchFile
from guru.timing.profile import Gpu

MAX_REGISTERS_PER_THREAD = 255


@dataclass(frozen=True)
class Occupancy:
    thread_blocks: int  # on one compute unit
    limiter: str
    fraction: float  # of the unit's warps
    registers: int  # a thread
    carve_out_kib: int  # what shared memory takes from the first cache


def _blocks_by_registers(gpu: Gpu, launch: Launch, registers: int) -> int:
    unit = gpu.compute_unit
    per_warp = align_up(registers * LANES, unit.register_granule)
    warps = unit.registers // unit.schedulers // per_warp * unit.schedulers
    return warps // launch.warps_per_block


def _fitted(gpu: Gpu, launch: Launch, estimate: int) -> int:
    """An assembler spills to meet the kernel's bounds, so an estimate never refuses a launch."""
    directives = launch.code.kernel.directives
    registers = min([estimate, MAX_REGISTERS_PER_THREAD, *directives.get("maxnreg", ())])
    wanted = max([1, *directives.get("minnctapersm", ())])
    while registers > 16 and _blocks_by_registers(gpu, launch, registers) < wanted:
        registers -= 1
    return max(registers, 1)


def occupancy(gpu: Gpu, launch: Launch, estimated_registers: int, source: LaunchFile) -> Occupancy:
    unit, shared, threads = gpu.compute_unit, gpu.shared_memory, launch.spec.threads_per_block
    registers = launch.spec.registers or _fitted(gpu, launch, estimated_registers)
    shared_bytes = align_up(launch.shared_bytes + shared.reserved_bytes, shared.granule_bytes)
    limits = {
        "warps": unit.max_warps // launch.warps_per_block,
        "thread blocks": unit.max_thread_blocks,
        "registers": _blocks_by_registers(gpu, launch, registers),
        "shared memory": (shared.size_kib << 10) // max(shared_bytes, 1) if shared_bytes else 4096,
    }
    limiter = min(limits, key=lambda name: limits[name])
    blocks = limits[limiter]
    if blocks == 0:
        room = max((shared.size_kib << 10) - shared.reserved_bytes, 0)
        key, needs, has = {
            "warps": ("block", f"{threads} threads", unit.max_warps * LANES),
            "registers": (
                "registers",
                f"{registers} registers × {threads} threads",
                unit.registers,
            ),
            "shared memory": ("shared_bytes", f"{launch.shared_bytes:,} bytes of {limiter}", room),
        }[limiter]
        cause = f"a thread block needs {needs}, and one {unit.name} of the {gpu.name} has {has:,}"
        raise source.error(("launch", launch.index, key), cause)
    enough = [kib for kib in shared.carve_outs_kib if kib << 10 >= blocks * shared_bytes]
    carve_out_kib = min(enough, default=max(shared.carve_outs_kib, default=0))
    fraction = blocks * launch.warps_per_block / unit.max_warps
    return Occupancy(blocks, limiter, fraction, registers, carve_out_kib)
