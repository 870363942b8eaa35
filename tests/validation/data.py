"""Inputs that are the same on every run, and comparisons that understand narrow floats."""

import ml_dtypes
import numpy as np


def normal(seed, shape, dtype=np.float32):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def uniform(seed, low, high, shape, dtype=np.float32):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def integers(seed, low, high, shape, dtype=np.int32):
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def bits(seed, shape, dtype=np.uint32):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, True)


def blank(shape, dtype=np.int32):
    """An output that is not zero, so that a store left out shows."""
    return np.full(shape, 77).astype(dtype)


def wide(x):
    return x.astype(np.float64)


def assert_equal(actual, expected, label=""):
    if actual.dtype.kind not in "iu":
        actual, expected = wide(actual), wide(np.asarray(expected))
    np.testing.assert_array_equal(actual, expected, label)


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(wide(actual), expected, rtol=tolerance, atol=tolerance)


def assert_ulps(actual, expected, ulps, label=""):
    """Within `ulps` units in the last place of `expected` as rounded to the type of `actual`."""
    info = ml_dtypes.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        actual, expected = wide(actual), wide(expected.astype(actual.dtype))
        exponent = np.frexp(np.maximum(abs(expected), float(info.smallest_normal)))[1]
        near = abs(actual - expected) <= ulps * np.ldexp(float(info.eps), exponent - 1)
    assert_equal(np.where(near, expected, actual), expected, label)
