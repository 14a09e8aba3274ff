"""A snapshot with all that only labels things taken out, so that like states are equal.

The result can still be restored. Each timer in it has a mark in place of the time that it has
left: a length beyond the clock's range, which tells after a step which timers are the old ones.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from bdi.core import Run, state
from bdi.core.consulting.consultation import ConsultationSnapshot
from bdi.core.consulting.model_wait import frozen
from bdi.core.deliberation.snapshot import GoalsSnapshot, InstanceSnapshot
from bdi.core.interpreter import Interpreter
from bdi.core.state import AgentSnapshot, RunSnapshot
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.domains import Precision
from bdi.tools.prove.values.sites import SOME_TIME
from experts.judging.corrections import DraftState
from experts.judging.dialogue import DialogueState
from experts.judging.requests import Request
from lang.emit.lowering import aged_by
from lang.ir.logic import Sourced
from lang.ir.walk import descendants
from lang.values import Row, micros
from plans.proving.cross_reference import CrossReference
from plans.proving.system import Fresh, Origin
from plans.running.snapshot import PlansState, TaskState
from plans.running.tasks import FROZEN

MARK, MARK_GAP = 10**19, 1000
_SOME_TIME = micros(SOME_TIME)
SHORTEST_HELD = 4  # microseconds; an age is kept just past the last threshold that it passed


class Form(NamedTuple):
    state: RunSnapshot
    origins: tuple[Origin, ...]
    running: tuple[bool, ...]
    ages: dict[Row, int]  # the timers that stand for `held`, which have no marks
    ids: list[int]  # of the open calls and asks, as they were; they are now 1, 2, ...


def sources_matter(xref: CrossReference) -> bool:
    logic = (*xref.logic(), *(law.body for law in xref.agent.laws))
    asked = any(isinstance(inner, Sourced) for part in logic for inner in descendants(part))
    return asked or any(not name.startswith("model") for name in xref.agent.trusts)


def learns_to_choose(xref: CrossReference) -> bool:
    """Whether credit can change which option is taken."""
    rewarded = {reward.plan for reward in xref.agent.rewards}
    return any(i.plan in rewarded for goal in xref.agent.goals.values() for i in goal.intends)


class _Traits:
    """What can be left out of one agent's state."""

    def __init__(
        self, interpreter: Interpreter, xref: CrossReference, abstraction: Abstraction
    ) -> None:
        agent = xref.agent
        self.sources = sources_matter(xref)
        self.credit = abstraction.oracle.precision is Precision.CONCRETE and learns_to_choose(xref)
        self.asks = "asks" in agent.budget
        self.consultations = (
            None if interpreter.consultations is None else interpreter.consultations.snapshot()
        )
        self.spent = tuple(dict.fromkeys(interpreter.budget.spent, 0).items())
        notices_change = any(goal.achieved for goal in agent.goals.values())
        self.forgettable = {
            name
            for name, relation in agent.relations.items()
            if not (notices_change or name in xref.read or relation.expires)
        }
        self.delays = {
            site.name: delays
            for site in interpreter.compiled.plans.sites
            if any(delays := [opening.kind == "wait" for opening in site.openings])
        }
        self.thresholds: dict[str, list[int]] = {}
        for name in interpreter.engine.held_relations:
            relation, _ = aged_by(name) or ("", ())
            seconds = abstraction.flow.at((agent.name, "held", relation)).constants
            self.thresholds[name] = times = sorted({micros(s) for s in seconds if s > 0} - {0})
            if any(b - a < SHORTEST_HELD for a, b in zip([0, *times], times, strict=False)):
                abstraction.oracle.give_up(f"{relation} is `held` for mere microseconds")
        self.judged_tools = {
            prompt.name: {name for expert in prompt.experts for name in expert.relations}
            for prompt in agent.prompts.values()
        }


