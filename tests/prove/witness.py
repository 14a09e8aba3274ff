"""Checks verdicts on generated agents against real runs, with real values and times."""

import re

from msgspec.structs import replace

from bdi.core import Compiled, Limits, Observer, Run, admission, state
from bdi.events import parse_line
from bdi.protocol.inputs import Decide, Observe, Reply, Tick
from lang.ir.processes import Receive
from plans.proving.control_flow import services
from plans.proving.cross_reference import CrossReference

HALF_SECOND = 500_000
LIMITS = Limits(cycles_per_instant=3000)
FLOATS = [5.0, 5.5, 5.6, 4.0, 2.5, 0.0, 4.999, 100.0, -7.25]
FEW_INTS = [0, 2, 4, -2]
INTS = [0, 1, 2, 3, 4, -2, 7, -100]


def bound(report, pattern, default):
    found = (re.search(pattern, line) for line in report.assumptions)
    return next((int(match[1]) for match in found if match), default)


class ChannelUse(Observer):
    def __init__(self, used):
        self.used = used

    def channel_used(self, agent, channel, task):
        self.used.add(channel)


class Witness:
    def __init__(self, unit, report):
        self.compiled = Compiled(unit)
        (self.agent,) = unit.agents
        self.services = services(CrossReference(self.agent, unit))
        self.verdicts = {finding.property.kind: finding for finding in report.findings}
        self.batch = bound(report, r"brings at most (\d+)", 3)
        self.queue = bound(report, r"at most (\d+) messages? waiting", 2)
        steps = CrossReference(self.agent, unit).used_steps()
        self.receives = any(type(step) is Receive and step.port.value == "go" for step in steps)
        self.read = CrossReference(self.agent, unit).read

    def inputs(self, run, floats=FLOATS, ints=INTS, queue=2):
        found = [Observe(0)]
        for name in {"a", "b"} & self.read:
            found += [Observe(0, ((name, ()),)), Observe(0, (), ((name, ()),))]
        if "t" in self.read:
            found += [Observe(0, (("t", (value,)),)) for value in floats]
            found.append(Observe(0, (), (("t", (None,)),)))
        if (
            len(run.internals.members.queues["go"].offers) < min(queue, self.queue)
            and self.receives
        ):
            ranged = self.agent.ports["go"].type.narrowed
            found += [Observe(0, send=(("go", n),)) for n in ints if not ranged or 0 <= n <= 4]
        for id, call in run.calls.items():
            if call.pending:
                found += [Decide(0, id, True), Decide(0, id, False)]
            else:
                found += [Reply(0, id, 2), Reply(0, id, 0), Reply(0, id, error="broke")]
        return sorted(found, key=repr)

    def random_run(self, random, length):
        run, given = Run(self.compiled, limits=LIMITS), []
        for _ in range(length):
            at = run.now + random.choice([0, 0, 1, 300_000, 1_000_000, 2_000_000, 5_000_000])
            if run.started and random.random() < 0.2:
                at = run.next_wake or at
            options = self.inputs(run)
            first, second = random.choice(options), random.choice(options)
            if self.batch > 1 and type(first) is type(second) is Observe:
                first = replace(first, sense=first.sense or second.sense)
                if not (first.sense and first.retract):
                    first = replace(first, send=first.send or second.send)
            given.append(replace(first, at=at))
            run.step(given[-1])
            if run.ending is not None:
                break
        return run, given

    def check_proofs(self, random, runs, length):
        for number in range(runs):
            run, given = self.random_run(random, random.randint(1, length))
            because = run.ending.because if run.ending else ""
            for kind, sign in (("never", "never rule"), ("cycling", "limit passed")):
                assert not (self.verdicts[kind].verdict == "proved" and sign in because), given
            if run.ending is None and number < 4:
                for kind in self.dead_ends(run) or ():
                    assert self.verdicts[kind].verdict != "proved", (kind, given)

    def check_counterexamples(self):
        for kind, finding in self.verdicts.items():
            if finding.verdict == "refuted":
                run = Run(self.compiled, limits=LIMITS)
                for line in finding.counterexample.events.splitlines():
                    if (entry := parse_line(line, run.now)) and not run.ended:
                        run.step(admission.admit(run, entry))
                if kind in ("never", "cycling"):
                    assert ("never rule" if kind == "never" else "limit") in run.ending.because
                elif kind == "goals":
                    found = self.dead_ends(run)
                    assert found is None or kind in found
                else:
                    assert (
                        run.ending is None
                        and run.internals.members.by_name["Random"].goals.instances
                    )

    def dead_ends(self, run, most=60):
        """Which properties fail from here on, by trying all inputs; None if that takes too long."""
        interpreter, used = run.internals.members.by_name["Random"], set()
        run.add_observer(ChannelUse(used))
        goals = {g.kind.name for g in interpreter.goals if g.adopted} - self.services
        channels = blocked_channels(interpreter)
        pending, seen = [state.snapshot(run)], set()
        while pending and (goals or channels):
            if len(seen) > most:
                return None
            start = pending.pop(0)
            state.restore(run, start)
            moves = [
                replace(each, at=run.now) for each in self.inputs(run, FLOATS[:6], FEW_INTS, 1)
            ]
            for given in [*moves, Tick(run.now + HALF_SECOND)]:
                state.restore(run, start)
                records = run.step(given)
                goals -= {record[4] for record in records if record[0] == "release"}
                restarts = {"interrupt", "start", "fail", "result", "decide"}
                channels &= blocked_channels(interpreter)
                channels -= used
                if any(record[0] in restarts for record in records):
                    channels = set()
                if run.ending is not None:
                    return set()
                after = state.snapshot(run)
                if (key := unlabelled(after)) not in seen:
                    seen.add(key)
                    pending.append(after)
        return {kind for kind, left in (("goals", goals), ("deadlock", channels)) if left}


def blocked_channels(interpreter):
    """Those on which a plan that is not suspended stands at a plain send or receive."""
    inlets = {name: interpreter.scheduler.inlets[name] for name in "cd"}
    return {
        name
        for name, inlet in inlets.items()
        if any(task.due == 0 for task in inlet.offers)
        or any(task.listening is inlet for task in inlet.waiters)
    }


def unlabelled(snapshot):
    (interpreter,) = snapshot.interpreters
    beliefs = tuple((name, tuple(row[:3] for row in rows)) for name, rows in interpreter.beliefs[0])
    ages = tuple((n, tuple(min(key[1], 3_000_000) for key in keys)) for n, keys in interpreter.ages)
    instances = tuple(instance[1:] for instance in interpreter.goals.instances)
    return (
        beliefs,
        ages,
        interpreter.goals.goals,
        instances,
        interpreter.goals[2:6],
        interpreter.plans,
    )
