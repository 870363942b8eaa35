"""Checks a launch against its kernel, and turns its arguments into the parameters' bytes."""

import math
from collections.abc import Mapping

import numpy as np

from guru.errors import suggest
from guru.launch.dtypes import dtype_named
from guru.launch.file import LaunchFile
from guru.launch.schema import xyz
from guru.ptx.module import Module
from guru.ptx.syntax import Function, Variable

_FLOATS = ("f16", "bf16", "f32", "f64")


def _encode(value: str | float, parameter: Variable, addresses: Mapping[str, int]) -> bytes:
    """Raises ValueError with the end of a sentence about the value."""
    size_bytes, type = parameter.size_bytes, parameter.type
    wanted = f"{parameter.name} is a .{parameter.type_text}"
    if size_bytes not in (1, 2, 4, 8):
        raise ValueError(f"cannot be given: {wanted}, and struct arguments are not implemented")
    if isinstance(value, str):
        if value not in addresses:
            raise ValueError(f"is not a buffer; {suggest(value, addresses)}")
        if type.kind == "float" or addresses[value] >> 8 * size_bytes:
            raise ValueError(f"is a buffer's address, but {wanted}")
        return addresses[value].to_bytes(size_bytes, "little")
    # Some compilers declare every scalar as plain bits, so there a float stands for itself.
    is_float_as_bits = isinstance(value, float) and type.kind == "bits" and size_bytes > 1
    if (type.name in _FLOATS and not parameter.shape) or is_float_as_bits:
        if isinstance(value, int) and abs(value) >= 2**1023:
            raise ValueError(f"does not fit: {wanted}")
        with np.errstate(over="ignore"):
            dtype = dtype_named("bfloat16" if type.name == "bf16" else f"float{8 * size_bytes}")
            number = np.array(float(value)).astype(dtype)
        if math.isfinite(value) and not np.isfinite(number):
            raise ValueError(f"does not fit: {wanted}")
        return number.tobytes()
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(f"is not a whole number, but {wanted}")
    if not -(1 << 8 * size_bytes - 1) <= value < 1 << 8 * size_bytes:
        raise ValueError(f"does not fit: {wanted}")
    return (int(value) % (1 << 8 * size_bytes)).to_bytes(size_bytes, "little")


def encode_arguments(
    launch_file: LaunchFile, index: int, kernel: Function, addresses: Mapping[str, int]
) -> list[bytes]:
    args, key = launch_file.spec.launch[index].args, ("launch", index, "args")
    if len(args) != len(kernel.params):
        types = ", ".join(parameter.type_text for parameter in kernel.params)
        cause = f"{kernel.name} takes {len(kernel.params)} arguments ({types}), not {len(args)}"
        raise launch_file.error(key, cause)
    encoded = []
    for position, (value, parameter) in enumerate(zip(args, kernel.params, strict=True), 1):
        try:
            encoded.append(_encode(value, parameter, addresses))
        except ValueError as error:
            raise launch_file.error(key, f"argument {position}, {value!r:.40}, {error}") from None
    return encoded


def _check_block_shape(launch_file: LaunchFile, index: int, kernel: Function) -> None:
    launch, key = launch_file.spec.launch[index], ("launch", index, "block")
    required, most = (list(kernel.directives.get(name, ())) for name in ("reqntid", "maxntid"))
    if required and xyz(required) != xyz(launch.block):
        raise launch_file.error(key, f"{kernel.name} requires {required} (.reqntid)")
    if most and launch.threads_per_block > math.prod(most):
        cause = f"{kernel.name} allows at most {math.prod(most)} threads (.maxntid)"
        raise launch_file.error(key, cause)


def check_launches(launch_file: LaunchFile, module: Module) -> None:
    some_addresses = dict.fromkeys(launch_file.spec.buffers, 1 << 31)
    for index, launch in enumerate(launch_file.spec.launch):
        if launch.kernel not in module.kernel_names:
            _ = module.declarations  # a syntax error there may have hidden the kernel
            hint = suggest(launch.kernel, module.kernel_names)
            cause = f"{module.path.name} has no kernel {launch.kernel}; {hint}"
            raise launch_file.error(("launch", index, "kernel"), cause)
        kernel = module.kernel(launch.kernel)
        _check_block_shape(launch_file, index, kernel)
        encode_arguments(launch_file, index, kernel, some_addresses)
