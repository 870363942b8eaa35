"""A launch file bound to its module: all that a run needs, checked before any of it starts."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from guru.errors import GuruError
from guru.execute.addresses import ADDRESS_BITS, align_up
from guru.execute.encoding import Tables
from guru.execute.linking import Linkage
from guru.execute.lowering import Code
from guru.execute.variables import ModuleData
from guru.launch.arguments import encode_arguments, encode_pointers, encode_variables
from guru.launch.buffers import Buffer
from guru.launch.file import LaunchFile
from guru.launch.schema import LaunchSpec
from guru.launch.values import Encoder
from guru.ptx.module import Module
from guru.ptx.names import bare_name

MAX_SHARED_BYTES = 256 << 10
DEFAULT_ENDLESS_AFTER = 500_000_000
_BUFFER_GAPS = (16 << 20, 1 << 20, 4096)  # a wider gap catches a wilder index


@dataclass(frozen=True, eq=False)
class Launch:
    index: int  # in the launch file
    spec: LaunchSpec
    code: Code
    tables: Tables
    parameters: bytes

    @property
    def name(self) -> str:
        """Of the kernel, as its author wrote it."""
        return bare_name(self.code.kernel.name)

    @property
    def shared_bytes(self) -> int:
        if self.spec.shared_bytes:
            return self.code.shared.dynamic_offset + self.spec.shared_bytes
        return self.code.shared.static_bytes

    @property
    def warps_per_block(self) -> int:
        return -(-self.spec.threads_per_block // 32)


class Kernels:
    """A module's lowered kernels, each lowered once however many plans use it."""

    def __init__(self, module: Module) -> None:
        self.module, self.data = module, ModuleData(module)
        self.linkage = functools.cache(lambda name: Linkage(module, module.kernel(name)))
        self._lowered: dict[str, tuple[Code, Tables]] = {}

    def __getitem__(self, name: str) -> tuple[Code, Tables]:
        name = self.module.real_name(name)
        if name not in self._lowered:
            code = Code(self.linkage(name), self.data)
            self._lowered[name] = code, Tables(code)
        return self._lowered[name]


class Plan:
    def __init__(
        self,
        kernels: Kernels,
        launch_file: LaunchFile,
        buffers: dict[str, Buffer],
        only_kernel: str | None = None,
    ) -> None:
        self.module = module = kernels.module
        self.launch_file, self.buffers, self.data = launch_file, buffers, kernels.data
        chosen = [
            (index, spec, *kernels[spec.kernel])
            for index, spec in enumerate(launch_file.spec.launch)
            if only_kernel in (None, module.real_name(spec.kernel))
        ]
        self.variables = {v: self.data.initial_bytes(v) for v in list(self.data.addresses)}
        self.addresses = self._place_buffers()
        self._encoder = Encoder(buffers, self.addresses, module.address_bits)
        self.pointers = encode_pointers(launch_file, self._encoder)
        for variable, data in encode_variables(launch_file, module, self._encoder).items():
            if variable in self.variables:  # else no kernel here uses it
                self.variables[variable][: len(data)] = np.frombuffer(data, np.uint8)
        bound = [self._bind(*launch) for launch in chosen]
        self.launches = [replace(launch) for launch in bound for _ in range(launch.spec.repeat)]

    def launch(self, index: int) -> Launch:
        if not 0 <= index < len(self.launches):
            cause = f"there is no launch {index}; they are numbered 0 to {len(self.launches) - 1}"
            raise GuruError(cause, self.launch_file.source.path)
        return self.launches[index]

    def _place_buffers(self) -> dict[str, int]:
        start = self.data.ends["global"]
        used = start + sum(buffer.size_bytes for buffer in self.buffers.values())
        limits = (2**32,) if self.module.address_bits == 32 else (2**32, 2**ADDRESS_BITS)
        gaps = (g for top in limits for g in _BUFFER_GAPS if used + 2 * g * len(self.buffers) < top)
        if (gap := next(gaps, None)) is None:
            cause = f"do not fit in the addresses of the {self.module.address_bits}-bit PTX"
            raise self.launch_file.error(("buffers",), cause)
        addresses = {}
        for name, buffer in self.buffers.items():
            addresses[name] = align_up(start, gap) + gap
            start = addresses[name] + buffer.size_bytes
        return addresses

    def _bind(self, index: int, spec: LaunchSpec, code: Code, tables: Tables) -> Launch:
        parameters = bytearray(code.parameter_bytes)
        arguments = encode_arguments(self.launch_file, index, code.kernel, self._encoder)
        for (parameter, offset), argument in zip(code.parameters.items(), arguments, strict=True):
            if parameter.points_to_shared:  # the launch gives an offset in dynamic shared memory
                address = code.shared.dynamic_address + int.from_bytes(argument[:4], "little")
                argument = address.to_bytes(8, "little")[: len(argument)]
            parameters[offset : offset + len(argument)] = argument
        launch = Launch(index, spec, code, tables, bytes(parameters))
        if launch.shared_bytes > MAX_SHARED_BYTES:
            cause = (
                f"a thread block needs {launch.shared_bytes:,} bytes of shared memory, "
                f"and no GPU has more than {MAX_SHARED_BYTES:,}"
            )
            raise self.launch_file.error(("launch", index, "shared_bytes"), cause)
        return launch
