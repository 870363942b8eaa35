from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from guru.charts.page import CHARTS, file_format, width_inches
from guru.cli import options
from guru.cli.inspect import read_module
from guru.cli.output import progress_bar
from guru.errors import GuruError, suggest
from guru.files import is_toml

if TYPE_CHECKING:
    from guru.charts.cfg import CfgChart

_COLOURINGS = ("stalls", "executions", "none")


def _one_of(value: str, known: tuple[str, ...], what: str) -> str:
    if value.lower() not in known:
        raise GuruError(f"there is no {what} {value}; {suggest(value.lower(), known)}")
    return value.lower()


def _plain_cfg(file: Path, kernel: str | None, launch: int) -> "CfgChart":
    """It needs no launch, so it also serves a kernel that cannot run."""
    from guru.charts.cfg import cfg_chart
    from guru.flow.cfg import ControlFlowGraph
    from guru.launch.file import LaunchFile
    from guru.ptx.names import bare_name

    if kernel is None and is_toml(file):
        launches = [spec for _, spec in LaunchFile.read(file).spec.launches]
        if not 0 <= launch < len(launches):
            raise GuruError(f"there is no launch {launch}", file)
        kernel = launches[launch].kernel
    function = read_module(file).kernel(kernel)
    return cfg_chart(ControlFlowGraph(function)).with_heat(None, bare_name(function.name))


def export(
    file: options.File,
    chart: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(CHARTS)}.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="A .pdf, .svg or .png file.")],
    width: Annotated[str, typer.Option(metavar="W", help="single, double or inches.")] = "double",
    colour: Annotated[
        str | None,
        typer.Option(
            metavar="BY",
            help="Colour the cfg by stalls, executions or none.  "
            "[default: stalls for a launch file, none for a PTX file]",
        ),
    ] = None,
    thread_block: Annotated[
        int, typer.Option(metavar="N", help="The one drawn on each buffer's shape.")
    ] = 0,
    launch: options.Launch = 0,
    gpu: options.GpuName = None,
    scheduler: options.Scheduler = "round-robin",
    settings: options.Settings = None,
    kernel: options.Kernel = None,
    endless_after: options.EndlessAfter = None,
) -> None:
    """Save a chart at the width of a paper's column."""
    chart, width_in, _ = _one_of(chart, CHARTS, "chart"), width_inches(width), file_format(output)
    colour = _one_of(colour or ("stalls" if is_toml(file) else "none"), _COLOURINGS, "colouring")

    from guru.charts import paper
    from guru.charts.cfg import cfg_chart
    from guru.charts.footprint import footprint_chart
    from guru.charts.heat import Heat
    from guru.charts.timeline import timeline_chart

    if chart == "cfg" and colour == "none":
        paper.save(_plain_cfg(file, kernel, launch), output, width_in)
        return
    program = options.load(file, kernel, endless_after)
    code = program.plan.launch(launch).code
    drawn: paper.Chart
    with progress_bar("Running") as progress:
        if chart == "footprint":
            locality = program.locality(1, launch, progress)
            drawn = footprint_chart(locality, thread_block, program.caption(launch))
        else:
            result = program.simulate(
                gpu, scheduler, options.overrides_from(settings), None, progress
            )
            if chart == "timeline":
                drawn = timeline_chart(result.timeline, program.caption(None, result.gpu))
            else:
                heat, title = (
                    Heat(result.launches[launch], colour),
                    program.caption(launch, result.gpu),
                )
                drawn = cfg_chart(code.functions[code.kernel.name].source.cfg).with_heat(
                    heat, title
                )
    paper.save(drawn, output, width_in)
