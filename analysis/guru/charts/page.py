"""The sizes and file formats of a figure."""

import textwrap
from pathlib import Path

from guru.errors import GuruError

CHARTS = ("cfg", "footprint", "timeline")
FORMATS = ("pdf", "svg", "png")
WIDTHS_IN = {"single": 3.33, "double": 7.0}  # ACM's two-column format
MAX_HEIGHT_IN = 9.0
FONT_PT = 7
RASTER_DPI = 300


def width_inches(width: str | float) -> float:
    try:
        inches = WIDTHS_IN.get(str(width).lower()) or float(width)
    except ValueError:
        inches = 0
    if not 2.5 <= inches <= 40:
        raise GuruError(f"the width must be single, double, or 2.5 to 40 inches, not {width}")
    return inches


def file_format(path: Path) -> str:
    format = path.suffix[1:].lower()
    if format not in FORMATS:
        raise GuruError("a chart is saved as .pdf, .svg or .png", path)
    return format


def wrapped(title: str, width_in: float) -> str:
    return textwrap.fill(title, int(width_in * 14), max_lines=3, placeholder="…")
