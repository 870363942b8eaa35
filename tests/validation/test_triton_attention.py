import numpy as np
import pytest
from ml_dtypes import bfloat16

from tests.validation.data import assert_close, blank, normal, wide

jit = pytest.importorskip("triton", reason="triton is not installed").jit
tl = pytest.importorskip("triton.language")


@jit
def attention(
    q,
    k,
    v,
    out,
    length,
    scale,
    DEPTH: tl.constexpr,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    CAUSAL: tl.constexpr,
):
    """Takes the keys a tile at a time, and rescales the sums whenever a row's peak rises."""
    head = tl.program_id(1) * length * DEPTH + tl.arange(0, DEPTH)[None, :]
    i = (tl.program_id(0) * QUERIES + tl.arange(0, QUERIES))[:, None]
    queries = tl.load(q + head + i * DEPTH, i < length, 0.0)
    peak = tl.full((QUERIES,), float("-inf"), tl.float32)
    mass = tl.zeros((QUERIES,), tl.float32)
    mix = tl.zeros((QUERIES, DEPTH), tl.float32)
    end = tl.minimum(length, (tl.program_id(0) + 1) * QUERIES) if CAUSAL else length
    for start in range(0, end, KEYS):
        j = start + tl.arange(0, KEYS)
        keys = tl.load(k + head + j[:, None] * DEPTH, j[:, None] < length, 0.0)
        values = tl.load(v + head + j[:, None] * DEPTH, j[:, None] < length, 0.0)
        seen = j[None, :] <= i if CAUSAL else j[None, :] < length
        score = tl.where(seen, tl.dot(queries, tl.trans(keys)) * scale, float("-inf"))
        higher = tl.maximum(peak, tl.max(score, 1))
        weight, decay = tl.exp(score - higher[:, None]), tl.exp(peak - higher)
        mass = mass * decay + tl.sum(weight, 1)
        mix = tl.dot(weight.to(values.dtype), values, mix * decay[:, None])
        peak = higher
    tl.store(out + head + i * DEPTH, mix / mass[:, None], i < length)


@pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])
@pytest.mark.parametrize(
    ("dtype", "tolerance", "depth", "queries", "keys", "warps", "stages"),
    [
        pytest.param(np.float16, 2e-3, 64, 64, 32, 4, 3, id="f16-64x32"),
        pytest.param(np.float16, 2e-3, 16, 32, 16, 2, 1, id="f16-32x16"),
        pytest.param(bfloat16, 1e-2, 32, 128, 64, 8, 2, id="bf16-128x64"),
    ],
)
def test_attention(triton, dtype, tolerance, depth, queries, keys, warps, stages, causal):
    heads, length, scale = 2, 139, depth**-0.5
    q, k, v = normal(1, (3, heads, length, depth), dtype)
    args = {"q": q, "k": k, "v": v, "out": blank(q.shape, dtype), "length": length, "scale": scale}
    args |= {"DEPTH": depth, "QUERIES": queries, "KEYS": keys, "CAUSAL": causal}
    out = triton(attention, [-(-length // queries), heads], warps=warps, stages=stages, **args)
    weight = np.exp(wide(q) @ wide(k).mT * scale)
    weight = np.tril(weight) if causal else weight
    assert_close(out["out"], weight / weight.sum(2, keepdims=True) @ wide(v), tolerance)
