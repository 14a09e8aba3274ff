"""What an agent shares with its host: inputs and outputs; and channels between plans."""

from __future__ import annotations

from typing import Literal

from lang.check.clauses import clauses_of
from lang.check.constants import duration, known, type_of
from lang.check.context import Context
from lang.check.declarations import Declarations
from lang.check.outputs import keys_of
from lang.ir.agents import Port

_PORTS: dict[str, tuple[Literal["input", "output", "channel"], list[str]]] = {
    "input": ("input", ["expires"]),
    "output": ("output", ["safe", "restore"]),
    "channel": ("channel", []),
}


def declare_ports(context: Context, declarations: Declarations) -> None:
    for name, node in declarations.named(*_PORTS, what="the input, output or channel").items():
        kind, allowed = _PORTS[node.kind]
        clauses, keys = clauses_of(context, node, allowed), keys_of(context, node)
        carried = type_of(context, node.parts[2 if node.find("params") else 1])
        safe = clauses.get("safe")
        value = known(context, safe.parts[0], carried, "the safe value") if safe else None
        expires = duration(context, clauses.get("expires"))
        restore = "restore" in clauses
        context.ports[name] = Port(name, kind, carried, value, expires, node.span, keys, restore)
