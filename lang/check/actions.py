"""Actions: what they are, what they require, and what they give."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from lang.check.binding import conjuncts
from lang.check.clauses import CLAUSES, clauses_of
from lang.check.conditions import Conditions
from lang.check.constants import column_name, columns_of, duration, known, type_of
from lang.check.context import Context, Scope
from lang.check.declarations import Declarations, members_of
from lang.check.rewriting import exists
from lang.ir.agents import RESULT, Action, GivenFact, RelationSchema, Requirement
from lang.ir.called import called_relation
from lang.ir.logic import TRUE, And, Atom, Cond
from lang.ir.processes import Column
from lang.syntax.tree import Node
from lang.types import INT, STRING

_ALLOWED = (
    "about", "requires", "gives", "confirmation", "approval", "within", "idempotent", "repeatable",
    "closes", "timeout",
)  # fmt: skip
_FOLLOWS = {"because": "requires", "cite": "requires", "when": "gives"}


def declare_actions(context: Context, declarations: Declarations) -> None:
    """Adds the actions without their guards, which may read relations that are not yet known."""
    for name, node in declarations.named("action").items():
        own = Node(node.kind, node.span, tuple(clause for clause, _ in _clauses(node)))
        clauses, result = clauses_of(context, own, _ALLOWED), node.find("result")
        if "within" in clauses and not clauses.keys() & {"approval", "confirmation"}:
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
            about=_text(context, clauses.get("about"), "a description"),
            param_docs=tuple(
                _text(context, param.find("description"), "a description")
                for param in node.inside("params")
            ),
            confirmation="confirmation" in clauses,
            closes="closes" in clauses,
        )
    _declare_called(context, declarations)


def _clauses(node: Node) -> list[tuple[Node, dict[str, Node]]]:
    """Each clause with those that belong to it. One that is out of place stands alone."""
    found: list[tuple[Node, dict[str, Node]]] = []
    for clause in node.all(*CLAUSES):
        last, its = found[-1] if found else (node, {})
        if _FOLLOWS.get(clause.kind) == last.kind and clause.kind not in its:
            its[clause.kind] = clause
        else:
            found.append((clause, {}))
    return found


def _text(context: Context, clause: Node | None, what: str) -> str:
    return str(known(context, clause.parts[0], STRING, what) or "") if clause else ""


def _declare_called(context: Context, declarations: Declarations) -> None:
    """Only the actions that something reads with `called` are remembered."""
    if not context.actions:
        return
    nodes = [node for block in declarations.taken.values() for node in members_of(block)]
    for node in (inner for outer in nodes + declarations.of("plan") for inner in outer.walk()):
        if node.kind == "called" and (action := context.actions.get(node.name)):
            name, columns = called_relation(action.name), (*action.params, Column("#", INT))
            context.relations[name] = RelationSchema(name, columns, False, None, action.span)


def guard_actions(context: Context, declarations: Declarations) -> None:
    for name, node in declarations.named("action").items():
        action = context.actions[name]
        requires, requirements = _requires(context, node, action)
        context.actions[name] = replace(
            action,
            requires=requires,
            requirements=requirements,
            approval=_approval(context, node, action),
            gives=tuple(_gives(context, node, action)),
        )


def _with_params(context: Context, node: Node, action: Action) -> tuple[Conditions, Scope]:
    rule, params = Conditions(context), Scope()
    for param, column in zip(node.inside("params"), action.params, strict=True):
        rule.bind(column_name(param), column.type, params, "parameter")
    return rule, params


def _requires(
    context: Context, node: Node, action: Action
) -> tuple[Cond | None, tuple[Requirement, ...]]:
    """All of an action's `requires` are one conjunction, so they share their variables."""
    if not (written := node.inside("requires")):
        return None, ()
    rule, params = _with_params(context, node, action)
    scope, whole = Scope(params), Node("and", node.span, tuple(written))
    cond = rule.solve(whole, scope)
    parts = iter(cond.parts if isinstance(cond, And) and len(conjuncts(whole)) > 1 else [cond])
    requirements = []
    for clause, its in _clauses(node):
        if clause.kind == "requires":
            own = And(tuple(islice(parts, len(conjuncts(clause.parts[0])))))
            reason = its.get("because")
            because = rule.typed(reason.parts[0], params, STRING, "a reason") if reason else None
            cite = _text(context, its.get("cite"), "a citation")
            requirements.append(Requirement(own, because, cite, clause.span))
    rule.finish()
    return exists(scope.variables(), cond), tuple(requirements)


def _approval(context: Context, node: Node, action: Action) -> Cond | None:
    if not (written := node.inside("approval")):
        return TRUE if node.find("approval") else None
    rule, params = _with_params(context, node, action)
    scope = Scope(params)
    cond = rule.solve(Node("and", node.span, tuple(written)), scope)
    rule.finish()
    return exists(scope.variables(), cond)


def _gives(context: Context, node: Node, action: Action) -> Iterator[GivenFact]:
    for clause, its in _clauses(node):
        if clause.kind != "gives":
            continue
        rule, params = _with_params(context, node, action)
        if action.result is not None:
            if RESULT in params.own:
                message = f"in `gives`, `{RESULT}` is the call's result, and so no parameter"
                context.report.error(clause.span, message, "rename the parameter")
            rule.bind(Node("NAME", clause.span, value=RESULT), action.result, params, "parameter")
        scope = Scope(params)
        when = rule.solve(its["when"].parts[0], scope) if "when" in its else TRUE
        for term in clause.parts:
            relation = context.asserted(term, "be given by an action")
            columns = context.columns_for(term, relation.columns if relation else None)
            yield GivenFact(Atom(term.name, rule.arguments(term, columns, scope), term.span), when)
        rule.finish()
