"""Cooperative groups."""

import numpy as np
import pytest

from tests.validation.data import assert_equal, blank, integers

THREADS = 128
X = integers(1, 0, 999, THREADS)
THREAD = np.arange(THREADS)
WARP = THREAD // 32
GROUPS = {f"tiled_{width}": THREAD // width for width in (4, 16, 32, 64)} | {
    "coalesced": np.where(X % 3, WARP, -1),
    "labeled": 5 * WARP + X % 5,
    "binary": 2 * WARP + X % 2,
}


@pytest.mark.parametrize("kernel", GROUPS)
def test_collectives(cuda, kernel):
    """A thread whose group is -1 takes no part."""
    groups, expected = GROUPS[kernel], blank((THREADS, 8))
    for group in set(groups) - {-1}:
        x = X[groups == group]
        columns = [np.arange(x.size), x.size, x[-1], x.sum(), x.max()]
        columns += [np.bitwise_xor.accumulate(x), x.cumsum() - x, any(x > 900) + 2 * all(x > 100)]
        expected[groups == group] = np.transpose(np.broadcast_arrays(*columns))
    assert_equal(cuda(kernel, 1, THREADS, x=X, y=blank((THREADS, 8)))["y"], expected)


def test_shuffles_and_votes(cuda):
    lane, tile = THREAD % 8, X.reshape(-1, 8).repeat(8, 0)
    masks = 1 << np.arange(8)
    expected = [X[THREAD - 3 * (lane >= 3)], X[THREAD + 2 * (lane < 6)], X[THREAD ^ 5]]
    expected += [tile % 2 @ masks, (tile % 3 == X[:, None] % 3) @ masks]
    assert_equal(cuda("exchange", 1, THREADS, x=X, y=blank((THREADS, 5)))["y"].T, expected)


def test_memcpy_async(cuda):
    x = integers(1, 0, 9999, 531)
    out = cuda("reverse_tiles", 3, 64, n=x.size, x=x, y=blank(x.size))
    assert_equal(out["y"], np.hstack([tile[::-1] for tile in np.split(x, [200, 400])]))
