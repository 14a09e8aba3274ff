"""A random world that tries to break `never` rules. It shares no code with the prover.

It keeps only to what docs/prove.md says that a proof assumes. It has many names, long queues, big
batches, inputs at the very instant of a timer, and extreme numbers.
"""

import json
import math
import re
import sys
from contextlib import suppress

from bdi.core import Compiled, Limits, Run, admit
from bdi.protocol import inputs
from lang import types
from lang.ir import processes as p
from lang.ir.walk import steps

LIMITS = Limits(cycles_per_instant=300)
NAMES = ["", "A", "zz", *(f"n{i}" for i in range(12))]
EXTREME_INTS = [2**63 - 1, -(2**63), 2**53 + 1]
EXTREME_FLOATS = [sys.float_info.max, -sys.float_info.max, 5e-324, 1e-7, 2.0**53]


def sensed(agent, unit):
    if agent.sensed is not None:
        return list(agent.sensed)
    own = {slot.atom.relation for prompt in agent.prompts.values() for slot in prompt.slots}
    own |= {fact.atom.relation for action in agent.actions.values() for fact in action.gives}
    for member in unit.agents:
        bodies = [b for plan in member.plans.values() for b in (plan.body, *plan.handlers.values())]
        kinds = (p.Believe, p.Tell) if member is agent else p.Tell
        own |= {s.atom.relation for body in bodies for s in steps(body) if isinstance(s, kinds)}
    own |= {"member"} if unit.system else set()
    return [name for name, each in agent.relations.items() if each.declared and name not in own]


class HostileWorld:
    def __init__(self, unit, text, random):
        self.compiled, self.random = Compiled(unit), random
        self.numbers = [0, 1, *map(float, re.findall(r"\b\d+(?:\.\d+)?", text))]
        self.words = re.findall(r'"(\w{1,12})"', text)
        self.beliefs, self.inputs, self.actions, self.prompts = [], [], [], {}
        for agent in unit.agents:
            prefix = f"{agent.name}." * unit.system
            self.beliefs += [(prefix + n, agent.relations[n].columns) for n in sensed(agent, unit)]
            self.inputs += [
                (prefix + n, x.type) for n, x in agent.ports.items() if x.kind == "input"
            ]
            self.actions += [(prefix + name, each) for name, each in agent.actions.items()]
            self.prompts |= {prefix + name: (agent, each) for name, each in agent.prompts.items()}

    def broken(self, runs, long_pauses):
        """The reasons of the rules that some run breaks, each with the inputs of one."""
        found = {}
        for _ in range(runs):
            reasons, given = self.play(long_pauses)
            found |= dict.fromkeys(reasons, given)
        return found

    def play(self, long_pauses):
        random, run, given = self.random, Run(self.compiled, limits=LIMITS), []
        self.names = random.sample(NAMES + self.words * 3, random.choice((1, 1, 2, 3, 12)))
        self.drawn, self.wild = [], random.choice((0, 0.05, 0.3))
        operating = random.choice((0, 0, 0.2))
        for _ in range(random.choice((8, 20, 50))):
            at = run.now + random.choice((0, 0, 1, 10**6, 3 * 10**6))
            if run.started and run.next_wake and run.next_wake < 10**15 and random.random() < 0.3:
                at = run.next_wake
            if run.paused and not long_pauses:
                move = inputs.Unpause(run.now)
            elif random.random() < operating:
                order = inputs.Unpause if run.paused else inputs.Pause
                move = random.choice((order, order, order, inputs.Reset))(at)
            else:
                move = self.move(run, at)
            with suppress(inputs.InputError):
                records = run.step(admit(run, move))
                given.append(move)
                if any(record.kind == "breach" for record in records):
                    break
                if run.ending is not None:
                    return [record.because for record in records if record.kind == "never"], given
        return [], given

    def move(self, run, at):
        random = self.random
        if run.calls and random.random() < 0.5:
            call = random.choice(list(run.calls.values()))
            if call.pending:
                edit = self.row(call.action.params) if random.random() < 0.3 else None
                return inputs.Decide(at, call.id, edit is not None or random.random() < 0.8, edit)
            if random.random() < 0.15:
                return inputs.Reply(at, call.id, error="broke")
            return inputs.Reply(at, call.id, call.action.result and self.value(call.action.result))
        if run.asks and random.random() < 0.5:
            ask = random.choice(list(run.asks.values()))
            return inputs.Answer(at, ask.id, random.choice((None, "?", *[self.answer(ask)] * 4)))
        if self.actions and random.random() < (0.3 if self.beliefs or self.inputs else 1):
            name, action = random.choice(self.actions)
            return inputs.CallAttempt(at, name, self.row(action.params))
        sense, retract, send = [], [], []
        sources = self.beliefs + self.inputs
        for _ in range(random.choice((0, 1, 1, 1, 2, 3, 30)) if sources else 0):
            name, kind = random.choice(sources)
            if isinstance(kind, types.Type):
                send.append((name, self.value(kind)))
            elif random.random() < 0.3:
                pairs = zip(kind, self.row(kind), strict=True)
                retract.append((name, tuple(None if c.latest else v for c, v in pairs)))
            else:
                sense.append((name, self.row(kind)))
        source = random.choice(("sensor", "sensor", "sensor", "human"))
        return inputs.Observe(at, tuple(sense), tuple(retract), tuple(send), source)

    def answer(self, ask):
        agent, prompt = self.prompts[ask.name]
        said = {}
        for slot in prompt.slots:
            pairs = zip(agent.relations[slot.atom.relation].columns, slot.atom.args, strict=True)
            asked = [column for column, arg in pairs if arg is None]
            rows = range(self.random.choice((1, 1, 5)))
            said[slot.atom.relation] = [{c.name: self.value(c.type) for c in asked} for _ in rows]
        return json.dumps(said)

    def row(self, columns):
        return tuple(self.value(column.type) for column in columns)

    def value(self, kind):
        random = self.random
        match kind:
            case types.RecordType():
                return {field.name: self.value(field.type) for field in kind.fields}
            case types.ListType():
                return [self.value(kind.item) for _ in range(random.choice((0, 1, 1, 2, 9)))]
            case types.MapType():
                return {name: self.value(kind.item) for name in self.names[:3]}
            case types.OptionalType():
                return random.choice((None, self.value(kind.item)))
            case types.BoolType():
                return random.random() < 0.5
            case types.StringType():
                return random.choice(kind.words or self.names)
        return self.number(kind)

    def number(self, kind):
        """Near a number of the program's, or an earlier one, or their sum or difference."""
        random, whole = self.random, kind.base == types.INT
        extremes = EXTREME_INTS if whole else EXTREME_FLOATS
        low, high = kind.bounds or (extremes[1], extremes[0])
        if random.random() < self.wild:
            return max(low, min(random.choice(extremes), high))
        number = random.choice(self.drawn[-4:] * 4 + self.numbers)
        number += random.choice((0, 0, 1, -1)) * random.choice(self.numbers)
        above = math.nextafter(number, math.inf)
        number = random.choice((number, number, number + 1, number - 1, above))
        self.drawn.append(number := max(low, min(number, high)))
        return int(number) if whole else float(number)
