"""The library's commands, and how a refusal reaches the terminal."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from guru.cli import export, gpus, inspect, locality, run, simulate
from guru.errors import GuruError, KernelFault


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib import metadata

        typer.echo(f"guru {metadata.version('guru')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """See how a GPU kernel is built, what it touches and how it runs, with no GPU.

    With no command, `guru [FILE]` opens the window.
    """


def build_app() -> typer.Typer:
    """Each command imports what it needs as it runs, so that help is printed at once."""
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for command in (
        inspect.inspect, run.run, simulate.simulate, locality.locality, export.export, gpus.gpus
    ):  # fmt: skip
        app.command()(command)
    return app


def run_app(app: typer.Typer, arguments: Sequence[str]) -> None:
    try:
        app(arguments, prog_name="guru")
    except GuruError as error:
        printed = error.output if isinstance(error, KernelFault) else ""
        typer.echo(f"{printed}guru: {error}", err=True)
        sys.exit(error.exit_status)
    except MemoryError:
        typer.echo("guru: this computer has too little memory for the launch", err=True)
        sys.exit(GuruError.exit_status)
