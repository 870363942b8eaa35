"""Places a control-flow graph's nodes in layers, top to bottom."""

import json
import math
from collections.abc import Sequence

import networkx as nx
import numpy as np

from guru.flow import layers
from guru.processes import run_module

Point = tuple[float, float]
Edge = tuple[int, int, float]  # source, target and weight

_MOST_CROSSED = 500  # layers, by all edges together, beyond one for each node
_OWN_PROCESS_FROM = 300  # nodes; graphlay holds the GIL while it works


def _longest(count: int, edges: Sequence[Edge]) -> set[int]:
    """The edges to leave out, since the layout slows steeply with the layers that they cross.

    Each node keeps an edge from the layer above it.
    """
    graph = nx.DiGraph((a, b) for a, b, _ in edges)
    layer = {n: at for at, nodes in enumerate(nx.topological_generations(graph)) for n in nodes}
    crossed = np.array([layer[b] - layer[a] - 1 for a, b, _ in edges], int)
    order = np.argsort(crossed, kind="stable")
    return set(order[crossed[order].cumsum() > _MOST_CROSSED + count].tolist())


def _beside(
    edges: Sequence[Edge], sizes: Sequence[Point], centres: Sequence[Point], right: float
) -> list[list[Point]]:
    """Routes down the graph's right side. Edges into one node share a lane."""
    reach: dict[float, float] = {}  # by a layer's middle, to the gap above and below it
    for (_, y), (_, height) in zip(centres, sizes, strict=True):
        reach[y] = max(reach.get(y, 0), height / 2 + layers.LAYER_GAP / 3)
    tops: dict[int, float] = {}
    for a, b, _ in edges:
        tops[b] = min(tops.get(b, math.inf), centres[a][1])
    lanes: dict[int, int] = {}
    ends: list[float] = []  # of what each lane holds
    for target in sorted(tops, key=tops.__getitem__):
        lane = lanes[target] = next((n for n, y in enumerate(ends) if y <= tops[target]), len(ends))
        ends[lane : lane + 1] = [centres[target][1]]
    routes = []
    for a, b, _ in edges:
        (x0, y0), (x1, y1), side = centres[a], centres[b], right + layers.LANE_GAP * (lanes[b] + 1)
        x0, x1 = x0 + sizes[a][0] / 3, x1 + sizes[b][0] / 3
        below, above = y0 + reach[y0], y1 - reach[y1]
        start, end = (x0, y0 + sizes[a][1] / 2), (x1, y1 - sizes[b][1] / 2)
        routes.append([start, (x0, below), (side, below), (side, above), (x1, above), end])
    return routes


def lay_out(
    sizes: Sequence[Point], edges: Sequence[Edge], back: set[tuple[int, int]]
) -> tuple[list[Point], list[list[Point]]]:
    """Each node's centre and each edge's route. A heavier edge is kept straighter.

    The `back` edges are turned round for the layout, so that they are the ones that point up.
    """
    turned = [(b, a, weight) if (a, b) in back else (a, b, weight) for a, b, weight in edges]
    aside = _longest(len(sizes), turned)
    request = {"sizes": sizes, "edges": [edge for n, edge in enumerate(turned) if n not in aside]}
    if len(sizes) < _OWN_PROCESS_FROM:
        reply = layers.place(request)
    else:
        reply = json.loads(run_module(layers.__name__, data=json.dumps(request).encode()))
    centres = [(x, y) for x, y in reply["centres"]]
    right = max(
        [x + width / 2 for (x, _), (width, _) in zip(centres, sizes, strict=True)]
        + [x for route in reply["routes"] for x, _ in route]
    )
    within = iter(reply["routes"])
    beside = iter(_beside([turned[n] for n in sorted(aside)], sizes, centres, right))
    routes = []
    for n, (a, b, _) in enumerate(edges):
        route = [(x, y) for x, y in next(beside if n in aside else within)]
        routes.append(route[::-1] if (a, b) in back else route)
    return centres, routes
