"""Calls and jumps whose target differs between the threads of a warp."""

import math
from operator import add, mul, sub

import pytest

import guru
from tests.validation.data import assert_equal, blank, integers


def switch(a, b):
    cases = [b + 11, b * b, b + 5 << 3, b << 3, b // 7, b ^ a, b.bit_count(), -1, b % (a + 1)]
    return [*cases, min(a, b), a - b, -1][a % 12]


ANSWERS = {
    "virtual_functions": lambda a, b: [b + 2 * a, b * a * a, -b - 2 * a][a % 3],
    "function_pointers": lambda a, b: [add, sub, mul][a % 3](a, [add, sub, mul][b % 3](b, 7)),
    "recursion": lambda a, b: math.comb(a % 5 + b % 4, b % 4),
    "mutual_recursion": lambda a, b: b + sum(range(1, a % 7 + 2)),
    "structs_by_value": lambda a, b: a + 2 * b - a * b + 7,
    "switch_cases": switch,
}


def check(cuda, kernel, *flags):
    a, b = integers(1, 0, 100, (2, 150))
    out = cuda(kernel, 3, 64, flags=flags, n=a.size, a=a, b=b, y=blank(a.size))
    assert_equal(out["y"], list(map(ANSWERS[kernel], a.tolist(), b.tolist())))


@pytest.mark.parametrize("kernel", ANSWERS)
def test_divergent(cuda, kernel):
    check(cuda, kernel)


def test_the_device_heap_is_refused(cuda):
    with pytest.raises(guru.GuruError, match="needs malloc"):
        check(cuda, "heap_objects")


def test_switch_as_a_jump_table(cuda):
    """Without the flag, nvcc writes a tree of branches and leaves any table to ptxas."""
    check(cuda, "switch_cases", "--jump-table-density=50")
