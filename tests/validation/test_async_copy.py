"""cuda::pipeline and cuda::barrier."""

import numpy as np
import pytest

import guru
from tests.validation.data import assert_equal, blank, integers

THREADS = {"thread_pipeline": 64, "block_pipeline": 64, "split_pipeline": 128}
THREADS |= {"barrier_words": 64, "barrier_vectors": 64}


@pytest.mark.parametrize("kernel", THREADS)
def test_tiles_arrive_in_order(cuda, arch, kernel, request):
    is_debug = "debug" in request.node.name
    if arch == 90 and kernel in ("barrier_vectors", *["block_pipeline"] * is_debug):
        mark = pytest.mark.xfail(
            reason="bulk copies are refused", raises=guru.GuruError, strict=True
        )
        request.applymarker(mark)
    x = integers(1, 0, 999, (2, 8, 64))
    out = cuda(kernel, 2, THREADS[kernel], arch=arch, tiles=8, x=x, y=blank((2, 64)))
    assert_equal(out["y"], 3 ** np.arange(8)[::-1] @ x[..., ::-1])


def test_threads_drop_out_of_a_barrier(cuda, arch):
    taking_part = np.arange(75)[:, None] % 5 > np.arange(4)
    out = cuda("barrier_drop", 1, 75, arch=arch, y=blank(75))
    assert_equal(out["y"], taking_part @ taking_part.sum(0).cumsum())
