"""Half, bfloat16 and fp8. Their headers take other paths on sm_90 than on sm_80."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo, float8_e4m3fn, float8_e5m2

from tests.validation.data import assert_equal, bits, integers, normal, uniform, wide
from tests.validation.elementwise import check

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:tests.validation")

N = 203
HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cuda_fp8.h>"
NAMES = {np.float16: "half", bfloat16: "bfloat16"}

dtypes = pytest.mark.parametrize("dtype", NAMES, ids=NAMES.get)
widths = pytest.mark.parametrize("two", ["", "2"], ids=["scalar", "pair"])
fp8s = pytest.mark.parametrize("fp8", [float8_e4m3fn, float8_e5m2], ids=["e4m3", "e5m2"])


def operands(dtype, two):
    x = normal(1, (3, N, 2) if two else (3, N), dtype)
    special = [0, np.inf, -np.inf, np.nan, finfo(dtype).max, finfo(dtype).smallest_subnormal]
    x[0].reshape(-1)[:36], x[1].reshape(-1)[:36] = np.repeat(special, 6), np.tile(special, 6)
    return dict(zip("abc", x, strict=True))


@dtypes
@widths
def test_arithmetic(cuda, arch, dtype, two):
    inputs = operands(dtype, two)
    a, b, c = map(wide, inputs.values())
    table = {"a + b": a + b, "a - b": a - b, "a * b": a * b, "-a": -a, f"__habs{two}(a)": abs(a)}
    table |= {
        f"__hfma{two}(a, b, c)": a * b + c,
        f"__hfma{two}_relu(a, b, c)": np.maximum(a * b + c, 0),
        f"__hadd{two}_sat(a, c)": np.nan_to_num(a + c).clip(0, 1),
        f"__hmin{two}(a, b)": np.fmin(a, b),
        f"__hmax{two}_nan(a, b)": np.maximum(a, b),
    }
    check(cuda, table, dtype, before=HEADERS, arch=arch, **inputs)


@dtypes
@widths
def test_comparisons(cuda, arch, dtype, two):
    inputs = operands(dtype, two)
    a, b, _ = map(wide, inputs.values())
    truths = {"eq": a == b, "ne": (a < b) | (a > b), "lt": a < b, "ge": a >= b}
    truths |= {"neu": a != b, "gtu": ~(a <= b), "leu": ~(a > b)}
    table = {f"__h{name}{two}(a, b)": truth for name, truth in truths.items()}
    table[f"__hisnan{two}(a)"] = np.isnan(a)
    check(cuda, table, dtype, before=HEADERS, arch=arch, **inputs)


@dtypes
@widths
def test_maths(cuda, arch, dtype, two):
    x, y = uniform(1, 0.01, 4, (2, N, 2) if two else (2, N), dtype)
    a = wide(x)
    names = ["sqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "tanh"]
    answers = {name: getattr(np, name)(a) for name in [*names, "floor", "ceil", "trunc", "rint"]}
    answers |= {"rsqrt": a**-0.5, "rcp": 1 / a, "exp10": 10**a}
    table = {f"h{two}{name}(x)": answer for name, answer in answers.items()}
    check(cuda, table | {"x / y": a / wide(y)}, dtype, ulps=1, before=HEADERS, arch=arch, x=x, y=y)


@dtypes
def test_conversions(cuda, arch, dtype):
    x, k = uniform(1, -300, 300, N), integers(2, -60000, 60000, N)
    name, near = NAMES[dtype], x.astype(dtype)
    down = np.where(wide(near) > x, np.nextafter(near, dtype(-np.inf)), near)
    up = np.where(wide(near) < x, np.nextafter(near, dtype(np.inf)), near)
    modes = {"rn": near, "rd": down, "ru": up, "rz": np.where(x < 0, up, down)}
    table = {f"__float2{name}_{mode}(x)": answer for mode, answer in modes.items()}
    for mode, function in zip(modes, [np.rint, np.floor, np.ceil, np.trunc], strict=True):
        table[f"__{name}2int_{mode}(h)"] = function(wide(near))
    table |= {
        f"__{name}2ushort_rz(h)": np.trunc(wide(near)).clip(0),
        f"__{name}2ll_rn(h)": np.rint(wide(near)),
        f"__int2{name}_rn(k)": k.astype(dtype),
        f"__double2{name}(x)": near,
        f"__high2float(__floats2{name}2_rn(1, x))": near,
    }
    check(cuda, table, np.float32, before=HEADERS, arch=arch, x=x, k=k, h=near)


@fp8s
@pytest.mark.parametrize("shape", [(256,), (128, 2), (64, 4)], ids=["x1", "x2", "x4"])
def test_fp8_widens(cuda, arch, fp8, shape):
    x = np.arange(256, dtype=np.uint8).view(fp8).reshape(shape)
    table = {f"float{shape[1] if shape[1:] else ''}(x)": x}
    check(cuda, table, np.float32, before=HEADERS, arch=arch, x=x)


@fp8s
@pytest.mark.parametrize("shape", [(N * 2,), (N, 2)], ids=["x1", "x2"])
def test_fp8_narrows_and_saturates(cuda, arch, fp8, shape):
    x = np.ldexp(normal(1, shape), integers(2, -18, 18, shape))
    x.flat[:3] = np.inf, -np.inf, np.nan
    h = (bits(3, shape, np.uint16) & 0xFFC0).view(np.float16)
    inputs = {"f": x, "d": wide(x), "h": h, "b": x.astype(bfloat16)}
    limit = float(finfo(fp8).max)
    table = {
        f"std::decay_t<decltype(*out)>({name})": wide(value).clip(-limit, limit)
        for name, value in inputs.items()
    }
    check(cuda, table, fp8, before=HEADERS + "\n#include <type_traits>", arch=arch, **inputs)


@dtypes
def test_atomics(cuda, arch, dtype):
    """Small whole numbers, whose sums are exact in any order."""
    x = integers(1, -3, 4, (N, 2), dtype)
    out = cuda(f"add_{NAMES[dtype]}", 4, 64, arch=arch, n=N, x=x, sums=np.zeros((3, 6), dtype))
    singles = np.bincount(np.arange(N) % 6, wide(x[:, 0]))
    pairs = np.ravel([wide(x[start::3]).sum(0) for start in range(3)])
    assert_equal(out["sums"], [singles, pairs, singles])
