"""Goals: desires, intend rules, commitment, and what releases or holds a goal."""

from __future__ import annotations

from collections import defaultdict
from typing import cast, get_args

from msgspec.structs import replace

from lang.check.beliefs import lower_clause
from lang.check.clauses import clauses_of
from lang.check.conditions import Conditions
from lang.check.constants import at_least, column_name, column_of, duration
from lang.check.context import Context, Scope, filled
from lang.check.declarations import Declarations
from lang.check.outputs import key_columns
from lang.check.plans import lower_plan
from lang.check.typing_rules import widest
from lang.diagnostics import either, quote
from lang.ir.agents import Clause, Commitment, Desire, GoalSchema, Intend, Resource
from lang.ir.logic import TRUE, Cond, Const, Expr
from lang.ir.processes import Achieve, Column
from lang.ir.walk import steps
from lang.syntax.tree import Node
from lang.types import FLOAT, INT, UNKNOWN, Type

_STRATEGIES = get_args(Commitment)
_ZERO = Const(0.0, FLOAT)


class GoalChecker:
    """A goal is declared by a desire, or by a plan that wants it with `achieve`."""

    def __init__(self, context: Context, declarations: Declarations, plans: list[Node]) -> None:
        self.context, self.declarations = context, declarations
        self.heads: dict[str, Node] = {}
        self.asked: set[str] = set()
        self._typed: dict[tuple[str, int], Column] = {}
        self._askers = []
        is_whole = not (context.is_library or context.report.unparsed)
        for node in declarations.of("desire"):
            self.heads.setdefault(node.name, node.parts[0])
            for index, arg in enumerate(node.parts[0].args):
                if arg.kind == "column":
                    self._declare_parameter(node.name, index, arg)
        ruled = {node.parts[1].name: node for node in declarations.of("intend")}
        ruled |= {node.name: node for node in declarations.of("achieved", "impossible", "suspend")}
        for plan in plans:
            calls = [node.parts[0] for node in plan.walk() if node.kind == "achieve"]
            for call in calls:
                if call.name not in ruled and call.name not in self.heads and is_whole:
                    advice = f"give it an option, with `intend Plan for {call.name} when …`"
                    context.unknown(call, "goal", ruled | self.heads, advice)
                self.heads.setdefault(call.name, call)
                self.asked.add(call.name)
            if any((c.name, i) not in self._typed for c in calls for i in range(len(c.args))):
                self._askers.append(plan)
        self._set_signatures({})
        typed: dict[tuple[str, int], list[Type]] = {}
        while True:  # with `intending`, one goal's types may come from another's
            with context.quietly():
                found = {
                    key: each for key, each in self._infer().items() if widest(each) != UNKNOWN
                }
            is_settled = found.keys() <= typed.keys()
            typed |= {key: typed.get(key, []) + each for key, each in found.items()}
            self._set_signatures(typed)
            if is_settled or all(c.type != UNKNOWN for cs in context.goals.values() for c in cs):
                break

    def _declare_parameter(self, goal: str, index: int, node: Node) -> None:
        column = column_of(self.context, node, "desire")
        first = self._typed.setdefault((goal, index), column)
        if first.type != column.type and UNKNOWN not in (first.type.base, column.type.base):
            message = f"another desire gives this parameter of {quote(goal)} the type {first.type}"
            self.context.report.error(node.span, message, "make the two agree")

    def _set_signatures(self, bases: dict[tuple[str, int], list[Type]]) -> None:
        for goal, head in self.heads.items():
            columns = []
            for index, arg in enumerate(head.args):
                name = arg.name if arg.kind == "NAME" else f"argument{index + 1}"
                inferred = Column(name, widest(bases.get((goal, index), ())))
                columns.append(self._typed.get((goal, index), inferred))
            self.context.goals[goal] = tuple(columns)

    def _infer(self) -> dict[tuple[str, int], list[Type]]:
        """The types of the values that each parameter with no declared type is given."""
        given: list[tuple[str, tuple[Expr, ...]]] = []
        for node in self.declarations.of("desire"):
            if any(column.type == UNKNOWN for column in self.context.goals[node.name]):
                given.append((node.name, self._desire(node, 0)[0].args))
        for asker in self._askers:
            plan = lower_plan(self.context, asker)
            for process in (plan.body, *plan.handlers.values()):
                given += [(s.goal, s.args) for s in steps(process) if isinstance(s, Achieve)]
        bases: defaultdict[tuple[str, int], list[Type]] = defaultdict(list)
        for goal, args in given:
            for index, arg in enumerate(args):
                bases[goal, index].append(arg.base)
        return bases

    def lower(self) -> dict[str, GoalSchema]:
        context, declarations = self.context, self.declarations
        desires: defaultdict[str, list[Desire]] = defaultdict(list)
        reachable: dict[str, dict[str, None]] = {}
        for order, node in enumerate(declarations.of("desire")):
            desire, is_declaration = self._desire(node, order)
            if not is_declaration:
                desires[node.name].append(desire)
            if clause := node.find("reachable"):
                names = {plan_named(context, plan): None for plan in clause.parts}
                reachable.setdefault(node.name, {}).update(names)
        intends: defaultdict[str, list[Intend]] = defaultdict(list)
        for node in declarations.of("intend"):
            intends[node.parts[1].name].append(self._intend(node, reachable))
        rules: defaultdict[tuple[str, str], list[Clause]] = defaultdict(list)
        for node in declarations.of("achieved", "impossible", "suspend"):
            columns = context.signature(node.parts[0], "goal")
            clause_ = lower_clause(context, node, columns, has_reason=node.kind != "achieved")
            rules[node.kind, node.name].append(clause_)
        commitments = self._commitments()
        goals = {}
        for name, head in self.heads.items():
            self._check_wanted(head, bool(desires[name]))
            goals[name] = GoalSchema(
                name=name,
                params=context.goals[name],
                commitment=commitments.get(name) or commitments.get("", "single_minded"),
                desires=tuple(desires[name]),
                intends=tuple(intends[name]),
                achieved=tuple(rules["achieved", name]),
                impossible=tuple(rules["impossible", name]),
                suspends=tuple(rules["suspend", name]),
                reachable_by=tuple(reachable[name]) if name in reachable else None,
                span=head.span,
            )
        return goals

    def _check_wanted(self, head: Node, is_desired: bool) -> None:
        report, name = self.context.report, quote(head.name)
        if not report.errors and any(c.type == UNKNOWN for c in self.context.goals[head.name]):
            advice = f"give them, as in `desire {head.name}(x: String)`"
            report.error(head.span, f"the types of the goal {name} cannot be inferred", advice)
        elif not is_desired and head.name not in self.asked:
            advice = "add `while` and a condition that binds its parameters, or `achieve` it"
            report.warn(head.span, f"nothing makes the goal {name} desired", advice)

    def _desire(self, node: Node, order: int) -> tuple[Desire, bool]:
        """The desire, and whether it does no more than declare its goal."""
        clauses = clauses_of(self.context, node, ["when", "priority", "reachable"])
        rule, scope, head = Conditions(self.context), Scope(), node.parts[0]
        rule.shadowed = {column_name(arg).name for arg in head.all("column")}
        args = [column_name(arg) if arg.kind == "column" else arg for arg in head.args]
        head = Node("call", head.span, (head.head, *args))
        columns = self.context.signature(head, "goal")
        when: Cond = TRUE
        if "when" in clauses:
            when = rule.solve(clauses["when"].parts[0], scope)
        else:
            rule.bind_head(head, columns, scope)
        is_declaration = "when" not in clauses and bool(scope.own)
        for name in rule.shadowed - scope.own.keys():
            rule.lapsed.setdefault(name, "the condition after `while` must bind each parameter")
        priority = _amount(rule, clauses.get("priority"), scope)
        if is_declaration and "priority" in clauses:
            message = "this desire has no `while`, so its priority has no effect"
            advice = "a goal that only `achieve` wants has the priority of its asker"
            self.context.report.warn(clauses["priority"].span, message, advice)
        desire = Desire(rule.arguments(head, columns, scope), when, priority, order, node.span)
        rule.finish()
        return desire, is_declaration

    def _intend(self, node: Node, reachable: dict[str, dict[str, None]]) -> Intend:
        context, (plan, goal) = self.context, node.parts[:2]
        plan = filled(plan, context.plans.get(plan.name))
        clauses = clauses_of(context, node, ["when", "worth", "uses", "keeps", "retry", "after"])
        rule, scope = Conditions(context), Scope()
        columns = context.signature(goal, "goal")
        rule.bind_head(goal, columns, scope)
        rule.option = goal, plan
        when = rule.solve(clauses["when"].parts[0], scope) if "when" in clauses else TRUE
        rule.option = None
        retry, after = clauses.get("retry"), clauses.get("after")
        if after and not retry:
            context.report.error(after.span, "`after` needs `retry`", "write `retry 2 after 10s`")
        if plan.name in context.plans and plan.name not in reachable.get(goal.name, [plan.name]):
            message = f"{quote(plan.name)} is not among the plans that {quote(goal.name)} lists"
            context.report.warn(
                plan.span, message, "add it to `reachable by`: no model can propose it"
            )
        uses = [_resource(rule, term, scope) for term in node.inside("uses")]
        uses += [replace(_resource(rule, term, scope), kept=True) for term in node.inside("keeps")]
        intend = Intend(
            args=rule.head(goal, columns, scope),
            plan=plan.name,
            plan_args=rule.arguments(plan, context.signature(plan, "plan"), scope),
            when=when,
            worth=_amount(rule, clauses.get("worth"), scope),
            uses=tuple(uses),
            retries=(retry and at_least(context, retry.parts[0], INT, 0, "`retry`")) or 0,
            retry_after=duration(context, after, may_be_zero=True) or 0.0,
            span=node.span,
        )
        rule.finish()
        return intend

    def _commitments(self) -> dict[str, Commitment]:
        """The strategy of each goal that has its own, and under "" that of the rest."""
        context, advice = self.context, f"the strategies are {either(_STRATEGIES, 'and')}"
        for node in self.declarations.of("commit"):
            if node.name not in _STRATEGIES:
                context.report.unknown(node.head.span, "commitment", node.name, _STRATEGIES, advice)
            for goal in node.args:
                if goal.name not in context.goals:
                    context.unknown(goal, "goal", context.goals, "declare it with `desire`")
        nodes = self.declarations.settings(
            "commit", lambda node: [f"to {goal.name}" for goal in node.args] or [""]
        )
        found = {key.removeprefix("to "): cast("Commitment", n.name) for key, n in nodes.items()}
        lacking = [name for name in self.heads if name not in found and "" not in found]
        if lacking and not context.is_library and "commit" not in context.report.unparsed:
            block = self.declarations.block
            context.report.error(
                block.head.span,
                f"{quote(block.name)} has no `commit` for the goal {quote(lacking[0])}",
                f"say how firmly it keeps to its goals, as in `commit single_minded`; {advice}",
            )
        return found


def _resource(rule: Conditions, term: Node, scope: Scope) -> Resource:
    port = rule.context.ports.get(term.name)
    if port and port.keys:
        return Resource(term.name, rule.arguments(term, key_columns(rule.context, term), scope))
    return Resource(term.name, tuple(rule.value(arg, scope) for arg in term.args))


def _amount(rule: Conditions, clause: Node | None, scope: Scope) -> Expr:
    return rule.typed(clause.parts[0], scope, FLOAT, f"`{clause.kind}`") if clause else _ZERO


def plan_named(context: Context, node: Node) -> str:
    if node.name not in context.plans:
        context.unknown(node, "plan", context.plans, f"define it with `plan {node.name} := …`")
    return node.name
