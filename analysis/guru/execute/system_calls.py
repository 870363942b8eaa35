"""What the engine stops for: faults, `printf` and `assert`."""

import ctypes
import math
import re
import struct

from guru.execute.addresses import LOCAL_WINDOW, WINDOW_BYTES, align_up
from guru.execute.decoded import Atom
from guru.execute.device import Execution
from guru.execute.faults import describe_address, fault_of
from guru.execute.state import FRAME_ALIGN, LANES, Place, Space, Stop
from guru.flow.liveness import members
from guru.ptx.syntax import Variable

MAX_OUTPUT_BYTES = 1 << 20  # as much as CUDA keeps by default
_LONGEST_STRING = 1 << 16
_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d{0,4})(?:\.(\*|\d{0,4}))?(hh|h|ll|l|z|j|t)?([a-zA-Z%])")


class _BadRead(Exception):
    pass


class _Thread:
    """One lane of the warp that makes a call."""

    def __init__(self, execution: Execution, lane: int) -> None:
        self._execution, self._lane = execution, lane
        fault = execution.machine.fault
        self._warp_address, self._warp = fault.warp, execution.warp_at(fault.warp)[1]
        self._origin = execution.launch.code.origins[fault.pc]
        self._frame = self._warp.frame[lane]
        self.pointer_bytes = execution.plan.module.address_bits // 8

    def _host(self, address: int) -> tuple[int, int]:
        """Where a generic address lies, and how many bytes may be read from there."""
        offset = address - LOCAL_WINDOW
        if 0 <= offset < min(self._frame + self._origin.function.frame.size_bytes, WINDOW_BYTES):
            piece, within = divmod(offset, FRAME_ALIGN)
            host = self._warp.stack + (piece * LANES + self._lane) * FRAME_ALIGN + within
            return host, FRAME_ALIGN - within
        for area in self._execution.areas:
            if area.start <= address < area.end and area.space != Space.LOCAL:
                own = self._warp.block if area.space == Space.SHARED else 0
                return own + area.host + address - area.start, area.end - address
        raise _BadRead(describe_address(self._execution, address, Space.GENERIC))

    def read(self, address: int, count: int) -> bytes:
        host, room = self._host(address)
        first = ctypes.string_at(host, min(count, room))
        return first + self.read(address + room, count - room) if count > room else first

    def string(self, address: int) -> str:
        """One character for each byte, since that is how widths count."""
        text = b""
        while b"\0" not in text and len(text) < _LONGEST_STRING:
            text += self.read(address + len(text), min(self._host(address + len(text))[1], 256))
        return text.partition(b"\0")[0].decode("latin-1")

    def _home(self, passed: Atom | Variable) -> tuple[int, int]:
        """The host address and the size of an argument or a result; for a constant, it and 0."""
        function = self._origin.function
        if isinstance(passed, Variable):
            host, room = self._host(LOCAL_WINDOW + self._frame + function.frame.offsets[passed])
            return host, min(passed.size_bytes, 8, room)
        place, word = self._execution.launch.code.locate(function, passed)
        size = {Place.WIDE: 8, Place.NARROW: 4}.get(place, 0)
        return (self._warp_address + word + size * self._lane, size) if size else (word, 0)

    def arguments(self) -> list[int]:
        homes = map(self._home, self._origin.decoded.call_arguments)
        return [
            int.from_bytes(ctypes.string_at(at, size), "little") if size else at
            for at, size in homes
        ]

    def give_back(self, value: int) -> None:
        for at, size in map(self._home, self._origin.decoded.call_results):
            ctypes.memmove(at, value.to_bytes(8, "little"), size)


def _formatted(thread: _Thread, template: str, cursor: int) -> tuple[str, int]:
    """The text, and how many arguments it took. Each lies aligned to its own size."""
    count = 0

    def take(size: int) -> bytes:
        nonlocal cursor, count
        cursor, count = align_up(cursor, size) + size, count + 1
        return thread.read(cursor - size, size)

    def convert(match: re.Match[str]) -> str:
        flags, width, precision, length, letter = match.groups()
        if letter not in "diuoxXcspfFeEgGaA":
            return "%" if letter == "%" else match[0]
        width, precision = (
            str(min(max(struct.unpack("<i", take(4))[0], -9999), 9999)) if x == "*" else x
            for x in (width, precision)
        )
        precision = "" if precision is None or "-" in precision else f".{precision or 0}"
        spec = f"%{flags}{width}{precision}"
        if letter in "fFeEgGaA":
            [real] = struct.unpack("<d", take(8))
            short = re.sub(r"\.?0*p", "p", real.hex())
            if not math.isfinite(real):
                spec = f"%{flags.replace('0', '')}{width}"
            return f"%{flags}{width}s" % short if letter in "aA" else f"{spec}{letter}" % real
        if letter in "sp":
            address = int.from_bytes(take(thread.pointer_bytes), "little")
            if letter == "p":
                return f"%{flags}{width}s" % hex(address)
            return f"{spec}s" % (thread.string(address) if address else "(null)")
        size = {"ll": 8, "j": 8, **dict.fromkeys("lzt", thread.pointer_bytes)}.get(length, 4)
        data = take(size)[: {"hh": 1, "h": 2}.get(length, size)]
        if letter == "c":
            return f"%{flags}{width}s" % chr(data[0])
        number = int.from_bytes(data, "little", signed=letter in "di")
        spec = spec if number else spec.replace("#", "")
        return (f"{spec}{letter}" % number).replace("0o", "0")

    return _CONVERSION.sub(convert, template), count


def _print(execution: Execution, thread: _Thread) -> None:
    template, values = thread.arguments()
    text, count = _formatted(thread, thread.string(template), values)
    thread.give_back(count)
    memory = execution.memory
    if len(memory.output) + len(text) > MAX_OUTPUT_BYTES or memory.is_output_cut:
        memory.is_output_cut, execution.machine.is_printing = True, False
    else:
        memory.output += text.encode("latin-1")


def _failed_assertion(thread: _Thread) -> str:
    condition, file, line, *_ = thread.arguments()
    texts = (
        thread.string(address).encode("latin-1").decode(errors="replace")
        for address in (condition, file)
    )
    return "assertion `{}` failed ({}:{})".format(*texts, line % 2**32)


def attend_to(execution: Execution) -> None:
    """Carry out the system call that the machine has stopped for, or raise its fault."""
    machine = execution.machine
    if machine.stop >= Stop.OUT_OF_BOUNDS:
        raise fault_of(execution)
    for lane in members(machine.fault.value if machine.stop == Stop.SYSTEM_CALL else 0):
        thread = _Thread(execution, lane)
        try:
            if not execution.operations[machine.fault.pc].prints:
                raise fault_of(execution, _failed_assertion(thread), lane)
            _print(execution, thread)
        except _BadRead as where:
            raise fault_of(execution, f"out-of-bounds read at {where}", lane) from None
