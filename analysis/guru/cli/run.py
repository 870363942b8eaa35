from guru.cli import options
from guru.cli.output import print_if_guessed, print_json, print_output, print_table, progress_bar


def run(
    file: options.File,
    save: options.Save = None,
    kernel: options.Kernel = None,
    endless_after: options.EndlessAfter = None,
    as_json: options.Json = False,
) -> None:
    """Run the launches for their values, with no timing."""
    from guru.execute.functional import run_some

    program = options.load(file, kernel, endless_after)
    _ = program.plan  # refuses what it can before anything is compiled
    with progress_bar("Running", run_some) as progress:
        result = program.run(progress)
    if save:
        result.save(save)
    if as_json:
        print_json(result.to_dict())
        return
    print_if_guessed(program.launch_file)
    print_output(result.output)
    keys = ("grid", "block", "warp_instructions", "thread_instructions")
    print_table(
        ([x.launch.name, *map(x.to_dict().get, keys)] for x in result.launches),
        ("Kernel", "Grid", "Thread block", ">Warp instructions", ">Thread instructions"),
    )
