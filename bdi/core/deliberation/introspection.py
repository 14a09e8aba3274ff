"""Keeps the relations behind `intending` and `running`, which show the last deliberation.

Only the relations that the program reads are kept, and only the goals that a deliberation looked
at or touched are compared. A step ends with all its deliberating done, so these relations then
follow from the table of goals, and a snapshot needs nothing of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, Protocol

from experts.rules.relation import Relations
from lang.ir.introspection import state_read_by
from lang.ir.logic import Cond
from lang.ir.walk import atoms
from lang.values import Row

StateFacts = list[tuple[str, Row]]
GoalKey = tuple[Any, Row]  # a goal's kind and arguments


class GoalStates(Protocol):
    dirty: set[GoalKey]

    def state_facts(self, keys: Iterable[GoalKey] | None = None) -> dict[GoalKey, StateFacts]: ...


class Introspection:
    def __init__(self, goals: GoalStates, relations: Relations) -> None:
        """Made once all the program's code is linked, when each relation that it reads exists."""
        self._goals, self._relations = goals, relations
        self.kept = frozenset(filter(state_read_by, relations))
        self._stale: set[GoalKey] = set()
        self._shown: dict[GoalKey, StateFacts] = {}
        self._support: Counter[tuple[str, Row]] = Counter()  # two goals may run equal plans

    def note_dirty(self) -> None:
        self._stale |= self._goals.dirty

    def update(self) -> bool:
        """Whether any relation has changed."""
        self.note_dirty()
        change: Counter[tuple[str, Row]] = Counter()
        for key in self._stale:
            change.subtract(self._shown.pop(key, ()))
        for key, found in self._goals.state_facts(self._stale).items():
            if facts := [fact for fact in found if fact[0] in self.kept]:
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
        for facts in self._goals.state_facts().values() if names else ():
            for name, row in facts:
                if name in names:
                    self._relations[name].add(row)
