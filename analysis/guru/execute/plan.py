"""A launch file bound to its module: all that a run needs, checked before any of it starts."""

from dataclasses import dataclass

from guru.errors import suggest
from guru.execute.addresses import BUFFER_ALIGN, align_up
from guru.execute.linking import Linkage
from guru.execute.lowering import Code
from guru.execute.variables import ModuleData
from guru.launch.arguments import check_block_shape, encode_arguments
from guru.launch.buffers import describe_buffers
from guru.launch.file import LaunchFile
from guru.launch.schema import LaunchSpec
from guru.ptx.module import Module

MAX_SHARED_BYTES = 256 << 10
DEFAULT_ENDLESS_AFTER = 500_000_000
_BUFFER_GAPS = (16 << 20, 1 << 20, 4096)  # a wider gap catches a wilder index


@dataclass(frozen=True, eq=False)
class Launch:
    index: int  # in the launch file
    spec: LaunchSpec
    code: Code
    parameters: bytes

    @property
    def shared_bytes(self) -> int:
        if self.spec.shared_bytes:
            return self.code.dynamic_shared_offset + self.spec.shared_bytes
        return self.code.static_shared_bytes

    @property
    def warps_per_block(self) -> int:
        return -(-self.spec.threads_per_block // 32)


class Plan:
    def __init__(self, module: Module, launch_file: LaunchFile, only_kernel: str | None) -> None:
        self.module, self.launch_file = module, launch_file
        self.data = ModuleData(module)
        self.buffers = describe_buffers(launch_file)
        chosen = [
            (index, spec)
            for index, spec in enumerate(launch_file.spec.launch)
            if only_kernel in (None, spec.kernel)
        ]
        codes: dict[str, Code] = {}
        for index, spec in chosen:
            if spec.kernel not in module.kernel_names:
                _ = module.declarations  # a syntax error there may have hidden the kernel
                hint = suggest(spec.kernel, module.kernel_names)
                cause = f"{module.path.name} has no kernel {spec.kernel}; {hint}"
                raise launch_file.error(("launch", index, "kernel"), cause)
            if spec.kernel not in codes:
                codes[spec.kernel] = Code(Linkage(module, module.kernel(spec.kernel)), self.data)
        self.variables = {v: self.data.initial_bytes(v) for v in list(self.data.addresses)}
        self.addresses = self._place_buffers()
        self.launches = [self._bind(index, spec, codes[spec.kernel]) for index, spec in chosen]

    def _place_buffers(self) -> dict[str, int]:
        start = align_up(self.data.ends["global"], BUFFER_ALIGN)
        room = 2**32 - start - sum(b.size_bytes + BUFFER_ALIGN for b in self.buffers.values())
        fitting = [gap for gap in _BUFFER_GAPS if gap * len(self.buffers) <= room]
        if not fitting and self.module.address_bits == 32:
            cause = f"do not fit in the 4 GB that the 32-bit {self.module.path.name} can address"
            raise self.launch_file.error(("buffers",), cause)
        addresses = {}
        for name, buffer in self.buffers.items():
            addresses[name] = start + (fitting or _BUFFER_GAPS)[0]
            start = align_up(addresses[name] + buffer.size_bytes, BUFFER_ALIGN)
        return addresses

    def _bind(self, index: int, spec: LaunchSpec, code: Code) -> Launch:
        check_block_shape(self.launch_file, index, code.kernel)
        parameters = bytearray(code.parameter_bytes)
        arguments = encode_arguments(self.launch_file, index, code.kernel, self.addresses)
        for offset, argument in zip(code.parameters.values(), arguments, strict=True):
            parameters[offset : offset + len(argument)] = argument
        launch = Launch(index, spec, code, bytes(parameters))
        if launch.shared_bytes > MAX_SHARED_BYTES:
            cause = (
                f"a thread block needs {launch.shared_bytes:,} bytes of shared memory, "
                f"and no GPU has more than {MAX_SHARED_BYTES:,}"
            )
            raise self.launch_file.error(("launch", index, "shared_bytes"), cause)
        return launch
