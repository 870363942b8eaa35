"""Teaches Numba the records and tables of `records`, and the built-ins of `functions`."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.imputils import lower_constant
from numba.core.types.misc import VarArg
from numba.core.typing import templates
from numba.core.typing.typeof import typeof_impl
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from guru.native.functions import call, record_at
from guru.native.lanes import Lanes, Row
from guru.native.records import Layout, Many, Record, address_of, dtype_of

_WORD = ir.IntType(64)


class Reference(types.Type):
    """The address of a record, or of the first item of a table."""

    def __init__(self, layout: Any) -> None:
        self.layout = layout
        super().__init__(_describe(layout))


class RecordClass(Reference):
    """A record's class, as the first argument of `record_at`."""


def _describe(layout: Layout) -> str:
    if isinstance(layout, Many):
        return f"{_describe(layout.item)}[{layout.length or ''}]"
    return layout.name if isinstance(layout, np.dtype) else f"{layout.__module__}.{layout.__name__}"


def numba_type(layout: Layout) -> Any:
    return types.int64 if isinstance(layout, np.dtype) else Reference(layout)


def _model(manager: Any, type: Reference) -> Any:
    return models.PrimitiveModel(manager, type, _WORD)


def _is_number(type: Any) -> bool:
    return isinstance(type, types.Integer | types.IntEnumMember | types.Boolean)


def _words(arguments: Any) -> list[Any]:
    return [types.int64 if _is_number(argument) else argument for argument in arguments]


def _read(builder: Any, address: Any, layout: Layout) -> Any:
    if isinstance(layout, np.dtype) or (isinstance(layout, Many) and layout.length is None):
        return Lanes(builder, address, np.int64).load(dtype_of(layout)).astype(np.int64).value
    return address


def _write(builder: Any, address: Any, layout: Layout, value: Any) -> None:
    number = Lanes(builder, value, np.int64).astype(dtype_of(layout))
    Lanes(builder, address, np.int64).store(number)


def _field(builder: Any, record: Any, address: Any, name: str) -> tuple[Any, Layout]:
    return builder.add(address, _WORD(record.layout.offset_of(name))), record.layout.layouts[name]


def _item(builder: Any, table: Any, address: Any, index: Any) -> tuple[Any, Layout]:
    size = dtype_of(table.layout.item).itemsize
    return builder.add(address, builder.mul(index, _WORD(size))), table.layout.item


class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, record: Reference, name: str) -> Any:
        layout = getattr(record.layout, "layouts", {}).get(name)
        return None if layout is None else numba_type(layout)


def _get_field(context: Any, builder: Any, record: Any, address: Any, name: str) -> Any:
    return _read(builder, *_field(builder, record, address, name))


def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    _write(builder, *_field(builder, signature.args[0], arguments[0], name), arguments[1])


def _define(function: Any, result: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """`result` gives the type that a call returns, or None to refuse it; `emit` compiles it."""

    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: Any, _: Any) -> Any:
            returned = result(*arguments)
            return returned and templates.signature(returned, *_words(arguments))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(builder, signature.args, *values)
        return context.get_dummy_value() if value is None else value

    templates.infer_global(function)(Template)
    is_operator = function in (operator.getitem, operator.setitem)
    anything = VarArg(types.Any)
    pattern = [Reference, anything] if is_operator else [anything]
    lower_builtin(function, *pattern)(lower)


def _call(builder: Any, _: Any, function: Any, *arguments: Any) -> Any:
    pointer = ir.FunctionType(_WORD, [_WORD] * len(arguments)).as_pointer()
    return builder.call(builder.inttoptr(function, pointer), arguments)


def define_vectorised(function: Callable[..., Lanes | None]) -> None:
    def emit(builder: Any, argument_types: Any, *values: Any) -> Any:
        arguments: list[Lanes | Row] = []
        for type, value in zip(argument_types, values, strict=True):
            lanes, layout = Lanes(builder, value, np.int64), getattr(type, "layout", None)
            if isinstance(layout, Many) and layout.length:
                arguments.append(Row(lanes, dtype_of(layout.item), layout.length))
            else:
                arguments.append(lanes)
        result = function(*arguments)
        return _WORD(0) if result is None else result.astype(np.int64).value

    _define(function, lambda *_: types.int64, emit)


def define_records() -> None:
    for kind in (Reference, RecordClass):
        register_model(kind)(_model)
    other_classes = typeof_impl.dispatch(type)
    typeof_impl.register(type)(
        lambda cls, c: RecordClass(cls) if issubclass(cls, Record) else other_classes(cls, c)
    )
    lower_constant(RecordClass)(lambda *_: _WORD(0))
    templates.infer_getattr(_Fields)
    lower_getattr_generic(Reference)(_get_field)
    lower_setattr_generic(Reference)(_set_field)
    _define(
        operator.getitem,
        lambda table, _: numba_type(table.layout.item) if isinstance(table, Reference) else None,
        lambda builder, kinds, at, index: _read(builder, *_item(builder, kinds[0], at, index)),
    )
    _define(
        operator.setitem,
        lambda table, *_: types.none if isinstance(table, Reference) else None,
        lambda builder, kinds, at, i, x: _write(builder, *_item(builder, kinds[0], at, i), x),
    )
    _define(record_at, lambda cls, _: Reference(cls.layout), lambda _, __, cls, address: address)
    _define(address_of, lambda _: types.int64, lambda _, __, address: address)
    _define(call, lambda *_: types.int64, _call)
