"""What the rule engine concludes about the goals of one name."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from bdi.core.conclusions import part
from bdi.core.deliberation.ranking import Ranking
from bdi.core.deliberation.table import Goal, Option
from bdi.core.learning import luck
from experts.rules.relation import Relation
from lang.ir import agents
from lang.values import Row

if TYPE_CHECKING:
    from bdi.core.interpreter import Interpreter

Finder = Callable[[Row], Collection[Row]]

_MANY = 8  # more options than this are kept in order as they change, not sorted each time


class GoalKind:
    def __init__(self, interpreter: Interpreter, declared: agents.GoalSchema, order: int) -> None:
        self.declared = declared
        self.name = declared.name
        self.order = declared.desires[0].order if declared.desires else order
        self.goals: dict[Row, Goal] = {}
        self._interpreter = interpreter
        self._arity = len(declared.params)
        self.watched: list[Relation] = []
        self.known = interpreter.engine.relations[part(self.name, "known")]
        self.desires = self._finder("desired", 2)
        self.achieved = self._finder("achieved", 0)
        self.impossible = self._finder("impossible", 2)
        self.held = self._finder("suspend", 2)
        first = len(self.watched)
        self._options = [self._finder(f"option {i}", 1) for i in range(len(declared.intends))]
        self._rules = {relation: i for i, relation in enumerate(self.watched[first:])}

    def _finder(self, what: str, more: int) -> Finder:
        self.watched.append(self._interpreter.engine.relations[part(self.name, what)])
        return self.watched[-1].finder(tuple(range(self._arity)), self._arity + more)

    def options(self, goal: Goal) -> list[Option]:
        """Best first. The list is not the caller's to change."""
        if (kept := self._kept(goal)) is not None:
            return kept.options
        found = [
            self._option(goal, rule, row)
            for rule, find in enumerate(self._options)
            for row in find(goal.args)
        ]
        found.sort()
        if len(found) > _MANY:
            goal.ranking = Ranking(self._basis(goal), found, {*goal.aside, *(goal.failures or ())})
        return found

    def follow(self, relation: Relation, row: Row, goal: Goal) -> None:
        """Keeps a goal's ranking in step with a row that has come or gone."""
        if relation in self._rules and (kept := self._kept(goal)) is not None:
            option = self._option(goal, self._rules[relation], row)
            if row in relation.added:
                kept.add(option)
            else:
                kept.remove(option)

    def _kept(self, goal: Goal) -> Ranking | None:
        if goal.ranking is not None and goal.ranking.basis != self._basis(goal):
            goal.ranking = None
        return goal.ranking

    def _basis(self, goal: Goal) -> Row:
        """All that an option's place depends on, other than its own row."""
        interpreter = self._interpreter
        credit = [interpreter.credit.get(intend.plan) for intend in self.declared.intends]
        return goal.proposal, goal.draw if interpreter.agent.softmax else 0, credit

    def _option(self, goal: Goal, rule: int, row: Row) -> Option:
        interpreter, intend = self._interpreter, self.declared.intends[rule]
        worth, values = row[self._arity], iter(row[self._arity + 1 :])
        plan = (intend.plan, tuple([next(values) for _ in intend.plan_args]))
        uses = [(use.name, tuple([next(values) for _ in use.args])) for use in intend.uses]
        if intend.plan in interpreter.credit:
            worth += interpreter.credit[intend.plan][0]
        if interpreter.agent.softmax:
            noise = luck(
                interpreter.run.seed, interpreter.label, self.name, goal.args, goal.draw, plan
            )
            worth += interpreter.agent.softmax * noise
        return Option(plan != goal.proposal, -worth, rule, plan, tuple(dict.fromkeys(uses)))
