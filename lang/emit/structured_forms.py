"""Python source for the operators that make and read structured values."""

from __future__ import annotations

from collections.abc import Callable

from lang.emit.source import ModuleSource, tuple_of
from lang.ir.logic import Apply, Const, Expr
from lang.types import MapType, RecordType, Type

Emit = Callable[[Expr], str]


def fitted(source: ModuleSource, code: str, kind: Type, place: str) -> str:
    """The code, with a check of the type's ranges and words if it has any."""
    if not kind.narrowed:
        return code
    return f"coerce({code}, {source.value(kind)}, {source.value(place)})"


def _list(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    return f"ListValue({tuple_of(map(emit, expr.args))})"


def _map(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    entries = zip(expr.args[::2], expr.args[1::2], strict=True)
    return f"map_of({tuple_of(tuple_of(map(emit, entry)) for entry in entries)})"


def _concatenate(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    return f"{source.need('meter')}.made(joined({', '.join(map(emit, expr.args))}))"


def _field_value(source: ModuleSource, record: RecordType, place: int, code: str) -> str:
    field = record.fields[place]
    return fitted(source, code, field.type, f"{field.name} of {record.name}")


def _record(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    record = expr.base
    assert isinstance(record, RecordType)
    parts = (_field_value(source, record, i, emit(arg)) for i, arg in enumerate(expr.args))
    return f"RecordValue({source.value(record.names)}, {tuple_of(parts)})"


def _place(record: Expr, name: Expr) -> int:
    assert isinstance(record.base, RecordType)
    assert isinstance(name, Const)
    return record.base.names.index(name.value)


def _with(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    record, changes = expr.base, []
    assert isinstance(record, RecordType)
    for name, value in zip(expr.args[1::2], expr.args[2::2], strict=True):
        place = _place(expr, name)
        changes.append(f"({place}, {_field_value(source, record, place, emit(value))})")
    return f"changed({emit(expr.args[0])}, {', '.join(changes)})"


def _field(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    return f"{emit(expr.args[0])}.parts[{_place(*expr.args)}]"


def _default(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    first, second = map(emit, expr.args)
    # No `:=`, which a comprehension refuses in the rows that it goes over.
    return f"(lambda v: {second} if v is NONE else v)({first})"


def _convert(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    return f"coerce({emit(expr.args[0])}, {source.value(expr.base)}, {source.value('this')})"


def _in(source: ModuleSource, expr: Apply, emit: Emit) -> str:
    *sides, whole = map(emit, expr.args)
    if len(sides) == 2:
        return f"({sides[1]} in parts_at({whole}, {sides[0]}))"
    if isinstance(expr.args[-1].base, MapType):
        return f"bool(parts_at({whole}, {sides[0]}))"
    return f"({sides[0]} in {whole}.parts)"


FORMS: dict[str, Callable[[ModuleSource, Apply, Emit], str]] = {
    "list": _list,
    "map": _map,
    "concatenate": _concatenate,
    "record": _record,
    "with": _with,
    "field": _field,
    "??": _default,
    "convert": _convert,
    "in": _in,
}
