"""A first launch for a bare kernel, from how it uses its parameters and its thread indices."""

from typing import Any

from guru.launch.file import LaunchFile
from guru.ptx.module import Module
from guru.ptx.syntax import Address, Function, Name, Operand, Variable, leaves

_SIDE = 128
_DTYPES = {"f": "float", "s": "int", "u": "uint", "b": "uint"}
_KEEP_A_POINTER = ("mov", "cvta", "add", "sub", "selp", "mad", "cvt")


def _pointers(kernel: Function) -> dict[Variable, str]:
    """The parameters that end up in addresses, each with the dtype that is accessed."""
    sources: dict[Operand, set[Variable]] = {}
    found: dict[Variable, str] = {}
    for instruction in kernel.instructions * 2:  # twice, for pointers that a loop advances
        operands = instruction.operands
        address = next((x.base for x in operands if isinstance(x, Address)), None)
        if isinstance(address, Variable) and address in kernel.params:
            sources[operands[0]] = {address}
        elif address in sources and (type := instruction.modifiers[-1])[1:].isdigit():
            for parameter in sources[address]:
                found.setdefault(parameter, _DTYPES.get(type[0], "uint") + type[1:])
        elif instruction.opcode in _KEEP_A_POINTER and operands:
            inputs = operands[-1:] if instruction.opcode == "mad" else operands[1:]
            for leaf in leaves(*inputs):
                sources.setdefault(operands[0], set()).update(sources.get(leaf, ()))
    return found


def guess_launch(module: Module, kernel_name: str | None) -> LaunchFile:
    kernel = module.kernel(kernel_name)
    names = {
        x.text for i in kernel.instructions for x in leaves(*i.operands) if isinstance(x, Name)
    }
    is_flat = not names & {"%tid.y", "%ctaid.y"}
    block = list(kernel.directives.get("reqntid", (_SIDE,) if is_flat else (16, 16)))
    pointers = _pointers(kernel)
    buffers: dict[str, Any] = {}
    args: list[Any] = []
    for index, parameter in enumerate(kernel.params):
        if parameter in pointers and parameter.size_bytes * 8 == module.address_bits:
            args.append(f"arg{index}")
            buffers[args[-1]] = {"dtype": pointers[parameter], "shape": [4 * _SIDE, _SIDE]}
        else:
            args.append(1.0 if parameter.type.kind == "float" else _SIDE)
    launch = {
        "kernel": kernel.name,
        "grid": [1] if is_flat else [4, 4],
        "block": block,
        "args": args,
    }
    table = {"ptx": module.path.name, "buffers": buffers, "launch": [launch]}
    return LaunchFile.of(table, module.path.parent, is_guessed=True)
