"""The API as people call it before they have read its page."""

import asyncio
from collections import deque

import pytest

import bdi

LAMP = bdi.loads("""
agent Lamp {
  belief dusk
  output lit: Bool safe false
  action ring
  commit single_minded
  desire Lit
  intend Light for Lit when true
  plan Light := true -> lit ; await dusk ; do ring
}
""")


def test_a_bare_first_step_starts_the_agent():
    assert LAMP.start().step().outputs == [("lit", True)]


@pytest.mark.parametrize("kind", [list, deque])
def test_a_callback_of_one_argument_gets_each_output_as_a_pair(kind):
    seen = kind()
    with LAMP.start(on_output=seen.append) as agent:
        agent.step(at=0)
    assert list(seen) == [("lit", True), ("lit", False)]


def test_a_callback_that_can_take_no_output_is_refused_before_the_run():
    with pytest.raises(bdi.InputError, match="a name and a value"):
        LAMP.start(on_output=lambda: None)


def test_a_cancellation_out_of_an_action_fails_only_its_plan():
    def ring():
        raise asyncio.CancelledError

    step = LAMP.start(actions={"ring": ring}).step(sense=["dusk"])
    assert "fail Light for Lit (CancelledError)" in [record.text for record in step.records]


@pytest.fixture
def stopped(tmp_path):
    agent = LAMP.start(tmp_path / "run.db", seed=7)
    agent.step(at=1)
    agent.detach()
    return agent.journal


def test_a_resume_may_repeat_the_seed_but_not_change_it(stopped):
    with pytest.raises(bdi.InputError, match="is 7"):
        bdi.resume(stopped, seed=8)
    assert bdi.resume(stopped, seed=7).close().outputs == [("lit", False)]


def test_a_run_moves_to_the_real_clock_only_by_taking_a_step_on_it(stopped):
    bdi.resume(stopped, clock="real").detach()
    assert bdi.tell(stopped, "dusk").records[0].at == 1
    agent = bdi.resume(stopped, clock="real")
    agent.step(retract=["dusk"])
    agent.detach()
    assert bdi.status(stopped).clock == "real"
