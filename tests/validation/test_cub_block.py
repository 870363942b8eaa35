import numpy as np
import pytest

from tests.validation.data import assert_equal, blank, integers, normal

THREADS, ITEMS, BLOCKS, N = 96, 4, 3, 901
TILE = THREADS * ITEMS
SUMS = {"reduce_raking": "i4", "reduce_commutative": "f4"}
SUMS |= {"reduce_warps_int": "i4", "reduce_warps_double": "f8"}
SCANS = {"scan_raking": "i4", "scan_memoize": "f4", "scan_warps": "i8"}


def run(cuda, kernel, x, y=None):
    return cuda(kernel, BLOCKS, THREADS, n=N, x=x, y=blank(N, x.dtype) if y is None else y)["y"]


def by_tile(function, x):
    return np.hstack([function(tile) for tile in np.split(x, range(TILE, N, TILE))])


@pytest.mark.parametrize("kernel", SUMS)
def test_reduce(cuda, kernel):
    x = integers(1, -999, 999, N, SUMS[kernel])
    assert_equal(run(cuda, kernel, x)[:BLOCKS], by_tile(np.sum, x))


@pytest.mark.parametrize("kernel", SCANS)
def test_scan(cuda, kernel):
    x = integers(1, -999, 999, N, SCANS[kernel])
    assert_equal(run(cuda, kernel, x), by_tile(np.cumsum, x) - x)


def test_radix_sort(cuda):
    x = normal(1, N)
    assert_equal(run(cuda, "radix_sort", x), by_tile(np.sort, x))


def test_radix_sort_of_pairs_is_stable(cuda):
    keys, places = integers(1, -200, 200, N, np.int16), np.arange(N, dtype=np.int32) % TILE
    order = by_tile(lambda tile: np.argsort(-tile, stable=True), keys)
    assert_equal(run(cuda, "radix_sort_pairs", keys, places), order)


def test_merge_sort_is_stable(cuda):
    x = integers(1, 0, 9999, 173)
    out = cuda("merge_sort", 1, 64, n=x.size, x=x, y=blank(x.size))
    assert_equal(out["y"], x[np.argsort(x % 100, stable=True)])


@pytest.mark.parametrize("kernel", ["copy_vectorize", "copy_transpose", "copy_timesliced"])
def test_load_and_store(cuda, kernel):
    x = integers(1, 0, 9999, N)
    assert_equal(run(cuda, kernel, x), x + np.arange(N) % ITEMS)


def test_exchange(cuda):
    x, ranks = integers(1, 0, 9999, TILE), np.argsort(normal(2, TILE)).astype(np.int32)
    outputs = {"striped": blank(TILE), "scattered": blank(TILE)}
    out = cuda("exchange", 1, THREADS, n=TILE, x=x, ranks=ranks, **outputs)
    assert_equal(out["striped"], x.reshape(ITEMS, THREADS).T.ravel())
    assert_equal(out["scattered"][ranks], x)


@pytest.mark.parametrize("kernel", ["histogram_atomic", "histogram_sort"])
def test_histogram(cuda, kernel):
    x = integers(1, 0, 50, N)
    padded = np.pad(x, (0, BLOCKS * TILE - N))
    assert_equal(run(cuda, kernel, x, np.zeros(50, np.int32)), np.bincount(padded))


def test_discontinuity(cuda):
    def flags(tile):
        return (np.diff(tile, prepend=-1) != 0) + 2 * (np.diff(tile, append=-1) != 0)

    x = integers(1, 0, 2, N)
    assert_equal(run(cuda, "discontinuity", x), by_tile(flags, x))
