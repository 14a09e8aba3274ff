"""`drive` rules."""

from __future__ import annotations

from lang.check.clauses import clauses_of
from lang.check.conditions import Conditions
from lang.check.context import Context, Scope
from lang.check.declarations import Declarations
from lang.check.outputs import key_columns
from lang.diagnostics import quote
from lang.ir.agents import Drive
from lang.ir.logic import TRUE


def lower_drives(context: Context, declarations: Declarations) -> tuple[Drive, ...]:
    drives = []
    outputs = {name: port for name, port in context.ports.items() if port.kind == "output"}
    for node in declarations.of("drive"):
        term, clauses = node.parts[0], clauses_of(context, node, ["when"])
        rule, scope = Conditions(context), Scope()
        when = rule.solve(clauses["when"].parts[0], scope) if "when" in clauses else TRUE
        if (port := outputs.get(term.name)) is None:
            context.unknown(term, "output", outputs, f"declare it with `output {term.name}: …`")
            continue
        if port.safe is None:
            message = f"{quote(port.name)} has no safe value to rest at when no rule holds"
            context.report.error(term.span, message, "add `safe` and a value to its declaration")
        keys = rule.arguments(term, key_columns(context, term), scope)
        value = rule.typed(node.parts[1], scope, port.type, f"a value for {quote(port.name)}")
        rule.finish()
        drives.append(Drive(port.name, keys, value, when, node.span))
    return tuple(drives)
