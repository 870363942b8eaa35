"""CUDA's maths library. Answers are worked out in long double where NumPy has the function."""

import math
from fractions import Fraction
from statistics import NormalDist

import numpy as np
import pytest

from tests.validation.data import integers, uniform
from tests.validation.elementwise import check

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:tests.validation")

N = 203
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, np.inf, -np.inf, np.nan]


@pytest.fixture(params=[np.float32, np.float64], ids=["f32", "f64"])
def dtype(request):
    return request.param


def between(seed, low, high, dtype):
    return np.append(uniform(seed, low, high, N, dtype), SPECIAL).astype(dtype)


def any_size(seed, dtype):
    """Of both signs, from subnormal to nearly the largest."""
    info = np.finfo(dtype)
    exponents = integers(seed, info.minexp - 10, info.maxexp, N)
    return np.append(np.ldexp(uniform(seed + 9, -1, 1, N, dtype), exponents), dtype(SPECIAL))


def each(function, *arrays):
    return np.array([function(*x) for x in zip(*(a.tolist() for a in arrays), strict=True)])


def test_exponentials(cuda, dtype):
    x = between(1, -1.1, 1.1, dtype) * np.log(np.finfo(dtype).max)
    y = between(2, -3, 3, dtype)
    a, b = np.longdouble(x), np.longdouble(y)
    table = {"exp(x)": np.exp(a), "exp2(x)": np.exp2(a), "exp10(y)": 10**b}
    table |= {"expm1(y)": np.expm1(b), "sinh(x)": np.sinh(a), "cosh(x)": np.cosh(a)}
    table |= {"sinh(y)": np.sinh(b), "tanh(y)": np.tanh(b)}
    check(cuda, table, dtype, ulps=3, x=x, y=y)


def test_logarithms(cuda, dtype):
    x, y = any_size(1, dtype), between(2, -1, 1, dtype)
    a, b = np.longdouble(x), np.longdouble(y)
    table = {"log(x)": np.log(a), "log2(x)": np.log2(a), "log10(x)": np.log10(a)}
    table |= {"log1p(y)": np.log1p(b), "asinh(x)": np.arcsinh(a), "acosh(x)": np.arccosh(a)}
    table |= {"atanh(y)": np.arctanh(b)}
    check(cuda, table, dtype, ulps=4, x=x, y=y)


def test_powers(cuda, dtype):
    x, y, z = any_size(1, dtype), between(2, -9, 9, dtype), any_size(3, dtype)[::-1].copy()
    a, b, c = np.longdouble([x, y, z])
    table = {"pow(x, y)": a**b, "pow(fabs(y), y)": abs(b) ** b, "pow(y, rint(y))": b ** np.rint(b)}
    table |= {"cbrt(x)": np.cbrt(a), "rcbrt(x)": 1 / np.cbrt(a), "rsqrt(x)": 1 / np.sqrt(a)}
    table |= {"hypot(x, z)": np.hypot(a, c)}
    check(cuda, table, dtype, ulps=4, x=x, y=y, z=z)


@pytest.mark.parametrize("size", ["small", "huge"])
def test_trigonometry(cuda, dtype, size):
    x = any_size(1, dtype) if size == "huge" else between(1, -50, 50, dtype)
    a = np.longdouble(x)
    table = {"sin(x)": np.sin(a), "cos(x)": np.cos(a), "tan(x)": np.tan(a)}
    table |= {"[=] { decltype(+x) s, c; sincos(x, &s, &c); return s / c; }()": np.tan(a)}
    check(cuda, table, dtype, ulps=4, x=x)


def test_inverse_trigonometry(cuda, dtype):
    x, y = between(1, -1, 1, dtype), between(2, -9, 9, dtype)[::-1].copy()
    a, b = np.longdouble([x, y])
    table = {"asin(x)": np.arcsin(a), "acos(x)": np.arccos(a), "atan(y)": np.arctan(b)}
    table |= {"atan2(x, y)": np.arctan2(a, b)}
    check(cuda, table, dtype, ulps=3, x=x, y=y)


