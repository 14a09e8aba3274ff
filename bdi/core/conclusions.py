"""An agent's goals, guards and awaits, written as rules.

The rule engine then keeps them up to date like any law, and says which of them a change has
touched. The names here cannot clash with a program's, which have no `@`.
"""

from __future__ import annotations

from collections.abc import Iterator

from experts.rules.ruleset import Rule
from lang.analysis.outputs import interlocks
from lang.ir.agents import CheckedAgent, Clause, GoalSchema
from lang.ir.called import is_called
from lang.ir.logic import And, Atom, Cond, Const, Expr, Not, Pattern, Var
from lang.ir.walk import free
from lang.types import INT
from plans.compiling.code import Watch

ATTEND, BREACH, NEVER, REWARD = "@attend", "@breach", "@never", "@reward"
INTERLOCK = "@interlock"


def part(owner: object, what: str) -> str:
    return f"{owner}@{what}"


def asserted_in(agent: CheckedAgent) -> dict[str, str]:
    """Where each belief's asserted rows are kept: apart, if laws derive it as well."""
    derived = {law.head.relation for law in agent.laws}
    return {
        name: part(name, "asserted") if name in derived else name
        for name, relation in agent.relations.items()
        if relation.declared or is_called(name)
    }


def rules_of(agent: CheckedAgent, watches: list[Watch]) -> Iterator[Rule]:
    for law in agent.laws:
        yield Rule(law.head, law.body, f"law {law.name}")
    for name, kept in asserted_in(agent).items():
        if kept != name:
            row = tuple(Var(c.name, c.type.base) for c in agent.relations[name].columns)
            yield Rule(Atom(name, row), Atom(kept, row), name)
    for name, clauses in agent.refutes.items():
        for clause in clauses:
            args, body = _given(part(name, "guessed"), clause.args, clause.when)
            yield Rule(Atom(part(name, "refuted"), args), body, f"refute {name}")
    for goal in agent.goals.values():
        yield from _goal_rules(goal)
    for i, attend in enumerate(agent.attends):
        yield Rule(Atom(ATTEND, (_number(i),)), attend.when, f"attend {attend.focus}")
    interlocked = interlocks(agent)
    for i, never in enumerate(agent.nevers):
        head = Atom(INTERLOCK if i in interlocked else NEVER, (_number(i), never.because))
        yield Rule(head, never.when, f"never {i + 1}")
    for i, drive in enumerate(agent.drives):
        head = Atom(part(drive.output, "driven"), (*drive.keys, _number(i), drive.value))
        yield Rule(head, drive.when, f"drive {drive.output}")
    for i, assumed in enumerate(agent.assumptions):
        yield Rule(
            Atom(BREACH, (_number(i), assumed.because)), Not(assumed.when), f"assume {i + 1}"
        )
    for i, reward in enumerate(agent.rewards):
        yield Rule(Atom(REWARD, (_number(i), reward.amount)), reward.when, f"reward {reward.plan}")
    for i, watch in enumerate(watches):
        standing = []
        for j, factor in enumerate(watch.standing):
            key = tuple(name for name in watch.key if name.name in free(factor))
            standing.append(Atom(part(i, f"standing {j}"), key))
            yield Rule(standing[-1], factor, watch.place)
        body = And((Atom(part(i, "awaited"), watch.key), *standing, watch.rest))
        yield Rule(Atom(part(i, "met"), watch.key), body, watch.place)


def _goal_rules(goal: GoalSchema) -> Iterator[Rule]:
    """Each row begins with the goal's arguments. Only goals in `known` are looked at."""
    known = part(goal.name, "known")

    def rule(what: str, clause: Clause, *rest: Expr) -> Rule:
        args, body = _given(known, clause.args, clause.when)
        return Rule(Atom(part(goal.name, what), (*args, *rest)), body, f"{what} {goal.name}")

    for desire in goal.desires:
        head = Atom(
            part(goal.name, "desired"), (*desire.args, desire.priority, _number(desire.order))
        )
        yield Rule(head, desire.when, f"desire {goal.name}")
    for clause in goal.achieved:
        yield rule("achieved", clause)
    for what, clauses in (("impossible", goal.impossible), ("suspend", goal.suspends)):
        for i, clause in enumerate(clauses):
            yield rule(what, clause, _number(i), clause.because)
    for i, intend in enumerate(goal.intends):
        args, body = _given(known, intend.args, intend.when)
        resources = (arg for resource in intend.uses for arg in resource.args)
        head = Atom(
            part(goal.name, f"option {i}"), (*args, intend.worth, *intend.plan_args, *resources)
        )
        yield Rule(head, body, f"intend {intend.plan} for {goal.name}")


def _given(relation: str, pattern: Pattern, when: Cond) -> tuple[tuple[Expr, ...], Cond]:
    args = tuple(arg or Var(f"@any {i}", INT) for i, arg in enumerate(pattern))
    return args, And((Atom(relation, args), when))


def _number(number: int) -> Const:
    return Const(number, INT)
