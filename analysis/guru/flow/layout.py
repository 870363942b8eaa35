"""Places a control-flow graph's nodes in layers, top to bottom."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import graphlay

from guru.processes import run_module

Point = tuple[float, float]

_OWN_PROCESS_FROM = 300  # nodes; graphlay holds the GIL while it works


def _lay_out(request: dict[str, Any]) -> dict[str, Any]:
    graph = graphlay.Graph()
    for index, (width, height) in enumerate(request["sizes"]):
        graph.node(index, width=width, height=height)
    for source, target, weight in request["edges"]:
        graph.edge(source, target, weight=weight)
    options = {
        "direction": "topbottom",
        "spacing": {"node_gap": 24, "layer_gap": 34, "dummy_gap": 16},
    }
    drawing = graphlay.layout(graph, options=options)
    return {
        "centres": [(node["center"]["x"], node["center"]["y"]) for node in drawing.nodes],
        "routes": [[(p["x"], p["y"]) for p in edge["points"]] for edge in drawing.edges],
    }


def lay_out(
    sizes: Sequence[Point], edges: Sequence[tuple[int, int, float]], back: set[tuple[int, int]]
) -> tuple[list[Point], list[list[Point]]]:
    """Each node's centre and each edge's route. A heavier edge is kept straighter.

    The `back` edges are turned round for the layout, so that they are the ones that point up.
    """
    turned = [(b, a, weight) if (a, b) in back else (a, b, weight) for a, b, weight in edges]
    request = {"sizes": sizes, "edges": turned}
    if len(sizes) < _OWN_PROCESS_FROM:
        reply = _lay_out(request)
    else:
        reply = json.loads(run_module(__name__, data=json.dumps(request).encode()))
    routes = [
        [(x, y) for x, y in (reversed(route) if (a, b) in back else route)]
        for (a, b, _), route in zip(edges, reply["routes"], strict=True)
    ]
    return [(x, y) for x, y in reply["centres"]], routes


if __name__ == "__main__":
    json.dump(_lay_out(json.load(sys.stdin)), sys.stdout)
