"""The `guru` program: the library's commands, and the one that opens the window."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from guru.cli import options
from guru.cli.app import build_app, run_app


def window(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A launch file (.toml) or a PTX file.")
    ] = None,
    kernel: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start on this kernel.")
    ] = None,
    gpu: options.GpuName = None,
    theme: Annotated[str | None, typer.Option(metavar="NAME", help="light or dark.")] = None,
    screenshot: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT.png", help="Save the window once its views are filled, and exit."
        ),
    ] = None,
) -> None:
    """Open the window. This is what `guru [FILE]` does."""
    from guru_gui.application import show_window

    show_window(file, kernel, gpu, theme, screenshot)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on every core
    app = build_app()
    app.command()(window)
    arguments = sys.argv[1:]
    first = arguments[0] if arguments else "-"
    commands = {info.callback.__name__ for info in app.registered_commands if info.callback}
    # Any other bare word is taken for a mistyped command, which earns a suggestion.
    is_for_window = first.startswith("-") or not first.isalpha() or Path(first).is_file()
    if is_for_window and first not in {*commands, "-h", "--help", "--version"}:
        arguments.insert(0, "window")
    run_app(app, arguments)
