"""One member of a system, run and tested alone."""

import pytest

import bdi as api
from tests.cli.shell import bdi, write

AIRLOCK = """
agent Door(twin: String) {
  belief open(door: String)
  input badge: String
  output lock: Bool safe true
  commit blind
  desire Serving
  intend Serve for Serving when true
  plan Serve := _ <- badge ; await not open(twin) ; tell twin open(self) ; false -> lock ; STOP
}
agent Guard {
  input call: String
  commit blind
  desire Watching
  intend Watch for Watching when true
  plan Watch := who <- call ; tell who open("hatch") ; Watch
}
system Airlock { inner = Door("outer")  outer = Door("inner")  guard = Guard }
"""
LINES = """
sense open("outer") from agent "outer"
send badge "ana"
expect open("outer") and not open("inner")
retract open("outer")
expect output lock false
"""


@pytest.mark.parametrize("name", ["inner", "Airlock.inner"])
def test_a_member_is_tested_and_run_alone(name):
    write("airlock.bdi", AIRLOCK)
    write("inner.events", f"-- test: airlock.bdi --agent {name}{LINES}")
    assert "1 passed" in bdi("test", "inner.events").out
    flags = "--events", "inner.events", "--journal", "run.db", "--json"
    done = bdi("run", "airlock.bdi", "--agent", name, *flags)
    assert 'tell outer open("inner")' in done.texts
    assert api.status("run.db").agent == "Airlock.inner"
    for line in (
        "replay run.db",
        "resume run.db --fork-at 0s --events inner.events",
        "view run.db",
    ):
        assert bdi(*line.split()).status == 0, line
    assert bdi("graph", "airlock.bdi", "--agent", name).status == 0


def test_what_it_tells_is_still_checked():
    agent = api.loads(AIRLOCK, "Guard").start()  # its only member
    for to, fails in (("inner", False), ("nobody", True)):
        records = agent.step(send=[("call", to)]).records
        assert any("no agent named" in str(record.as_dict()) for record in records) == fails


@pytest.mark.parametrize(
    ("more", "name", "advice"),
    [
        ("", "Door", "`Airlock.inner` or `Airlock.outer`"),
        ('system Twin { inner = Door("inner") }', "inner", "`Airlock.inner` or `Twin.inner`"),
        ("", "Airlock.iner", "Airlock.inner"),
    ],
)
def test_a_member_is_never_guessed(more, name, advice):
    with pytest.raises(api.ProgramError, match=advice):
        api.loads(AIRLOCK + more, name)


def test_a_member_is_not_proved_apart_from_those_who_tell_it():
    done = bdi("prove", write("airlock.bdi", AIRLOCK), "--agent", "inner")
    assert (done.status, "--agent Airlock" in done.err) == (2, True)
