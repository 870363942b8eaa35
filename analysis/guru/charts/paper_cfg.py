"""The control-flow graph on paper. Long basic blocks are shortened until the text is legible."""

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from guru.charts import colours
from guru.charts.cfg import (
    CHARACTER_WIDTH,
    EDGE_NAMES,
    LINE_HEIGHT,
    PADDING,
    TITLE_HEIGHT,
    CfgChart,
    cfg_chart,
)
from guru.charts.page import FONT_PT, MAX_HEIGHT_IN, wrapped
from guru.charts.units import count_text

_FONT_UNITS = CHARACTER_WIDTH / 0.602  # DejaVu Sans Mono's advance is 0.602 of its size
_LEGIBLE_IN = FONT_PT / 72 / _FONT_UNITS  # inches for one unit of the layout
_SMALLEST_TEXT_PT = 2.5
_LEGEND_IN = 0.62
_TITLE_LINE_IN = 0.14
_DASHED = (0, (3, 1.6))


def _fitted(chart: CfgChart, width_in: float) -> tuple[CfgChart, float]:
    """The most detailed layout that fits the page, and its inches for one unit."""
    fitted = chart
    for max_lines in (None, 24, 12, 6, 3, 1):
        fitted = cfg_chart(chart.cfg, max_lines) if max_lines else chart
        scale = min(width_in / fitted.width, (MAX_HEIGHT_IN - 1) / fitted.height, _LEGIBLE_IN)
        if scale == _LEGIBLE_IN:
            break
    return fitted.with_heat(chart.heat, chart.title), scale


def _draw_nodes(axes: Axes, chart: CfgChart, shades: ScalarMappable, scale: float) -> None:
    values = chart.block_values()
    boxes = [Rectangle((n.left, n.top), n.width, n.height) for n in chart.nodes]
    fills = [shades.to_rgba(value) for value in values] if values else "white"  # type: ignore[arg-type]
    borders = [colours.PURPLE if node.loop_depth else "0.35" for node in chart.nodes]
    widths = [(0.5 + 0.7 * node.loop_depth) * scale / _LEGIBLE_IN for node in chart.nodes]
    axes.add_collection(PatchCollection(boxes, fc=fills, ec=borders, lw=widths))
    size = _FONT_UNITS * scale * 72
    if size < _SMALLEST_TEXT_PT:
        return
    style = {"family": "monospace", "size": size, "va": "center"}
    for node in chart.nodes:
        left, middle = node.left + PADDING, node.top + TITLE_HEIGHT / 2 + 1
        axes.text(left, middle, node.title, style, weight="bold")
        if values:
            value = count_text(values[node.block.index])
            axes.text(node.left + node.width - PADDING, middle, value, style, ha="right")
        for index, line in enumerate(node.lines):
            axes.text(left, node.line_top(index) + LINE_HEIGHT / 2, line, style)


def _draw_edges(axes: Axes, chart: CfgChart, scale: float) -> None:
    tints = [colours.EDGES[edge.kind] for edge in chart.edges]
    dashes = ["solid" if edge.is_taken else _DASHED for edge in chart.edges]
    routes = [edge.points for edge in chart.edges]
    width = max(0.9 * scale / _LEGIBLE_IN, 0.2)
    if routes:
        axes.add_collection(LineCollection(routes, colors=tints, linestyles=dashes, lw=width))
        axes.add_collection(PolyCollection([e.arrow_head for e in chart.edges], fc=tints, lw=0))


def draw_cfg(chart: CfgChart, width_in: float) -> Figure:
    chart, scale = _fitted(chart, width_in)
    title = wrapped(chart.title, width_in)
    graph_in = chart.height * scale
    height_in = _LEGEND_IN + graph_in + 0.08 + _TITLE_LINE_IN * (title.count("\n") + 1)
    figure = Figure((width_in, height_in))
    figure.suptitle(title, y=1 - 0.04 / height_in)
    axes = figure.add_axes((0, _LEGEND_IN / height_in, 1, graph_in / height_in))
    spare = (width_in / scale - chart.width) / 2
    axes.set(xlim=(-spare, chart.width + spare), ylim=(chart.height, 0))
    axes.set_axis_off()

    values = chart.block_values()
    ramp = LinearSegmentedColormap.from_list("heat", ["white", "#f6b26f"])
    shades = ScalarMappable(Normalize(0, max([1, *(values or [])])), ramp)
    _draw_nodes(axes, chart, shades, scale)
    _draw_edges(axes, chart, scale)

    keys = [
        Line2D(
            [], [], c=colours.EDGES[kind], lw=0.9, ls=_DASHED if "fall" in kind else "-", label=name
        )
        for kind, name in EDGE_NAMES.items()
    ]
    anchor = (0.5, (_LEGEND_IN + 0.04) / height_in)
    figure.legend(handles=keys, loc="upper center", bbox_to_anchor=anchor, ncols=3, handlelength=2)
    if values and chart.heat:
        bar = figure.add_axes(
            (0.5 - 0.9 / width_in, 0.32 / height_in, 1.8 / width_in, 0.07 / height_in)
        )
        ticks, labels = MaxNLocator(4, integer=True), FuncFormatter(lambda x, _: count_text(x))
        figure.colorbar(shades, bar, orientation="horizontal", ticks=ticks, format=labels)
        bar.set_xlabel(f"{chart.heat.unit} of each basic block", labelpad=1)
    return figure
