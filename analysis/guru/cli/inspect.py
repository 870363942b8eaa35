from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from guru.cli import options
from guru.cli.output import print_json, print_table
from guru.files import is_toml

if TYPE_CHECKING:
    from guru.ptx.module import Module


def read_module(file: Path) -> "Module":
    if is_toml(file):
        from guru.launch.file import LaunchFile

        return LaunchFile.read(file).read_module()
    from guru.ptx.module import Module

    return Module.read(file)


def _describe(module: "Module", name: str) -> dict[str, Any]:
    from guru.execute.linking import Linkage
    from guru.ptx.names import demangled

    linkage = Linkage(module, module.kernel(name))
    kernel, cfg = linkage.kernel, linkage.functions[name].cfg
    return {
        "name": name,
        "demangled": demangled(name),
        "line": kernel.line,
        "params": [
            {"name": p.name, "type": p.type_text, "size_bytes": p.size_bytes} for p in kernel.params
        ],
        "instructions": len(kernel.instructions),
        "basic_blocks": len(cfg.blocks),
        "loops": len(cfg.loops),
        "unsupported": list(dict.fromkeys(r.instruction.name for r in linkage.refusals)),
        "refusals": [{"line": r.instruction.line, "message": str(r)} for r in linkage.refusals],
    }


def _print(file: Path, kernels: list[dict[str, Any]]) -> None:
    print_table(
        (
            (k["demangled"], k["instructions"], k["basic_blocks"], k["loops"], types)
            for k in kernels
            for types in [", ".join(param["type"] for param in k["params"])]
        ),
        ("Kernel", ">Instructions", ">Basic blocks", ">Loops", "Parameters"),
    )
    for kernel in kernels:
        first_lines = {r["message"]: r["line"] for r in reversed(kernel["refusals"])}
        for message, line in sorted(first_lines.items(), key=lambda item: item[1]):
            typer.echo(f"{file}:{line}: {kernel['name']} cannot run: {message}")


def inspect(
    file: options.File,
    names: Annotated[bool, typer.Option("--names", help="Only the kernels' names.")] = False,
    kernel: options.Kernel = None,
    as_json: options.Json = False,
) -> None:
    """List the kernels of a PTX file, and what of them cannot run."""
    module = read_module(file)
    chosen = module.kernel_names if kernel is None else [module.kernel(kernel).name]
    if not (names and chosen):
        _ = module.declarations  # finds the errors that lie outside every kernel
    kernels = [{"name": name} if names else _describe(module, name) for name in chosen]
    if as_json:
        print_json({"kernels": kernels})
    elif names:
        typer.echo("".join(f"{name}\n" for name in chosen), nl=False)
    elif kernels:
        _print(module.path, kernels)
    else:
        typer.echo(f"{module.path} has no kernel (.entry).")
