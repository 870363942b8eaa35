"""Softmax and layer normalisation: a thread block reduces over each row."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from tests.validation.data import assert_close, assert_ulps, blank, normal, wide

jit = pytest.importorskip("triton", reason="triton is not installed").jit
tl = pytest.importorskip("triton.language")

shapes = pytest.mark.parametrize(("width", "warps"), [(29, 1), (781, 4), (1104, 8)])


@jit
def softmax(x, y, width, TILE: tl.constexpr):
    column = tl.arange(0, TILE)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, column < width, float("-inf")).to(tl.float32)
    weight = tl.exp(row - tl.max(row))
    tl.store(y + at, weight / tl.sum(weight), column < width)


@jit
def layer_norm(x, gain, bias, y, width, epsilon, TILE: tl.constexpr):
    first = tl.program_id(0) * width
    sums, squares = tl.zeros((TILE,), tl.float32), tl.zeros((TILE,), tl.float32)
    for start in range(0, width, TILE):
        column = start + tl.arange(0, TILE)
        part = tl.load(x + first + column, column < width, 0.0).to(tl.float32)
        sums += part
        squares += part * part
    mean = tl.sum(sums) / width
    scale = tl.rsqrt(tl.sum(squares) / width - mean * mean + epsilon)
    for start in range(0, width, TILE):
        column = start + tl.arange(0, TILE)
        inside = column < width
        unit = (tl.load(x + first + column, inside).to(tl.float32) - mean) * scale
        out = unit * tl.load(gain + column, inside) + tl.load(bias + column, inside)
        tl.store(y + first + column, out, inside)


@shapes
@pytest.mark.parametrize(("dtype", "ulps"), [(np.float32, 32), (np.float16, 1)], ids=["f32", "f16"])
def test_softmax(triton, dtype, ulps, width, warps):
    x = normal(1, (7, width), dtype)
    tile = 1 << width.bit_length()
    out = triton(softmax, 7, warps=warps, x=x, y=blank(x.shape, dtype), width=width, TILE=tile)
    weight = np.exp(wide(x))
    assert_ulps(out["y"], weight / weight.sum(1, keepdims=True), ulps)


@shapes
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float32, 1e-5), (bfloat16, 8e-3)], ids=["f32", "bf16"]
)
def test_layer_norm(triton, dtype, tolerance, width, warps):
    x, gain, bias = normal(1, (7, width), dtype), normal(2, width, dtype), normal(3, width, dtype)
    args = {"x": x, "gain": gain, "bias": bias, "y": blank(x.shape, dtype), "width": width}
    out = triton(layer_norm, 7, warps=warps, **args, epsilon=1e-3, TILE=512)
    centred = wide(x) - wide(x).mean(1, keepdims=True)
    unit = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-3)
    assert_close(out["y"], unit * wide(gain) + wide(bias), tolerance)
