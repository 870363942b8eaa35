"""The layout of a function's frame on a lane's stack.

In order: its results and parameters, the `.param` variables of its calls, room to save registers
across them, and its `.local` variables, last so that running off their end is caught.
"""

from collections.abc import Iterable, Sequence

from guru.execute.addresses import align_up
from guru.execute.decoded import AddressOf, Atom
from guru.execute.linking import DecodedFunction
from guru.execute.registers import Allocation
from guru.execute.state import FRAME_ALIGN, Kind
from guru.ptx.syntax import Register, Variable

SLOT_BYTES = 16  # that an argument takes at least
SAVED_BYTES = 8  # for each register


def argument_offsets(passed: Iterable[Atom | Variable]) -> list[int]:
    """Where each result and argument starts, and then where the last one ends.

    It depends on their sizes alone, so that a caller needs no more than a prototype.
    """
    offsets = [0]
    for item in passed:
        size_bytes = SLOT_BYTES
        if isinstance(item, Variable):  # a vector of registers is passed one by one
            size_bytes = item.vector * SLOT_BYTES if item.space == "reg" else item.size_bytes
        offsets.append(offsets[-1] + align_up(size_bytes, SLOT_BYTES))
    return offsets


class Frame:
    def __init__(self, source: DecodedFunction, allocation: Allocation) -> None:
        function = source.function
        passed = [] if function.is_kernel else [*function.results, *function.params]
        *starts, self.argument_bytes = argument_offsets(passed)
        self.offsets = dict(zip(passed, starts, strict=True))

        uses: dict[Variable, list[int]] = {}
        self.saved: dict[int, list[Register]] = {}
        for position, decoded in enumerate(source.decoded):
            for atom in (*decoded.read_atoms, *decoded.call_results):
                variable = atom.symbol if isinstance(atom, AddressOf) else atom
                if isinstance(variable, Variable) and variable not in (*passed, *function.params):
                    uses.setdefault(variable, []).append(position)
            if decoded.kind == Kind.CALL:
                live = allocation.live_after(position) & ~allocation.bits(decoded.writes)
                self.saved[position] = allocation.named(live)

        call_variables = {v: at for v, at in uses.items() if v.space == "param"}
        self.saved_offset = align_up(self._share_room(call_variables, source), SAVED_BYTES)
        end = self.saved_offset + SAVED_BYTES * max(map(len, self.saved.values()), default=0)
        end = self._place([variable for variable in uses if variable.space == "local"], end)
        # Frames are told apart by their offsets, so one that calls cannot be empty.
        self.size_bytes = max(end, bool(self.saved) or not function.is_kernel)
        self.stride_bytes = align_up(self.size_bytes, FRAME_ALIGN)

    def _place(self, variables: Sequence[Variable], end: int) -> int:
        for variable in variables:
            least = SLOT_BYTES if variable.space == "param" else 1
            self.offsets[variable] = align_up(end, max(variable.align, least))
            end = self.offsets[variable] + variable.size_bytes
        return end

    def _share_room(self, uses: dict[Variable, list[int]], source: DecodedFunction) -> int:
        """One call's variables are dead by the next, if each is used in one basic block only."""
        block_of = source.cfg.block_of
        brief = {v: at for v, at in uses.items() if block_of[at[0]] == block_of[at[-1]]}
        start = end = highest = self._place(
            [v for v in uses if v not in brief], self.argument_bytes
        )
        busy_until = -1
        for variable, positions in brief.items():
            end = self._place([variable], start if positions[0] > busy_until else end)
            busy_until, highest = max(busy_until, positions[-1]), max(highest, end)
        return highest
