"""ZLUDA's PTX test suite, which stays in ../shared."""

import json

import numpy as np
import pytest

import guru
from tests.kernels import SHARED, needs_shared, write_launch

FOLDER = SHARED / "ptx/conformance"
CASES = json.loads((FOLDER / "cases.json").read_text()) if FOLDER.exists() else []


# These are launched with two warps, on buffers that hold one warp's data.
OVERRUNS = ("ldmatrix", "mma_m16n8k16_f32_bf16_bf16_f32_2x")


@needs_shared
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(tmp_path, execute, case):
    data = {
        f"b{n}": np.frombuffer(bytes.fromhex(a["hex"]), a["dtype"])
        for n, a in enumerate(case["args"])
    }
    outputs = [name for name, a in zip(data, case["args"], strict=True) if a["role"] == "output"]
    buffers = {name: np.zeros_like(x) if name in outputs else x for name, x in data.items()}
    launch = {key: case[key] for key in ("kernel", "grid", "block", "shared_bytes")} | {
        "args": list(data)
    }

    def run(launch):
        return execute(
            guru.load(write_launch(tmp_path, (FOLDER / case["ptx"]).read_text(), buffers, [launch]))
        )

    if case["name"] in OVERRUNS:
        with pytest.raises(guru.KernelFault, match=r"out-of-bounds.*thread 32 "):
            run(launch)
        launch["block"] = 32
    result = run(launch)
    for name in outputs:
        if case.get("approx"):
            np.testing.assert_allclose(result.buffers[name], data[name], rtol=1e-5, atol=1e-6)
        else:
            np.testing.assert_array_equal(result.buffers[name], data[name])
