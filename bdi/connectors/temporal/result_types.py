"""The type of an action's result as a history holds it, so that a worker can check a result."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from lang import types

Tag = Literal["Int", "Float", "Bool", "String", "List", "Map", "Optional", "Record"]


class ResultType(Struct):
    """`parts` has the item of a list, map or optional, or the fields of the record `name`."""

    base: Tag
    low: int | float | None = None
    high: int | float | None = None
    words: tuple[str, ...] | None = None
    name: str = ""
    parts: dict[str, ResultType] = {}

    @classmethod
    def of(cls, kind: types.Type | None) -> ResultType | None:
        return None if kind is None else kind.accept(_Storing())

    def read(self) -> types.Type:
        limits = None if self.low is None or self.high is None else (self.low, self.high)
        parts = {name: part.read() for name, part in self.parts.items()}
        match self.base:
            case "Int":
                return types.IntType(limits)
            case "Float":
                return types.FloatType(limits)
            case "Bool":
                return types.BOOL
            case "String":
                return types.StringType(self.words)
            case "Record":
                return types.RecordType(
                    self.name, tuple(map(types.RecordField, parts, parts.values()))
                )
        return _CONTAINERS[self.base](parts[""])


_CONTAINERS = {"List": types.ListType, "Map": types.MapType, "Optional": types.OptionalType}


class _Storing(types.TypeVisitor[ResultType]):
    def visit_int(self, kind: types.IntType) -> ResultType:
        return ResultType("Int", *(kind.bounds or (None, None)))

    def visit_float(self, kind: types.FloatType) -> ResultType:
        return ResultType("Float", *(kind.bounds or (None, None)))

    def visit_bool(self, kind: types.BoolType) -> ResultType:
        return ResultType("Bool")

    def visit_string(self, kind: types.StringType) -> ResultType:
        return ResultType("String", words=kind.words)

    def visit_list(self, kind: types.ListType) -> ResultType:
        return ResultType("List", parts={"": kind.item.accept(self)})

    def visit_map(self, kind: types.MapType) -> ResultType:
        return ResultType("Map", parts={"": kind.item.accept(self)})

    def visit_optional(self, kind: types.OptionalType) -> ResultType:
        return ResultType("Optional", parts={"": kind.item.accept(self)})

    def visit_record(self, kind: types.RecordType) -> ResultType:
        parts = {field.name: field.type.accept(self) for field in kind.fields}
        return ResultType("Record", name=kind.name, parts=parts)
