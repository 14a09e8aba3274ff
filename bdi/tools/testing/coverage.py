"""Which of a program's rules and plans some run has exercised.

It observes the runs that it follows, so other runs pay nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bdi.core import (
    ATTEND,
    REWARD,
    MemberView,
    Observer,
    Run,
    part,
)
from bdi.protocol.model_records import CorrectionRecord
from bdi.protocol.record import Record
from bdi.protocol.records import StartRecord
from lang.ir.agents import CheckedAgent, Clause, Unit
from lang.ir.logic import And, Atom, Cond, Span
from lang.ir.processes import Plan


class Item(NamedTuple):
    """A rule or a plan. Members of a system that share a declaration share its item."""

    file: str
    line: int
    column: int
    text: str


def _item(span: Span, text: str) -> Item:
    return Item(span.file, span.line, span.column, text)


class Coverage:
    def __init__(self, unit: Unit) -> None:
        self.items = {item for agent in unit.agents for item in _items(agent)}
        self.exercised: set[Item] = set()
        self._agents = {agent.name if unit.system else "": agent for agent in unit.agents}

    def follow(self, run: Run) -> None:
        """Call it before the run's first input."""
        for member in run.members.values():
            run.add_observer(_Follower(member, self.exercised), member.label)

    def note(self, record: Record) -> None:
        if isinstance(record, StartRecord):
            goal = self._agents[record.agent].goals[record.goal]
            self.exercised.add(list(_intends(self._agents[record.agent], goal.name))[record.rule])
        elif isinstance(record, CorrectionRecord):
            objections = _objections(self._agents[record.agent])
            self.exercised.update(item for item, law in objections if law == record.law)


class _Follower(Observer):
    def __init__(self, member: MemberView, exercised: set[Item]) -> None:
        self._member, self._solver, self._exercised = member, member.solver(), exercised
        self._waiting = [rule for rule in _conditions(member.agent) if rule[0] not in exercised]
        self.conclusions_drawn(member.label)

    def conclusions_drawn(self, agent: str) -> None:
        for item, sign, cond in self._waiting:
            if item not in self._exercised and self._member.rows(sign):
                self._exercised.update([item] if self._solver.solve(cond, {}) else ())

    def plan_entered(self, agent: str, plan: str, handler: str | None) -> None:
        self._exercised.add(_plan_item(self._member.agent.plans[plan], handler))


def _plan_item(plan: Plan, handler: str | None = None) -> Item:
    if handler is None:
        return _item(plan.span, f"plan {plan.name}")
    return _item(plan.handlers[handler].span, f"on {handler} of {plan.name}")


def _items(agent: CheckedAgent) -> Iterator[Item]:
    yield from (item for item, _, _ in _conditions(agent))
    yield from (item for item, _ in _objections(agent))
    for name in agent.goals:
        yield from _intends(agent, name)
    for plan in agent.plans.values():
        yield from (_plan_item(plan, handler) for handler in (None, *plan.handlers))


def _intends(agent: CheckedAgent, goal: str) -> Iterator[Item]:
    return (
        _item(rule.span, f"intend {rule.plan} for {goal}") for rule in agent.goals[goal].intends
    )


def _objections(agent: CheckedAgent) -> Iterator[tuple[Item, str]]:
    for prompt in agent.prompts.values():
        for law in (law for expert in prompt.experts for law in expert.laws):
            if law.head.relation in ("gap", "missing"):
                yield _item(law.span, f"law {law.name}"), law.name


def _conditions(agent: CheckedAgent) -> Iterator[tuple[Item, str, Cond]]:
    """Each rule that counts once it holds, with a relation that has rows whenever it does."""

    def about(relation: str, clause: Clause) -> Cond:
        return And((Atom(relation, clause.args), clause.when))

    for law in agent.laws:
        yield _item(law.span, f"law {law.name}"), law.head.relation, law.body
    for name, clauses in agent.refutes.items():
        for clause in clauses:
            cond = about(part(name, "guessed"), clause)
            yield _item(clause.span, f"refute {name}"), part(name, "refuted"), cond
    for name, goal in agent.goals.items():
        for desire in goal.desires:
            yield _item(desire.span, f"desire {name}"), part(name, "desired"), desire.when
        kinds = {"achieved": goal.achieved, "impossible": goal.impossible, "suspend": goal.suspends}
        for word, clauses in kinds.items():
            for clause in clauses:
                cond = about(part(name, "known"), clause)
                yield _item(clause.span, f"{word} {name}"), part(name, word), cond
    for drive in agent.drives:
        yield _item(drive.span, f"drive {drive.output}"), part(drive.output, "driven"), drive.when
    for attend in agent.attends:
        yield _item(attend.span, f"attend {attend.focus}"), ATTEND, attend.when
    for reward in agent.rewards:
        yield _item(reward.span, f"reward {reward.plan}"), REWARD, reward.when
