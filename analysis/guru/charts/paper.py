"""Draws a chart with matplotlib at its printed size, and saves it as PDF, SVG or PNG."""

import threading
from importlib import metadata
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from guru.charts.cfg import CfgChart
from guru.charts.footprint import FootprintChart
from guru.charts.page import FONT_PT, RASTER_DPI, file_format
from guru.charts.paper_cfg import draw_cfg
from guru.charts.paper_rasters import draw_footprint, draw_timeline
from guru.charts.timeline import TimelineChart
from guru.files import replacing

Chart = CfgChart | FootprintChart | TimelineChart

_STYLE: dict[Any, Any] = {
    "font.size": FONT_PT,
    "axes.titlesize": FONT_PT,
    "axes.titlelocation": "left",
    "axes.titlepad": 3,
    "axes.linewidth": 0.5,
    "figure.titlesize": FONT_PT + 1,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.0,
    "text.parse_math": False,  # PTX is full of dollar signs
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "guru",
}
_style_lock = threading.Lock()  # matplotlib's settings are global


def draw(chart: Chart, width_in: float) -> Figure:
    if isinstance(chart, CfgChart):
        return draw_cfg(chart, width_in)
    if isinstance(chart, FootprintChart):
        return draw_footprint(chart, width_in)
    return draw_timeline(chart, width_in)


def save(chart: Chart, path: Path, width_in: float) -> None:
    """The same chart gives the same bytes, whatever the user's own matplotlib settings."""
    format, maker = file_format(path), f"Guru {metadata.version('guru')}"
    details: dict[str, dict[str, Any]] = {
        "pdf": {"Creator": maker, "CreationDate": None},
        "svg": {"Creator": maker, "Date": None},
        "png": {"Software": maker},
    }
    with _style_lock, mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        figure = draw(chart, width_in)
        with replacing(path) as file:
            figure.savefig(
                file,
                format=format,
                dpi=RASTER_DPI,
                metadata={"Title": chart.title, **details[format]},
            )
