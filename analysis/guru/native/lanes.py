"""`Lanes`: one number for each lane of a warp. It reads like a NumPy array and writes LLVM IR.

A function over `Lanes` runs once, when it is compiled, and leaves vector instructions behind.
So it may branch on types and options, but chooses between values with `where`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

Value: TypeAlias = "Lanes | int | float"


def _ir_type(dtype: np.dtype[Any], width: int | None) -> Any:
    if dtype.kind == "f":
        scalar = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        scalar = ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return ir.VectorType(scalar, width) if width else scalar


def _mangled(type: Any) -> str:
    if isinstance(type, ir.VectorType):
        return f"v{type.count}{type.element.intrinsic_name}"
    return str(type.intrinsic_name)


def _arithmetic(signed: str, unsigned: str, real: str = "") -> tuple[Any, Any]:
    """An operator and its reflection, from the names of the builder's methods."""

    def forward(self: "Lanes", other: Value) -> "Lanes":
        a, b = matched(self, other)
        name = {"i": signed, "f": real}.get(a.dtype.kind, unsigned)
        return Lanes(a.builder, getattr(a.builder, name)(a.value, b.value), a.dtype)

    return forward, lambda self, other: forward(*matched(other, self))


def _comparison(sign: str) -> Callable[["Lanes", Value], "Lanes"]:
    def compare(self: "Lanes", other: Value) -> "Lanes":
        a, b = matched(self, other)
        real = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"
        name = {"i": "icmp_signed", "f": real}.get(a.dtype.kind, "icmp_unsigned")
        return Lanes(a.builder, getattr(a.builder, name)(sign, a.value, b.value), np.bool_)

    return compare


_Operator = Callable[["Lanes", Value], "Lanes"]


