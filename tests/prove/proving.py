"""Proves a small agent, and replays each counterexample through the public API."""

import bdi
from bdi.events import LineReader, Player
from bdi.prove import Prover, Settings


def agent(body, before=""):
    commitment = "" if "commit " in body else "commit single_minded"
    return f"{before}\nagent A {{\n{commitment}\n{body}\n}}"


def doing(plan, rest="", before=""):
    """An agent with one goal, served by the plan P."""
    return agent(f"desire G intend P for G when true\nplan P := {plan}\n{rest}", before)


def prove(text, **settings):
    program = bdi.loads(text)
    report = Prover(program.unit, Settings(**{"steps": 30_000} | settings)).prove()
    for finding in report.findings:
        assert (finding.verdict == "refuted") == (finding.counterexample is not None)
        if finding.counterexample and finding.property.kind == "never":
            assert "never" in replay(program, finding.counterexample.events)
    return report


def replay(program, events):
    """The kinds of the records that the events cause."""
    kinds, warnings = [], []
    with program.start(on_record=lambda r: kinds.append(r.kind), wait_for_answers=True) as running:
        reader, player = LineReader(program.unit, "events"), Player(running, warnings.append)
        for number, line in enumerate(events.splitlines()):
            if entry := reader.read(line):
                player.play(entry, "events", number)
        assert warnings == []
        return kinds[:]


def finding(text, kind, **settings):
    (found,) = (each for each in prove(text, **settings).findings if each.property.kind == kind)
    return found


def verdict(text, kind, **settings):
    return finding(text, kind, **settings).verdict