def test_special_functions(cuda, dtype):
    """The bound allows for the error of Python's own functions too."""
    x, y, p = uniform(1, -5, 5, N, dtype), uniform(2, 3, 30, N, dtype), uniform(3, 0, 1, N, dtype)
    table = {"erf(x)": each(math.erf, x), "erfc(x)": each(math.erfc, x)}
    table |= {"tgamma(x)": each(math.gamma, x), "tgamma(y)": each(math.gamma, y)}
    table |= {"lgamma(y)": each(math.lgamma, y), "normcdfinv(p)": each(NormalDist().inv_cdf, p)}
    check(cuda, table, dtype, ulps=16, x=x, y=y, p=p)


def test_remainders(cuda, dtype):
    x, y = any_size(1, dtype)[:N], any_size(2, dtype)[:N]
    remquo = "[=] {{ int q; auto r = remquo(x, y, &q); return {}; }}()".format
    table = {"fmod(x, y)": np.fmod(x, y), "remainder(x, y)": each(math.remainder, x, y)}
    table[remquo("r")] = table["remainder(x, y)"]
    table[remquo("abs(q) & 7")] = each(lambda a, b: abs(round(Fraction(a) / Fraction(b))) % 8, x, y)
    check(cuda, table, dtype, x=x, y=y)


def test_rounding(cuda, dtype):
    x = np.append(between(1, -1e4, 1e4, dtype), np.arange(-9, 9, 0.25, dtype))
    away = np.trunc(np.longdouble(x) + np.copysign(0.5, x))
    table = {"floor(x)": np.floor(x), "ceil(x)": np.ceil(x), "trunc(x)": np.trunc(x)}
    table |= {"rint(x)": np.rint(x), "nearbyint(x)": np.rint(x), "round(x)": away}
    table |= {"isfinite(x) ? llrint(x) : 0": np.where(np.isfinite(x), np.rint(x), 0)}
    table |= {"isfinite(x) ? lround(x) : 0": np.where(np.isfinite(x), away, 0)}
    table |= {"[=] { auto whole = x; return modf(x, &whole); }()": np.modf(x)[0]}
    check(cuda, table, dtype, x=x)


def test_exact_functions(cuda, dtype):
    x, y = any_size(1, dtype), any_size(2, dtype)[::-1].copy()
    e = integers(3, -200, 200, x.size)
    table = {"x / y": x / y, "sqrt(x)": np.sqrt(x), "ldexp(x, e)": np.ldexp(x, e)}
    table |= {"fmin(x, y)": np.fmin(x, y), "fmax(x, y)": np.fmax(x, y)}
    table |= {"copysign(x, y)": np.copysign(x, y), "nextafter(x, y)": np.nextafter(x, y)}
    table |= {"fdim(x, y)": np.where(x <= y, 0, x - y), "isnan(x)": np.isnan(x)}
    table |= {"[=] { int e; return frexp(x, &e); }()": np.frexp(x)[0]}
    table |= {"logb(x)": np.floor(np.log2(np.longdouble(abs(x))))}
    check(cuda, table, dtype, x=x, y=y, e=e)


def test_directed_rounding(cuda, dtype):
    x, y, z = uniform(1, -9, 9, (3, N), dtype)
    a, b, c = (each(Fraction, v) for v in (x, y, z))
    f = "__f" if dtype == np.float32 else "__d"
    fma = "__fmaf" if dtype == np.float32 else "__fma"
    exact = {f + "add_{}(x, y)": a + b, f + "mul_{}(x, y)": a * b, f + "div_{}(x, y)": a / b}
    exact |= {f + "rcp_{}(x)": 1 / a, fma + "_{}(x, y, z)": a * b + c}
    table = {}
    for call, value in exact.items():
        near = value.astype(dtype)
        down = np.where(each(Fraction, near) > value, np.nextafter(near, -np.inf), near)
        up = np.where(each(Fraction, near) < value, np.nextafter(near, np.inf), near)
        modes = {"rn": near, "rd": down, "ru": up, "rz": np.where(near < 0, up, down)}
        table |= {call.format(mode): answer for mode, answer in modes.items()}
    check(cuda, table, dtype, x=x, y=y, z=z)
