"""Proofs over wide values, outputs and calls. Each program has a twin with one slip."""

import sys
from pathlib import Path

import pytest

import bdi
from bdi.prove import Prover, Settings
from tests.prove.proving import agent, doing, finding, prove, verdict
from tests.prove.soundness import PROGRAMS as PATHS
from tests.prove.soundness import PROVED_EXAMPLES, check_generated, check_mutants

PROGRAMS = {path.stem: path.read_text("utf-8") for path in PATHS}
SLIPS = {
    "kiln": ("t + 2.5", "t + 3.5"),
    "stock": ("r + n <= s", "n <= s"),
    "chargers": ("await not fine(b)", "await not fine(_)"),
    "turnstile": ("< 2", "<= 2"),
    "transfer": ("Bool safe false restore\n  output pump", "Bool safe false\n  output pump"),
    "vents": ("suspend Aired(r) while smoke(r)", 'suspend Aired("hall") while smoke("hall")'),
    "horn": ("held 2s", "held 6s"),
    "payouts": ("c | called pay(id, _, c)) + cents", "c | called pay(id, _, c))"),
    "basket": ("< 3", "<= 3"),
}
QUICK = ("payouts", "basket", "horn")
NAMES = [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in SLIPS]
BAD = 'belief bad  never bad because "bad"\n'


def nevers(unit, steps=150_000):
    return {each.verdict for each in Prover(unit, Settings(steps=steps)).prove(["never"]).findings}


@pytest.mark.parametrize("name", NAMES)
def test_a_right_program_is_proved(name):
    assert nevers(bdi.loads(PROGRAMS[name]).unit, 9000 if name in QUICK else 150_000) == {"proved"}


@pytest.mark.slow
@pytest.mark.parametrize("name", SLIPS)
def test_its_twin_is_refuted(name):
    assert prove(PROGRAMS[name].replace(*SLIPS[name])).verdict == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize("path", PROVED_EXAMPLES, ids=lambda path: path.stem)
def test_the_rules_of_the_examples(path):
    assert nevers(bdi.load(path).unit) == {"proved"}


@pytest.mark.parametrize("name", ["blocksworld", "requirements"])
def test_structured_values_do_not_hide_that_no_plans_wait_for_each_other(name):
    unit = bdi.load(Path(__file__).parents[2] / "examples" / name / f"{name}.bdi").unit
    assert Prover(unit).prove(["deadlock"]).verdict == "proved"


def test_floats_are_not_taken_for_reals():
    rule = 'belief t(latest c: Float in 0..9)  never t(c) and c + 0.1 - 0.1 != c because "x"'
    assert verdict(agent(rule), "never", steps=3000) == "refuted"


def test_an_assumption_is_used_and_listed():
    rules = """belief t(latest c: Int)  belief u(latest c: Int)
      never t(a) and u(b) and a > b because "x" """
    assert verdict(agent(rules), "never", steps=3000) == "refuted"
    report = prove(
        agent(rules + ' assume not (t(a) and u(b) and a >= b) because "wired"'), steps=3000
    )
    assert report.verdict == "proved"
    assert any(line.endswith("holds: wired") for line in report.assumptions)


def test_a_pause_runs_handlers():
    text = doing("Work", BAD + "plan Work { body := STOP  on suspend := believe bad }")
    assert any("pause" in line for line in finding(text, "never").counterexample.lines)


def test_readings_in_a_pause_count_only_when_asked_for():
    text = doing(
        "await flow ; believe on ; await not flow ; forget on ; P",
        'belief flow  belief on  never on and not flow because "dry"',
    )
    found = finding(text, "never")
    assert found.verdict == "proved" and "Not proved for a pause" in found.reason
    assert verdict(text, "never", long_pauses=True) == "refuted"


def test_a_proof_that_holds_in_every_pause_assumes_nothing_of_them():
    report = Prover(bdi.loads(PROGRAMS["payouts"]).unit, Settings(steps=9000)).prove(["never"])
    assert report.verdict == "proved" and "pause" not in str(report)


def test_an_output_with_no_safe_value_outlasts_a_reset():
    text = doing(
        "believe armed ; true -> lamp ; STOP",
        'belief armed  output lamp: Bool {}  never sent lamp(true) and not armed because "x"',
    ).replace("{}", "SAFE")
    assert "reset" in Prover(bdi.loads(text.replace("SAFE", "")).unit).prove().counterexample.events
    assert verdict(text.replace("SAFE", "safe false"), "never") == "proved"


def test_a_goal_that_suspends_itself_is_not_proved_to_settle():
    text = doing("STOP", 'suspend G while running P because "busy"')
    assert verdict(text, "cycling") != "proved"


def test_without_z3_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    found = finding(PROGRAMS["kiln"], "never", steps=300)
    assert found.verdict == "unknown" and ".[prove]" in found.reason


def test_a_construct_that_is_not_listed_gives_unknown(monkeypatch):
    from plans.proving import unfollowed

    monkeypatch.delitem(unfollowed._FIELDS, "Believe")
    assert {each.verdict for each in prove(PROGRAMS["stock"]).findings} == {"unknown"}


@pytest.mark.slow
def test_no_generated_rule_that_a_run_breaks_is_proved():
    assert check_generated(20, 0)["rules broken"] > 3


@pytest.mark.slow
def test_no_mutant_that_a_run_breaks_is_proved():
    assert sum(check_mutants(p, 2, 0)["rules broken"] for p in (*PATHS, *PROVED_EXAMPLES)) > 3
