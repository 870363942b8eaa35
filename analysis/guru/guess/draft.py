"""A launch in the making: what the kernel's use of its inputs suggests, at one problem size."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

from guru.errors import GuruError
from guru.execute.linking import Linkage
from guru.files import read_text
from guru.guess.flows import Contents, Flows, Input, Uses
from guru.launch.schema import xyz
from guru.ptx.module import Module
from guru.ptx.syntax import Variable
from guru.ptx.types import TYPES, Type

FIRST_ELEMENTS = 1 << 18  # of each buffer, until a trial shows what it needs
_DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "tf32": "float32",
    "f32": "float32",
    "f64": "float64",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
}
_SHARED_PART_BYTES = 4096  # for each `__local` argument of an OpenCL kernel
_ROWS = 256  # the most thread blocks along an axis that no thread index shares


@dataclass
class BufferDraft:
    spec: dict[str, Any]
    item_bytes: int
    elements: int = FIRST_ELEMENTS
    before: int = 0  # elements before the one that the kernel is given
    columns: int = 0


def triton_metadata(module: Module, kernel: str) -> dict[str, int]:
    """From the JSON file that Triton writes beside its PTX."""
    for name in (module.file.stem, kernel):
        try:
            found = json.loads(read_text(module.file.parent / f"{name}.json", limit_mib=1))
        except (GuruError, ValueError, RecursionError):
            continue
        if isinstance(found, dict) and "num_warps" in found and found.get("name", kernel) == kernel:
            return {key: value for key, value in found.items() if type(value) is int and value >= 0}
    return {}


def _main_type(uses: Uses) -> Type | None:
    counted = +uses.types
    floats = [type for type, _ in counted.most_common() if type.kind == "float"]
    return next(iter(floats or [type for type, _ in counted.most_common()]), None)


@dataclass
class Draft:
    """`size` is given to every scalar that counts something.

    `is_blank` zeroes the buffers, `is_from_zero` the scalars that may be where a range starts, and
    `threads` sets the size of a thread block.
    """

    linkage: Linkage
    flows: Flows
    size: int
    is_blank: bool = False
    is_from_zero: bool = False
    threads: int = 0
    shared_bytes: int = 0
    buffers: dict[str, BufferDraft] = field(default_factory=dict)

    def __post_init__(self) -> None:
        kernel = self.linkage.kernel
        self._triton = triton_metadata(self.linkage.module, kernel.name)
        shared = [param for param in kernel.params if param.points_to_shared]
        self._shared_parts = {param: n * _SHARED_PART_BYTES for n, param in enumerate(shared)}
        self.shared_bytes = self._triton.get("shared", len(shared) * _SHARED_PART_BYTES)
        self.is_block_fixed = "reqntid" in kernel.directives or "num_warps" in self._triton
        self.block = self._block()
        self.grid = self._grid()
        self.table()

    def _axes(self, index: str) -> int:
        used = (n for n, axis in enumerate("xyz", 1) if f"{index}.{axis}" in self.flows.indices)
        return max(used, default=1)

    def _block(self) -> list[int]:
        directives, flows = self.linkage.kernel.directives, self.flows
        if self.is_block_fixed:
            return list(directives.get("reqntid") or [32 * self._triton["num_warps"]])
        axes = self._axes("tid")
        if self.threads:
            return [self.threads]
        shapes = ([32, 8], [32, 4, 2]) if flows.needs_whole_warps else ([16, 16], [8, 8, 4])
        block = [[256], *shapes][axes - 1]
        for index, axis in enumerate("xyz"[:axes]):  # `ctaid * 32 + tid` suggests 32 threads
            if (32 if axes == 1 else 4) <= flows.tiles.get(axis, 0) <= (1024 if axes == 1 else 64):
                block[index] = flows.tiles[axis]
        if axes == 1 and "ctaid.y" in flows.indices and flows.tiles.get("y") == block[0] == 32:
            block = [1024]  # a row of threads that covers a square tile
        most = min(math.prod(directives.get("maxntid", [1024])), 1024)
        if "maxntid" in directives and axes == 1:
            return [most]
        while math.prod(block) > max(most, 1):
            block[block.index(max(block))] //= 2
        return block

    def _grid(self) -> list[int]:
        flows, grid = self.flows, []
        axes = self._axes("ctaid")
        for axis, threads in zip("xyz"[:axes], xyz(self.block), strict=False):
            tile = flows.tiles.get(axis, 0)
            step = tile if tile >= 4 else threads if f"tid.{axis}" in flows.indices else 1
            count = -(-max(self.size, 1) // step)
            if axes == 1 and tile < 4 and is_matrix(flows):  # perhaps a thread block for each row
                count = max(self.size, 1)
            is_used = f"ctaid.{axis}" in flows.indices
            grid.append(
                min(count, 2048 if step > 1 and axes == 1 else _ROWS if axes == 1 else 16)
                if is_used
                else 1
            )
        return grid

    def _is_pointer(self, origin: Input | Contents) -> bool:
        uses = self.flows.uses.get(origin)
        is_wide = isinstance(origin, Contents) or origin.size_bytes == self.flows.pointer_bytes
        return bool(uses and is_wide and (uses.accessed or uses.is_surely_pointer))

    def _buffer(self, pointer: Input | Contents, name: str) -> str:
        """The pointer's value: a buffer's name, with an offset if the kernel reaches backwards."""
        if name not in self.buffers:
            self.buffers[name] = self._new_buffer(pointer, name)
        before = self.buffers[name].before
        return f"{name}[{before}]" if before else name

    def _new_buffer(self, pointer: Input | Contents, name: str) -> BufferDraft:
        uses, contents = self.flows.uses[pointer], self.flows.uses[Contents(pointer)]
        if self._is_pointer(Contents(pointer)):
            bits = 8 * self.flows.pointer_bytes
            target = self._buffer(Contents(pointer), f"{name}_data")
            return BufferDraft({"dtype": f"uint{bits}", "points_to": target}, bits // 8)
        stored = next((type for type, _ in uses.accessed.most_common()), TYPES["u32"])
        used = stored if stored.kind == "float" else _main_type(contents) or uses.stored or stored
        if used.name.removesuffix("x2") in _DTYPES and used.bits <= max(stored.bits, 32):
            dtype, bits = (
                _DTYPES[used.name.removesuffix("x2")],
                used.bits >> used.name.endswith("x2"),
            )
        else:
            bits = min(stored.bits, 64)
            dtype = f"{'int' if bits > 8 and used.kind != 'bits' else 'uint'}{bits}"
        spec: dict[str, Any] = {"dtype": dtype}
        if uses.is_read and not self.is_blank:
            spec["fill"] = "random"
            if "int" in dtype and contents.is_in_address:
                # Indices that also bound a loop are where rows start, and must ascend.
                spec |= (
                    {"fill": "arange"}
                    if contents.is_compared
                    else {"high": min(max(self.size, 1), 1 << bits - 1)}
                )
        return BufferDraft(spec, bits // 8)

    def _value(self, origin: Input, name: str) -> tuple[str, Any]:
        """A type for the launch file, and a value."""
        uses, bits = self.flows.uses[origin], 8 * origin.size_bytes
        if origin.variable.points_to_shared:
            return f"u{bits}", self._shared_parts[origin.variable]
        if self._is_pointer(origin):
            return "", self._buffer(origin, name)
        declared = origin.variable.type
        type = declared if declared.kind == "float" else _main_type(uses)
        if type and type.name in ("f16", "bf16", "f32", "f64") and type.bits == bits:
            return type.name, 1.0
        is_extent = uses.is_multiplied or uses.is_step
        is_bound = uses.is_compared and not self.is_from_zero
        if uses.is_in_address and not (is_extent or is_bound or uses.is_shift):
            return f"u{bits}", 0  # an offset
        is_count = (is_extent or uses.is_compared) and not uses.is_shift and bits > 8
        return f"u{bits}", min(self.size, (1 << bits - 1) - 1 if is_count else 1)

    def _members(self, variable: Variable, name: str, inputs: list[Input]) -> Any:
        if not variable.shape and variable.vector == 1:
            whole = Input(variable, 0, variable.size_bytes)
            type, value = self._value(max(inputs, key=lambda x: x == whole, default=whole), name)
            return {type: value} if type == "bf16" else value
        members: list[Any] = []
        end = 0
        for origin in sorted(inputs, key=lambda x: (x.offset, -x.size_bytes)):
            if origin.offset >= end:
                members += [{"skip": origin.offset - end}] * (origin.offset > end)
                type, value = self._value(origin, f"{name}_{origin.offset}")
                members.append({type: value} if type else value)
                end = origin.offset + origin.size_bytes
        return members

    def table(self) -> dict[str, Any]:
        """As a launch file has it."""
        kernel, module = self.linkage.kernel, self.linkage.module
        inputs: dict[Variable, list[Input]] = {}
        for origin in list(self.flows.uses):
            if isinstance(origin, Input):
                inputs.setdefault(origin.variable, []).append(origin)
        # A parameter that is never read, such as Triton's scratch pointers, gets a zero.
        args: list[Any] = [
            self._members(p, f"arg{n}", inputs[p])
            if p in inputs
            else []
            if p.shape or p.vector > 1
            else 0
            for n, p in enumerate(kernel.params)
        ]
        variables = {
            v.name: self._members(v, re.sub(r"\W", "", v.name)[-24:], inputs[v])
            for v in module.variables.values()
            if v in inputs and (v.space == "const" or any(map(self._is_pointer, inputs[v])))
        }
        buffers = {}
        for name, buffer in self.buffers.items():
            columns = buffer.columns
            shape = [buffer.elements // columns, columns] if columns else [buffer.elements]
            buffers[name] = buffer.spec | {"shape": shape}
        launch = {
            "kernel": kernel.name,
            "grid": list(self.grid),
            "block": list(self.block),
            "shared_bytes": self.shared_bytes,
            "args": args,
        }
        return {
            "ptx": module.file.name,
            "buffers": buffers,
            "variables": variables,
            "launch": [launch],
        }


def is_matrix(flows: Flows) -> bool:
    """Whether a size is the side of a matrix, and not the length of a vector."""
    has_rows = any(u.is_multiplied for origin, u in flows.uses.items() if isinstance(origin, Input))
    return has_rows or bool(flows.indices & {"tid.y", "ctaid.y"})
