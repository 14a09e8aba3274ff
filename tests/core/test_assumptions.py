"""`assume`: a run records each breach, and goes on."""

from pathlib import Path

import pytest

import bdi
from tests.cli.shell import bdi as command

TANK = """agent Tank {
  belief level(latest cm: Float) expires 10s
  belief full
  assume not (level(l) and l > 400) because "the tank is 400 cm high"
  assume level(_) or not full because "a full tank has a level"
}
"""


def breaches(agent, **step):
    return [r.because for r in agent.step(**step).records if r.kind == "breach"]


def test_a_breach_is_recorded_each_time_that_it_begins():
    with bdi.loads(TANK).start() as agent:
        found = [breaches(agent, sense=[("level", cm)]) for cm in (10, 401, 402, 10, 500)]
        assert [len(each) for each in found] == [0, 1, 0, 0, 1]
        assert breaches(agent, sense=["full"]) == []
        assert breaches(agent, at=11) == ["a full tank has a level"]


def test_a_snapshot_remembers_what_is_breached(tmp_path):
    with bdi.loads(TANK).start(journal=tmp_path / "run.db") as agent:
        agent.step(sense=[("level", 401)])
        agent.detach()
    bdi.compact(tmp_path / "run.db")
    with bdi.resume(tmp_path / "run.db") as agent:
        assert breaches(agent, sense=[("level", 402)]) == []


def test_why_and_replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tank.bdi").write_text(TANK)
    Path("tank.events").write_text("at 1s sense level(450)\nat 2s sense level(3)\n")
    run = command("run", "tank.bdi", "--events", "tank.events", "--journal", "run.db")
    assert (run.status, "assumption breached (the tank is 400 cm high)" in run.out) == (0, True)
    assert "level(450.0)" in command("why", "run.db", "breach").out
    assert command("replay", "run.db").status == 0
    assert command("fmt", "--check", "tank.bdi").status == 0
    assert "assume" in command("graph", "tank.bdi").out


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [("assume full", "because"), ('assume level(l) because "it is {l}"', "`l`")],
)
def test_a_reason_is_needed_and_sees_no_variable(rule, complaint):
    with pytest.raises(bdi.ProgramError, match=complaint):
        bdi.loads(f"agent A {{ belief full  belief level(cm: Float)  {rule} }}")


def test_assume_is_still_a_name():
    bdi.loads('agent A { belief assume  assume not assume because "so" }')
