"""A PTX file with no launch file, and the source beside it."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

import guru
from tests.kernels import HEADER

SOURCE = "__global__ void fill(int* x) {\n  int i = threadIdx.x;\n  x[i] = i * i;\n}\n"
PTX = f"""{HEADER}.entry _Z4fillPi(.param .u64 x) {{
.reg .b32 %r<3>; .reg .b64 %rd1;
.loc 1 2 3
mov.u32 %r1, %tid.x;
.loc 1 3 3
ld.param.u64 %rd1, [x];
mul.lo.u32 %r2, %r1, %r1;
mad.wide.u32 %rd1, %r1, 4, %rd1;
st.global.u32 [%rd1], %r2;
}}
.file 1 "/elsewhere/fill.cu"
"""


@pytest.fixture
def ptx(tmp_path):
    (tmp_path / "fill.cu").write_text(SOURCE)
    (tmp_path / "fill.PTX").write_text(PTX)
    return tmp_path / "fill.PTX"


def test_the_views_fill_and_the_guess_saves(qtbot, window, open_file, settle, choose_file, ptx):
    open_file(ptx)
    assert window.workspace.footprints.panels
    assert any("guessed" in x.text() for x in window.statusBar().findChildren(QLabel))
    choose_file(ptx.with_name("saved.toml"))
    qtbot.mouseClick(window.panes.launch.buttons["Save"], Qt.MouseButton.LeftButton)
    settle()
    result = guru.load(ptx.with_name("saved.toml")).run()
    assert np.array_equal(result.buffers["arg0"], np.arange(256) ** 2)


def test_source_and_ptx_are_linked_both_ways(window, open_file, ptx):
    open_file(ptx)
    workspace, editor = window.workspace, window.panes.origin.editor
    workspace.choose_metric("executions")
    assert editor.isVisible() and editor.toPlainText() == SOURCE
    assert editor.marks.heat == {2: 8, 3: 4 * 8}
    editor.line_chosen.emit(2)
    assert workspace.selection.line == 7
    workspace.select(line=12)
    assert editor.marks.selected == 3


def test_ptx_without_line_information_has_no_source_pane(window, open_file, ptx):
    ptx.write_text(PTX.replace(".loc", "//"))
    open_file(ptx)
    assert window.workspace.cfg and not window.panes.origin.isVisible()


def test_the_form_keeps_a_guessed_struct(window, open_file, ptx):
    text = PTX.replace(".param .u64 x", ".param .align 8 .b8 x[24]").replace("[x]", "[x+16]")
    ptx.write_text(
        text.replace("mul.lo.u32 %r2, %r1,", "ld.param.u32 %r2, [x]; mul.lo.u32 %r2, %r2,")
    )
    open_file(ptx)
    window.panes.launch.commit()
    document = window.workspace.document
    assert document.is_guessed and window.workspace.problem is None
    assert document.launch_file().spec.launch[0].args[0][1:] == [{"skip": 12}, "arg0_16"]
