"""Tables of records for kernels, all reached through one pointer.

Numba passes an array as seven numbers. The traffic kernels share some thirty tables, so passing
arrays would take most of their time, and minutes to compile. They get a row of addresses instead,
and read `sim.cars[i].speed` as Python would. As with Numba's arrays, no index is checked.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Annotated, Any, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.core.typing.templates import infer_global as types_call
from numba.extending import intrinsic, models, register_model

from madsim.arrays import Array, Ints, emit_prefetch
from madsim.kernel_cache import fingerprint

Index = Annotated[int, np.int32]
Code = Annotated[int, np.int8]
"""Narrower fields, for records that every tick goes through."""
CACHE_LINE = 64


class Record:
    """A subclass's annotations are the fields of a NumPy record, and its values their defaults."""


class Table[Entry]:
    """The annotation for an array of records or of numbers."""

    def __getitem__(self, index: int) -> Entry:
        raise NotImplementedError

    def __setitem__(self, index: int, entry: Any) -> None:
        raise NotImplementedError


@cache
def blank(record: type) -> Array:
    """A table of one record, with its defaults. It is shared, so not to be changed."""
    hints = get_type_hints(record, include_extras=True)
    fields = {
        name: (*get_args(hint), hint)[get_origin(hint) is Annotated] for name, hint in hints.items()
    }
    packed = np.dtype(list(fields.items()), align=True)
    size = packed.itemsize + -packed.itemsize % (CACHE_LINE if packed.itemsize > CACHE_LINE else 1)
    table = np.zeros(
        1,
        np.dtype({"names": [*fields], "formats": [*fields.values()], "itemsize": size}, align=True),
    )
    for name in fields:
        table[name] = getattr(record, name, 0)
    return table


def table_of(record: type, rows: Iterable[Mapping[str, Any]]) -> Array:
    defaults = dict(zip(get_type_hints(record), blank(record).item(0)))
    return np.array([tuple({**defaults, **row}.values()) for row in rows], blank(record).dtype)


def blanks(record: type, copies: int, size: int) -> Array:
    """A table of [copy, record] with the defaults, which begins on a line of the cache."""
    one, length = blank(record), copies * size * blank(record).itemsize
    memory = np.empty(length + 2 * CACHE_LINE, np.uint8)
    table = memory[-memory.ctypes.data % (2 * CACHE_LINE) :][:length].view(one.dtype)
    table[:] = one
    return table.reshape(copies, size)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, record: Any, line: Any) -> Any:
    """For kernels: have one of a record's lines fetched into the cache. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        offset = builder.mul(arguments[1], cgutils.intp_t(CACHE_LINE))
        emit_prefetch(
            builder, builder.gep(builder.bitcast(arguments[0], cgutils.voidptr_t), [offset])
        )
        return context.get_dummy_value()

    return types.none(record, types.intp), generate


def opener[Item](tables: type[Item]) -> Callable[[Ints], Item]:
    """For kernels: turns addresses, in the order of a class's annotations, into those tables.

    An annotation is a `Table`, or a `Record` of which there is just one.
    """
    opened = _Tables({name: _type_of(hint) for name, hint in get_type_hints(tables).items()})

    def open_tables(_: Any, addresses: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            row = context.make_array(addresses)(context, builder, arguments[0])
            return builder.bitcast(row.data, cgutils.voidptr_t)

        return opened(addresses), generate

    return cast(Callable[[Ints], Item], intrinsic(open_tables))


class _Tables(types.Type):  # type: ignore[misc]
    def __init__(self, members: dict[str, Any]) -> None:
        self.members = members
        super().__init__(f"tables{fingerprint(repr(members))}")


class _Records(types.Type):  # type: ignore[misc]
    """A pointer to records. Numba's own would copy a record where this refers to it."""

    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"records({record})")


def _type_of(hint: Any) -> Any:
    if get_origin(hint) is not Table:
        return numba.from_dtype(blank(hint).dtype)
    (item,) = get_args(hint)
    if issubclass(item, Record):
        return _Records(_type_of(item))
    return types.CPointer(numba.from_dtype(np.dtype(item)))


register_model(_Tables)(models.OpaqueModel)
register_model(_Records)(models.OpaqueModel)


@infer_getattr
class _Member(AttributeTemplate):  # type: ignore[misc]
    key = _Tables

    def generic_resolve(self, tables: _Tables, name: str) -> Any:
        return tables.members.get(name)


@lower_getattr_generic(_Tables)  # type: ignore[untyped-decorator]
def _member(context: Any, builder: Any, tables: _Tables, pointer: Any, name: str) -> Any:
    addresses = builder.bitcast(pointer, context.get_value_type(tables.members[name]).as_pointer())
    address = builder.load(builder.gep(addresses, [cgutils.intp_t([*tables.members].index(name))]))
    address.set_metadata("invariant.load", builder.module.add_metadata([]))  # so loops load it once
    return address


@types_call(operator.getitem)
class _Index(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _: Any) -> Any:
        records = arguments[0]
        return records.record(records, types.intp) if isinstance(records, _Records) else None


@lower_builtin(operator.getitem, _Records, types.intp)  # type: ignore[untyped-decorator]
def _record(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = builder.bitcast(arguments[0], context.get_value_type(signature.return_type))
    return builder.gep(first, [arguments[1]], inbounds=True)


@types_call(operator.setitem)
class _Assignment(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _: Any) -> Any:
        records = arguments[0]
        ours = isinstance(records, _Records)
        return types.none(records, types.intp, records.record) if ours else None


@lower_builtin(operator.setitem, _Records, types.intp, types.Record)  # type: ignore[untyped-decorator]
def _assign(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, index, record = arguments
    size = cgutils.intp_t(signature.args[2].size)
    target = builder.gep(builder.bitcast(first, record.type), [index], inbounds=True)
    cgutils.raw_memmove(builder, target, record, size, 1)
    return context.get_dummy_value()
