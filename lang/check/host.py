"""What an agent shares with its host: inputs, outputs and actions; and channels between plans."""

from __future__ import annotations

from typing import Literal

from msgspec.structs import replace

from lang.check.clauses import clauses_of
from lang.check.conditions import Conditions
from lang.check.constants import column_name, columns_of, duration, known, type_of
from lang.check.context import Context, Scope
from lang.check.declarations import Declarations
from lang.check.outputs import keys_of
from lang.check.rewriting import exists
from lang.ir.agents import Action, Port
from lang.ir.logic import TRUE, Cond
from lang.syntax.tree import Node

_PORTS: dict[str, tuple[Literal["input", "output", "channel"], list[str]]] = {
    "input": ("input", ["expires"]),
    "output": ("output", ["safe", "restore"]),
    "channel": ("channel", []),
}
_OF_ACTIONS = ["requires", "approval", "within", "idempotent", "repeatable", "timeout"]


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


def declare_actions(context: Context, declarations: Declarations) -> None:
    """Adds the actions without their guards, which may read relations that are not yet known."""
    for name, node in declarations.named("action").items():
        clauses, result = clauses_of(context, node, _OF_ACTIONS), node.find("result")
        if "within" in clauses and "approval" not in clauses:
            advice = "add `needs approval`; to limit the call itself, write `timeout`"
            context.report.error(clauses["within"].span, "`within` limits an approval", advice)
        context.actions[name] = Action(
            name=name,
            params=columns_of(context, node),
            result=type_of(context, result.parts[0]) if result else None,
            requires=None,
            approval=None,
            within=duration(context, clauses.get("within")),
            idempotent="idempotent" in clauses,
            repeatable="repeatable" in clauses,
            timeout=duration(context, clauses.get("timeout")),
            span=node.span,
        )


def guard_actions(context: Context, declarations: Declarations) -> None:
    for name, node in declarations.named("action").items():
        action = context.actions[name]
        requires, approval = (
            _guard(context, node, action, kind) if node.find(kind) else None
            for kind in ("requires", "approval")
        )
        context.actions[name] = replace(action, requires=requires, approval=approval)


def _guard(context: Context, node: Node, action: Action, kind: str) -> Cond:
    if not (parts := node.inside(kind)):
        return TRUE
    rule, params = Conditions(context), Scope()
    for param, column in zip(node.inside("params"), action.params, strict=True):
        rule.bind(column_name(param), column.type, params, "parameter")
    scope = Scope(params)
    cond = rule.solve(Node("and", node.span, tuple(parts)), scope)
    rule.finish()
    return exists(scope.variables(), cond)
