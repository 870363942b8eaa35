import numpy as np
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

import guru
from guru.charts import paper
from guru.charts.cfg import cfg_chart
from guru.charts.footprint import footprint_chart
from guru.charts.heat import Heat
from guru.charts.raster import Viewport, coverage
from guru.charts.timeline import timeline_chart
from guru.flow.cfg import ControlFlowGraph
from tests.kernels import EXAMPLES


@pytest.fixture(scope="module")
def gemm():
    program = guru.load(EXAMPLES / "gemm_tiled.toml")
    return program, program.simulate()


@pytest.fixture(scope="module")
def charts(gemm):
    program, result = gemm
    cfg = cfg_chart(ControlFlowGraph(program.module.kernel("gemm_tiled")))
    return {
        "cfg": cfg.with_heat(Heat(result.launches[0], "executions"), "a $title$"),
        "footprint": footprint_chart(program.locality(), 18, "a $title$"),
        "timeline": timeline_chart(result.timeline, "a $title$"),
    }


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-20, 60), st.integers(0, 30)), min_size=1))
def test_coverage_equals_counting_quarter_pixels(spans):
    rows, starts, lengths = np.array(spans).T
    fine = np.zeros((3, 40))
    for row, start, length in spans:
        fine[row, max(start, 0) : max(start + length, 0)] += 1
    assert np.allclose(
        coverage(rows, starts / 4, (starts + lengths) / 4, 3, 10), fine.reshape(3, 10, 4).mean(2)
    )


def test_a_thread_block_on_the_buffers_shape(charts):
    expected = np.zeros((3, 16, 16), bool)
    expected[0, 1, :] = expected[1, :, 2] = expected[2, 1, 2] = True  # a row, a column, their tile
    for panel, tiles in zip(charts["footprint"].panels, expected, strict=True):
        image = panel.paint_shape(18, Viewport(0, 256, 0, 256, 30, 30)).image
        assert np.array_equal(image[..., 3] > 0, tiles)


def test_every_thread_block_has_a_bar_where_it_ran(gemm, charts):
    band = charts["timeline"].blocks
    for index, task in enumerate(gemm[1].timeline.launches[0].tasks):
        bar = band.bar_of(0, index)
        assert (bar.start, bar.end, bar.unit) == (task["start"], task["end"], task["unit"])
        middle = (bar.top + bar.bottom) / 2
        assert band.bar_at(bar.start, middle) == band.bar_at(bar.end - 0.5, middle) == bar
        assert band.bar_at(bar.start - 0.5, middle) != bar


def test_activity_adds_up_to_the_counters_at_any_zoom(gemm, charts):
    count, l2 = gemm[1].launches[0].counters, charts["timeline"].memory[1]
    for pixels in (7, 5000):
        edges = np.linspace(-100, gemm[1].cycles + 500, pixels + 1)
        total = l2.rates(edges, range(l2.group.count)).sum() * (edges[1] - edges[0])
        assert total == pytest.approx(count["l2_read_sectors"] + count["l2_write_sectors"])


def test_basic_blocks_are_coloured_by_their_executions(charts):
    assert charts["cfg"].block_values() == [2048, 2048, 2048 * 16, 2048]


@pytest.mark.parametrize("width_in", [3.33, 7.0])
@pytest.mark.parametrize(
    ("name", "text"), [("cfg", "$L__BB2_2"), ("footprint", "reads of b"), ("timeline", "DRAM")]
)
def test_a_pdf_has_its_width_and_its_text_in_embedded_fonts(charts, tmp_path, name, text, width_in):
    paper.save(charts[name], tmp_path / "chart.pdf", width_in)
    [page] = pypdf.PdfReader(tmp_path / "chart.pdf").pages
    assert page.mediabox.width == pytest.approx(72 * width_in)
    assert text in page.extract_text() and "a $title$" in page.extract_text()
    assert {font.get_object()["/Subtype"] for font in page["/Resources"]["/Font"].values()} == {
        "/Type0"
    }


@pytest.mark.parametrize(
    ("suffix", "start"), [("pdf", b"%PDF"), ("SVG", b"<?xml"), ("png", b"\x89PNG")]
)
def test_the_same_chart_gives_the_same_bytes(charts, tmp_path, suffix, start):
    for name in "ab":
        paper.save(charts["timeline"], tmp_path / f"{name}.{suffix}", 3.33)
    first, second = (path.read_bytes() for path in tmp_path.iterdir())
    assert first == second and first.startswith(start)