class Lanes:
    """Integers wrap and divide towards zero. A shift by the type's width or more, a division by
    zero and a float too large for `astype` are undefined: keep them out with `where`."""

    __add__: _Operator
    __radd__: _Operator
    __sub__: _Operator
    __rsub__: _Operator
    __mul__: _Operator
    __rmul__: _Operator
    __truediv__: _Operator
    __rtruediv__: _Operator
    __and__: _Operator
    __or__: _Operator
    __xor__: _Operator
    __lshift__: _Operator
    __rlshift__: _Operator
    __rshift__: _Operator
    __add__, __radd__ = _arithmetic("add", "add", "fadd")
    __sub__, __rsub__ = _arithmetic("sub", "sub", "fsub")
    __mul__, __rmul__ = _arithmetic("mul", "mul", "fmul")
    __truediv__, __rtruediv__ = _arithmetic("sdiv", "udiv", "fdiv")
    __and__ = _arithmetic("and_", "and_")[0]
    __or__ = _arithmetic("or_", "or_")[0]
    __xor__ = _arithmetic("xor", "xor")[0]
    __lshift__, __rlshift__ = _arithmetic("shl", "shl")
    __rshift__ = _arithmetic("ashr", "lshr")[0]
    __lt__, __le__, __gt__, __ge__ = (
        _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    )  # fmt: skip
    __eq__: _Operator = _comparison("==")  # type: ignore[assignment]
    __ne__: _Operator = _comparison("!=")  # type: ignore[assignment]

    def __init__(self, builder: Any, value: Any, dtype: DTypeLike) -> None:
        self.builder = builder
        self.value = value
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.width: int | None = getattr(value.type, "count", None)  # None for a single number
        self.bits = 8 * self.dtype.itemsize

    def __bool__(self) -> bool:
        raise TypeError("lanes have no truth value while they are compiled; use where()")

    def __neg__(self) -> "Lanes":
        return self._like(self.builder.fneg(self.value)) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> "Lanes":
        return self ^ -1

    def __abs__(self) -> "Lanes":
        return self.apply("fabs") if self.dtype.kind == "f" else where(self < 0, -self, self)

    def __getitem__(self, index: Value) -> "Lanes":
        """The value of lane `index`; given lanes of indices, each lane fetches its own."""
        index = index if isinstance(index, Lanes) else self.constant(index, np.int32).single
        if not index.width:
            return self._like(self.builder.extract_element(self.value, index.value))
        result = self.value
        for lane in range(index.width):
            fetched = self[index[lane]].value
            result = self.builder.insert_element(result, fetched, ir.IntType(32)(lane))
        return self._like(result)

    def _like(self, value: Any) -> "Lanes":
        return Lanes(self.builder, value, self.dtype)

    @property
    def single(self) -> "Lanes":
        """Lane 0 alone."""
        if not self.width:
            return self
        return self._like(self.builder.extract_element(self.value, ir.IntType(32)(0)))

    def constant(self, number: Any, dtype: DTypeLike | None = None) -> "Lanes":
        """A number, or a list with one for each lane, as wide as these lanes."""
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        scalar = _ir_type(dtype, None)

        def element(x: Any) -> Any:
            return scalar(float(x) if dtype.kind == "f" else int(x) % (1 << scalar.width))

        if isinstance(number, list):
            vector = _ir_type(dtype, len(number))([element(x) for x in number])
            return Lanes(self.builder, vector, dtype)
        return Lanes(self.builder, element(number), dtype).broadcast(self.width)

    def lane_numbers(self, dtype: DTypeLike | None = None) -> "Lanes":
        return self.constant(list(range(self.width or 1)), dtype)

    def broadcast(self, width: int | None) -> "Lanes":
        if self.width or not width:
            return self
        empty = _ir_type(self.dtype, 1)(ir.Undefined)
        one = self.builder.insert_element(empty, self.value, ir.IntType(32)(0))
        return self._like(one).shuffled([0] * width)

    def shuffled(self, sources: Sequence[int]) -> "Lanes":
        order = self.constant(list(sources), np.int32).value
        return self._like(self.builder.shuffle_vector(self.value, self.value, order))

    def astype(self, dtype: DTypeLike) -> "Lanes":
        to = np.dtype(dtype)
        source, target = self.dtype.kind, to.kind
        if target == "b":
            return self if source == "b" else self != 0
        if (source == "f") != (target == "f"):
            signed = "s" if "i" in (source, target) else "u"
            cast = f"fpto{signed}i" if source == "f" else f"{signed}itofp"
        elif to.itemsize < self.dtype.itemsize:
            cast = "fptrunc" if source == "f" else "trunc"
        else:
            cast = {"f": "fpext", "i": "sext"}.get(source, "zext")
        value = getattr(self.builder, cast)(self.value, _ir_type(to, self.width))
        return Lanes(self.builder, value, to)

    def view(self, dtype: DTypeLike) -> "Lanes":
        """The same bits as another type of the same size."""
        type = _ir_type(np.dtype(dtype), self.width)
        return Lanes(self.builder, self.builder.bitcast(self.value, type), dtype)

    @property
    def unsigned(self) -> "Lanes":
        return self.view(f"u{self.dtype.itemsize}")

    @property
    def signed(self) -> "Lanes":
        return self.view(f"i{self.dtype.itemsize}")

    def apply(self, intrinsic: str, *others: "Value | bool") -> "Lanes":
        """One of LLVM's lane-wise intrinsics, such as `sqrt`. A bool is one of its options."""
        arguments = [
            ir.IntType(1)(x) if isinstance(x, bool) else matched(self, x)[1].value for x in others
        ]
        return self._like(self._call(intrinsic, self.value.type, self.value, *arguments))

    def _call(self, intrinsic: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.{intrinsic}.{_mangled(self.value.type)}"
        function = self.builder.module.declare_intrinsic(name, fnty=signature)
        return self.builder.call(function, arguments)

    def reduce(self, operation: str, mask: "Lanes | None" = None) -> "Lanes":
        """`add`, `and`, `or`, `xor`, `min` or `max` of the integer lanes in a bit mask."""
        limits = np.iinfo(self.dtype)
        neutral = {"min": limits.max, "max": limits.min, "and": -1}.get(operation, 0)
        lanes = self if mask is None else where(mask.unpack(self.width), self, neutral)
        if operation in ("min", "max"):
            operation = ("s" if self.dtype.kind == "i" else "u") + operation
        return self._like(
            self._call(f"vector.reduce.{operation}", self.value.type.element, lanes.value)
        )

    def multiply_high(self, other: "Lanes") -> "Lanes":
        """The upper half of the product at twice the width."""
        double = ir.VectorType(ir.IntType(2 * self.bits), self.width)
        extend = self.builder.sext if self.dtype.kind == "i" else self.builder.zext
        product = self.builder.mul(extend(self.value, double), extend(other.value, double))
        upper = self.builder.lshr(product, double([double.element(self.bits)] * double.count))
        return self._like(self.builder.trunc(upper, self.value.type))

    def pack(self) -> "Lanes":
        """True lanes as the set bits of one 32-bit mask."""
        bits = self.builder.bitcast(self.value, ir.IntType(self.width))
        return Lanes(self.builder, self.builder.zext(bits, ir.IntType(32)), np.uint32)

    def unpack(self, width: int | None) -> "Lanes":
        """The bits of one mask as true and false lanes."""
        bits = self.builder.trunc(self.value, ir.IntType(width))
        return Lanes(
            self.builder, self.builder.bitcast(bits, _ir_type(np.dtype(bool), width)), bool
        )

    def load(self, dtype: DTypeLike, width: int | None = None) -> "Lanes":
        """What lies at this host address."""
        pointer = self._pointer(_ir_type(np.dtype(dtype), width))
        return Lanes(self.builder, self.builder.load(pointer, align=1), dtype)

    def store(self, lanes: "Lanes") -> None:
        self.builder.store(lanes.value, self._pointer(lanes.value.type), align=1)

    def _pointer(self, type: Any) -> Any:
        return self.builder.inttoptr(self.value, type.as_pointer())


def matched(a: Value, b: Value) -> tuple[Lanes, Lanes]:
    """Both at one width and type: a plain or single number takes those of the other."""
    if not isinstance(a, Lanes):
        assert isinstance(b, Lanes)
        return b.constant(a), b
    if not isinstance(b, Lanes):
        return a, a.constant(b)
    if b.width and not a.width:
        return a.astype(b.dtype).broadcast(b.width), b
    return a, b.astype(a.dtype).broadcast(a.width)


def where(condition: Lanes, yes: Value, no: Value) -> Lanes:
    a, b = (lanes.broadcast(condition.width) for lanes in matched(yes, no))
    return Lanes(a.builder, a.builder.select(condition.value, a.value, b.value), a.dtype)


def minimum(a: Lanes, b: Value) -> Lanes:
    return where(a < b, a, b)


def maximum(a: Lanes, b: Value) -> Lanes:
    return where(a > b, a, b)


@dataclass(frozen=True, eq=False)
class Row:
    """Lanes in memory."""

    address: Lanes
    dtype: np.dtype[Any]
    width: int

    def load(self) -> Lanes:
        return self.address.load(self.dtype, self.width)

    def store(self, lanes: Lanes, mask: Lanes | None = None) -> None:
        lanes = lanes.astype(self.dtype).broadcast(self.width)
        if mask is not None:
            lanes = where(mask.unpack(self.width), lanes, self.load())
        self.address.store(lanes)

    def at(self, lane: Lanes) -> Lanes:
        """The address of one lane."""
        return self.address + lane * self.dtype.itemsize


@contextmanager
def each_lane(mask: Lanes) -> Iterator[Lanes]:
    """Compiles its body into a loop over the set bits of `mask`, lowest first."""
    builder = mask.builder
    before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch((mask != 0).value, body, after)
    builder.position_at_end(body)
    remaining = Lanes(builder, builder.phi(mask.value.type), mask.dtype)
    remaining.value.add_incoming(mask.value, before)
    yield remaining.apply("cttz", True).astype(np.int64)
    rest = remaining & (remaining - 1)
    remaining.value.add_incoming(rest.value, builder.block)
    builder.cbranch((rest != 0).value, body, after)
    builder.position_at_end(after)
