"""Tools that are written elsewhere, in the language's types, and whether a declaration fits one.

A JSON Schema is read into a `Type`. What the language cannot say, such as a union or a record
that holds itself, becomes UNKNOWN and fits anything: a value is still checked when it comes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from lang import types
from lang.ir.agents import Action
from lang.syntax.tokens import RESERVED
from lang.types import UNKNOWN, RecordField, RecordType, Type, optional, required

MAX_DEPTH = 16
MAX_PARTS = 5_000  # of one schema, with its references written out
_SCALARS = {
    "string": types.STRING, "integer": types.INT, "number": types.FLOAT, "boolean": types.BOOL,
}  # fmt: skip


class ToolSignature(NamedTuple):
    """Names are as the tool spells them. `open` says that it takes other parameters too."""

    name: str
    about: str
    params: tuple[RecordField, ...]
    result: Type | None
    open: bool = False
    idempotent: bool = False


def name_for(foreign: str) -> str:
    """How a program spells a tool's or a parameter's name: `Get-order` is `get_order`."""
    name = foreign if foreign.isidentifier() else re.sub(r"\W", "_", foreign, flags=re.ASCII)
    if not name.strip("_") or name[0].isdigit():
        name = f"n{name}"
    name = name[0].lower() + name[1:]
    return f"{name}_" if name in RESERVED else name


class SchemaReader:
    """For one schema document. A reference is followed only within it."""

    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root, self._left = root, MAX_PARTS

    def read(self, schema: Any, name: str, within: tuple[int, ...] = ()) -> Type:
        """`name` is for a record that has none of its own."""
        self._left -= 1
        if not isinstance(schema, Mapping) or id(schema) in within:
            return UNKNOWN
        if self._left < 0 or len(within) > MAX_DEPTH:
            return UNKNOWN
        within = (*within, id(schema))
        if isinstance(reference := schema.get("$ref"), str):
            return self.read(self._target(reference), reference.rpartition("/")[2], within)
        if len(parts := _listed(schema, "allOf")) == 1 and "properties" not in schema:
            return self.read(parts[0], name, within)
        choices = _listed(schema, "anyOf") or _listed(schema, "oneOf")
        if "properties" in schema or not choices:
            choices = [{**schema, "type": each} for each in _listed(schema, "type")]
        if choices:
            return _either([self.read(choice, name, within) for choice in choices])
        kind = self._plain(schema, name, within)
        return optional(kind) if schema.get("nullable") is True else kind

    def _plain(self, schema: Mapping[str, Any], name: str, within: tuple[int, ...]) -> Type:
        kind = schema.get("type")
        if kind == "null":
            return optional(types.NOTHING)
        values = [schema["const"]] if "const" in schema else _listed(schema, "enum")
        words = tuple(dict.fromkeys(value for value in values if isinstance(value, str)))
        if words and all(value is None or isinstance(value, str) for value in values):
            return optional(types.StringType(words)) if None in values else types.StringType(words)
        if values and kind is None and all(type(value) is int for value in values):
            return types.INT
        if kind == "array":
            return types.ListType(self.read(schema.get("items"), name, within))
        if fields := self.fields(schema, within):
            return RecordType(_text(schema, "title") or name, fields, _text(schema, "description"))
        if kind == "object":
            return types.MapType(self.read(schema.get("additionalProperties"), name, within))
        return _SCALARS.get(kind, UNKNOWN) if isinstance(kind, str) else UNKNOWN

    def fields(
        self, schema: Mapping[str, Any], within: tuple[int, ...] = ()
    ) -> tuple[RecordField, ...]:
        properties, needed = schema.get("properties"), _listed(schema, "required")
        fields = []
        for name, part in properties.items() if isinstance(properties, Mapping) else ():
            kind = self.read(part, name, within)
            if name not in needed:
                kind = types.OptionalType(required(kind))
            fields.append(RecordField(name, kind, _text(part, "description")))
        return tuple(fields)

    def resolved(self, schema: Any) -> Mapping[str, Any]:
        """What a schema says of a value that is not null, past its references."""
        for _ in range(MAX_DEPTH):
            if not isinstance(schema, Mapping):
                break
            choices = [c for key in ("anyOf", "oneOf", "allOf") for c in _listed(schema, key)]
            choices = [choice for choice in choices if choice != {"type": "null"}]
            if isinstance(reference := schema.get("$ref"), str):
                schema = self._target(reference)
            elif len(choices) == 1 and "properties" not in schema:
                schema = choices[0]
            else:
                return schema
        return {}

    def _target(self, reference: str) -> Any:
        first, *path = reference.split("/")
        found: Any = self._root if first == "#" else None
        for step in path:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            found = found.get(key) if isinstance(found, Mapping) else None
        return found


def _listed(schema: Mapping[str, Any], key: str) -> list[Any]:
    found = schema.get(key)
    return found if isinstance(found, list) else []


def _text(schema: Any, key: str) -> str:
    found = schema.get(key) if isinstance(schema, Mapping) else None
    return found if isinstance(found, str) else ""


def _either(choices: list[Type]) -> Type:
    kinds = list(dict.fromkeys(required(c) for c in choices if required(c) != types.NOTHING))
    kind = UNKNOWN
    if len(kinds) == 1:
        kind = kinds[0]
    elif kinds and all(each.words for each in kinds):
        kind = types.StringType(tuple(dict.fromkeys(w for k in kinds for w in k.words or ())))
    elif kinds and all(each.base == types.STRING for each in kinds):
        kind = types.STRING
    elif set(kinds) == set(types.NUMBERS):
        kind = types.FLOAT
    may_be_null = any(isinstance(choice, types.OptionalType) for choice in choices)
    return types.OptionalType(kind) if may_be_null else kind


def by_name(params: tuple[RecordField, ...]) -> dict[str, RecordField]:
    """By the names that a program uses. One that needs no respelling comes first."""
    return {name_for(p.name): p for p in params} | {
        p.name: p for p in params if name_for(p.name) == p.name
    }


def mismatches(action: Action, tool: ToolSignature) -> list[str]:
    """Why calls as declared cannot work. A declaration may be narrower than the tool."""
    theirs = by_name(tool.params)
    found: list[str] = []
    for param in action.params:
        if (other := theirs.pop(param.name, None)) is not None:
            found += _differences(param.type, other.type, param.name, sent=True)
        elif not tool.open:
            known = ", ".join(name_for(each.name) for each in tool.params) or "none"
            found.append(f"it has no parameter {param.name} (it takes {known})")
    found += [
        f"its parameter {name} is not declared"
        for name, other in theirs.items()
        if not isinstance(other.type, types.OptionalType)
    ]
    if action.result is not None and tool.result is not None:
        found += _differences(action.result, tool.result, "the result", sent=False)
    return found


def _differences(ours: Type, theirs: Type, place: str, sent: bool) -> Iterator[str]:
    """A value that is `sent` must always fit. A result is wrong only if it never can."""
    mine, other = required(ours), required(theirs)
    if other == UNKNOWN:
        return
    if sent and mine is not ours and other is theirs:
        yield f"{place} is declared optional, and must be given"
    if isinstance(mine, RecordType) and isinstance(other, RecordType):
        for field in mine.fields:
            if (same := other.field(field.name)) is not None:
                yield from _differences(field.type, same.type, f"{place}.{field.name}", sent)
            elif sent or not isinstance(field.type, types.OptionalType):
                yield f"{place} has no field {field.name}"
        for field in other.fields if sent else ():
            if field.name not in mine.names and not isinstance(field.type, types.OptionalType):
                yield f"the field {field.name} of {place} is not declared"
    elif isinstance(mine, RecordType) and isinstance(other, types.MapType):
        for field in mine.fields:
            yield from _differences(required(field.type), other.item, f"{place}.{field.name}", sent)
    elif isinstance(mine, types.MapType) and isinstance(other, RecordType):
        return
    elif isinstance(mine, types.ContainerType) and type(other) is type(mine):
        yield from _differences(mine.item, other.item, f"an item of {place}", sent)
    elif not _scalar_fits(mine, other, sent):
        yield f"{place} is declared {mine}, and is {'none' if other == types.NOTHING else other}"


def _scalar_fits(ours: Type, theirs: Type, sent: bool) -> bool:
    if ours.words and theirs.words:
        common = set(ours.words) & set(theirs.words)
        return common == set(ours.words) if sent else bool(common)
    widened = (ours.base, theirs.base) if sent else (theirs.base, ours.base)
    return ours.base == theirs.base or widened == (types.INT, types.FLOAT)
