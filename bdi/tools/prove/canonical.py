"""A snapshot with all that only labels things taken out, so that like states are equal.

The result can still be restored. Each timer in it has a mark in place of the time that it has
left: a length beyond the clock's range, which tells after a step which timers are the old ones.
What is not named here is kept, so a new part of a snapshot can only make more states.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import msgspec

from bdi.core import AgentSnapshot, Compiled, GoalsSnapshot, RunSnapshot
from bdi.protocol.output_names import output_parts
from bdi.protocol.record import as_tuples
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.domains import Precision
from bdi.tools.prove.values.sites import SOME_TIME
from experts.judging.corrections import DraftState
from experts.judging.dialogue import DialogueState
from experts.judging.requests import Request
from lang.emit.lowering import aged_by
from lang.ir.logic import Sourced
from lang.ir.outputs import output_read_by
from lang.ir.walk import descendants
from lang.values import Row, micros
from plans.compiling.code import GuardSite
from plans.proving.cross_reference import CrossReference
from plans.proving.system import Fresh, Origin
from plans.running.snapshot import PlansState, TaskState
from plans.running.tasks import FROZEN

MARK, MARK_GAP = 10**19, 1000
SOME_MICROS = micros(SOME_TIME)
SHORTEST_HELD = 4  # microseconds; an age is kept just past the last threshold that it passed


class CanonicalState(NamedTuple):
    snapshot: RunSnapshot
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
        self, sites: Sequence[GuardSite], xref: CrossReference, abstraction: Abstraction
    ) -> None:
        agent = self._agent = xref.agent
        self._abstraction = abstraction
        self.sources = sources_matter(xref)
        self.credit = abstraction.oracle.precision is Precision.CONCRETE and learns_to_choose(xref)
        self.consultations: Row | None = None  # as in the first snapshot
        notices_change = any(goal.achieved for goal in agent.goals.values())
        self.forgettable = {
            name
            for name, relation in agent.relations.items()
            if not (notices_change or name in xref.read or relation.expires)
        }
        self.delays = {
            site.name: delays
            for site in sites
            if any(delays := [opening.kind == "wait" for opening in site.openings])
        }
        self._thresholds: dict[str, list[int]] = {}
        self.judged_tools = {
            prompt.name: {name for expert in prompt.experts for name in expert.relations}
            for prompt in agent.prompts.values()
        }

    def thresholds(self, name: str) -> list[int]:
        """The ages, in microseconds, at which something comes to have been `held`."""
        if name not in self._thresholds:
            relation, _ = aged_by(name) or ("", ())
            seconds = self._abstraction.flow.at((self._agent.name, "held", relation)).constants
            self._thresholds[name] = times = sorted({micros(s) for s in seconds if s > 0} - {0})
            if any(b - a < SHORTEST_HELD for a, b in zip([0, *times], times, strict=False)):
                self._abstraction.oracle.give_up(f"{relation} is `held` for mere microseconds")
        return self._thresholds[name]


class Canonicalizer:
    def __init__(self, compiled: Compiled, abstraction: Abstraction) -> None:
        pairs = zip(compiled.agents, abstraction.xrefs, strict=True)
        names = (
            f"{xref.agent.name}.{output}" if abstraction.original.system else output
            for xref in abstraction.xrefs
            for output in map(output_read_by, xref.sent)
        )
        self._outputs_read = set(names)
        self._traits = [_Traits(agent.plans.sites, xref, abstraction) for agent, xref in pairs]

    def of(
        self, snapshot: RunSnapshot, ages: dict[Row, int] | None = None, due: Container[int] = ()
    ) -> CanonicalState:
        """`ages` are those of the form before. The timers numbered in `due` get no time left."""
        self._before, self._due = ages or {}, due
        self._origins: list[Origin] = []
        self._running: list[bool] = []
        self._ages: dict[Row, int] = {}
        self._ids: list[int] = []
        members = tuple(map(self._member, snapshot.interpreters, self._traits))
        read = self._outputs_read
        outputs = tuple([o for o in snapshot.outputs if read and output_parts(o[0])[0] in read])
        plain = snapshot._replace(
            now=0, rung=not due, cycle=0, instant=0, steps=0, ids=len(self._ids), episode=0,
            cancelled=(), outputs=outputs, interpreters=members,
        )  # fmt: skip
        timers = tuple(self._origins), tuple(self._running)
        return CanonicalState(plain, *timers, self._ages, self._ids)

    def _timer(self, left: int | None, running: bool = True) -> int | None:
        if left is None:
            return None
        if left > SOME_MICROS:
            origin: Origin = (left - MARK + MARK_GAP // 2) // MARK_GAP
        else:
            origin = Fresh(1 if left == SOME_MICROS else max(left, 0), max(left, 0))
        place = self._add(origin, running)
        return 0 if place in self._due else MARK + place * MARK_GAP

    def _add(self, origin: Origin, running: bool) -> int:
        self._origins.append(origin)
        self._running.append(running)
        return len(self._origins) - 1

    def _id(self, id: int) -> int:
        self._ids.append(id)
        return len(self._ids)

    def _member(self, member: AgentSnapshot, traits: _Traits) -> AgentSnapshot:
        stores, answers = member.beliefs
        if traits.forgettable:
            stores = [store for store in stores if store[0] not in traits.forgettable]
        beliefs = tuple([(name, self._rows(rows, traits)) for name, rows in stores])
        traits.consultations = traits.consultations or member.consultations
        return member._replace(
            beliefs=(beliefs, answers),
            ages=tuple([(name, self._aged(name, keys, traits)) for name, keys in member.ages]),
            goals=self._goals(member.goals),
            plans=self._plans(member.plans, traits),
            consultations=traits.consultations,
            credit=member.credit if traits.credit else (),
            spent=tuple([(name, n if name == "asks" else 0) for name, n in member.spent]),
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
        thresholds, kept = traits.thresholds(name), []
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
        instances = [each._replace(id=i) for i, each in enumerate(goals.instances, 1)]
        started = len(table) + len(instances)
        return goals._replace(goals=table, instances=tuple(instances), started=started)

    def _plans(self, plans: PlansState, traits: _Traits) -> PlansState:
        tasks = tuple([self._task(task, traits) for task in plans.tasks])
        offers = tuple(
            [
                (name, tuple([o if type(o) is int else (o[0], self._timer(o[1])) for o in offered]))
                for name, offered in plans.offers
            ]
        )
        return plans._replace(tasks=tasks, offers=offers)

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
        prompt, args, _, id, progress, ask, call, *rest = data
        now, judged = msgspec.convert(progress, DialogueState), traits.judged_tools[prompt]
        results = tuple(dict.fromkeys(r for r in reversed(now.results) if r[0] in judged))[::-1]
        id = self._id(id)
        progress = DialogueState(DraftState(), now.attempt, step=now.step, results=results)
        ask = ask and (Request(prompt, args, (), ""), 0, 0)
        call = call and self._call(call, keep_args=True)
        blank: Row = as_tuples(msgspec.to_builtins((prompt, args, id, id, progress, ask, call)))
        return *blank, *rest
