"""The arguments that several commands share."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import guru
from guru.errors import GuruError

if TYPE_CHECKING:
    from guru.program import Program

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A launch file (.toml), PTX or CUDA (.cu).")
]
Kernel = Annotated[str | None, typer.Option(metavar="NAME", help="Only this kernel.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Save = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write each buffer as DIR/NAME.npy.")
]
Launch = Annotated[int, typer.Option(metavar="N", help="Which launch, counting from 0.")]
GpuName = Annotated[
    str | None,
    typer.Option("--gpu", metavar="GPU", help="A profile's name (see `guru gpus`) or its file."),
]
Scheduler = Annotated[str, typer.Option(metavar="NAME", help="How thread blocks are placed.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting of the GPU; may be repeated."
    ),
]
EndlessAfter = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=1,
        max=2**62,
        help="Stop once N warp instructions pass with no warp finishing.  [default: 500000000]",
    ),
]


def load(file: Path, kernel: str | None, endless_after: int | None) -> "Program":
    program = guru.load(file, kernel)
    program.endless_after = endless_after or program.endless_after
    return program


def overrides_from(settings: list[str] | None) -> dict[str, Any]:
    overrides = {}
    for setting in settings or []:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise GuruError(f"--set {setting}: write KEY=VALUE, such as clock_mhz=1380")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except ValueError:
            overrides[key] = text  # a word needs no quotes
    return overrides
