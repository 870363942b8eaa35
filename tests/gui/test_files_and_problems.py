"""The launch form, reloading, and bad input."""

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QMessageBox

import guru
from tests.kernels import EXAMPLES, line_of, store, words, write_kernel


@pytest.fixture
def launch(tmp_path):
    return write_kernel(
        tmp_path, store("%i").replace(";", ";\n"), {"out": words(128)}, top="# my note"
    )


@pytest.fixture
def type_in(qtbot, window, settle):
    def type_in(key, text):
        field = window.panes.launch.fields[key]
        field.selectAll()
        qtbot.keyClicks(field, text)
        qtbot.keyClick(field, Qt.Key.Key_Return)
        settle()

    return type_in


def message(window):
    return window.problem_bar.message.text() if window.problem_bar.isVisible() else ""


def test_an_edit_runs_again_and_saves_with_the_comments(
    qtbot, window, open_file, type_in, settle, launch
):
    open_file(launch)
    type_in("grid", "4x1")
    assert (
        window.workspace.footprints.panels[0].thread_blocks == 4
        and "edited" in window.windowTitle()
    )
    qtbot.mouseClick(window.panes.launch.buttons["Save"], Qt.MouseButton.LeftButton)
    settle()
    assert "# my note" in launch.read_text() and "edited" not in window.windowTitle()
    assert np.array_equal(guru.load(launch).run().buffers["out"], np.arange(128))


@pytest.mark.parametrize("example", ["spmv_csr", "histogram", "saxpy"])
def test_the_form_gives_back_what_it_was_given(window, open_file, example):
    open_file(EXAMPLES / f"{example}.toml")
    window.panes.launch.commit()
    assert not window.workspace.document.is_edited


def test_an_example_is_saved_elsewhere(window, open_file, settle, choose_file, tmp_path):
    open_file(EXAMPLES / "spmv_csr.toml")
    window.panes.launch.arguments.item(0, 2).setText("100")
    choose_file(tmp_path / "mine")
    window.menus.save.trigger()
    settle()
    assert np.count_nonzero(guru.load(tmp_path / "mine.toml").run().buffers["y"]) == 100


def test_a_wrong_edit_is_named_and_kept(window, open_file, type_in, launch):
    open_file(launch)
    type_in("block", "<b>lots")
    assert "launch[0].block[0]: should be an integer, not '<b>lots'" in message(window)
    type_in("grid", "2")
    assert window.panes.launch.fields["block"].text() == "<b>lots"
    type_in("block", "64")
    assert message(window) == "" and window.workspace.timing.launch.spec.thread_blocks == 2


def test_a_fault_leads_to_its_line_and_thread(window, open_file, type_in, launch):
    open_file(launch)
    type_in("block", "160")
    workspace = window.workspace
    line = line_of(workspace.program, "st.global")
    assert f"k.ptx:{line}: out-of-bounds" in message(window) and "thread 128" in message(window)
    assert (
        window.panes.source.editor.marks.problem == workspace.transport.snapshot.warp.line == line
    )
    assert (
        workspace.selection.warp == 4
        and window.panes.registers.is_filled
        and window.panes.footprints.is_filled
    )


def test_a_file_that_changes_reloads_and_keeps_edits_and_selection(
    qtbot, window, open_file, type_in, settle, launch
):
    open_file(launch)
    type_in("grid", "3")
    window.workspace.select(thread_block=2)
    ptx = launch.with_name("k.ptx")
    good = ptx.read_text()
    ptx.write_text(good.replace("ret;", "ret ?;"))
    qtbot.waitUntil(lambda: "syntax error" in message(window) and window.is_idle, timeout=20_000)
    assert window.panes.source.editor.marks.problem == good.count("\n") - 1
    ptx.with_name("new").write_text(good.replace("ret;", "popc.b32 %r9, %i; ret;"))
    ptx.with_name("new").replace(ptx)
    qtbot.waitUntil(lambda: window.workspace.timing is not None and window.is_idle, timeout=20_000)
    assert message(window) == "" and window.workspace.timing.warp_instructions == 3 * 10
    assert window.workspace.selection.thread_block == 2


def test_a_wrong_launch_file_is_shown_with_its_line_marked(window, open_file, launch):
    launch.write_text(launch.read_text().replace("grid", "gird"))
    open_file(launch)
    assert "launch.toml:7:" in message(window) and window.panes.source.editor.marks.problem == 7


def test_a_kernel_that_cannot_run_still_shows_its_source_and_graph(window, open_file, tmp_path):
    write_kernel(tmp_path, "tcgen05.commit [%rd1];", {})
    open_file(tmp_path / "k.ptx")
    assert "tcgen05.commit is not implemented" in message(window)
    assert window.panes.source.is_filled and window.panes.cfg.is_filled


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("no.ptx", None, "cannot read"),
        ("a.ptx", b"\x7fELF\2\1\0\0\1", "cubin"),
        ("b.ptx", b".version 8.0", "no kernel"),
    ],
)
def test_files_with_nothing_to_show(window, open_file, tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    open_file(tmp_path / name)
    assert cause in message(window)


def test_unsaved_edits_are_not_dropped_without_asking(
    window, open_file, type_in, launch, monkeypatch
):
    open_file(launch)
    type_in("grid", "2")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    open_file(EXAMPLES / "saxpy.toml")
    assert not window.close() and window.workspace.files.path == launch


def test_several_launches(qtbot, window, open_file, type_in, settle, launch):
    open_file(launch)
    qtbot.mouseClick(window.panes.launch.buttons["Add launch"], Qt.MouseButton.LeftButton)
    type_in("grid", "4")
    workspace = window.workspace
    assert (workspace.selection.launch, workspace.footprints.grid) == (1, [4])
    window.toolbar.cycle.setValue(10)
    settle()
    assert (window.toolbar.launch.currentIndex(), workspace.footprints.grid) == (0, [1])
    assert window.panes.launch.fields["grid"].text() == "1"


def test_a_dropped_file_opens(window, settle, launch):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(launch.with_name("k.ptx")))])
    window.dropEvent(
        QDropEvent(
            QPointF(),
            Qt.DropAction.CopyAction,
            data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.NoModifier,
        )
    )
    settle()
    assert window.workspace.document.is_guessed and window.panes.timeline.is_filled
