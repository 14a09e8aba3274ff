"""The example's theory against an outside validator's verdicts on plans that GPT-4 wrote."""

import json
import re

import pytest

from tests.model.support import EXAMPLES, ROOT, Session

DATA = ROOT.parent / "shared" / "data" / "blocksworld.jsonl"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="the PlanBench data is not here")


def solve(problem):
    facts = [("on", *pair) for pair in problem["on"]]
    facts += [("wanted", *pair) for pair in problem["goal"]]
    session = Session((EXAMPLES / "blocksworld" / "blocksworld.bdi").read_text(), facts)
    for attempt in problem["rounds"]:
        assert not session.all("output")
        columns = "action", "block", "support"
        moves = [dict(zip(columns, move, strict=False)) for move in attempt["plan"]]
        session.answer({"solution": [{"moves": moves}]})
    return session


def test_the_theory_agrees_on_every_plan_and_only_solved_problems_move_the_arm():
    plans = accepted = 0
    for problem in map(json.loads, DATA.read_text().splitlines()):
        session = solve(problem)
        for attempt, verdict in zip(problem["rounds"], session.all("verdict"), strict=True):
            assert (verdict.verdict == "sound") == attempt["valid"]
            steps = {int(n) for n in re.findall(r"step (\d+)", verdict.because)}
            assert steps == {attempt["first_bad_step"]} - {None}
            plans += 1
        last = problem["rounds"][-1]
        assert len(session.all("output")) == (len(last["plan"]) if last["valid"] else 0)
        accepted += session.agent.holds("solution(_)")
    assert (plans, accepted) == (257, 38)