class Canon:
    def __init__(self, run: Run, abstraction: Abstraction) -> None:
        pairs = zip(run.internals.members.by_name.values(), abstraction.xrefs, strict=True)
        self._traits = [_Traits(interpreter, xref, abstraction) for interpreter, xref in pairs]

    def of(
        self, snapshot: RunSnapshot, ages: dict[Row, int] | None = None, due: Container[int] = ()
    ) -> Form:
        """`ages` are those of the form before. The timers numbered in `due` get no time left."""
        self._before, self._due = ages or {}, due
        self._origins: list[Origin] = []
        self._running: list[bool] = []
        self._ages: dict[Row, int] = {}
        self._ids: list[int] = []
        interpreters = tuple(map(self._interpreter, snapshot.interpreters, self._traits))
        numbers = (0, 0, 0, len(self._ids), 0)
        form = RunSnapshot(
            state.SNAPSHOT_VERSION,
            0,
            not due,
            *numbers,
            snapshot.started,
            None,
            False,
            (),
            (),
            interpreters,
        )
        return Form(form, tuple(self._origins), tuple(self._running), self._ages, self._ids)

    def _timer(self, left: int | None, running: bool = True) -> int | None:
        if left is None:
            return None
        if left > _SOME_TIME:
            origin: Origin = (left - MARK + MARK_GAP // 2) // MARK_GAP
        else:
            origin = Fresh(1 if left == _SOME_TIME else max(left, 0), max(left, 0))
        place = self._add(origin, running)
        return 0 if place in self._due else MARK + place * MARK_GAP

    def _add(self, origin: Origin, running: bool) -> int:
        self._origins.append(origin)
        self._running.append(running)
        return len(self._origins) - 1

    def _id(self, id: int) -> int:
        self._ids.append(id)
        return len(self._ids)

    def _interpreter(self, interpreter: AgentSnapshot, traits: _Traits) -> AgentSnapshot:
        stores, answers = interpreter.beliefs
        if traits.forgettable:
            stores = [store for store in stores if store[0] not in traits.forgettable]
        beliefs = tuple([(name, self._rows(rows, traits)) for name, rows in stores])
        spent = traits.spent
        if traits.asks:
            spent = tuple((name, n if name == "asks" else 0) for name, n in interpreter.spent)
        return AgentSnapshot(
            (beliefs, answers),
            tuple([(name, self._aged(name, keys, traits)) for name, keys in interpreter.ages]),
            self._goals(interpreter.goals),
            self._plans(interpreter.plans, traits),
            traits.consultations,
            interpreter.rewards,
            interpreter.credit if traits.credit else (),
            spent,
        )

    def _rows(self, rows: Row, traits: _Traits) -> Row:
        kept = []
        for row, source, left, holds, _, _ in rows:
            if not (traits.sources or source.startswith("model")):
                source = "sensor"
            kept.append((row, source, left and self._timer(left), holds, 0, 0))
        return tuple(kept)

    def _aged(self, name: str, keys: Row, traits: _Traits) -> Row:
        """Each key has one timer, for the next threshold, whether or not an alarm is set."""
        thresholds, kept = traits.thresholds[name], []
        for key, age, alarms in keys:
            new_age = max((time for time in thresholds if time <= age), default=0) + 1
            if ahead := [time for time in thresholds if time > age]:
                identity = (id(traits), name, key, ahead[0])
                old = self._before.get(identity) if age else None
                origin = Fresh(ahead[0] - age, ahead[0] - age) if old is None else old
                self._ages[identity] = place = self._add(origin, True)
                new_age = ahead[0] if place in self._due else new_age
            kept.append((key, new_age, tuple([age + alarm - new_age for alarm in alarms])))
        return tuple(kept)

    def _goals(self, goals: GoalsSnapshot) -> GoalsSnapshot:
        table = goals.goals
        if any(goal.retries for goal in table):
            table = tuple(
                goal._replace(retries=tuple([(o, self._timer(left)) for o, left in goal.retries]))
                for goal in table
            )
        instances = [InstanceSnapshot(i, *each[1:]) for i, each in enumerate(goals.instances, 1)]
        started = len(table) + len(instances)
        return GoalsSnapshot(table, tuple(instances), *goals[2:6], started, goals.draws)

    def _plans(self, plans: PlansState, traits: _Traits) -> PlansState:
        tasks = tuple([self._task(task, traits) for task in plans.tasks])
        offers = tuple(
            [
                (name, tuple([o if type(o) is int else (o[0], self._timer(o[1])) for o in offered]))
                for name, offered in plans.offers
            ]
        )
        return PlansState(tasks, offers)

    def _task(self, task: TaskState, traits: _Traits) -> TaskState:
        if task.scopes and any(scope[0] in traits.delays for scope in task.scopes):
            running = task.due != FROZEN
            scopes = []
            for site, depth, operands in task.scopes:
                if site in traits.delays:
                    pairs = zip(operands, traits.delays[site], strict=True)
                    operands = tuple([self._timer(o, running) if t else o for o, t in pairs])
                scopes.append((site, depth, operands))
            task = task._replace(scopes=tuple(scopes))
        if task.grace is not None:
            task = task._replace(grace=self._timer(task.grace))
        if task.blocked is not None and task.blocked[0] == "call":
            return task._replace(blocked=("call", self._call(task.blocked[1], keep_args=False)))
        if task.blocked is not None and task.blocked[0] == "ask":
            return task._replace(blocked=("ask", self._consultation(task.blocked[1], traits)))
        return task

    def _call(self, call: Row, keep_args: bool) -> Row:
        id, name, args, source, pending, left = call
        args = args if pending or keep_args else ()
        return self._id(id), name, args, source, pending, self._timer(left)

    def _consultation(self, data: Any, traits: _Traits) -> Row:
        """Drafts, notes and the request's text are the model's business, which may say anything."""
        saved = msgspec.convert(data, ConsultationSnapshot)
        now, judged = saved.progress, traits.judged_tools[saved.prompt]
        results = tuple(dict.fromkeys(r for r in reversed(now.results) if r[0] in judged))[::-1]
        id = self._id(saved.id)
        blank = replace(
            saved,
            first=id,
            id=id,
            progress=DialogueState(DraftState(), now.attempt, step=now.step, results=results),
            ask=saved.ask and (Request(saved.prompt, saved.args, (), ""), 0, 0),
            call=saved.call and self._call(saved.call, keep_args=True),
        )
        return frozen(blank)
