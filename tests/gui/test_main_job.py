"""Open, run, select, step and export, by clicks and keys."""

import os
import shutil
import subprocess
import sys

import matplotlib.image
import numpy as np
import pypdf
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QTextCursor, QWheelEvent
from PySide6.QtWidgets import QApplication

import guru
from guru.charts import colours
from guru_gui.theme import Theme
from guru_gui.window import Window
from tests.kernels import EXAMPLES, line_of, store, words, write_kernel

LEFT = Qt.MouseButton.LeftButton
GEMM = EXAMPLES / "gemm_tiled.toml"


def point_in(plot, x, y):
    return plot.mapFromScene(plot.box.mapViewToScene(QPointF(x, y)))


@pytest.fixture
def press(qtbot, window, settle):
    """Clicks a button of the toolbar."""

    def press(action, times=1):
        for _ in range(times):
            qtbot.mouseClick(window.toolbar.widgetForAction(action), LEFT)
        settle()

    return press


def test_an_empty_window_shows_the_gallery(window):
    assert window.gallery.isVisible() and len(window.gallery.cards) == 12
    assert not any(view.is_filled for view in window.panes.docks)
    assert not window.menus.run.isEnabled()


def test_a_card_fills_the_views_side_by_side(qtbot, window, settle):
    qtbot.mouseClick(window.gallery.cards["gemm_tiled"], LEFT)
    settle()
    panes = window.panes
    views = [panes.source, panes.cfg, panes.footprints, panes.timeline]
    assert all(view.is_filled and view.isVisible() and view.width() > 350 for view in views)
    lefts = [view.mapTo(window, QPoint()).x() for view in views]
    assert lefts == sorted(set(lefts))
    assert [view.panel.buffer.name for view in panes.footprints.panels] == ["a", "b", "c"]
    assert [band.plot.extent[1] for band in panes.timeline.bands] == [108, 108, 80, 40]
    assert all(band.plot.image.image[..., 3].any() for band in panes.timeline.bands)
    assert f"{guru.load(GEMM).simulate().cycles:,} cycles" in panes.summary.figures.text_at(0, 1)


def test_a_click_in_any_view_moves_the_others(qtbot, window, open_file, settle):
    open_file(GEMM)
    panes, workspace = window.panes, window.workspace
    lanes, bar = panes.timeline.lanes, panes.timeline.chart.blocks.bar_of(0, 113)
    qtbot.mouseClick(lanes.viewport(), LEFT, pos=point_in(lanes, 9000, (bar.top + bar.bottom) / 2))
    settle()
    assert workspace.selection.thread_block == panes.footprints.thread_block.value() == 113
    assert (
        window.toolbar.cycle.value()
        == workspace.transport.snapshot.cycle
        == pytest.approx(9000, abs=60)
    )
    assert "thread block 113" in panes.registers.title.text()

    addresses = panes.footprints.panels[0].addresses
    qtbot.mouseClick(addresses.viewport(), LEFT, pos=point_in(addresses, 100, 200.5))
    settle()
    bar = panes.timeline.chart.blocks.bar_of(0, workspace.selection.thread_block)
    assert bar.thread_block == pytest.approx(200, abs=2)
    assert lanes.marker.rect().top() == bar.top and lanes.box.viewRect().contains(
        lanes.marker.rect().center()
    )

    editor, canvas = panes.source.editor, panes.cfg.canvas
    line = line_of(workspace.program, "ld.global.f32 \t%f7, [%rd19]")
    editor.go_to(line)
    editor.go_to(line - 3)
    qtbot.mouseClick(
        editor.viewport(),
        LEFT,
        pos=editor.cursorRect(QTextCursor(editor.document().findBlockByNumber(line - 1))).center(),
    )
    assert workspace.selection.line == line
    assert ["◀" in view.title.text() for view in panes.footprints.panels] == [False, True, False]
    below = (canvas.drawing.area_of_line(line + 2).center() - canvas.origin) * canvas.scale
    qtbot.mouseClick(canvas, LEFT, pos=below.toPoint())
    assert editor.textCursor().blockNumber() + 1 == editor.marks.selected == line + 2


