import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

from tests.validation.data import assert_close, assert_equal, blank, integers, normal, wide

jit = pytest.importorskip("triton", reason="triton is not installed").jit
tl = pytest.importorskip("triton.language")


@jit
def matmul(
    a,
    b,
    c,
    m,
    n,
    k,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TK: tl.constexpr,
    LAYOUT: tl.constexpr,
    PRECISION: tl.constexpr,
):
    i = (tl.program_id(0) * TM + tl.arange(0, TM))[:, None]
    j = (tl.program_id(1) * TN + tl.arange(0, TN))[None, :]
    total = tl.zeros((TM, TN), tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32)
    for start in range(0, k, TK):
        across = start + tl.arange(0, TK)[None, :]
        down = start + tl.arange(0, TK)[:, None]
        at_a = across * m + i if LAYOUT == "tn" or LAYOUT == "tt" else i * k + across
        at_b = j * k + down if LAYOUT == "nt" or LAYOUT == "tt" else down * n + j
        left = tl.load(a + at_a, (i < m) & (across < k), 0.0)
        right = tl.load(b + at_b, (down < k) & (j < n), 0.0)
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=total.dtype)
    tl.store(c + i * n + j, total.to(c.dtype.element_ty), (i < m) & (j < n))


def multiply(triton, a, b, result, tile=(64, 64, 32), layout="nn", precision="tf32", **options):
    """A `t` in `layout` stores that operand transposed."""
    (m, k), n = a.shape, b.shape[1]
    a, b = (x.T.copy() if letter == "t" else x for x, letter in zip((a, b), layout, strict=True))
    args = {"a": a, "b": b, "c": blank((m, n), result), "m": m, "n": n, "k": k}
    args |= dict(zip(("TM", "TN", "TK"), tile, strict=True), LAYOUT=layout, PRECISION=precision)
    return triton(matmul, [-(-m // tile[0]), -(-n // tile[1])], **args, **options)["c"]


def operands(dtype, m=80, n=112, k=144):
    """By default multiples of 16, so that copies are wide, but not of the tile."""
    return normal(1, (m, k), dtype), normal(2, (k, n), dtype)


@pytest.mark.parametrize(
    ("tile", "warps", "stages"),
    [
        ((16, 16, 16), 1, 1),
        ((32, 64, 32), 2, 2),
        ((64, 32, 16), 4, 1),
        ((64, 64, 32), 4, 3),
        ((128, 64, 64), 4, 4),
        ((128, 128, 32), 8, 5),
    ],
    ids=lambda x: "x".join(map(str, np.atleast_1d(x))),
)
def test_tiles(triton, tile, warps, stages):
    a, b = operands(np.float16)
    c = multiply(triton, a, b, np.float32, tile, warps=warps, stages=stages)
    assert_close(c, wide(a) @ wide(b), 1e-4)


@pytest.mark.parametrize("layout", ["nn", "nt", "tn", "tt"])
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float16, 1e-3), (bfloat16, 8e-3)], ids=["f16", "bf16"]
)
def test_layouts(triton, dtype, tolerance, layout):
    a, b = operands(dtype)
    assert_close(multiply(triton, a, b, dtype, layout=layout), wide(a) @ wide(b), tolerance)


@pytest.mark.parametrize("dtype", [np.float16, np.float32], ids=["f16", "tf32"])
def test_odd_sizes(triton, dtype):
    a, b = (x.astype(dtype) for x in operands(np.float16, 67, 45, 71))
    assert_close(multiply(triton, a, b, np.float32), wide(a) @ wide(b), 1e-4)


@pytest.mark.parametrize("layout", ["nn", "nt", "tn"])
def test_tf32(triton, layout):
    """The inputs fit tf32, so that the answer does not depend on how they are rounded to it."""
    a, b = (x.astype(np.float32) for x in operands(np.float16))
    assert_close(multiply(triton, a, b, np.float32, layout=layout), wide(a) @ wide(b), 1e-4)


@pytest.mark.parametrize("precision", ["tf32x3", "ieee"])
def test_full_precision(triton, precision):
    a, b = operands(np.float32, 48, 80, 80)
    assert_close(multiply(triton, a, b, np.float32, precision=precision), wide(a) @ wide(b), 1e-4)


@pytest.mark.parametrize("layout", ["nn", "nt"])
def test_int8(triton, layout):
    a, b = integers(1, -128, 128, (80, 144), np.int8), integers(2, -128, 128, (144, 112), np.int8)
    c = multiply(triton, a, b, np.int32, (64, 64, 64), layout)
    assert_equal(c, a.astype(int) @ b.astype(int))


@pytest.mark.parametrize("layout", ["nn", "nt"])
@pytest.mark.parametrize(
    ("dtype", "arch"),
    [(float8_e5m2, 80), (float8_e5m2, 90), (float8_e4m3fn, 90)],
    ids=["e5m2-sm_80", "e5m2-sm_90", "e4m3-sm_90"],
)
def test_fp8(triton, dtype, layout):
    """Small quarters, whose sums are exact even in the short accumulator that fp8 has."""
    a = (integers(1, -7, 8, (80, 144)) / 4).astype(dtype)
    b = (integers(2, -7, 8, (144, 112)) / 4).astype(dtype)
    assert_equal(multiply(triton, a, b, np.float32, (64, 64, 64), layout), wide(a) @ wide(b))
