"""Tables and JSON on standard output, and progress on standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from guru.launch.file import LaunchFile
    from guru.native.functions import Entry


def print_json(data: Any) -> None:
    typer.echo(json.dumps(data, indent=2))


def print_table(
    rows: Iterable[Sequence[object]], headings: Sequence[str] = (), title: str = ""
) -> None:
    """A heading that starts with > has its column set to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_header=bool(headings), show_edge=False)
    for heading in headings:
        is_number = heading.startswith(">")
        table.add_column(
            heading.lstrip(">"), justify="right" if is_number else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    width = None if sys.stdout.isatty() else 10_000  # in a pipe, a row stays on one line
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    if title:
        console.print(title, style="bold")
    console.print(table)
    console.print()


def print_output(text: str) -> None:
    """What the kernels printed."""
    if text:
        typer.echo(text)


def print_if_guessed(launch_file: "LaunchFile") -> None:
    if launch_file.is_guessed:
        launch = launch_file.spec.launch[0]
        typer.echo(
            f"Guessed launch: grid {launch.grid}, block {launch.block}, args {launch.args}\n"
        )


@contextmanager
def progress_bar(label: str, *entries: "Entry[Any]") -> Iterator[Callable[[float], None] | None]:
    """`entries` is the native code that the work needs."""
    if not all(entry.is_compiled for entry in entries):
        typer.echo("Compiling the engine. This happens once, and takes a few seconds.", err=True)
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda fraction: bar.update(task, completed=fraction, total=1)
