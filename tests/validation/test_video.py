"""Intrinsics that treat a word as four bytes or two half-words."""

import numpy as np
import pytest

from tests.validation.data import bits
from tests.validation.elementwise import check

EDGES = np.uint32([0, 0xFFFFFFFF, 0x80008000, 0x7FFF7FFF, 0x807F01FF, 0x80808080, 0x7F7F7F7F])
A = np.append(bits(1, 150), np.repeat(EDGES, EDGES.size))
B = np.append(bits(2, 150), np.tile(EDGES, EDGES.size))
C = bits(3, A.size)
COMPARISONS = {"gt": np.greater, "ge": np.greater_equal, "lt": np.less, "le": np.less_equal}

lane_counts = pytest.mark.parametrize("n", [2, 4])
signs = pytest.mark.parametrize("s", ["s", "u"])


def lane_type(sign, count):
    return np.dtype(f"{'i' if sign == 's' else 'u'}{4 // count}")


def split(words, sign, count):
    return words.view(lane_type(sign, count)).reshape(-1, count).astype(np.int64)


def joined(table):
    return {
        call: x.astype(lane_type("u", x.shape[1])).view(np.uint32).ravel()
        for call, x in table.items()
    }


@lane_counts
@signs
def test_arithmetic(cuda, s, n):
    a, b, info = split(A, s, n), split(B, s, n), np.iinfo(lane_type(s, n))
    total = a + b
    table = {
        f"__vadd{n}(a, b)": total,
        f"__vsub{n}(a, b)": a - b,
        f"__vadd{s}s{n}(a, b)": total.clip(info.min, info.max),
        f"__vsub{s}s{n}(a, b)": (a - b).clip(info.min, info.max),
        f"__vabsdiff{s}{n}(a, b)": abs(a - b),
        f"__vavg{s}{n}(a, b)": (total + (total >= 0)) >> 1,
        f"__vmin{s}{n}(a, b)": np.minimum(a, b),
        f"__vmax{s}{n}(a, b)": np.maximum(a, b),
    }
    if s == "s":
        table |= {f"__vabs{n}(a)": abs(a), f"__vabsss{n}(a)": abs(a).clip(max=info.max)}
        table |= {f"__vneg{n}(a)": -a, f"__vnegss{n}(a)": (-a).clip(max=info.max)}
    else:
        table[f"__vhaddu{n}(a, b)"] = total >> 1
    table = joined(table) | {f"__vsad{s}{n}(a, b)": abs(a - b).sum(1)}
    check(cuda, table, np.uint32, a=A, b=B)


@lane_counts
@signs
def test_comparisons(cuda, s, n):
    a, b = split(A, s, n), split(B, s, n)
    truths = {name + s: compare(a, b) for name, compare in COMPARISONS.items()}
    table = {}
    for name, truth in (truths | {"eq": a == b, "ne": a != b}).items():
        table |= {f"__vcmp{name}{n}(a, b)": -1 * truth, f"__vset{name}{n}(a, b)": truth}
    check(cuda, joined(table), np.uint32, a=A, b=B)


@signs
def test_dot_products(cuda, s):
    halves, quarters, b = split(A, s, 2), split(A, s, 4), split(B, s, 4)
    table = {
        "__dp4a(a, b, c)": (quarters * b).sum(1) + C,
        "__dp2a_lo(a, b, c)": (halves * b[:, :2]).sum(1) + C,
        "__dp2a_hi(a, b, c)": (halves * b[:, 2:]).sum(1) + C,
    }
    word = lane_type(s, 1)
    check(cuda, table, word, a=A.view(word), b=B.view(word), c=C.view(word))


@pytest.mark.parametrize("arch", [80, 90], ids="sm_{}".format)
def test_three_way_extremes(cuda, arch):
    table = {}
    for s, n, suffix in [("s", 1, "s32"), ("u", 1, "u32"), ("s", 2, "s16x2"), ("u", 2, "u16x2")]:
        a, b, c = (split(x, s, n) for x in (A, B, C))
        table[f"__vimax3_{suffix}(a, b, c)"] = np.max([a, b, c], 0)
        table[f"__viaddmin_{suffix}(a, b, c)"] = np.minimum((a + b).astype(lane_type(s, n)), c)
        if s == "s":
            table[f"__vimin_{suffix}_relu(a, b)"] = np.minimum(a, b).clip(0)
    check(cuda, joined(table), np.uint32, arch=arch, a=A, b=B, c=C)
