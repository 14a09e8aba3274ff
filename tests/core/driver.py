"""Drives the core directly, with no host in between."""

from functools import lru_cache

from bdi.core import Compiled, Limits, Run, admission
from bdi.protocol.inputs import Answer, Cancel, Decide, Reply, Reset, Tick
from bdi.protocol.record import Record
from lang.loader import loads
from lang.values import micros


@lru_cache(maxsize=16)
def compiled(source):
    return Compiled(loads(source).unit())


class Driver:
    """Each method gives the texts of the step's records."""

    def __init__(self, source, seed=0, **limits):
        self.run = Run(compiled(source), seed, Limits(**limits))
        self.records = []

    def feed(self, given):
        records = [Record(raw) for raw in self.run.step(admission.admit(self.run, given))]
        self.records += records
        return [record.text for record in records]

    def _at(self, seconds):
        return self.run.now if seconds is None else micros(seconds)

    def step(self, at=None, sense=(), retract=(), send=(), source="sensor"):
        return self.feed(admission.observe(self.run, self._at(at), sense, retract, send, source))

    def sense(self, *facts, at=None, source="sensor"):
        return self.step(at, sense=facts, source=source)

    def retract(self, *facts, at=None, source="sensor"):
        return self.step(at, retract=facts, source=source)

    def send(self, name, value, at=None):
        return self.step(at, send=[(name, value)])

    def reply(self, to, value=None, error=None, at=None):
        return self.feed(Reply(self._at(at), _target(to), value, error))

    def answer(self, to, text, at=None):
        return self.feed(Answer(self._at(at), _target(to), text))

    def decide(self, to, approve=True, args=None, why="", at=None):
        return self.feed(Decide(self._at(at), _target(to), approve, args, why))

    def reset(self):
        return self.feed(Reset(self.run.now))

    def cancel(self):
        return self.feed(Cancel(self.run.now)) + self.finish()

    def finish(self):
        texts = []
        while self.run.ending and not self.run.ended:
            texts += self.feed(Tick(self.run.next_wake))
        return texts

    def texts(self, *kinds):
        return [record.text for record in self.records if record.kind in kinds]

    def timed(self, *kinds):
        return [(record.at, record.text) for record in self.records if record.kind in kinds]

    @property
    def said(self):
        """The values sent to outputs."""
        return [record.value for record in self.records if record.kind == "output"]


def _target(to):
    return (to, None) if isinstance(to, str) else to


def agent(body, commit="single_minded", **options):
    return Driver(f"agent A {{\n commit {commit}\n output say: String\n{body}\n}}", **options)


def main(body, **options):
    """An agent whose one goal is served by the plan `Main`."""
    return agent(f"desire G\n intend Main for G when true\n{body}", **options)
