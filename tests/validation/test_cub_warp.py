import numpy as np
import pytest

from tests.validation.data import assert_equal, blank, integers


@pytest.mark.parametrize(
    ("name", "warps", "width"), [("int", 2, 32), ("int", 2, 7), ("float", 8, 8), ("double", 4, 16)]
)
def test_reduce_and_scan(cuda, name, warps, width):
    x = integers(1, -999, 999, (warps, width), {"int": "i4", "float": "f4", "double": "f8"}[name])
    outputs = {key: blank(x.shape, x.dtype) for key in ("prefixes", "peaks")}
    out = cuda(f"collect_{name}_{width}", 1, 64, x=x, sums=blank(warps, x.dtype), **outputs)
    assert_equal(out["sums"], x.sum(1))
    assert_equal(out["prefixes"], x.cumsum(1) - x)
    assert_equal(out["peaks"], np.maximum.accumulate(x, 1))


def test_segmented_sum(cuda):
    x, heads = integers(1, -999, 999, 64), integers(2, 0, 5, 64) // 4
    heads[::32] = 1
    starts = np.flatnonzero(heads)
    out = cuda("segmented_sum", 1, 64, x=x, heads=heads, y=blank(64))
    assert_equal(out["y"][starts], np.add.reduceat(x, starts))


def test_load_sort_exchange_and_store(cuda):
    x = integers(1, -999, 999, (4, 48))
    out = cuda("sort_and_stripe", 1, 64, x=x, y=blank((4, 16, 3)))
    assert_equal(out["y"], np.sort(x).reshape(4, 3, 16).mT)
