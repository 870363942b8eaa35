import numpy as np
import pytest
from ml_dtypes import bfloat16

from tests.validation.data import assert_equal, integers, wide

M, N, K = 64, 96, 32
# The types of the operands and of the sum, and a range of whole numbers that keeps sums exact.
TYPES = {
    "f16": (np.float16, np.float32, -300, 300),
    "f16_f16": (np.float16, np.float16, -5, 6),
    "bf16": (bfloat16, np.float32, -200, 200),
    "s8": (np.int8, np.int32, -128, 128),
    "u8": (np.uint8, np.int32, 0, 256),
    "tf32": (np.float32, np.float32, -300, 300),
    "f64": (np.float64, np.float64, -(10**7), 10**7),
}


def check(cuda, name, rows, columns, layouts):
    operand, result, low, high = TYPES[name]
    a, b = integers(1, low, high, (M, K), operand), integers(2, low, high, (K, N), operand)
    c = integers(3, low, high, (M, N), result)
    turns = [np.transpose if layout == "col" else np.asarray for layout in layouts.split("_")]
    args = {key: turn(x).copy() for key, turn, x in zip("abc", turns, (a, b, c), strict=True)}
    out = cuda(f"{name}_m{rows}n{columns}_{layouts}", 2, M // rows * 32, **args)
    assert_equal(turns[2](out["c"]), 2 * (wide(a) @ wide(b) + c))


@pytest.mark.parametrize("layouts", ["row_row_row", "row_col_col", "col_row_col", "col_col_row"])
@pytest.mark.parametrize("name", TYPES)
def test_square_tiles(cuda, name, layouts):
    side = 8 if name == "f64" else 16
    check(cuda, name, side, side, layouts)


@pytest.mark.parametrize(
    ("rows", "columns", "layouts"), [(32, 8, "row_col_row"), (8, 32, "col_row_col")]
)
@pytest.mark.parametrize("name", ["f16", "f16_f16", "bf16", "s8"])
def test_oblong_tiles(cuda, name, rows, columns, layouts):
    check(cuda, name, rows, columns, layouts)
