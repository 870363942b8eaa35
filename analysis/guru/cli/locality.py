from typing import Annotated

import typer

from guru.cli import options
from guru.cli.output import print_if_guessed, print_json, print_table, progress_bar


def locality(
    file: options.File,
    granularity: Annotated[
        int, typer.Option(metavar="BYTES", help="Count memory in units of this size.")
    ] = 32,
    launch: options.Launch = 0,
    kernel: options.Kernel = None,
    endless_after: options.EndlessAfter = None,
    as_json: options.Json = False,
) -> None:
    """Show how much of each buffer the thread blocks read and write."""
    from guru.charts.units import bytes_text
    from guru.execute.functional import run_some
    from guru.locality.observer import note_access

    program = options.load(file, kernel, endless_after)
    title = program.caption(launch)
    with progress_bar("Recording", run_some, note_access) as progress:
        report = program.locality(granularity, launch, progress).to_dict()
    if as_json:
        print_json(report)
        return
    print_if_guessed(program.launch_file)
    print_table(
        (
            (
                row["name"],
                row["access"],
                row["thread_blocks"],
                bytes_text(row["summed_bytes"] // row["thread_blocks"]),
                bytes_text(row["distinct_bytes"]),
                f"{row['summed_bytes'] / row['distinct_bytes']:.1f}",
            )
            for row in report["buffers"]
        ),
        ("Buffer", "Access", ">Thread blocks", ">Each, on average", ">All together", ">Sharers"),
        f"{title}, in units of {granularity} bytes",
    )
