"""Checks a launch file against its module, and encodes its arguments and variables."""

import math
from collections.abc import Mapping

from guru.errors import suggest
from guru.launch.buffers import Buffer
from guru.launch.file import LaunchFile
from guru.launch.schema import xyz
from guru.launch.values import Encoder
from guru.ptx.module import Module
from guru.ptx.names import bare_name
from guru.ptx.syntax import Function, Variable


def encode_arguments(
    launch_file: LaunchFile, index: int, kernel: Function, encoder: Encoder
) -> list[bytes]:
    args, key = launch_file.spec.launch[index].args, ("launch", index, "args")
    if len(args) != len(kernel.params):
        types = ", ".join(parameter.type_text for parameter in kernel.params)
        wanted = f"{len(kernel.params)} arguments ({types})"
        cause = f"{bare_name(kernel.name)} takes {wanted}, not {len(args)}"
        raise launch_file.error(key, cause)
    encoded = []
    for position, (value, parameter) in enumerate(zip(args, kernel.params, strict=True), 1):
        try:
            encoded.append(encoder.encode(value, parameter))
        except ValueError as error:
            raise launch_file.error(key, f"argument {position}, {value!r:.40}, {error}") from None
    return encoded


def encode_variables(
    launch_file: LaunchFile, module: Module, encoder: Encoder
) -> dict[Variable, bytes]:
    """`{ buffer = "a" }` stands for that buffer's initial contents."""
    settable = {
        spelling: variable
        for variable in module.variables.values()
        for spelling in (bare_name(variable.name), variable.name)
        if variable.space in ("global", "const")
    }
    encoded = {}
    for name, value in launch_file.spec.variables.items():
        try:
            if name not in settable:
                raise ValueError(f"is not a .global or .const variable; {suggest(name, settable)}")
            variable = settable[name]
            if isinstance(value, dict) and list(value) == ["buffer"]:
                encoded[variable] = _contents(str(value["buffer"]), variable, encoder.buffers)
            elif variable.size_bytes > 1 << 26:
                raise ValueError("is too large to be written out; give it { buffer = NAME }")
            else:
                encoded[variable] = encoder.encode(value, variable)
        except ValueError as error:
            raise launch_file.error(("variables", name), str(error)) from None
    return encoded


def _contents(name: str, variable: Variable, buffers: Mapping[str, Buffer]) -> bytes:
    if name not in buffers:
        raise ValueError(f"there is no buffer {name}; {suggest(name, buffers)}")
    if buffers[name].size_bytes > variable.size_bytes:
        raise ValueError(
            f"has {variable.size_bytes:,} bytes, and {name} {buffers[name].size_bytes:,}"
        )
    return buffers[name].initial.tobytes()


def encode_pointers(launch_file: LaunchFile, encoder: Encoder) -> dict[str, int]:
    """For each buffer with `points_to`, the address that its elements hold."""
    pointers = {}
    for name, spec in launch_file.spec.buffers.items():
        try:
            if spec.points_to is not None:
                pointers[name] = encoder.address(spec.points_to)
                if pointers[name] >> 8 * encoder.buffers[name].dtype.itemsize:
                    raise ValueError(f"has an address that does not fit a {spec.dtype}")
        except ValueError as error:
            raise launch_file.error(
                ("buffers", name, "points_to"), f"{spec.points_to} {error}"
            ) from None
    return pointers


def _check_block_shape(launch_file: LaunchFile, index: int, kernel: Function) -> None:
    launch, key = launch_file.spec.launch[index], ("launch", index, "block")
    required, most = (list(kernel.directives.get(name, ())) for name in ("reqntid", "maxntid"))
    if required and xyz(required) != xyz(launch.block):
        raise launch_file.error(key, f"the kernel requires {required} (.reqntid)")
    if most and launch.threads_per_block > math.prod(most):
        cause = f"the kernel allows at most {math.prod(most)} threads (.maxntid)"
        raise launch_file.error(key, cause)


def check_launches(launch_file: LaunchFile, module: Module, buffers: Mapping[str, Buffer]) -> None:
    """All that can be checked before the buffers have addresses."""
    encoder = Encoder(buffers, dict.fromkeys(buffers, 1 << 31), module.address_bits)
    for index, launch in enumerate(launch_file.spec.launch):
        if module.real_name(launch.kernel) not in module.kernel_names:
            _ = module.declarations  # a syntax error there may have hidden the kernel
            hint = module.hint_for(launch.kernel)
            cause = f"{module.file.name} has no kernel {launch.kernel}; {hint}"
            raise launch_file.error(("launch", index, "kernel"), cause)
        kernel = module.kernel(launch.kernel)
        _check_block_shape(launch_file, index, kernel)
        encode_arguments(launch_file, index, kernel, encoder)
    encode_variables(launch_file, module, encoder)
    encode_pointers(launch_file, encoder)
