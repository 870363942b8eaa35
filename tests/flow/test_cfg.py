from itertools import combinations, pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guru import GuruError
from guru.charts.cfg import cfg_chart
from guru.flow.cfg import EXIT, ControlFlowGraph
from guru.flow.layout import lay_out
from guru.ptx.module import Module
from tests.kernels import EXAMPLES


def cfg_of(body):
    return ControlFlowGraph(
        Module(f".entry k() {{ .reg .pred p;\n{body}\n}}", Path("k.ptx")).kernel()
    )


@st.composite
def graphs(draw):
    count = draw(st.integers(1, 9))
    endings = st.sampled_from(["@p bra L{}", "@p bra L{}", "bra L{}", "@p ret", "ret", "nop"])
    lines = (draw(endings).format(draw(st.integers(0, count - 1))) for _ in range(count))
    return cfg_of("\n".join(f"L{index}: {line};" for index, line in enumerate(lines)))


def strict_dominators(graph, root):
    """By definition: the nodes without which a node cannot be reached."""
    reached = nx.descendants(graph, root)
    return {
        node: {root}
        | {
            x
            for x in reached - {node}
            if not nx.has_path(nx.restricted_view(graph, [x], []), root, node)
        }
        for node in reached
    }


def chains(immediate):
    def above(node):
        return {immediate[node]} | above(immediate[node]) if node in immediate else set()

    return {node: above(node) for node in immediate}


@given(graphs())
def test_dominators_and_post_dominators(cfg):
    assert chains(cfg.dominators) == strict_dominators(cfg.graph, 0)
    backwards = cfg.graph.reverse()
    backwards.add_node(EXIT)
    backwards.add_edges_from((EXIT, block) for block in cfg.exits)
    assert chains(cfg.post_dominators) == strict_dominators(backwards, EXIT)


@given(graphs())
def test_loops_hold_every_cycle_and_stay_whole_in_the_order(cfg):
    assert sorted(cfg.order) == list(cfg.graph)
    for cycle in nx.simple_cycles(cfg.graph):
        assert any(loop.header in cycle and loop.body >= set(cycle) for loop in cfg.loops)
    for loop in cfg.loops:
        start = cfg.order.index(loop.header)
        assert set(cfg.order[start : start + len(loop.body)]) == loop.body
    for source, target in cfg.back_edges:
        assert any(loop.header == target and source in loop.body for loop in cfg.loops)


@given(graphs())
def test_the_layout_overlaps_nothing_and_only_back_edges_climb(cfg):
    chart = cfg_chart(cfg)
    for a, b in combinations(chart.node_boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    for edge in chart.edges:
        assert (edge.points[-1][1] < edge.points[0][1]) == edge.is_back


def test_a_large_graph_is_laid_out_by_another_process():
    chart = cfg_chart(cfg_of("\n".join(f"@p bra L{i}; nop; L{i}:" for i in range(200)) + " ret;"))
    tops = [node.top for node in chart.nodes]
    assert len(tops) == 401 and tops == sorted(tops)


def test_edges_and_nesting():
    cfg = cfg_of("A: nop; B: nop; @p bra B; @p bra A; ret;")
    assert {(a, b): kind for a, b, kind in cfg.graph.edges(data="kind")} == {
        (0, 1): "fall-through", (1, 1): "taken", (1, 2): "fall-through",
        (2, 0): "taken", (2, 3): "fall-through",
    }  # fmt: skip
    assert cfg.loop_depths == [1, 2, 1, 0]


def test_an_unrolled_loop_and_its_remainder():
    cfg = ControlFlowGraph(Module.read(EXAMPLES / "reference.ptx").kernel("gemm_naive"))
    assert [cfg.blocks[loop.header].label for loop in cfg.loops] == ["$L__BB1_4", "$L__BB1_7"]


def test_a_branch_to_nowhere():
    with pytest.raises(GuruError, match=r"k\.ptx:3: label missing is not defined"):
        cfg_of("nop;\nbra missing;")


def test_many_early_exits_share_one_lane_beside_the_graph():
    count = 120
    edges = [(n, n + 1, 4.0) for n in range(count)] + [(n, count, 1.0) for n in range(count - 1)]
    centres, routes = lay_out([(100, 40)] * (count + 1), edges, set())
    xs, ys = np.array(centres).T
    assert np.ptp(xs) < 1500
    for (a, b, _), route in zip(edges, routes, strict=True):
        assert route[0][1] == pytest.approx(ys[a] + 20) and route[-1][1] == pytest.approx(
            ys[b] - 20
        )
        for start, end in pairwise(route):
            x, y = np.linspace(start, end, 50).T[..., None]
            assert not ((abs(x - xs) < 49) & (abs(y - ys) < 19)).any()
