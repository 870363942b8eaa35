"""The footprints and the timeline on paper: vector axes and text around images of the data."""

from functools import partial

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from guru.charts import colours
from guru.charts.footprint import FootprintChart
from guru.charts.page import RASTER_DPI, wrapped
from guru.charts.raster import Painter, Viewport
from guru.charts.timeline import TimelineChart
from guru.charts.units import count_text
from guru.errors import GuruError
from guru.launch.schema import describe_index

MAX_PANELS = 24


def _figure(title: str, width_in: float, height_in: float) -> Figure:
    figure = Figure((width_in, height_in), layout="constrained")
    figure.suptitle(wrapped(title, width_in))
    return figure


def _number_rows(axes: Axes, top: float, bottom: float, ticks: int = 3) -> None:
    """Rows count downwards, and each is named at its middle."""
    locator = MaxNLocator(ticks, integer=True, min_n_ticks=1, steps=[1, 2, 4, 5, 8, 10])
    rows = [row for row in locator.tick_values(top, bottom - 0.5) if top <= row + 0.5 <= bottom]
    axes.set_yticks([row + 0.5 for row in rows], [f"{row:.0f}" for row in rows])
    axes.set_ylim(bottom, top)


def _fill(figure: Figure, painters: dict[Axes, Painter], dpi: int) -> None:
    """Paint once the layout is known, so that each image has just the resolution it needs."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for axes, paint in painters.items():
        (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
        width, height = (max(round(x / figure.dpi * dpi), 8) for x in axes.bbox.size)
        raster = paint(Viewport(left, right, top, bottom, width, height))
        extent = raster.left, raster.right, raster.bottom, raster.top
        axes.imshow(raster.image, extent=extent, aspect=axes.get_aspect(), interpolation="nearest")
        axes.set(xlim=(left, right), ylim=(bottom, top))


def draw_footprint(chart: FootprintChart, width_in: float) -> Figure:
    if not 0 < len(chart.panels) <= MAX_PANELS:
        many = f"a figure holds {MAX_PANELS} footprints, and this launch has {len(chart.panels)}"
        raise GuruError(many if chart.panels else "the launch touches no global memory")
    row_in = min(0.55 + 0.16 * width_in, 1.7)
    figure = _figure(chart.title, width_in, 0.5 + row_in * len(chart.panels))
    ratios = [max(width_in - row_in - 0.6, 1), row_in - 0.45]
    grid = figure.subplots(len(chart.panels), 2, width_ratios=ratios, squeeze=False)
    painters: dict[Axes, Painter] = {}
    for panel, (addresses, shape) in zip(chart.panels, grid, strict=True):
        addresses.set_title(f"{panel.access} of {panel.buffer.name[:24]}", color=panel.colour)
        addresses.set(xlim=(0, panel.extent), ylabel="thread block")
        addresses.set_xlabel(f"offset ({panel.unit[1]})", labelpad=1)
        _number_rows(addresses, 0, panel.thread_blocks)
        addresses.axhline(chart.selected + 0.5, color="black", lw=0.4, ls=":")
        rows, columns = panel.grid
        shape.set(xlim=(0, columns), ylabel="row")
        shape.set_xlabel("element" if panel.is_folded else "column", labelpad=1)
        shape.xaxis.set_major_locator(MaxNLocator(2, integer=True))
        _number_rows(shape, 0, rows)
        for axes in (addresses, shape):
            axes.spines[:].set(position=("outward", 1.5), color="0.6")
        painters[addresses] = panel.paint_addresses
        painters[shape] = partial(panel.paint_shape, chart.selected)
    keys = [
        Line2D([], [], color="black", lw=0.6, ls=":", label=f"thread block {chart.selected}"),
        Patch(color="0.75", label="paler: touched in part"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)
    grid[0, 1].set_title(f"thread block {describe_index(chart.selected, chart.grid)}", loc="right")
    _fill(figure, painters, RASTER_DPI // 2)  # so that a thin diagonal still prints
    return figure


def draw_timeline(chart: TimelineChart, width_in: float) -> Figure:
    blocks, bands = chart.blocks, chart.memory
    heights = [min(0.8 + 0.22 * width_in, 3), *[0.35 + 0.03 * width_in] * len(bands)]
    figure = _figure(chart.title, width_in, sum(heights) + 0.27 * len(heights) + 0.7)
    top, *lower = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    top.set(xlim=chart.cycles or (0, max(chart.timeline.cycles, 1)), ylabel=blocks.group.name)
    first, beyond = chart.units or (0, blocks.lanes_in_use)
    _number_rows(top, first, beyond, ticks=8)
    if beyond - first < blocks.group.count:
        top.set_ylabel(f"{blocks.group.name} ({beyond - first:.0f} of {blocks.group.count})")
    for start, end in blocks.launch_costs():
        top.axvspan(start, end, color="0.92", lw=0, zorder=0)
    last = chart.timeline.launches[0].tasks.size - 1
    is_single = len(chart.timeline.launches) == 1
    ramp = LinearSegmentedColormap.from_list("blocks", colours.THREAD_BLOCKS)
    shades = ScalarMappable(Normalize(0, 1), ramp)
    bar = figure.colorbar(shades, top.inset_axes((0.66, 1.03, 0.34, 0.04)), location="top")
    bar.set_ticks([0, 1], labels=["0", str(last)] if is_single else ["first", "last"])
    bar.ax.set_xlabel("thread block", labelpad=-7)
    legend = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderpad": 0.1, "borderaxespad": 0.1}
    top.legend(handles=[Patch(color="0.92", label="launch cost")], **legend)

    painters: dict[Axes, Painter] = {top: blocks.paint}
    for band, axes in zip(bands, lower, strict=True):
        axes.set_ylabel(band.group.name)
        is_private = band.group.count == blocks.group.count
        _number_rows(axes, *((first, beyond) if is_private else (0, band.group.count)), 2)
        keys = [
            Patch(color=c, label=name) for c, name in zip(band.colours, band.series, strict=True)
        ]
        axes.legend(handles=keys, ncols=2, **legend)
        painters[axes] = band.paint
    lower[0].set_title("darker is busier", loc="right", color="0.35")
    lower[-1].set_xlabel(f"cycle ({chart.timeline.clock_mhz:g} MHz)")
    left, right = top.get_xlim()
    is_zoomed = right - left < right / 10
    labels = FuncFormatter(lambda x, _: f"{x:,.0f}" if is_zoomed else count_text(x))
    lower[-1].xaxis.set(
        major_formatter=labels, major_locator=MaxNLocator(int(width_in) + 1, integer=True)
    )
    figure.align_ylabels()
    _fill(figure, painters, RASTER_DPI)
    return figure
