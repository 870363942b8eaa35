"""How a warp's registers hold a matrix, and the product of such matrices.

PTX ISA, "Matrix Fragments for mma...". All but one of those layouts cut the matrix into tiles of
eight rows. Lane `4 * g + t` holds, of each tile, the `t`th run of elements in row `g`. The tiles
go down first, then across. B is held transposed, so that its rows run along k, like A's.
"""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from guru.execute.isa.formats import pack, unpack
from guru.execute.isa.integers import saturated
from guru.execute.isa.table import Form
from guru.execute.state import LANES
from guru.native.lanes import Lanes, where
from guru.ptx.types import TYPES, Type

Layout = Callable[[int, int], tuple[int, int]]  # from a lane and an element to a row and a column


def shape_of(form: Form) -> tuple[int, int, int]:
    [(m, n, k)] = re.findall(r"\bm(\d+)n(\d+)k(\d+)\b", " ".join(form.modifiers))
    return int(m), int(n), int(k)


def per_register(type: Type) -> int:
    return max(32 // type.bits, 1)


@dataclass(frozen=True)
class Fragment:
    type: Type
    rows: int
    columns: int
    run: int  # elements that a lane holds side by side

    @classmethod
    def factor(cls, type: Type, rows: int, k: int) -> "Fragment":
        return cls(type, rows, k, per_register(type))

    @classmethod
    def accumulator(cls, type: Type, m: int, n: int) -> "Fragment":
        return cls(type, m, n, 2)

    @property
    def elements(self) -> int:
        """In each lane."""
        return self.rows * self.columns // LANES

    @property
    def registers(self) -> int:
        return self.elements // per_register(self.type)

    def place(self, lane: int, element: int) -> tuple[int, int]:
        across, down = divmod(element // self.run, self.rows // 8)
        return 8 * down + lane // 4, (4 * across + lane % 4) * self.run + element % self.run


def elements_of(registers: Sequence[Lanes], type: Type) -> list[Lanes]:
    """As numbers that the host multiplies exactly. Single bits stay packed, as whole words."""
    if type.name in ("f32", "f64", "s32"):
        return [x.view(f"{'f' if type.kind == 'float' else 'i'}{type.bytes}") for x in registers]
    if type.bits == 1:
        return list(registers)
    if type.name in ("f16", "bf16"):
        return [half for x in registers for half in _halves(x, type)]
    shifts = range(32 - type.bits, -1, -type.bits)
    words = [x.signed if type.kind == "signed" else x for x in registers]
    fields = [x << shift >> 32 - type.bits for x in words for shift in shifts]
    if type.kind == "float":
        return [unpack(x, type)[0].astype(np.float32) for x in fields]
    return [x.signed for x in fields]


def _halves(word: Lanes, type: Type) -> list[Lanes]:
    if type.name == "bf16":
        return [(word << 16).view(np.float32), (word & 0xFFFF_0000).view(np.float32)]
    # Moved into a single's fields, a half is too small by the difference of the two biases.
    singles = []
    for half in (word << 16, word & 0xFFFF_0000):
        moved = (half.signed >> 3).unsigned & 0x8FFF_E000
        is_special = half & 0x7C00_0000 == 0x7C00_0000
        singles.append(
            where(
                is_special,
                (moved | 0x7F80_0000).view(np.float32),
                moved.view(np.float32) * 2.0**112,
            )
        )
    return singles


def registers_of(elements: Sequence[Lanes], type: Type) -> list[Lanes]:
    if type.name == "f16":
        return [pack(list(elements[i : i + 2]), TYPES["f16x2"]) for i in range(0, len(elements), 2)]
    return [pack([x], type) if type.kind == "float" else x for x in elements]


def fetcher(
    elements: Sequence[Lanes], layout: Layout
) -> Callable[[tuple[tuple[int, int], ...]], Lanes]:
    """Gives each lane the element at a row and column of its choice."""
    holders = {layout(lane, i): (i, lane) for i in range(len(elements)) for lane in range(LANES)}

    @functools.cache
    def fetch(places: tuple[tuple[int, int], ...]) -> Lanes:
        indices, lanes = zip(*(holders[place] for place in places), strict=True)
        result: Lanes = elements[indices[0]].shuffled(lanes)
        for index in sorted(set(indices) - {indices[0]}):
            is_here = result.constant([own == index for own in indices], bool)
            result = where(is_here, elements[index].shuffled(lanes), result)
        return result

    return fetch


def product(
    form: Form,
    k: int,
    a: tuple[Sequence[Lanes], Layout],
    b: tuple[Sequence[Lanes], Layout],
    c: tuple[Sequence[Lanes], Layout],
    d: Layout,
) -> list[Lanes]:
    """The elements of A B + C. The manual leaves the order and rounding of the sums open."""
    from_a, from_b, from_c = fetcher(*a), fetcher(*b), fetcher(*c)
    results = []
    for element in range(len(c[0])):
        places = tuple(d(lane, element) for lane in range(LANES))
        start = from_c(places)
        total = start if start.dtype.kind == "f" else start.constant(0)
        for step in range(k):
            x = from_a(tuple((row, step) for row, _ in places))
            y = from_b(tuple((column, step) for _, column in places))
            if "popc" in form:
                total += (x & y if "and" in form else x ^ y).apply("ctpop")
            else:
                total = x.apply("fma", y, total) if x.dtype.kind == "f" else total + x * y
        if start.dtype.kind != "f":
            wide = total.astype(np.int64) + start
            total = saturated(wide, start.dtype) if "satfinite" in form else wide.astype(np.int32)
        results.append(total)
    return results