def test_stepping_shows_registers_by_lane_and_the_warps_place(
    window, open_file, press, settle, tmp_path
):
    open_file(
        write_kernel(
            tmp_path,
            f"mul.lo.u32 %r5, %i, 3;\n{store('%r5')}",
            {"out": words(128)},
            grid=2,
            block=64,
        )
    )
    workspace, panes, steps = window.workspace, window.panes, window.menus.steps
    panes.footprints.thread_block.setValue(1)
    settle()
    panes.registers.warp.setValue(1)
    window.toolbar.cycle.setValue(0)
    settle()
    assert "not started" in panes.registers.note.text()

    press(steps["Step an instruction"], times=7)
    line = line_of(workspace.program, "st.global")
    assert panes.source.editor.marks.warp == workspace.selection.line == line
    table = panes.registers.table
    assert panes.registers.isVisible() and not table.visibleRegion().isEmpty()
    row = [
        table.model().headerData(r, Qt.Orientation.Vertical, 0)
        for r in range(table.model().rowCount())
    ].index("%r5 .u32")
    assert [table.text_at(row, lane) for lane in range(32)] == [
        str(3 * thread) for thread in range(96, 128)
    ]

    press(steps["Back an instruction"])
    assert workspace.transport.snapshot.warp.text == "mul.lo.u32 %r5, %i, 3"
    cycle = workspace.selection.cycle
    press(steps["Step a cycle"], times=3)
    press(steps["Back a cycle"])
    assert workspace.transport.snapshot.cycle == panes.timeline.bands[0].cursor.value() == cycle + 2

    panes.reveal(panes.memory)
    window.toolbar.scrubber.setValue(window.toolbar.scrubber.maximum())
    settle()
    assert panes.memory.table.text_at(2, 1) == "99"


def test_run_plays_and_pause_stops(qtbot, window, open_file, press):
    open_file(EXAMPLES / "saxpy.toml")
    workspace, start = window.workspace, window.workspace.selection.cycle
    press(window.menus.run)
    qtbot.waitUntil(lambda: workspace.selection.cycle > start, timeout=20_000)
    press(window.menus.pause)
    paused = workspace.selection.cycle
    qtbot.wait(150)
    assert workspace.transport.snapshot.cycle == paused and window.menus.run.isEnabled()


def test_a_long_run_can_be_paused_and_inspected(qtbot, window, press, tmp_path):
    window.open(write_kernel(tmp_path, "AGAIN: add.u32 %r5, %r5, 1; bra AGAIN;", {}))
    transport = window.workspace.transport
    qtbot.waitUntil(lambda: transport.recording is not None, timeout=120_000)
    assert window.status.progress.isVisible() and window.panes.timeline.is_filled
    qtbot.mouseClick(window.status.cancel, LEFT)
    qtbot.waitUntil(lambda: window.is_idle, timeout=20_000)
    assert transport.snapshot.cycle == transport.recording.cycles > 0
    assert (
        transport.snapshot.registers[0].values[0] > 1000
        and "so far" in window.panes.timeline.title.text()
    )


def test_a_stale_result_never_replaces_a_newer_one(window, settle):
    for name in ("gemm_naive", "stencil", "collatz"):
        window.open(EXAMPLES / f"{name}.toml")
        QApplication.processEvents()
    settle()
    assert (
        window.workspace.timing.launch.spec.kernel
        == window.workspace.cfg.cfg.function.name
        == "collatz"
    )
    assert [panel.buffer.name for panel in window.workspace.footprints.panels] == ["steps"]


