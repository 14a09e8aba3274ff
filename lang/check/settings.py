"""How an agent deliberates, learns and spends, and whom it trusts."""

from __future__ import annotations

from typing import Literal

from lang.check.clauses import clauses_of
from lang.check.conditions import Conditions
from lang.check.constants import at_least, duration, known
from lang.check.context import Context, Scope, report_twice
from lang.check.declarations import Declarations
from lang.check.goals import plan_named
from lang.diagnostics import either, quote
from lang.ir.agents import Attend, Reward
from lang.ir.logic import TRUE, Const
from lang.syntax.tree import Node
from lang.types import FLOAT, INT, STRING, FloatType

DEFAULT_GRACE = 30.0
_BUDGETS = {"asks": INT, "tokens": INT, "cost": FLOAT, "calls": INT, "cycles": INT, "time": FLOAT}
_POLICIES: dict[str, Literal["change", "cautious", "bold"]] = {
    "change": "change",
    "cautious": "cautious",
    "bold": "bold",
}
_SIGNS = {"positive": 1.0, "negative": -1.0}


def declare_foci(context: Context, declarations: Declarations) -> str | None:
    """Adds the foci, and gives the initial one."""
    nodes = declarations.settings("attention", lambda node: [node.name])
    context.foci = {name: node.span for name, node in nodes.items()}
    initial: Node | None = None
    for node in declarations.of("attention"):
        if clauses_of(context, node, ["initially"]):
            if initial and declarations.shares_block(initial, node):
                report_twice(node.span, "the initial focus", initial, context.report)
            initial = node
    if nodes and not initial and not context.is_library and not context.report.unparsed:
        first = next(iter(nodes.values()))
        advice = f"mark one, as in `attention {first.name} initially`"
        context.report.error(first.span, "no focus is the initial one", advice)
    return initial.name if initial else None


def lower_attends(context: Context, declarations: Declarations) -> tuple[Attend, ...]:
    attends = []
    for node in declarations.of("attend"):
        rule = Conditions(context)
        when = rule.solve(node.parts[0], Scope())
        attends.append(Attend(rule.focus(node.parts[1]), when, node.span))
        rule.finish()
    return tuple(attends)


def lower_rewards(context: Context, declarations: Declarations) -> tuple[Reward, ...]:
    rewards = []
    for node in declarations.of("reward"):
        clause = clauses_of(context, node, ["when"], ["when"]).get("when")
        rule, scope, size = Conditions(context), Scope(), node.parts[1]
        when = rule.solve(clause.parts[0], scope) if clause else TRUE
        if size.value in _SIGNS and not rule.is_bound(size.name, scope):
            amount = Const(_SIGNS[size.name], FLOAT)
            rewards.append(Reward(plan_named(context, node.head), amount, when, node.span))
        else:
            rule.lapsed[size.name] = "a reward is `positive`, `negative` or a number"
            number = rule.typed(size, scope, FLOAT, "a reward")
            rewards.append(Reward(plan_named(context, node.head), number, when, node.span))
        rule.finish()
    return tuple(rewards)


def reconsideration(
    context: Context, declarations: Declarations
) -> Literal["change", "cautious", "bold"] | int:
    node = declarations.setting("reconsider")
    if node is None:
        return "change"
    if every := node.find("every"):
        return int(at_least(context, every.parts[0], INT, 1, "`every`") or 1)
    if node.name not in _POLICIES:
        advice = "write `on change`, `cautious`, `bold` or `every 4`"
        context.report.unknown(node.head.span, "policy", node.name, _POLICIES, advice)
    return _POLICIES.get(node.name, "change")


def softmax(context: Context, declarations: Declarations) -> float | None:
    node = declarations.setting("choose")
    if node is None or (node.name == "best" and not node.args):
        return None
    advice = "write `choose best`, or `choose softmax 0.5`"
    if node.name != "softmax" or not node.args:
        context.report.error(node.span, "this is not a way to choose", advice)
        return None
    temperature: float | None = known(context, node.args[0], FLOAT, "the temperature")
    if temperature is not None and temperature <= 0:
        context.report.error(node.args[0].span, "the temperature must be above 0", advice)
    return temperature


def grace(context: Context, declarations: Declarations) -> float:
    seconds = duration(context, declarations.setting("grace"), may_be_zero=True)
    return DEFAULT_GRACE if seconds is None else seconds


def budget(context: Context, declarations: Declarations) -> dict[str, float]:
    declarations.settings("budget", lambda node: [limit.name for limit in node.parts])
    limits = {}
    for limit in (limit for node in declarations.of("budget") for limit in node.parts):
        if limit.name not in _BUDGETS:
            advice = f"a budget limits {either(_BUDGETS)}"
            context.report.unknown(limit.head.span, "budget", limit.name, _BUDGETS, advice)
        elif limit.name == "time":
            clause = Node("budget", limit.span, limit.parts)
            limits["time"] = duration(context, clause, may_be_zero=True) or 0.0
        else:
            what = f"the budget of {limit.name}"
            limits[limit.name] = (
                at_least(context, limit.args[0], _BUDGETS[limit.name], 0, what) or 0
            )
    return limits


def trusts(context: Context, declarations: Declarations) -> dict[str, float]:
    def source(node: Node) -> list[str]:
        kind = Conditions(context).source_kind(node.head)
        if len(node.parts) == 2:
            return [kind]
        name = node.parts[1]
        is_value = name.kind == "STRING" or name.name in context.constants
        return [f"{kind}:{known(context, name, STRING, 'a name') if is_value else name.name}"]

    found = {}
    for key, node in declarations.settings("trust", source).items():
        trust = known(context, node.parts[-1], FloatType((0.0, 1.0)), "a trust")
        if node.name == "model" and trust == 1:
            message = "a model's trust must be below 1"
            context.report.error(node.parts[-1].span, message, "lower it: undeclared, it is 0.5")
        found[key] = trust or 0.0
    return found


def bare_names(context: Context, terms: list[Node]) -> list[Node]:
    """The terms of a list that takes names only."""
    for term in terms:
        if term.args:
            context.report.error(term.span, "this list takes only names", f"write `{term.name}`")
    return terms


def sensed(context: Context, declarations: Declarations) -> tuple[str, ...] | None:
    terms = bare_names(context, [term for node in declarations.of("sensed") for term in node.parts])
    for term in terms:
        context.asserted(term, "be sensed")
    return tuple(dict.fromkeys(term.name for term in terms)) or None


def accepted(context: Context, declarations: Declarations) -> set[str]:
    """The relations that guards may read although a model can influence them."""
    names = set()
    for node in declarations.of("accept"):
        *terms, source = node.parts
        if source.name != "model":
            message = f"what comes from {quote(source.name)} needs no accepting"
            context.report.error(source.span, message, "`accept` is for `from model`")
        names |= {term.name for term in bare_names(context, terms) if context.relation(term)}
    return names
