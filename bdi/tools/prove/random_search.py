"""Looks for a broken `never` by real runs in a random world. It is seeded, and proves nothing.

Each run draws a few values and a manner of its own (how large its batches are, how it treats the
timers, how long it is), since a fault mostly needs one thing done often, not a little of all. So
it finds what lies beyond the bounds of a search: a third name, a long queue, a huge number.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from random import Random

from msgspec.structs import replace

from bdi.core import Limits, Run, admit
from bdi.protocol.inputs import (
    Answer,
    CallAttempt,
    Decide,
    Fact,
    Input,
    InputError,
    Observe,
    Pause,
    Reply,
    Reset,
    Tick,
    Unpause,
)
from bdi.tools.prove.counterexamples import ConcreteRun, Concretizer, aimed
from bdi.tools.prove.report import Counterexample, Property
from bdi.tools.prove.settings import Settings
from experts.judging.slots import POSITION
from lang import types
from lang.ir.agents import Action, CheckedAgent, Prompt
from lang.ir.called import called_relation
from lang.ir.logic import Const
from lang.ir.processes import Column
from lang.ir.walk import descendants
from lang.types import BOOL, FLOAT, INT, STRING, Type
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN, MAX_SECONDS, SECOND, Value
from plans.proving.cross_reference import CrossReference

LIMITS = Limits(cycles_per_instant=500, derivations=20_000)
LENGTHS = (6, 6, 12, 12, 12, 25, 60)
MAX_SHORTENINGS = 200
NAMES = ("ana", "bo", "cy", "di", "Al", "zed", "")
EXTREMES = {INT: (INT_MAX, INT_MIN), FLOAT: (FLOAT_MAX, -FLOAT_MAX, 1e-7, 0.5)}

Hints = Mapping[tuple[str, int], Sequence[float]]  # by belief and column, or input or action and 0


class RandomSearch:
    def __init__(
        self,
        xrefs: Sequence[CrossReference],
        settings: Settings,
        real: Concretizer,
        hints: Hints,
    ) -> None:
        self._settings, self._real, self._hints = settings, real, hints
        self._random = Random(0)
        self._readings: list[tuple[str, str, tuple[Column, ...]]] = []  # with their members
        self._inputs: list[tuple[str, str, Type]] = []
        self._actions: list[tuple[str, Action]] = []  # whose calls leave beliefs behind
        constants: set[Value] = {0, 1, 2, -1}
        for xref in xrefs:
            agent, read = xref.agent, xref.read
            sensed = (agent.relations[name] for name in xref.sensed if name in read)
            self._readings += [(agent.name, each.name, each.columns) for each in sensed]
            ports = (port for port in agent.ports.values() if port.kind == "input")
            self._inputs += [(agent.name, port.name, port.type) for port in ports]
            self._actions += [
                (agent.name, action)
                for action in agent.actions.values()
                if action.gives or called_relation(action.name) in agent.relations
            ]
            logic = (*xref.logic(), *(part for law in agent.laws for part in (law.head, law.body)))
            named = [c.value for part in logic for c in descendants(part) if isinstance(c, Const)]
            named += [value for _, row in agent.facts for value in row]
            constants.update(value for value in named if type(value) in (int, float, str))
        self._numbers = sorted(each for each in constants if not isinstance(each, str))
        self._words = sorted(each for each in constants if isinstance(each, str))

    def refute(
        self, wanted: Sequence[Property], steps: int
    ) -> Iterator[tuple[Property, Counterexample]]:
        self._long_pauses = all(each.long_pauses for each in wanted)
        while steps > 0:
            real = self._play()
            steps -= len(real.given) + 2 + real.run.cycle // 20
            if broken := [each for each in wanted if real.breaking(each)]:
                found = [(each, self._shortened(real.given, each)) for each in broken]
                yield from ((each, example) for each, example in found if example)
                if any(example for _, example in found):
                    return

    def _play(self) -> ConcreteRun:
        random, real = self._random, self._real.run(LIMITS)
        self._palettes: dict[object, list[Value]] = {}
        self._variety = random.choice((1, 2, 3, 3, 4, 8))
        self._share = random.choice((0.0, 0.0, 0.4, 1.0))  # of all inputs, that a batch has
        self._retracting, patience = random.choice((0.0, 0.2, 0.4)), random.random()
        self._operating = random.choice((0.0, 0.0, 0.15))
        for _ in range(random.choice(LENGTHS)):
            run = real.run
            due = run.next_wake if run.started else None
            at = run.now + random.choice((0, SECOND, SECOND))
            if due is not None and due < MAX_SECONDS * SECOND / 2 and random.random() < patience:
                at = due + random.choice((0, 0, SECOND))
            with suppress(InputError):
                real.step(self._input(run, at))
            if run.ending is not None or real.breached:
                break
        return real

    # Inputs

    def _input(self, run: Run, at: int) -> Input:
        random = self._random
        if run.paused and not self._long_pauses:
            return Unpause(run.now)
        if random.random() < self._operating * (1 + bool(run.paused)):
            return Unpause(at) if run.paused else random.choice((Pause, Pause, Pause, Reset))(at)
        if (run.calls or run.asks) and random.random() < 0.6:
            id = random.choice([*run.calls, *run.asks])
            return aimed(self._response(run, at, id), run, id)
        everything: list[tuple[str, str, Type | tuple[Column, ...]]]
        everything = [*self._readings, *self._inputs]
        if self._actions and random.random() < (0.4 if everything else 0.9):
            agent, action = random.choice(self._actions)
            return self._attempt(run, at, run.members[agent].qualified(action.name), action)
        if not everything or random.random() < 0.1:
            return Tick(at)
        chosen = [each for each in everything if random.random() < self._share]
        chosen = chosen or [random.choice(everything)]
        chosen *= random.choice((1, 1, 1, 3)) if self._share else 1
        sense: list[Fact] = []
        retract: list[Fact] = []
        send: list[tuple[str, Value]] = []
        for agent, name, kind in random.sample(
            chosen, min(len(chosen), self._settings.batch or 64)
        ):
            member = run.members[agent]
            qualified = member.qualified(name)
            if isinstance(kind, Type):
                waiting = member.queued(name)[0] + sum(each == qualified for each, _ in send)
                if waiting < (self._settings.queue or math.inf):
                    send.append((qualified, self._value(kind, (name, 0))))
                continue
            row = tuple(self._value(column.type, (name, i)) for i, column in enumerate(kind))
            if random.random() < self._retracting:
                key = tuple(None if c.latest else v for c, v in zip(kind, row, strict=True))
                retract.append((qualified, key))
            else:
                sense.append((qualified, row))
        return Observe(at, tuple(sense), tuple(retract), tuple(send))

    def _attempt(self, run: Run, at: int, name: str, action: Action) -> Input:
        params = enumerate(action.params)
        args = tuple(self._value(param.type, (f"{action.name}()", i)) for i, param in params)
        return admit(run, CallAttempt(at, name, args))

    def _response(self, run: Run, at: int, id: int) -> Reply | Decide | Answer:
        random = self._random
        if (call := run.calls.get(id)) is None:
            agent, _, name = run.asks[id].name.rpartition(".")
            member = run.members.get(agent) or next(iter(run.members.values()))
            said = self._answer(member.agent.prompts[name], member.agent)
            return Answer(at, id, json.dumps(said) if random.random() < 0.9 else None)
        action = call.action
        if call.pending:
            return Decide(at, id, random.random() < 0.7)
        if random.random() < 0.2:
            return Reply(at, id, error=random.choice([*self._words, "failed"]) or "failed")
        return Reply(at, id, action.result and self._value(action.result, (action.name, 0)))

    def _answer(self, prompt: Prompt, agent: CheckedAgent) -> object:
        random = self._random
        if prompt.tools and random.random() < 0.6:
            tool = agent.actions[random.choice(prompt.tools)]
            return {"tool": tool.name, "args": {p.name: self._value(p.type) for p in tool.params}}
        answer = {}
        for slot in prompt.slots:
            columns = agent.relations[name := slot.atom.relation].columns
            asked = [
                (i, column)
                for i, column in enumerate(columns)
                if slot.atom.args[i] is None and column.name != POSITION
            ]
            count = 1 if all(c.latest for _, c in asked) else random.choice((1, 2, 4, 8))
            answer[name] = [
                {c.name: self._value(c.type, (name, i)) for i, c in asked} for _ in range(count)
            ]
        return {"answer": answer} if prompt.tools else answer

    # Values

    def _value(self, kind: Type, place: tuple[str, int] | None = None) -> Value:
        random = self._random
        match kind:
            case types.RecordType():
                return {field.name: self._value(field.type) for field in kind.fields}
            case types.ListType():
                return [self._value(kind.item) for _ in range(random.randrange(4))]
            case types.MapType():
                return {
                    self._value(STRING): self._value(kind.item) for _ in range(random.randrange(4))
                }
            case types.OptionalType():
                return random.choice((None, self._value(kind.item)))
        if kind.base == BOOL:
            return random.random() < 0.5
        hints = self._hints.get(place, ()) if place and kind.base != STRING else ()
        key = place if hints else kind
        if key not in self._palettes:
            self._palettes[key] = [self._draw(kind, hints) for _ in range(self._variety)]
        return random.choice(self._palettes[key])

    def _draw(self, kind: Type, hints: Sequence[float]) -> Value:
        random = self._random
        if kind.words is not None:
            return random.choice(kind.words)
        if kind.base == STRING:
            word = random.choice(random.choice((NAMES, self._words or NAMES)))
            return random.choice((word, word, word, word + "a", word[:-1]))
        extremes = EXTREMES[kind.base]
        low, high = kind.bounds or (extremes[1], extremes[0])
        between = random.uniform(max(low, -1000), max(min(high, 1e6), low))
        plain = (self._numbers, self._numbers, kind.bounds or extremes, [round(between)])
        number = random.choice(hints or random.choice(plain))
        number += random.choice((0, 0, 0, 0, 1, -1) if kind.base == INT else (0, 0, 0, 0.01, -0.01))
        number = max(low, min(number, high))
        return int(number) if kind.base == INT else float(number)

    # Counterexamples

    def _shortened(self, given: list[Input], wanted: Property) -> Counterexample | None:
        best, tries = self._confirmed(given, wanted), MAX_SHORTENINGS
        shorter = _shorter(given)
        while best and tries and (fewer := next(shorter, None)) is not None:
            tries -= 1
            if example := self._confirmed(fewer, wanted):
                best, shorter = example, _shorter(fewer)
        return best

    def _confirmed(self, given: list[Input], wanted: Property) -> Counterexample | None:
        try:
            real = self._real.run(LIMITS, given)
        except (InputError, ValueError):  # a response that has lost its call, or has no line
            return None
        allowed = self._keeps_to_queue(given) and (self._long_pauses or _pauses_briefly(given))
        return real.breaking(wanted) if allowed else None

    def _keeps_to_queue(self, given: list[Input]) -> bool:
        if (most := self._settings.queue) is None:
            return True
        real = self._real.run(LIMITS)
        for each in given:
            sent = [name for name, _ in each.send] if isinstance(each, Observe) else []
            for agent, name, _ in self._inputs:
                member = real.run.members[agent]
                if member.queued(name)[0] + sent.count(member.qualified(name)) > most:
                    return False
            real.step(each)
        return True


def _pauses_briefly(given: list[Input]) -> bool:
    return all(then == Unpause(each.at) for each, then in pairwise(given) if type(each) is Pause)


def _shorter(given: list[Input]) -> Iterator[list[Input]]:
    """Without half of the inputs, then ever fewer; then without one part of an input."""
    size = len(given) // 2
    while size:
        yield from (given[:i] + given[i + size :] for i in range(0, len(given), size))
        size //= 2
    for i, each in enumerate(given):
        for field in ("sense", "retract", "send") if isinstance(each, Observe) else ():
            parts = getattr(each, field)
            for j in range(len(parts)):
                fewer = replace(each, **{field: parts[:j] + parts[j + 1 :]})
                yield [*given[:i], fewer, *given[i + 1 :]]
