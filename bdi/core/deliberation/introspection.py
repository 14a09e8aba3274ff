"""Keeps the relations behind `intending` and `running`, which show the last deliberation.

Only the relations that the program reads are kept, and only the goals that a deliberation looked
at or touched are compared. A step ends with all its deliberating done, so these relations then
follow from the table of goals, and a snapshot needs nothing of them.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from bdi.core.deliberation.table import Goal
from lang.ir.introspection import INTENDING, RUNNING, state_read_by, state_relation
from lang.ir.logic import Cond
from lang.ir.walk import atoms
from lang.values import Row

if TYPE_CHECKING:
    from bdi.core.deliberation.goals import Goals
    from bdi.core.deliberation.kind import GoalKind
    from experts.rules.relation import Relations

StateFacts = list[tuple[str, Row]]


class Introspection:
    def __init__(self, goals: Goals, relations: Relations) -> None:
        """Made once all the program's code is linked, when each relation that it reads exists."""
        self._goals, self._relations = goals, relations
        self.kept = frozenset(filter(state_read_by, relations))
        self._stale: set[tuple[GoalKind, Row]] = set()
        self._shown: dict[tuple[GoalKind, Row], StateFacts] = {}
        self._support: Counter[tuple[str, Row]] = Counter()  # two goals may run equal plans

    def note_dirty(self) -> None:
        self._stale |= self._goals.dirty

    def update(self) -> bool:
        """Whether any relation has changed."""
        self.note_dirty()
        change: Counter[tuple[str, Row]] = Counter()
        for key in self._stale:
            change.subtract(self._shown.pop(key, ()))
            goal = key[0].goals.get(key[1])
            if goal and (facts := [fact for fact in _facts(goal) if fact[0] in self.kept]):
                self._shown[key] = facts
                change.update(facts)
        self._stale.clear()
        changed = False
        for fact, amount in change.items():
            before = self._support.pop(fact, 0)
            if after := before + amount:
                self._support[fact] = after
            if bool(before) != bool(after):
                relation, changed = self._relations[fact[0]], True
                (relation.add if after else relation.remove)(fact[1])
        return changed

    def clear(self) -> None:
        """Goes with clearing the engine, which empties the relations."""
        for table in (self._stale, self._shown, self._support):
            table.clear()

    def unkept(self, cond: Cond) -> set[str]:
        """The relations that a question from outside reads, and the program does not."""
        return {atom.relation for atom in atoms(cond) if state_read_by(atom.relation)} - self.kept

    def fill(self, names: set[str]) -> None:
        """Makes relations that are not kept right for now. No rule reads them."""
        for name in names:
            self._relations[name].empty()
        for goal in self._goals if names else ():
            for name, row in _facts(goal):
                if name in names:
                    self._relations[name].add(row)


def _facts(goal: Goal) -> StateFacts:
    facts = [(state_relation(INTENDING, goal.kind.name), goal.args)] if goal.adopted else []
    if goal.plan is not None and goal.plan.running:
        facts.append((state_relation(RUNNING, goal.plan.key[0]), goal.plan.args))
    return facts
