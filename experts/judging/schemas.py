"""A type as a model is shown it: its JSON Schema, and a sketch of a value.

The schema is written out here because it is part of the trace, which must not change with
a library's version. It never holds a numeric range: a server that enforces one turns 250
into 25, which then passes. Ranges are checked afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lang import types
from lang.values import show

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}


def object_schema(properties: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def word_schema(*words: str) -> Schema:
    return {"type": "string", "enum": list(words)}


def any_of(schemas: Sequence[Schema]) -> Schema:
    return schemas[0] if len(schemas) == 1 else {"anyOf": list(schemas)}


def type_schema(kind: types.Type) -> Schema:
    """An optional field is required and may be null, which strict servers insist on."""
    return kind.accept(_Schemas())


class _Schemas(types.TypeVisitor[Schema]):
    def visit_int(self, kind: types.IntType) -> Schema:
        return {"type": "integer"}

    def visit_float(self, kind: types.FloatType) -> Schema:
        return {"type": "number"}

    def visit_bool(self, kind: types.BoolType) -> Schema:
        return {"type": "boolean"}

    def visit_string(self, kind: types.StringType) -> Schema:
        return word_schema(*kind.words) if kind.words else dict(TEXT)

    def visit_list(self, kind: types.ListType) -> Schema:
        return {"type": "array", "items": kind.item.accept(self)}

    def visit_map(self, kind: types.MapType) -> Schema:
        return {"type": "object", "additionalProperties": kind.item.accept(self)}

    def visit_optional(self, kind: types.OptionalType) -> Schema:
        return any_of([kind.item.accept(self), {"type": "null"}])

    def visit_record(self, kind: types.RecordType) -> Schema:
        fields = {f.name: described(f.type.accept(self), f.doc) for f in kind.fields}
        return described(object_schema(fields), kind.doc)

    def visit_nothing(self, kind: types.NothingType) -> Schema:
        return {"type": "null"}

    def visit_channel(self, kind: types.ChannelType) -> Schema:
        return dict(TEXT)


def described(schema: Schema, doc: str) -> Schema:
    return schema | {"description": doc} if doc else schema


def type_sketch(kind: types.Type) -> str:
    match kind:
        case types.ListType(item):
            return f"[{type_sketch(item)}, ...]"
        case types.MapType(item):
            return f"{{<String>: {type_sketch(item)}, ...}}"
        case types.OptionalType(item):
            return f"{type_sketch(item)} or null"
        case types.RecordType():
            fields = (f"{show(field.name)}: {type_sketch(field.type)}" for field in kind.fields)
            return "{" + ", ".join(fields) + "}"
    return f"<{kind}>"
