"""Inputs for any program: its example's events, mixed with random ones that fit it."""

from contextlib import suppress
from functools import cache

from msgspec.structs import replace

import bdi
from bdi.core import admit
from bdi.events import EventsFile, Expect
from bdi.protocol.inputs import Answer, Cancel, Decide, InputError, Observe, Reply, Reset, Tick
from lang import loader
from lang.types import BOOL, INT, STRING
from tests.journal.support import ROOT

EXAMPLES = sorted(str(p.relative_to(ROOT)) for p in ROOT.glob("examples/**/*.bdi"))


@cache
def programs(file):
    checked = loader.load(ROOT / file)
    return [bdi.Program(checked, name) for name in checked.runnable]


@cache
def scripts(file, program):
    """The events beside the program that it can take."""
    found = []
    for path in sorted((ROOT / file).parent.glob("*.events")):
        with suppress(InputError):
            lines = EventsFile(path, program.unit)
            found.append([entry for _, entry in lines if not isinstance(entry, Expect)])
    return found


def play(run, script, rng, length):
    """Admitted inputs, each made once the one before has been stepped."""
    script, noise = list(script), rng.choice([0.0, 0.2, 0.6])
    answers = [entry.text for entry in script if isinstance(entry, Answer)]
    for _ in range(length):
        if run.ended:
            return
        if script and rng.random() >= noise:
            entry = script.pop(0)
            input = replace(entry, at=max(entry.at, run.now))
        else:
            input = _random_input(run, rng, answers)
        try:
            admitted = admit(run, input)
        except InputError:
            continue
        yield admitted


def _random_input(run, rng, answers):
    at = run.now + rng.choice([0, 0, 1, 500_000, 1_000_000, 7_000_000])
    roll = rng.random()
    if roll < 0.04:
        return rng.choice([Cancel(at), Reset(at)])
    if roll < 0.15 and run.next_wake is not None:
        return Tick(run.next_wake)
    if roll < 0.6 and run.calls:
        call = rng.choice(list(run.calls.values()))
        if call.pending:
            return Decide(at, call.id, rng.random() < 0.7)
        if rng.random() < 0.2:
            return Reply(at, call.id, error="jammed")
        return Reply(at, call.id, call.action.result and _value(call.action.result, rng))
    if roll < 0.7 and run.asks:
        return Answer(at, rng.choice(list(run.asks)), rng.choice([*answers, "{}", "?", None]))
    beliefs, ports = (
        list(run.validator.beliefs.items.items()),
        list(run.validator.inputs.items.items()),
    )
    facts = tuple(
        (name, tuple(_value(column.type, rng) for column in relation.columns))
        for name, relation in rng.sample(beliefs, min(len(beliefs), rng.randint(0, 4)))
    )
    sent = rng.sample(ports, min(len(ports), rng.randint(0, 1)))
    messages = tuple((name, _value(port.type, rng)) for name, port in sent)
    return Observe(at, (), facts, messages) if roll > 0.9 else Observe(at, facts, (), messages)


def _value(kind, rng):
    if kind.words:
        return rng.choice(kind.words)
    if kind.bounds:
        return rng.choice(kind.bounds)
    choices = {BOOL: [True, False], STRING: ["a", "b", "north"], INT: [0, 1, 2, 3]}
    return rng.choice(choices.get(kind.base, [0.0, 1.5, 45.0, 60.0, 300.0, 3000.0]))
