"""The call to graphlay. It imports little, since a large graph gets a process of its own."""

import json
import sys
from typing import Any

import graphlay

LAYER_GAP, LANE_GAP = 34, 16


def place(request: dict[str, Any]) -> dict[str, Any]:
    graph = graphlay.Graph()
    for index, (width, height) in enumerate(request["sizes"]):
        graph.node(index, width=width, height=height)
    for source, target, weight in request["edges"]:
        graph.edge(source, target, weight=weight)
    options = {
        "direction": "topbottom",
        "spacing": {"node_gap": 24, "layer_gap": LAYER_GAP, "dummy_gap": LANE_GAP},
    }
    drawing = graphlay.layout(graph, options=options)
    return {
        "centres": [(node["center"]["x"], node["center"]["y"]) for node in drawing.nodes],
        "routes": [[(p["x"], p["y"]) for p in edge["points"]] for edge in drawing.edges],
    }


if __name__ == "__main__":
    json.dump(place(json.load(sys.stdin)), sys.stdout)
