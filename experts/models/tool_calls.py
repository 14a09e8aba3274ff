"""Tool calls in OpenAI's form, as loosely as servers and hosts write them."""

from __future__ import annotations

import json


def read_tool_calls(calls: object) -> tuple[tuple[str, str, str], ...]:
    """An id, a name and JSON for each. What is missing is empty, for the core to deal with."""
    found = []
    for call in calls if isinstance(calls, (list, tuple)) else [calls] if calls else []:
        outer = call if isinstance(call, dict) else {}
        inner = outer["function"] if isinstance(outer.get("function"), dict) else outer
        id, name, arguments = outer.get("id"), inner.get("name"), inner.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        found.append((str(id or ""), str(name or ""), arguments))
    return tuple(found)
