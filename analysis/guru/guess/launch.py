"""Guesses a launch, tries it, and mends what the trial shows to be wrong."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from guru.errors import GuruError, KernelFault
from guru.execute.addresses import SHARED_WINDOW, WINDOW_BYTES
from guru.execute.linking import Linkage
from guru.execute.plan import Kernels, Plan
from guru.execute.run import Progress
from guru.guess.draft import Draft, is_matrix
from guru.guess.flows import Flows
from guru.launch.buffers import describe_buffers
from guru.launch.file import LaunchFile
from guru.launch.schema import coordinates, xyz
from guru.locality.footprints import Locality, Recorder

BUDGET_INSTRUCTIONS = 3_000_000  # about what is simulated in a second
_BUDGET_PRINTED_BYTES = 64 << 10
_TRIALS = 70
_LARGEST_BUFFER_BYTES = 64 << 20
_LARGEST_SHARED_BYTES = 96 << 10
_VECTOR_SIZES = (1 << 16, 1 << 12, 256, 32, 4, 1)
_MATRIX_SIZES = (256, 128, 64, 16, 4, 1)


class _TooLong(Exception):
    pass


def _launch_file(draft: Draft) -> LaunchFile:
    return LaunchFile.of(draft.table(), draft.linkage.module.file.parent, is_guessed=True)


def _writes(locality: Locality) -> bool:
    return any(buffer.is_written for buffer in locality.buffers)


class _Search:
    def __init__(self, kernels: Kernels, progress: Progress | None) -> None:
        self._kernels, self._progress = kernels, progress
        self.trials = 0
        self.too_long: Draft | None = None  # the last draft that had no other fault

    def _plan(self, draft: Draft) -> Plan:
        launch_file = _launch_file(draft)
        return Plan(self._kernels, launch_file, describe_buffers(launch_file))

    def _try(self, plan: Plan) -> Locality:
        self.trials += 1
        recorder = Recorder(plan, 0)

        def watch(_: float) -> None:
            if self._progress:
                self._progress(self.trials / _TRIALS)
            if recorder.executed > BUDGET_INSTRUCTIONS or recorder.printed > _BUDGET_PRINTED_BYTES:
                raise _TooLong

        return recorder.record(watch, 2 * BUDGET_INSTRUCTIONS)

    def settle(self, draft: Draft) -> Locality | None:
        """Mend the draft until it runs, if that can be done."""
        while self.trials < _TRIALS:
            plan = self._plan(draft)
            try:
                return self._try(plan)
            except KernelFault as fault:
                if not (_make_room(draft, plan, fault) or _stop_before(draft, fault.thread_block)):
                    break
            except _TooLong:
                self.too_long = draft
                if not _shorten(draft):
                    break
        return None

    def busier(self, draft: Draft, locality: Locality) -> tuple[Draft, Locality]:
        """A kernel that writes nothing may have been given an empty range."""
        if not _writes(locality):
            other = replace(draft, is_from_zero=True, buffers={})
            if (found := self.settle(other)) and _writes(found):
                return other, found
        return draft, locality

    def trim(self, draft: Draft, locality: Locality) -> LaunchFile:
        """Drop the thread blocks that do nothing, and the elements that nothing touches."""
        untrimmed = _launch_file(draft)
        with contextlib.suppress(GuruError, _TooLong):
            writers = [buffer.thread_blocks[-1] for buffer in locality.buffers if buffer.is_written]
            if writers and max(writers) + 1 < math.prod(draft.grid) and len(draft.grid) == 1:
                draft.grid = [int(max(writers)) + 1]
                locality = self._try(self._plan(draft))
            for name, buffer in draft.buffers.items():
                ends = [int(used.ends.max()) for used in locality.buffers if used.name == name]
                buffer.elements = max(
                    -(-max(ends, default=0) // buffer.item_bytes), buffer.before + 1
                )
                rows = -(-buffer.elements // max(draft.size, 1))
                if is_matrix(draft.flows) and draft.size >= 16 and rows >= 4 and not buffer.before:
                    buffer.elements, buffer.columns = rows * draft.size, draft.size
            self._try(self._plan(draft))
            return _launch_file(draft)
        return untrimmed


def _shorten(draft: Draft) -> bool:
    """Take out the threads that the kernel is least likely to expect."""
    if len(draft.grid) == 1 and draft.grid[0] == draft.size > 8 and is_matrix(draft.flows):
        draft.grid[0] //= 8  # it began with a thread block for each row
    elif xyz(draft.block)[2] > 1 and not draft.is_block_fixed:
        draft.block[2] = 1
    else:
        return False
    return True


def _last_axis(number: int, extents: list[int]) -> tuple[int, int]:
    """The last axis on which a thread or thread block is not at 0, and where it is on that axis."""
    return [(axis, at) for axis, at in enumerate(coordinates(number, extents)) if at][-1]


def _make_room(draft: Draft, plan: Plan, fault: KernelFault) -> bool:
    """Grow what the kernel ran out of."""
    if fault.address is None:
        return False
    if 0 <= (offset := fault.address - SHARED_WINDOW) < WINDOW_BYTES:
        layout = plan.launches[0].code.shared
        needed, room = (
            offset - layout.dynamic_address,
            _LARGEST_SHARED_BYTES - layout.dynamic_offset,
        )
        if layout.dynamic and draft.shared_bytes - 16 <= needed < room - 16:
            draft.shared_bytes = min(1 << max(needed + 16, 511).bit_length(), room)
            return True
        if draft.is_block_fixed or fault.thread == 0:
            return False
        # Its static arrays are for fewer threads: cut the last axis to where the fault was.
        axis, index = _last_axis(fault.thread, draft.block)
        draft.block[axis] = 1 << index.bit_length() - 1
        return True
    address = fault.address
    name = min(
        plan.buffers,
        key=lambda n: abs(address - plan.addresses[n] - plan.buffers[n].size_bytes // 2),
        default=None,
    )
    if name is None:
        return False
    buffer = draft.buffers[name]
    element = (address - plan.addresses[name]) // buffer.item_bytes
    more = (
        max(4 * element, 2 * buffer.elements) - buffer.elements
        if element >= 0
        else max(-4 * element, 1024) + 255 & -256
    )
    if (buffer.elements + more) * buffer.item_bytes > _LARGEST_BUFFER_BYTES:
        return False
    buffer.elements += more
    buffer.before += more * (element < 0)
    return True


def _stop_before(draft: Draft, thread_block: int) -> bool:
    """The thread blocks before that one were fine, so perhaps there are too many."""
    if thread_block:
        axis, index = _last_axis(thread_block, draft.grid)
        draft.grid[axis] = index
    return thread_block > 0


def _drafts(linkage: Linkage) -> Iterator[Draft]:
    flows = Flows(linkage)
    # With timing, an atomic's retries grow as the square of the size.
    sizes = (_MATRIX_SIZES if is_matrix(flows) else _VECTOR_SIZES)[flows.retries_atomics :]
    for size in sizes:
        yield Draft(linkage, flows, size)
        yield Draft(linkage, flows, size, is_blank=True)
        if size == sizes[2]:  # warps with roles of their own may need an exact number of threads
            yield from (Draft(linkage, flows, size, threads=n) for n in (128, 64, 32))


def guess_launch(
    kernels: Kernels, name: str | None, progress: Progress | None = None
) -> LaunchFile:
    """If no draft runs, one is given all the same, for the user to correct."""
    linkage = kernels.linkage(kernels.module.kernel(name).name)
    search = _Search(kernels, progress)
    drafts = _drafts(linkage)
    first = next(drafts)
    with contextlib.suppress(GuruError):  # it is raised again when the launch is run
        for draft in itertools.chain([first], drafts):
            if locality := search.settle(draft):
                return search.trim(*search.busier(draft, locality))
    return _launch_file(search.too_long or first)
