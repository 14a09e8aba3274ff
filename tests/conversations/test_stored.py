"""A stored run with a conversation, attempts and pending confirmations. `stored.py` made it."""

import shutil

import bdi
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import Rebuild
from tests.conversations.stored import JOURNAL


def test_the_snapshot_alone_holds_both_confirmations(tmp_path):
    with Journal(shutil.copy(JOURNAL, tmp_path / "run.db")) as journal:
        run = Rebuild(journal, step=0).run
    waiting = [(call.args, run.is_attempting(call.id)) for call in run.calls.values()]
    assert waiting == [(("W2",), True), (("W1",), False)]
    assert all(call.confirming for call in run.calls.values())


def test_the_journal_replays_and_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(JOURNAL, "run.db")
    assert bdi.replay("run.db").ok
    cancelled, asked = [], []
    actions = {"cancel": lambda id: cancelled.append(id) or 30}

    def model(question):
        asked.append(question.messages)
        return "Done."

    with bdi.resume("run.db", actions=actions, model=model) as agent:
        attempt, call = agent.pending
        assert cancelled == [] and agent.conversations[0]["waiting"]
        agent.approve(attempt)
        assert (agent.outcome(attempt.id).status, agent.outcome(attempt.id).result) == ("done", 30)
        agent.approve(call)
        agent.wait()
    assert cancelled == ["W2", "W3"]
    told = {
        role: [m["content"] for m in asked[-1] if m["role"] == role] for role in ("user", "tool")
    }
    assert told["user"][0] == "Hello." and told["user"][-2:] == ["Cancel W1.", "And W3."]
    assert len(told["tool"]) == 4 and "not that one" in told["tool"][1]
    assert bdi.replay("run.db").ok
