"""Finds the loops that wait for another thread, so that their lanes soon let others run."""

from guru.execute.decoded import Decoded
from guru.execute.isa.memory import ORDERED
from guru.execute.linking import DecodedFunction, Linkage
from guru.execute.state import PATIENCE, Kind, Space
from guru.flow.cfg import Loop

POLLING_SPIN = PATIENCE // 8
PLAIN_SPIN = 1  # any loop might wait on an ordinary load, so all yield in the end
_STACK = "stack"  # unoptimised code passes values through it, so it counts as one register


def is_synchronising(decoded: Decoded) -> bool:
    is_atomic = decoded.reads_memory and decoded.writes_memory
    is_ordered = decoded.form.choice(f"{ORDERED}|cv|test_wait|try_wait")
    return decoded.kind == Kind.MEMORY and (is_atomic or bool(is_ordered))


def _polls(loop: Loop, source: DecodedFunction, calls_poll: bool) -> bool:
    """Whether a branch in the loop depends on what an atomic or a volatile load returned."""
    blocks = (source.cfg.blocks[block] for block in sorted(loop.body))
    body = [source.decoded[position] for block in blocks for position in block.instructions]
    polled: set[object] = set()
    for _ in range(2):  # the second pass follows values around the back edge
        for decoded in body:
            on_stack = decoded.kind == Kind.CALL or (
                decoded.kind == Kind.MEMORY and decoded.space in (Space.LOCAL, Space.GENERIC)
            )
            is_polled = (
                is_synchronising(decoded)
                or (decoded.kind == Kind.CALL and calls_poll)
                or not polled.isdisjoint(decoded.reads)
                or (on_stack and _STACK in polled)
            )
            if is_polled and decoded.kind in (Kind.BRANCH, Kind.RETURN, Kind.EXIT):
                return True
            if is_polled:
                polled.update(decoded.writes)
                if on_stack and (decoded.kind == Kind.CALL or decoded.instruction.opcode == "st"):
                    polled.add(_STACK)
    return False


def synchronising_functions(linkage: Linkage) -> list[DecodedFunction]:
    return [f for f in linkage.functions.values() if any(map(is_synchronising, f.decoded))]


def polling_blocks(source: DecodedFunction, synchronising: list[DecodedFunction]) -> set[int]:
    """The basic blocks of the innermost loops that poll."""
    calls_poll = any(not other.function.is_kernel for other in synchronising)
    blocks: set[int] = set()
    for loop in reversed(source.cfg.loops if synchronising else []):
        if blocks.isdisjoint(loop.body) and _polls(loop, source, calls_poll):
            blocks |= loop.body
    return blocks
