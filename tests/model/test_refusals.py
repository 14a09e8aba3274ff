import pytest

import bdi
from tests.model.support import Session
from tests.model.test_tools import use

DESK = """
theory Any { def outcome(text: String) }
agent Clerk {
  belief outcome(text: String) belief ceiling(latest most: Int) belief customer(id: String)
  belief frozen(why: String) belief open
  fact ceiling(25), frozen("audit")
  law small = ceiling(m) and m < 10 => cautious
  action refund(amount: Int) REQUIRES
  prompt Task { text "Refund." answer outcome judged by Any tools refund }
  commit blind
  desire Done
  intend Work for Done when true
  plan Work := _ <- ask Task
}
"""
OVER = "amount <= most is false (90 <= 25), given ceiling(25)"
CAPPED = "requires ceiling(most) and amount <= most"


@pytest.mark.parametrize(
    ("requires", "why"),
    [
        (CAPPED, OVER),
        (f"requires customer(_) {CAPPED}", f"customer(_) does not hold; {OVER}"),
        ("requires not frozen(_)", "frozen(_) holds, and must not"),
        (
            "requires open or amount < 5",
            "no alternative holds (open does not hold; amount < 5 is false (90 < 5))",
        ),
        (
            "requires cautious",
            "cautious does not hold (m < 10 is false (25 < 10), given ceiling(25))",
        ),
        ("requires held 5s ceiling(_)", "held 5s ceiling(_) does not hold"),
        ("requires ceiling(_) from human", "ceiling(_) from human does not hold"),
    ],
)
def test_the_model_and_the_journal_are_told_what_is_lacking(requires, why, tmp_path):
    session = Session(DESK.replace("REQUIRES", requires), journal=tmp_path / "run.db")
    session.answer(use("refund", amount=90))
    session.agent.close()
    assert not session.all("call")
    assert session.last("refuse").because == why
    assert session.last("observation").observation == f"refund(90) failed: refused: {why}"
    assert bdi.replay(tmp_path / "run.db").ok


def test_a_refusal_after_an_approval_is_explained_too():
    session = Session(DESK.replace("REQUIRES", f"{CAPPED} needs approval"))
    session.answer(use("refund", amount=20))
    session.agent.step(sense=[("ceiling", 10)])
    session.agent.approve("refund")
    assert "(20 <= 10), given ceiling(10)" in session.last("observation").observation
