"""Which of a program's rules and plans some run has exercised.

It listens in on a run by observing its engine and its compiled plans, so other runs pay nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bdi.core.conclusions import ATTEND, REWARD, part
from bdi.core.interpreter import Interpreter
from bdi.core.origins import BeliefOrigins
from bdi.core.run import Run
from bdi.protocol.model_records import CorrectionRecord
from bdi.protocol.record import Record
from bdi.protocol.records import StartRecord
from experts.proofs.solving import Solver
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
        for interpreter in run.interpreters.values():
            self._follow_rules(interpreter)
            self._follow_plans(interpreter)

    def note(self, record: Record) -> None:
        if isinstance(record, StartRecord):
            goal = self._agents[record.agent].goals[record.goal]
            self.exercised.add(list(_intends(self._agents[record.agent], goal.name))[record.rule])
        elif isinstance(record, CorrectionRecord):
            objections = _objections(self._agents[record.agent])
            self.exercised.update(item for item, law in objections if law == record.law)

    def _follow_rules(self, interpreter: Interpreter) -> None:
        engine = interpreter.engine
        solver = Solver(interpreter.agent, engine, BeliefOrigins(interpreter.beliefs))
        waiting = [rule for rule in _conditions(interpreter.agent) if rule[0] not in self.exercised]

        def look() -> None:
            for item, sign, cond in waiting:
                if item not in self.exercised and engine.rows(sign):
                    self.exercised.update([item] if solver.solve(cond, {}) else ())

        engine.observe_settling(look)
        look()

    def _follow_plans(self, interpreter: Interpreter) -> None:
        for position, label in enumerate(interpreter.scheduler.labels):
            plan = interpreter.agent.plans[label.plan.name]
            kinds = [kind for kind, entry in label.plan.handlers.items() if entry == position]
            item = _plan_item(plan, *kinds)
            interpreter.scheduler.on_first_visit(position, partial(self.exercised.add, item))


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
    for attend in agent.attends:
        yield _item(attend.span, f"attend {attend.focus}"), ATTEND, attend.when
    for reward in agent.rewards:
        yield _item(reward.span, f"reward {reward.plan}"), REWARD, reward.when
