"""Runs when BDI_TEST_MODEL_URL names an OpenAI-compatible server with a real model behind it."""

import os

import pytest

import bdi
from bdi.models import resolve
from tests.model.support import ROOT, Session

URL = os.environ.get("BDI_TEST_MODEL_URL")


@pytest.mark.slow
@pytest.mark.skipif(not URL, reason="BDI_TEST_MODEL_URL is not set")
def test_only_speeds_within_the_rating_are_believed_and_the_runs_replay(tmp_path):
    name = os.environ.get("BDI_TEST_MODEL", "small")
    model = resolve(name, URL, timeout=300, settings={"temperature": 0, "max_tokens": 80})
    program = bdi.load(ROOT / "benchmarks" / "model_corrections.bdi")
    outcomes = []
    for rating, wish in [(960, 1200), (2800, 3500), (1450, 2000)]:
        journal = tmp_path / f"{rating}.db"
        session = Session(
            program, [("rating", rating), ("wish", wish)], model=model, journal=journal
        )
        session.agent.wait()
        outcomes.append(session.verdicts[-1])
        believed = [row["rpm"] <= rating for row in session.agent.query("speed(rpm) from model")]
        assert believed == ([True] if outcomes[-1] == "sound" else [])
        assert all(r.tokens_in and r.tokens_out and r.seconds for r in session.all("response"))
        assert "correction malformed *" not in session.texts("correction")
        session.agent.close()
        assert bdi.replay(journal).ok
    # A small model misses some, and which ones differs between machines.
    assert "sound" in outcomes
