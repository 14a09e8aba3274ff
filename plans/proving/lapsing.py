"""Finds the goals that the world can always have released, by retracting its readings."""

from __future__ import annotations

from lang.ir.agents import Clause, GoalSchema
from lang.ir.logic import (
    Aggregate,
    And,
    Apply,
    Atom,
    Cond,
    Const,
    Exists,
    Held,
    Not,
    Or,
    Sourced,
    Var,
)
from lang.ir.walk import descendants
from plans.proving.cross_reference import CrossReference


def lapses(goal: GoalSchema, xref: CrossReference) -> bool:
    agent = xref.agent
    if agent.reconsider not in ("change", "cautious") or agent.foci or agent.trusts:
        return False  # it may not notice, or may refuse a retraction
    if any(member.assumptions for member in xref.unit.agents):
        return False
    world = _WithoutReadings(xref)
    releasing = (*goal.achieved, *(() if goal.commitment == "blind" else goal.impossible))
    if any(_covers_all(rule) and world.holds(rule.when) for rule in releasing):
        return True
    needs_desire = goal.commitment == "open_minded" and goal.name not in xref.subgoals
    return needs_desire and all(world.fails(desire.when) for desire in goal.desires)


def _covers_all(rule: Clause) -> bool:
    """Whether it matches each instance of the goal, and has a reason that cannot fail."""
    args = [arg for arg in rule.args if arg is not None]
    distinct = {arg.name for arg in args if isinstance(arg, Var)}
    return len(distinct) == len(args) and isinstance(rule.because, Const)


class _WithoutReadings:
    """What is sure once every reading has been retracted. Neither answer's no means anything."""

    def __init__(self, xref: CrossReference) -> None:
        agent = xref.agent
        others = xref.written | xref.answered | xref.given | {name for name, _ in agent.facts}
        candidates = {
            name
            for name, relation in agent.relations.items()
            if not relation.computed and (name in xref.sensed or not relation.declared)
        }
        self._empty: set[str] = set()
        derived = {law.head.relation for law in agent.laws}
        left = (candidates & {*xref.sensed, *derived}) - others
        while True:
            found = left - {law.head.relation for law in agent.laws if not self.fails(law.body)}
            if found == self._empty:
                break
            self._empty = found

    def fails(self, cond: Cond) -> bool:
        match cond:
            case Atom():
                return cond.relation in self._empty
            case Held(atom=inner) | Sourced(atom=inner) | Exists(cond=inner):
                return self.fails(inner)
            case And(parts):
                return any(map(self.fails, parts))
            case Or(parts):
                return all(map(self.fails, parts))
        return False

    def holds(self, cond: Cond) -> bool:
        match cond:
            case Not(inner):
                return self.fails(inner) and not _computes(inner)
            case And(parts):
                return all(map(self.holds, parts))
        return False


def _computes(cond: Cond) -> bool:
    """An error in a rule leaves it with no solution."""
    return any(isinstance(node, (Apply, Aggregate)) for node in descendants(cond))
