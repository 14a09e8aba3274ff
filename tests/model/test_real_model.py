"""Runs when BDI_TEST_MODEL_URL names an OpenAI-compatible server with a real model behind it."""

import os

import pytest

import bdi
from bdi.models import resolve
from tests.model.support import ROOT, Session

URL = os.environ.get("BDI_TEST_MODEL_URL")


@pytest.mark.slow
@pytest.mark.skipif(not URL, reason="BDI_TEST_MODEL_URL is not set")
def test_a_real_model_ends_within_the_rating_and_the_run_replays(tmp_path):
    name = os.environ.get("BDI_TEST_MODEL", "small")
    model = resolve(name, URL, timeout=300, settings={"temperature": 0, "max_tokens": 80})
    program = bdi.load(ROOT / "benchmarks" / "model_corrections.bdi")
    facts = [("rating", 1450), ("wish", 2000)]
    session = Session(program, facts, model=model, journal=tmp_path / "run.db")
    session.agent.wait()
    assert session.verdicts[-1] == "sound"
    (speed,) = session.agent.query("speed(rpm) from model")
    assert 0 < speed["rpm"] <= 1450
    assert all(r.tokens_in and r.tokens_out and r.seconds for r in session.all("response"))
    session.agent.close()
    assert bdi.replay(tmp_path / "run.db").ok
