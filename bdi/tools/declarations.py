"""Existing tools as a program's `record` and `action` declarations, for a person to add rules to.

Whatever a tool says of itself is another's text: it goes only into strings and comments, escaped.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from bdi.support.tool_types import ToolSignature, by_name, name_for
from lang import types
from lang.formatting import format_text
from lang.types import RecordField, RecordType, Type
from lang.values import clean_text

_TAKEN = {"Int", "Float", "Bool", "String", "Word", "Nothing", "SKIP", "STOP", "Tools"}


def declarations(tools: Sequence[ToolSignature]) -> str:
    records = _Records()
    actions: dict[str, str] = {}
    for tool in tools:
        name = name_for(tool.name)
        if name in actions and tool.name != name:
            actions[name] += f"\n-- {_quoted(tool.name)} is left out: its name would be the same"
        else:
            actions[name] = _action(name, tool, records)
    body = "\n\n".join(actions.values())
    return format_text("\n".join([*records.texts, "", f"agent Tools {{\n{body}\n}}\n"]).lstrip())


def _action(name: str, tool: ToolSignature, records: _Records) -> str:
    notes, params = [], []
    for ours, param in by_name(tool.params).items():
        written = records.written(param.type)
        if written is None and isinstance(param.type, types.OptionalType):
            notes.append(f"-- {ours} is left out: no type here fits it")
            continue
        if written is None:
            written = _stand_in(param.type)
            notes.append(f"-- {ours}: no type here fits all that it takes, so choose one")
        params.append(_typed(ours, written, param))
    order = [name_for(param.name) for param in tool.params]
    params.sort(key=lambda text: order.index(text.partition(":")[0]))
    listed = ", ".join(params)
    if len(name) + len(listed) > 70:
        listed = "\n" + ",\n".join(params) + "\n"
    head = f"action {name}({listed})" if params else f"action {name}"
    if tool.result is not None and types.required(tool.result) != types.NOTHING:
        if (result := records.written(tool.result)) is None:
            notes.append("-- its result has no fixed type: declare the parts that rules need")
        else:
            head += f" : {result}"
    about = [f"about {_string(tool.about)}"] if tool.about.strip() else []
    return "\n".join([*notes, head, *about, *["idempotent"] * tool.idempotent])


def _stand_in(kind: Type) -> str:
    if isinstance(kind, types.ListType):
        return f"[{_stand_in(kind.item)}]"
    return "{String: String}" if isinstance(kind, (types.MapType, RecordType)) else "String"


def _typed(name: str, written: str, field: RecordField) -> str:
    return f"{name}: {written}" + (f" {_string(field.doc)}" if field.doc.strip() else "")


def _quoted(text: str) -> str:
    pieces = json.dumps(clean_text(text), ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in pieces)


def _word(text: str) -> str:
    return _quoted(text).replace("{", "{{").replace("}", "}}")


def _string(text: str) -> str:
    return _word(" ".join(text.split()))


class _Records:
    """Each is declared once, before those that hold it."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._names: dict[tuple[str, str], str] = {}
        self._taken = set(_TAKEN)

    def written(self, kind: Type) -> str | None:
        """None if the language has no such type."""
        if isinstance(kind, RecordType):
            return self._record(kind)
        if kind.words:
            return " | ".join(map(_word, kind.words))
        if not isinstance(kind, types.ContainerType):
            return None if kind in (types.UNKNOWN, types.NOTHING) else str(kind)
        if (item := self.written(kind.item)) is None:
            return None
        if isinstance(kind, types.OptionalType):
            return f"({item})?" if kind.item.words else f"{item}?"
        return f"[{item}]" if isinstance(kind, types.ListType) else f"{{String: {item}}}"

    def _record(self, kind: RecordType) -> str | None:
        lines = []
        for field in kind.fields:
            if name_for(field.name) != field.name:
                lines.append(f"-- {_quoted(field.name)} is left out: it cannot be a field's name")
            elif (written := self.written(field.type)) is None:
                lines.append(f"-- {field.name} is left out: no type here fits it")
            else:
                lines.append(_typed(field.name, written, field))
        if all(line.startswith("--") for line in lines):
            return None
        words = re.findall(r"[A-Za-z][A-Za-z0-9]*", kind.name)
        stem, body = "".join(w[0].upper() + w[1:] for w in words) or "Record", "\n".join(lines)
        if (stem, body) not in self._names:
            name, number = stem, 1
            while name in self._taken:
                number += 1
                name = f"{stem}{number}"
            self._taken.add(name)
            self._names[stem, body] = name
            doc = f" {_string(kind.doc)}" if kind.doc.strip() else ""
            self.texts.append(f"record {name}{doc} {{\n{body}\n}}")
        return self._names[stem, body]
