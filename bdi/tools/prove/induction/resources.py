"""What the text of an agent says about which goals can want one resource, and who then gets it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from lang.ir import processes as p
from lang.ir.agents import GoalSchema, Intend, Resource
from lang.ir.logic import Apply, Const, Expr, Var
from plans.proving.control_flow import handlers_may_wait
from plans.proving.cross_reference import CrossReference


def constant_number(expr: Expr) -> float | None:
    expr = expr.args[0] if isinstance(expr, Apply) and expr.op == "float" else expr
    return float(expr.value) if isinstance(expr, Const) else None


def uses_of(goal: GoalSchema) -> Iterator[tuple[Intend, Resource]]:
    return ((intend, use) for intend in goal.intends for use in intend.uses)


def places_of_keys(intend: Intend, use: Resource) -> Sequence[int] | None:
    """Where each of the goal's arguments stands among the resource's, if all do."""
    if all(isinstance(arg, Var) and arg in use.args for arg in intend.args):
        return [use.args.index(arg) for arg in intend.args]
    return None


def _may_be_one(one: Resource, other: Resource) -> bool:
    pairs = zip(one.args, other.args, strict=False)
    apart = any(
        isinstance(a, Const) and isinstance(b, Const) and a.value != b.value for a, b in pairs
    )
    return one.name == other.name and len(one.args) == len(other.args) and not apart


class Rivalry:
    def __init__(self, xref: CrossReference) -> None:
        self._xref = xref

    @property
    def handlers_ask(self) -> bool:
        steps = self._xref.handler_steps(self._xref.used)
        return any(isinstance(step, p.Achieve) for step in steps)

    def priorities(self, goal: GoalSchema) -> tuple[float, float]:
        """The least and the greatest that the goal can have."""
        found = [constant_number(desire.priority) for desire in goal.desires]
        if goal.name in self._xref.subgoals or None in found or not found:
            return -math.inf, math.inf
        numbers = [number for number in found if number is not None]
        return min(numbers), max(numbers)

    def rivals(self, goal: GoalSchema) -> list[GoalSchema]:
        """The goal is among them if two of its instances can want one resource."""
        return [other for other in self._xref.agent.goals.values() if self._clash(goal, other)]

    @staticmethod
    def _clash(goal: GoalSchema, other: GoalSchema) -> bool:
        for mine in uses_of(goal):
            for theirs in (each for each in uses_of(other) if _may_be_one(mine[1], each[1])):
                places = places_of_keys(*mine)
                if other is not goal or places is None or places != places_of_keys(*theirs):
                    return True
        return False

    def asks(self, goal: GoalSchema) -> bool:
        xref = self._xref
        return any(
            isinstance(s, p.Achieve) for name in xref.plans_of(goal) for s in xref.steps[name]
        )

    def shares(self, goal: GoalSchema) -> bool:
        """Whether it may hold a resource together with a subgoal or an asker."""
        return goal.name in self._xref.subgoals or self.asks(goal)

    def _may_be_kept_out(self, goal: GoalSchema) -> bool:
        """Whatever its priority."""
        shared = any(use.name in self._xref.unit.shared for _, use in uses_of(goal))
        return shared or any(use.kept for rival in self.rivals(goal) for _, use in uses_of(rival))

    def can_be_preempted(self, goal: GoalSchema) -> bool:
        if all(use.kept for _, use in uses_of(goal)):
            return False
        least = self.priorities(goal)[0]
        higher = any(self.priorities(rival)[1] > least for rival in self.rivals(goal))
        return higher or any(use.name in self._xref.unit.shared for _, use in uses_of(goal))

    def comes_first(self, goal: GoalSchema) -> bool:
        """Whether its claims always succeed."""
        least = self.priorities(goal)[0]
        lower = all(self.priorities(rival)[1] < least for rival in self.rivals(goal))
        return lower and not self._may_be_kept_out(goal)

    def resumes_after_pause(self, goal: GoalSchema) -> bool:
        """Whether its plan goes on in the step that lifts a pause, unless a rule suspends it."""
        xref, least = self._xref, self.priorities(goal)[0]
        if goal.name in xref.subgoals or self._may_be_kept_out(goal):
            return False
        if self.asks(goal) and handlers_may_wait(xref, xref.used):
            return False
        for rival in self.rivals(goal):
            most = self.priorities(rival)[1]
            if most > least or handlers_may_wait(xref, xref.plans_of(rival)):
                return False
            # Of equals the older goes first, which may be one that was suspended before the pause.
            changes_plans = rival.commitment == "open_minded" or rival is goal
            if most == least and (rival.suspends or changes_plans or self.can_be_preempted(rival)):
                return False
        return True
