"""The recording follows changes only, so it is held against listing the whole run every cycle."""

import random
from contextlib import suppress
from itertools import accumulate

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bdi
from bdi.core import admit, list_beliefs, list_goals, list_intentions
from bdi.protocol.inputs import Reset
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import Rebuild, state_at
from bdi.tools.view.recording import PageRecorder, record
from bdi.tools.why.explainer import Explainer
from lang.ir.called import as_written
from lang.values import show_term
from tests.core.generated import Generator
from tests.journal import worlds
from tests.view.programs import farm


def spans(track):
    for i, (first, length) in enumerate(
        zip(accumulate(track["first"]), track["length"], strict=True)
    ):
        span = {name: column[i] for name, column in track.items()}
        yield span | {"first": first, "end": first + length if length else float("inf")}


def at(track, frame):
    return [span for span in spans(track) if span["first"] <= frame < span["end"]]


def recorded(recording, frame):
    now, cycles = (list(accumulate(recording["frames"][name])) for name in ("micros", "cycle"))
    state = set()
    for agent in recording["agents"]:
        name = agent["name"]
        for relation in agent["relations"]:
            for span in at(relation["spans"], frame):
                values = ", ".join(span[str(i)] for i in range(len(relation["columns"])))
                text = f"{relation['name']}({values})" if values else relation["name"]
                state.add((name, text))
                if source := span["source"]:
                    time, cycle = span["earlier"] or (now[span["first"]], cycles[span["first"]])
                    state.add((name, text, source, agent["trusts"][source], time / 1e6, cycle))
        state |= {(name, g["text"], g["status"], g["because"]) for g in at(agent["goals"], frame)}
        state |= {(name, p["id"], p["text"], p["state"]) for p in at(agent["plans"], frame)}
        for place in at(agent["places"], frame):
            state |= {(name, place["id"], task["span"]) for task in place["tasks"]}
        state |= {(name, focus["name"]) for focus in at(agent["focus"], frame)}
        state |= {(call["id"], call["pending"]) for call in at(agent["calls"], frame)}
    return state


def listed(run):
    state = {(call.id, call.pending) for call in run.calls.values()}
    for member in run.members.values():
        for name in member.agent.relations:
            rows = (as_written(name, row) for row in member.rows(name))
            state |= {(member.label, show_term(name, row)) for row in rows}
        if member.focus:
            state.add((member.label, member.focus))
    for b in list_beliefs(run):
        state.add((b["agent"], b["text"], b["source"], b["trust"], b["at"], b["cycle"]))
    state |= {(g["agent"], g["text"], g["status"], g["because"]) for g in list_goals(run)}
    for plan in list_intentions(run):
        state.add((plan["agent"], plan["id"], plan["text"], plan["state"]))
        state |= {(plan["agent"], plan["id"], task["span"]) for task in plan["tasks"]}
    return state


def assert_every_frame_is_true(path, proofs=3):
    expected = []

    class Listing(PageRecorder):
        def _frame(self, raws, afresh=False):
            super()._frame(raws, afresh)
            expected.append(listed(self._run))

    with Journal(path) as journal:
        rebuild = Rebuild(journal, step=0)
        recorder = Listing(journal, rebuild, Explainer, proofs, journal.head.steps)
        for _, raws in rebuild.steps():
            recorder.after_step(raws)
    recording = recorder.take()
    for frame, state in enumerate(expected):
        assert recorded(recording, frame) == state, f"frame {frame}"
    assert expected[-1] == listed(rebuild.run)
    return recording


@settings(max_examples=12)
@example(31, "bold")  # a plan's handlers begin in the turn of its subgoal's
@given(st.integers(0, 2**32), st.sampled_from(["on change", "bold", "every 3", "cautious"]))
def test_every_frame_of_a_random_agent_is_true(tmp_path_factory, seed, reconsider):
    generator, path = Generator(seed), tmp_path_factory.mktemp("run") / "run.db"
    program = bdi.loads(generator.agent().replace("RECONSIDER", reconsider))
    limits = bdi.Limits(cycles_per_instant=40)
    with program.start(journal=path, limits=limits, durability="batch") as agent:
        for number, input in enumerate(generator.inputs(25)):
            with suppress(bdi.InputError):
                agent.feed(admit(agent.run, Reset(input.at) if number == 18 else input))
    assert_every_frame_is_true(path)


@pytest.mark.parametrize("file", worlds.EXAMPLES)
def test_every_frame_of_an_example_is_true(tmp_path, file):
    for program in worlds.programs(file)[:1]:
        script = next(iter(worlds.scripts(file, program)), [])
        options = {"wait_for_answers": True, "durability": "batch"}
        with program.start(journal=tmp_path / "run.db", **options) as agent:
            for input in worlds.play(agent.run, script, random.Random(2), 12):
                agent.feed(input)
        assert_every_frame_is_true(tmp_path / "run.db")


def test_a_compacted_journal_begins_with_what_held_then(tmp_path):
    path = farm(tmp_path / "run.db", 500)
    bdi.compact(path)
    recording = assert_every_frame_is_true(path)
    assert (recording["run"]["steps"], recording["run"]["of"]) == (0, 501)
    assert ("", 'low("north")') in recorded(recording, 0)
    assert at(recording["agents"][0]["outputs"][0]["spans"], 0)[0]["0"] == "0.0"


def test_a_part_of_a_run_begins_with_what_held_before_it(tmp_path):
    path = farm(tmp_path / "run.db", 500)
    with Journal(path) as journal:
        part = record(journal, Explainer, since=400_000_000, until=450_000_000)
    assert part["run"]["steps"] == 51
    assert recorded(part, 0) == listed(state_at(path, 399).run)
    assert recorded(part, len(part["frames"]["step"]) - 1) == listed(state_at(path, 450).run)


def test_proofs_are_thinned_where_they_are_frequent_and_kept_where_they_are_rare(tmp_path):
    with Journal(farm(tmp_path / "run.db", 1000)) as journal:
        recording = record(journal, Explainer, proofs=10)
    relations = {each["name"]: each["spans"] for each in recording["agents"][0]["relations"]}
    proved = [span["first"] for span in spans(relations["stored"]) if span["proof"] is not None]
    assert 10 < len(proved) <= 20
    assert max(proved) > 800
    (storm,) = spans(relations["storm"])
    assert "wind(60.0)" in [node["text"] for node in recording["proofs"][storm["proof"]]["nodes"]]


def test_a_proof_is_made_again_when_a_fact_under_it_changes(tmp_path):
    program = bdi.loads("agent A { belief t(latest c: Int)  law hot = t(c) and c > 5 => hot }")
    with program.start(journal=tmp_path / "run.db") as agent:
        for second, celsius in enumerate((7, 8)):
            agent.step(at=second, sense=[("t", celsius)])
    with Journal(tmp_path / "run.db") as journal:
        recording = record(journal, Explainer)
    (hot,) = (each for each in recording["agents"][0]["relations"] if each["name"] == "hot")
    proofs = [msgspec.json.encode(recording["proofs"][each]) for each in hot["spans"]["proof"]]
    assert [(b"t(7)" in proof, b"t(8)" in proof) for proof in proofs] == [(1, 0), (0, 1)]
