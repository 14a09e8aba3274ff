"""Work that cannot fit meets a limit, and the run still ends in order. Here the limits are low."""

import pytest

from bdi.core import step_meter
from experts.rules import engine
from tests.cli.shell import play, write
from tests.core.driver import main

ITEMS = [("item", i) for i in range(40)]
TRIPLES = "item(a) and item(b) and item(c)"


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(engine, "SOLUTIONS", 2_000)
    monkeypatch.setattr(step_meter, "RECORDS", 5_000)
    monkeypatch.setattr(step_meter, "ROUNDS", 10_000)
    monkeypatch.setattr(step_meter, "TEXT", 1_000_000)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"law all = {TRIPLES} => triple(a, b, c) plan Main := STOP", "more than 2,000 solutions"),
        (f"law all = {TRIPLES} and a + b + c < 0 => odd plan Main := STOP", "combinations"),
        (f"plan Main := for {TRIPLES} {{ SKIP }}", "more than 2,000 solutions"),
        (f"plan Main := if {TRIPLES} and a + b + c < 0 {{ SKIP }}", "combinations"),
        ("plan Main := for item(a) { for item(b) { for item(c) { SKIP } } }", "loops went round"),
        ('plan Main := "again" -> say ; Main', "more than 5,000 records"),
        (
            'belief text(latest s: String) plan Main := Double("x") plan Double(s: String) :='
            ' believe text(s) ; if length(s) < 20000 { Double(s + s) } else { Double("x") }',
            "1,000,000 bytes of text",
        ),
    ],
)
def test_work_past_a_limit_ends_the_run_with_its_safe_outputs(body, message):
    a = main(f"belief item(id: Int) output valve: Bool safe false {body}")
    a.sense(*ITEMS)
    a.finish()
    assert a.run.ended
    assert message in a.run.ending.because
    assert a.texts("output")[-1] == "output valve false"


COUNTING = """belief n(v: Int) law up = n(x) and x < 9000 => n(x + 1)
  plan Main := believe n(0) ; STOP"""


def test_a_law_with_a_bound_has_all_its_derivations():
    a = main(f'{COUNTING} interrupt (await n(9000) ; "done" -> say)', derivations=10_000)
    a.step()
    assert a.said == ["done"]


def test_a_law_with_a_bound_past_the_limit_is_not_called_endless():
    a = main(COUNTING, derivations=5_000)
    a.step()
    assert "passed 5,000 derivations: it needs a bound, or else" in a.run.ending.because


def test_a_long_jump_over_a_fast_timer_is_warned_of():
    program = """agent A { commit blind  desire G  intend Tick(0) for G when true
      belief late  never late because "enough"
      plan Tick(n: Int) := wait 1ms ; if n = 10100 { believe late } ; Tick(n + 1) }"""
    write("a.bdi", program)
    assert (
        "given.events:1: warning: timers will fire about 86,"
        in play("a.bdi", "at 1d", "--quiet").err
    )
    assert "timers" not in play("a.bdi", "at 100s", "--quiet").err
