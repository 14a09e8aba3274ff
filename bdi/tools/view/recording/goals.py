"""One agent's attention, goals and plans over time."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from bdi.core import Key, MemberView, Observer, Run
from bdi.protocol.record import Record
from bdi.protocol.records import IntentionRecord, ReleaseRecord, StuckRecord
from bdi.tools.view.recording.sources import place_shown
from bdi.tools.view.recording.tracks import Track, changes

ABOUT_A_PLAN = frozenset({"start", "done", "fail", "abort", "suspend", "resume", "interrupt"})
_GOAL = ("name", "text", "status", "intended", "because")
_PLAN = ("id", "text", "goal", "state", "resources")


class Intentions(Observer):
    def __init__(self, run: Run, member: MemberView) -> None:
        self._run, self._member = run, member
        self._focus: Track[None] = Track(["name"])
        self._goals: Track[Key] = Track(_GOAL)
        self._plans: Track[int] = Track(_PLAN)
        self._places: Track[int] = Track(["id", "tasks"])
        self._touched_goals: set[Key] = set()
        self._touched_plans: set[int] = set()
        self._obeying: set[int] = set()

    def follow(self, member: MemberView, frame: int) -> None:
        self._member = member
        self._touched_goals.clear()
        self._goals.close(frame)  # their arguments may be of other types now

    def close(self, frame: int) -> None:
        for track in (self._focus, self._goals, self._plans, self._places):
            track.close(frame)

    def goals_reviewed(self, agent: str, goals: Collection[Key]) -> None:
        self._touched_goals.update(goals)

    def plans_reacting(self, agent: str, ids: Collection[int]) -> None:
        self._touched_plans.update(ids)

    def note(self, record: Record) -> None:
        if isinstance(record, IntentionRecord):
            self._touched_plans.add(record.id)
        if isinstance(record, (IntentionRecord, ReleaseRecord, StuckRecord)):
            self._touched_goals.add((record.goal, record.goal_args))

    def touch_all(self) -> None:
        goals = self._member.goals()
        self._touched_goals.update(self._goals.open, ((goal.name, goal.args) for goal in goals))
        self._touched_plans.update(self._plans.open, self._member.plans)

    def update(self, frame: int) -> None:
        member = self._member
        if focus := member.focus:
            self._focus.set(None, (focus,), frame)
        elif self._focus.open:
            self._focus.set(None, None, frame)
        self._touched_plans.update(member.ready_plans())
        self._touched_goals.update(member.goals_to_review())
        if self._touched_goals:
            self._update_goals(frame)
        if self._touched_plans:
            self._update_plans(frame)

    def _update_goals(self, frame: int) -> None:
        for key in sorted(self._touched_goals):
            goal, value = self._member.goal(*key), None
            if goal is not None and (goal.desired or goal.intended):
                item = self._member.describe_goal(goal)
                value = tuple(item[field] for field in _GOAL)
            self._goals.set(key, value, frame)
        self._touched_goals.clear()

    def _update_plans(self, frame: int) -> None:
        # A plan that obeys a command may go on in the turn of a subgoal's plan, which it waits for.
        touched, self._obeying = self._touched_plans | self._obeying, set()
        for id in sorted(touched):
            if instance := self._member.plans.get(id):
                if instance.obeying:
                    self._obeying.add(id)
                item = self._member.describe_plan(id)
                self._plans.set(id, tuple(item[field] for field in _PLAN), frame)
                tasks = [t | {"span": place_shown(self._run, t["span"])} for t in item["tasks"]]
                self._places.set(id, (id, tasks), frame)
            else:
                self._plans.set(id, None, frame)
                self._places.set(id, None, frame)
        self._touched_plans.clear()

    def take(self, first: bool) -> dict[str, Any]:
        return changes(
            first, focus=self._focus, goals=self._goals, plans=self._plans, places=self._places
        )
