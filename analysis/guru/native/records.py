"""Records in plain memory, which Python fills through NumPy and native code reads by name.

A record's fields are declared as annotations:

    class Cache(Record):
        hits: I64                            # a number
        port: Port                           # another record, inside this one
        tags: Annotated[Table[U32], 16]      # 16 numbers, inside this one
        sets: Table[Set]                     # a pointer to any number of records

Native code passes records and tables as bare pointers, so nothing is reference-counted, and it
reads every number as a 64-bit signed integer, so signed and unsigned values never mix.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

Flag = Annotated[bool, np.dtype(np.uint8)]
U8 = Annotated[int, np.dtype(np.uint8)]
I32 = Annotated[int, np.dtype(np.int32)]
U32 = Annotated[int, np.dtype(np.uint32)]
I64 = Annotated[int, np.dtype(np.int64)]
HOST_LINE_BYTES = 64

Item = TypeVar("Item")


@dataclass(frozen=True)
class Many:
    """The layout of a table: `length` items in place or, with no length, a pointer to items."""

    item: "Layout"
    length: int | None


Layout = np.dtype[Any] | type["Record"] | Many


def layout_of(annotation: Any) -> Layout:
    if get_origin(annotation) is Table:
        return Many(layout_of(get_args(annotation)[0]), None)
    if get_origin(annotation) is Annotated:
        inner, note = get_args(annotation)
        return note if isinstance(note, np.dtype) else Many(layout_of(get_args(inner)[0]), note)
    if annotation is int:
        return np.dtype(np.int64)
    assert issubclass(annotation, Record), annotation
    return annotation  # type: ignore[no-any-return]


def dtype_of(layout: Layout) -> np.dtype[Any]:
    if isinstance(layout, Many):
        return np.dtype((dtype_of(layout.item), layout.length) if layout.length else np.int64)
    return layout if isinstance(layout, np.dtype) else layout.dtype


def aligned_bytes(count: int) -> NDArray[np.uint8]:
    """Zeroed memory that starts on a line of the host's cache, and costs nothing until touched."""
    memory = np.zeros(count + HOST_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % HOST_LINE_BYTES
    return memory[start : start + count]


def _view(layout: Layout, array: NDArray[Any], pointees: dict[int, Any]) -> Any:
    if isinstance(layout, np.dtype):
        return array.item()
    if isinstance(layout, Many):
        if layout.length is None:
            return pointees[array.ctypes.data]
        return Table(array, layout.item, pointees)
    record = object.__new__(layout)
    record.__dict__.update(array=array, pointees=pointees)
    return record


class Record:
    dtype: ClassVar[np.dtype[np.void]]
    layouts: ClassVar[dict[str, Layout]]
    array: NDArray[np.void]
    pointees: dict[int, Any]  # the tables that pointer fields refer to, kept alive by address

    def __init_subclass__(cls, multiple_of: int = 1) -> None:
        cls.layouts = {name: layout_of(note) for name, note in cls.__annotations__.items()}
        formats = [dtype_of(layout) for layout in cls.layouts.values()]
        fields: Any = {"names": list(cls.layouts), "formats": formats}
        size = np.dtype(fields, align=True).itemsize
        cls.dtype = np.dtype(fields | {"itemsize": size + -size % multiple_of}, align=True)

    def __init__(self, **fields: Any) -> None:
        memory = aligned_bytes(self.dtype.itemsize)
        self.__dict__.update(array=memory.view(self.dtype).reshape(()), pointees={})
        self.update(**fields)

    @classmethod
    def offset_of(cls, field: str) -> int:
        assert cls.dtype.fields
        return cls.dtype.fields[field][1]

    @classmethod
    def within(cls, memory: NDArray[np.uint8]) -> Self:
        """The record at the start of `memory`."""
        return _view(cls, memory[: cls.dtype.itemsize].view(cls.dtype).reshape(()), {})  # type: ignore[no-any-return]

    def update(self, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)

    def _get(self, name: str) -> Any:
        if name not in self.layouts:
            raise AttributeError(name)
        return _view(self.layouts[name], self.array[name], self.pointees)

    def _set(self, name: str, value: Any) -> None:
        field = self.array[name]
        if isinstance(value, Table):
            self.pointees[field.ctypes.data] = value
            value = address_of(value)
        field[...] = value


# Set outside the class, so that mypy still rejects a field that a record does not have.
Record.__getattr__ = Record._get  # type: ignore[attr-defined]
Record.__setattr__ = Record._set  # type: ignore[assignment]


class Table(Generic[Item]):
    """Items side by side. Native code indexes a table with no check of its bounds."""

    def __init__(
        self, array: NDArray[Any], item: Layout | None = None, pointees: Any = None
    ) -> None:
        assert array.flags.c_contiguous
        self.array = array
        self.item = array.dtype if item is None else item
        self.pointees = {} if pointees is None else pointees

    @staticmethod
    def of(item: Any, count: int) -> "Table[Any]":
        """`count` zeroed items, of a record class or a number type such as `I64`."""
        layout = layout_of(item)
        dtype = dtype_of(layout)
        return Table(aligned_bytes(count * dtype.itemsize).view(dtype), layout)

    @staticmethod
    def from_rows(record: type[Record], rows: Sequence[Mapping[str, int]]) -> "Table[Any]":
        """Fields that a row leaves out are zero. A dot in a name reaches into an inner record."""
        table = Table.of(record, len(rows))
        for name in {name for row in rows for name in row}:
            column = table.array
            for part in name.split("."):
                column = column[part]
            column[:] = [row.get(name, 0) for row in rows]
        return table

    def copy(self) -> "Table[Item]":
        memory = aligned_bytes(self.array.nbytes)
        memory[:] = self.array.view(np.uint8)
        return Table(memory.view(self.array.dtype), self.item)

    @staticmethod
    def around(record: Record) -> "Table[Any]":
        """A table of one, by which another record can point at this one."""
        return Table(record.array.reshape(1), type(record), record.pointees)

    def __getitem__(self, index: int) -> Item:
        return _view(self.item, self.array[index, ...], self.pointees)  # type: ignore[no-any-return]

    def __setitem__(self, index: int, value: Item) -> None:
        self.array[index] = value


def address_of(thing: Record | Table[Any]) -> int:
    return thing.array.ctypes.data
