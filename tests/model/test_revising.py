"""`revise all` and `repeatable`, and journals from before them."""

import shutil
from pathlib import Path

import pytest

import bdi
from tests.model.support import PUMPS, Session, duty
from tests.model.test_tools import use

LOOP = """
theory Any { def outcome(text: String) }
agent Clerk {
  belief outcome(text: String)
  action look(n: Int)
  action poll(n: Int) repeatable
  prompt Task { text "Work." answer outcome judged by Any tools look, poll steps 20 }
  commit blind
  desire Done
  intend Work for Done when true
  plan Work := _ <- ask Task
}
"""


def calls_made(script):
    """A digit is a call of `look`, and a dot one of `poll`."""
    session = Session(LOOP, actions={"look": lambda n: None, "poll": lambda n: None})
    session.answer(*[use("poll", n=0) if c == "." else use("look", n=int(c)) for c in script])
    return session, "".join(str(call.args[0] or ".") for call in session.all("call"))


@pytest.mark.parametrize(
    ("script", "made"),
    [
        ("11", "1"),
        ("121", "121"),
        ("121212", "121"),
        ("123123", "12312"),
        ("12341234", "1234123"),
        ("1234512345", "1234512345"),
        ("....", "...."),
        (".1.1.", ".1.."),
    ],
)
def test_a_call_that_closes_a_cycle_is_not_run_unless_it_is_repeatable(script, made):
    assert calls_made(script)[1] == made


def test_the_model_is_told_of_a_cycle():
    session, _ = calls_made("1212")
    told = "That repeats a cycle of 2 calls, so it was not run again. Last time, look(2) is done"
    assert session.last("ask").messages[-1][1] == f"Observation: {told}"


@pytest.mark.parametrize(("clause", "standby"), [("", "P2"), ("revise all", "P3")])
def test_revise_all_takes_the_corrected_answer_whole(clause, standby):
    session = Session(PUMPS.replace("ATTEMPTS", f"2 {clause}").replace("BUDGET", ""))
    session.answer(duty(2000, "P2"))
    assert ("unchanged" in session.last("ask").messages[-1][1]) == (not clause)
    session.answer(duty(1400, "P3"))
    assert session.agent.query("standby(p)") == [{"p": standby}]


def test_the_new_words_are_still_names():
    bdi.loads("""
    theory Any { def all(n: Int) }
    agent A {
      belief all(n: Int) belief revise belief repeatable
      action act requires repeatable repeatable
      prompt P { text "?" given repeatable, revise answer all judged by Any revise all }
    }""")


def test_the_new_clauses_are_refused_out_of_place():
    with pytest.raises(bdi.ProgramError, match="`belief` cannot have `repeatable`"):
        bdi.loads("agent A { belief b(n: Int) repeatable }")
    with pytest.raises(bdi.ProgramError, match="`revise all` is given twice"):
        bdi.loads(LOOP.replace("steps 20", "revise all revise all"))


def test_a_journal_of_the_first_edition_replays_as_it_was_recorded(tmp_path):
    """It has bare refusals, a cycle that was run, and a draft in [THINK] that was believed."""
    path = shutil.copy(Path(__file__).parent / "fixtures/edition-1.db", tmp_path)
    records = []
    assert bdi.replay(path, on_record=records.append).ok
    assert [r.args[0] for r in records if r.kind == "call"] == [1, 2, 1, 2]
    assert next(r.observation for r in records if r.kind == "observation").endswith(": refused")
    assert '+outcome("draft")' in [r.text for r in records]
