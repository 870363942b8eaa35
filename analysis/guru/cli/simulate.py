from typing import TYPE_CHECKING

from guru.cli import options
from guru.cli.output import print_if_guessed, print_json, print_output, print_table, progress_bar

if TYPE_CHECKING:
    from guru.results import TimedResult

_DETAILED_LAUNCHES = 4
_WORST_INSTRUCTIONS = 5


def _print(result: "TimedResult") -> None:
    from guru.charts.summary import STALL_MEANINGS, stall_shares, summary_rows, worst_instructions

    print_if_guessed(result.launch_file)
    print_output(result.output)
    numbered = list(enumerate(result.launches))
    if len(numbered) > 1:
        rows = [
            (str(n), x.launch.name, x.warp_instructions, x.cycles, f"{x.time_us:,.2f}")
            for n, x in numbered
        ]
        total = sum(timing.warp_instructions for timing in result.launches)
        rows.append(("", "all", total, result.cycles, f"{result.time_us:,.2f}"))
        print_table(rows, (">Launch", "Kernel", ">Warp instructions", ">Cycles", ">Time (µs)"))
    longest = sorted(numbered, key=lambda pair: -pair[1].cycles)[:_DETAILED_LAUNCHES]
    for number, timing in sorted(longest, key=lambda pair: pair[0]):
        prefix = f"Launch {number}: " * (len(numbered) > 1)
        title = f"{prefix}{timing.launch.name} on {result.gpu.name}"
        print_table(summary_rows(timing), title=title)
        print_table(
            ((name, f"{share:.1%}", STALL_MEANINGS[name]) for name, share in stall_shares(timing)),
            ("Stall", ">Share", "A warp waits for"),
        )
        print_table(
            (
                (str(line), text, f"{share:.1%}", reason)
                for line, text, share, reason in worst_instructions(timing, _WORST_INSTRUCTIONS)
            ),
            (">Line", "Instruction that waits", ">Share", "Mostly"),
        )


def simulate(
    file: options.File,
    gpu: options.GpuName = None,
    scheduler: options.Scheduler = "round-robin",
    settings: options.Settings = None,
    save: options.Save = None,
    kernel: options.Kernel = None,
    endless_after: options.EndlessAfter = None,
    as_json: options.Json = False,
) -> None:
    """Time the launches on a GPU: cycles, counters and stalls."""
    from guru.timing.issue import simulate_some

    program = options.load(file, kernel, endless_after)
    _ = program.plan  # refuses what it can before anything is compiled
    with progress_bar("Simulating", simulate_some) as progress:
        result = program.simulate(
            gpu, scheduler, options.overrides_from(settings), progress=progress
        )
    if save:
        result.save(save)
    if as_json:
        print_json(result.to_dict())
    else:
        _print(result)
