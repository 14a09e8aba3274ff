"""One agent's attention, goals and plans over time."""

from __future__ import annotations

from typing import Any

from bdi.core import listing
from bdi.core.deliberation.table import GoalKind, PlanInstance
from bdi.core.interpreter import Interpreter
from bdi.protocol.record import Record
from bdi.protocol.records import IntentionRecord, ReleaseRecord, StuckRecord
from bdi.tools.view.recording.tracks import Track
from lang.values import Row
from plans.running.tasks import Task

GoalKey = tuple[GoalKind, Row]

ABOUT_A_PLAN = frozenset({"start", "done", "fail", "abort", "suspend", "resume", "interrupt"})
_GOAL = ("name", "text", "status", "intended", "because")
_PLAN = ("id", "text", "goal", "state", "resources")


class _Remembering(set[GoalKey]):
    """Stands in for the goals that deliberation is to look at, and keeps those it has."""

    def __init__(self, goals: set[GoalKey], into: set[GoalKey]) -> None:
        super().__init__(goals)
        self._into = into

    def clear(self) -> None:
        self._into.update(self)
        super().clear()


class Pursuits:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._focus: Track[None] = Track(["name"])
        self._goals: Track[GoalKey] = Track(_GOAL)
        self._plans: Track[int] = Track(_PLAN)
        self._places: Track[int] = Track(["id", "tasks"])
        self._touched_goals: set[GoalKey] = set()
        self._touched_plans: set[int] = set()
        self._obeying: set[int] = set()
        interpreter.goals.dirty = _Remembering(interpreter.goals.dirty, self._touched_goals)
        interpreter.scheduler.before_react.append(self._touch_ready)

    def _touch_ready(self, ready: list[Task]) -> None:
        for task in ready:
            assert isinstance(task.intention, PlanInstance)
            self._touched_plans.add(task.intention.id)

    def note(self, record: Record) -> None:
        if isinstance(record, IntentionRecord):
            self._touched_plans.add(record.id)
        if isinstance(record, (IntentionRecord, ReleaseRecord, StuckRecord)):
            self._touched_goals.add((self._interpreter.goals.kinds[record.goal], record.goal_args))

    def touch_all(self) -> None:
        goals = self._interpreter.goals
        self._touched_goals.update(self._goals.open, ((goal.kind, goal.args) for goal in goals))
        self._touched_plans.update(self._plans.open, goals.instances)

    def update(self, frame: int) -> None:
        interpreter = self._interpreter
        if focus := interpreter.deliberator.focus:
            self._focus.set(None, (focus,), frame)
        elif self._focus.open:
            self._focus.set(None, None, frame)
        self._touch_ready(self._interpreter.scheduler.ready)
        if self._touched_goals or interpreter.goals.dirty:
            self._update_goals(frame)
        if self._touched_plans:
            self._update_plans(frame)

    def _update_goals(self, frame: int) -> None:
        touched = self._touched_goals | self._interpreter.goals.dirty
        self._touched_goals.clear()
        for kind, args in sorted(touched, key=lambda key: (key[0].name, key[1])):
            goal, value = kind.goals.get(args), None
            if goal is not None and (goal.desired or goal.adopted):
                item = listing.describe_goal(self._interpreter, goal)
                value = tuple(item[field] for field in _GOAL)
            self._goals.set((kind, args), value, frame)

    def _update_plans(self, frame: int) -> None:
        # A plan that obeys a command may go on in the turn of a subgoal's plan, which it waits for.
        touched, self._obeying = self._touched_plans | self._obeying, set()
        for id in sorted(touched):
            if instance := self._interpreter.goals.instances.get(id):
                if instance.supervisor is not None:
                    self._obeying.add(id)
                item = listing.describe_intention(self._interpreter, instance)
                self._plans.set(id, tuple(item[field] for field in _PLAN), frame)
                self._places.set(id, (id, item["tasks"]), frame)
            else:
                self._plans.set(id, None, frame)
                self._places.set(id, None, frame)
        self._touched_plans.clear()

    def result(self) -> dict[str, Any]:
        return {
            "focus": self._focus.result(),
            "goals": self._goals.result(),
            "plans": self._plans.result(),
            "places": self._places.result(),
        }