def test_the_wheel_zooms_every_band_of_the_timeline_and_hovering_explains(window, open_file):
    open_file(GEMM)
    timeline = window.panes.timeline
    at, none = QPointF(point_in(timeline.lanes, 9000, 2)), Qt.MouseButton.NoButton
    wheel = QWheelEvent(
        at,
        timeline.lanes.mapToGlobal(at),
        QPoint(),
        QPoint(0, 600),
        none,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(timeline.lanes.viewport(), wheel)
    [(left, right)] = {tuple(band.plot.box.viewRange()[0]) for band in timeline.bands}
    assert 1000 < left < 9000 < right < 18000
    assert "thread block 2 (2, 0)" in timeline.lanes.describe(9000, 2.1)
    assert "L2 7," in timeline.bands[2].plot.describe(9000, 7.5)


@pytest.mark.parametrize(
    ("view", "format", "text"),
    [
        ("cfg", "SVG", "$L__BB2_2"),
        ("footprints", "PDF", "thread block 18"),
        ("timeline", "PNG", "PNG"),
    ],
)
def test_export(qtbot, window, open_file, settle, choose_file, tmp_path, view, format, text):
    open_file(GEMM)
    window.panes.footprints.thread_block.setValue(18)
    qtbot.mouseClick(getattr(window.panes, view).export_button, LEFT)
    window.exporter.format.setCurrentText(format)
    choose_file(tmp_path / "figure")
    qtbot.mouseClick(window.exporter.save_button, LEFT)
    settle()
    path = tmp_path / f"figure.{format.lower()}"
    assert text in (
        pypdf.PdfReader(path).pages[0].extract_text()
        if format == "PDF"
        else path.read_text("latin-1")
    )


def test_search(qtbot, window, open_file):
    open_file(GEMM)
    source, lines = window.panes.source, []
    qtbot.keyClicks(source.search, "ATOM.")
    for _ in range(4):
        lines.append(window.workspace.selection.line)
        qtbot.keyClick(source.search, Qt.Key.Key_Return)
    text = window.workspace.files.listing.text.split("\n")
    assert source.matches.text() == "3 found" and lines[3] == lines[0]
    assert sorted(lines[:3]) == [number for number, line in enumerate(text, 1) if "atom." in line]


def test_the_pickers(qtbot, window, open_file, settle):
    open_file(GEMM)
    qtbot.keyClicks(window.toolbar.gpu, "v")
    settle()
    assert (
        window.workspace.transport.recording.cycles == guru.load(GEMM).simulate(gpu="v100").cycles
    )
    qtbot.keyClicks(window.toolbar.kernel, "c")
    settle()
    assert (
        window.workspace.timing.launch.spec.kernel == "collatz"
        and "guessed" in window.status.selection.text()
    )


def test_the_layout_and_recent_files_are_remembered(qtbot, window, open_file, settings, tmp_path):
    open_file(write_kernel(tmp_path, "", {}))
    window.panes.docks[window.panes.cfg].close()
    window.close()
    again = Window(Theme("dark"), settings)
    qtbot.addWidget(again)
    assert (
        again.panes.docks[again.panes.cfg].isHidden()
        and not again.panes.docks[again.panes.timeline].isHidden()
    )
    assert settings.value("recent", type=list) == [str(tmp_path / "launch.toml")]


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="Xvfb is not installed")
@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_real_window_under_xvfb(tmp_path, theme):
    command = [
        sys.executable,
        "-c",
        "from guru_gui.main import main; main()",
        GEMM,
        "--theme",
        theme,
    ]
    xvfb = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"]
    settings = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    done = subprocess.run(
        [*xvfb, *command, "--screenshot", tmp_path / "w.png"],
        env=settings,
        capture_output=True,
        timeout=300,
    )
    assert done.returncode == 0 and b"Traceback" not in done.stderr, done.stderr
    picture = matplotlib.image.imread(tmp_path / "w.png")[..., :3] * 255
    assert picture.shape == (1080, 1920, 3) and (picture.mean() < 100) == (theme == "dark")
    for colour, (left, right) in (
        (colours.PURPLE, (430, 840)),
        (colours.READ, (850, 1350)),
        (colours.THREAD_BLOCKS[0], (1370, 1920)),
    ):
        assert (
            np.abs(picture[100:740, left:right] - colours.rgb(colour)).max(axis=2) < 12
        ).sum() > 200
