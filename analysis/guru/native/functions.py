"""Marks for the functions that run as machine code.

Marking imports nothing heavy. Numba sees the marked functions only in `compiler`, which runs in
a process of its own and only when the cache has no code for the current sources.
"""

import ctypes
import threading
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from guru.native import cache, jit
from guru.native.lanes import Lanes
from guru.native.records import Record, Table, address_of

Function = TypeVar("Function", bound=Callable[..., Any])
Parameters = ParamSpec("Parameters")
Item = TypeVar("Item")

NATIVE: list[Callable[..., Any]] = []
VECTORISED: list[Callable[..., Any]] = []


def native(function: Function) -> Function:
    """A function in Numba's subset of Python, over integers, records and tables."""
    NATIVE.append(function)
    return function


def vectorised(function: Callable[..., Lanes | None]) -> Callable[..., int]:
    """A function over `Lanes` that native code can call.

    A table of fixed length arrives as a `Row`; a number, or a record's address, as one lane.
    """
    VECTORISED.append(function)
    return function  # type: ignore[return-value]


class Entry(Generic[Parameters]):
    """A native function that Python calls, without the GIL. It returns an integer."""

    def __init__(self, function: Callable[Parameters, int]) -> None:
        self.function = function
        self.name = f"{function.__module__}.{function.__name__}"
        self._address = 0
        self._lock = threading.Lock()

    @property
    def is_compiled(self) -> bool:
        return bool(self._address) or cache.path_for(self.name).exists()

    @property
    def address(self) -> int:
        with self._lock:
            if not self._address:
                [self._address] = jit.link(cache.object_code(self.name), [self.name])
        return self._address

    def __call__(self, *arguments: Parameters.args, **_: Parameters.kwargs) -> int:
        words = [address_of(x) if isinstance(x, Record | Table) else x for x in arguments]
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))
        return int(prototype(self.address)(*words))


def record_at(record: type[Item], address: int) -> Item:
    """In native code, the record at a host address."""
    raise TypeError("only native code can follow an address")


def call(function: int, *arguments: int | Record | Table[Any]) -> int:
    """In native code, call the machine code at an address."""
    raise TypeError("only native code can follow an address")


@vectorised
def count_bits(mask: Lanes) -> Lanes:
    return mask.apply("ctpop")


@vectorised
def lowest_bit(mask: Lanes) -> Lanes:
    """The position of the lowest set bit; 64 if there is none."""
    return mask.apply("cttz", False)


@vectorised
def load_u8(address: Lanes) -> Lanes:
    return address.load("u1")


@vectorised
def load_u32(address: Lanes) -> Lanes:
    return address.load("u4")


@vectorised
def load_i64(address: Lanes) -> Lanes:
    return address.load("i8")


@vectorised
def store_u8(address: Lanes, value: Lanes) -> None:
    address.store(value.astype("u1"))


@vectorised
def store_u32(address: Lanes, value: Lanes) -> None:
    address.store(value.astype("u4"))


@vectorised
def store_i64(address: Lanes, value: Lanes) -> None:
    address.store(value)


@vectorised
def quotient(a: Lanes, b: Lanes) -> Lanes:
    """`a // b` for numbers below 2**32, without the fix-ups that negative ones need."""
    return a.astype("u4") / b


@native
def clear_bytes(address: int, count: int) -> None:
    for offset in range(count):
        store_u8(address + offset, 0)
