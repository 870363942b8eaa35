import numpy as np
import pytest

from tests.validation.data import bits, integers
from tests.validation.elementwise import check

N = 101


def operand(seed, name, signed):
    """Numbers of every length: as Python integers, as CUDA text, and as the inputs it reads."""
    words = zip(*bits(seed, (2, N), np.uint64).tolist(), strict=True)
    full = np.array([(high << 64 | low) - (signed << 127) for high, low in words], object)
    values = full >> integers(seed + 9, 0, 120, N).astype(object) | 1
    halves = {f"{name}0": values % 2**64, f"{name}1": (values >> 64) % 2**64}
    text = f"({'' if signed else 'unsigned '}__int128)((unsigned __int128){name}1 << 64 | {name}0)"
    return values, text, {key: half.astype(np.uint64) for key, half in halves.items()}


def by_halves(table):
    return {
        f"({expression}) >> {shift}": (answer >> shift) % 2**64
        for expression, answer in table.items()
        for shift in (0, 64)
    }


@pytest.mark.parametrize("signed", [False, True], ids=["unsigned", "signed"])
def test_arithmetic(cuda, signed):
    (a, x, left), (b, y, right) = operand(1, "a", signed), operand(2, "b", signed)
    s = integers(3, 0, 128, N)
    quotient = abs(a) // abs(b) * np.sign(a * b)
    x_bits = f"(unsigned __int128){x}"
    table = {f"{x_bits} + {y}": a + b, f"{x_bits} - {y}": a - b, f"{x_bits} * {y}": a * b}
    table |= {f"{x} / {y}": quotient, f"{x} % {y}": a - quotient * b}
    table |= {f"{x_bits} << s": a << s.astype(object), f"{x} >> s": a >> s.astype(object)}
    table |= {f"{x} < {y} ? {x} : {y}": np.minimum(a, b)}
    check(cuda, by_halves(table), np.uint64, **left, **right, s=s)


def test_to_double(cuda):
    a, x, inputs = operand(1, "a", True)
    check(cuda, {f"(double){x}": a}, np.float64, **inputs)


def test_from_double(cuda):
    x = operand(1, "a", True)[0].astype(np.float64) / 3
    whole = np.array([int(value) for value in x], object)
    check(cuda, by_halves({"(__int128)x": whole}), np.uint64, x=x)
