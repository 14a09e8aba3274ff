import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import bdi
from bdi.memory import Memory
from tests.model.support import Session

LIBRARY = """
theory T { def found(topic: String, ok: Bool)  law no = found(_, false) => gap("found", "no") }
agent Librarian {
  belief topic(name: String) belief found(topic: String, ok: Bool)
  action search(words: String) : String
  prompt Study(t: String) { text "{t}" answer found(t, _) judged by T
    tools search steps 2 recall 3 }
  commit single_minded
  desire Studied(t: String) while topic(t)
  intend Read(t) for Studied(t) when true
  plan Read(t: String) := _ <- ask Study(t)
}
"""


def scholar(question):
    (topic,) = question.args
    answer = {"found": [{"ok": "wrong" not in topic}]}
    return {"state": {"knowledge": f"about {topic}"}, "action": {"answer": answer}}


def study(*topics, **host):
    session = Session(LIBRARY, model=scholar, **host)
    for topic in topics:
        session.agent.step(sense=[("topic", topic)])
        session.agent.wait()
    session.agent.close()
    return session


def test_the_three_most_similar_summaries_are_recalled_across_runs_and_journaled(tmp_path):
    memory = tmp_path / "memory.db"
    study("red pump seal", "pump noise", "old kiln", "tax law", "pumps of the north", memory=memory)
    study("red pump seal leak wrong", "red kiln door paint colour chart", "bees", memory=memory)
    session = study("red pump seal leak", memory=memory, journal=tmp_path / "run.db")
    memories = session.last("recalled").memories
    assert len(memories) == 3
    assert memories[0] == "about red pump seal"
    assert not any("wrong" in text or "tax" in text for text in memories)
    assert "- about red pump seal" in session.last("ask").messages[-1][1]
    memory.unlink()
    assert bdi.replay(tmp_path / "run.db").ok


def test_with_no_file_a_run_recalls_its_own_loops():
    session = study("pump seal", "pump noise")
    assert [r.memories for r in session.all("recalled")] == [(), ("about pump seal",)]


def test_an_embedding_finds_what_shares_no_word_and_is_computed_once():
    embedded = []

    def embed(text):
        embedded.append(text)
        return [float("cat" in text or "kitten" in text), float("dog" in text), 0.1]

    session = study("dog", "cat", "kitten", memory=Memory(embed=embed))
    assert session.last("recalled").memories == ("about cat", "about dog")
    assert embedded.count("dog\nabout dog") == 1


def test_a_failing_embedding_does_not_stop_the_ask():
    with pytest.warns(RuntimeWarning, match="nothing was recalled"):
        session = study("cat", memory=Memory(embed=lambda text: [float("nan")]))
    assert session.verdicts == ["sound"]


def test_a_task_is_words_and_never_a_query():
    memory = Memory()
    memory.remember("near the pump", "found")
    memory.remember("near the pump", "found")
    assert memory.recall('NEAR("pump" *) OR summary: \0 _ -', 3) == ("found",)
    assert memory.recall("?!", 3) == ()


def test_the_first_format_still_opens(tmp_path):
    path = shutil.copy(Path(__file__).parent / "fixtures" / "memory-1.db", tmp_path)
    with closing(Memory(path)) as memory:
        assert memory.recall("people in France", 1) == ("France 68",)
    with closing(Memory(path, embed=lambda text: [1, 0], embedding="axes")) as memory:
        assert memory.recall("anything", 2) == ("France 68", "Germany 84")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 3", "needs a newer bdi"),
        ("PRAGMA application_id = 7", "other kind of database"),
        (None, "not a database"),
    ],
)
def test_another_file_is_named_as_such_and_left_alone(tmp_path, script, message):
    path = tmp_path / "memory.db"
    Memory(path).close()
    if script is None:
        path.write_text("my notes\n" * 50)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.execute(script)
    before = path.read_bytes()
    with pytest.raises(bdi.InputError, match=message):
        Memory(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("embed", [None, lambda text: [1.0]])
def test_a_run_recalls_only_what_its_tenant_found(embed):
    memory = Memory(embed=embed)
    study("pump seal", memory=memory, tenant="north")
    study("pump noise", memory=memory)
    assert study("pump seal", memory=memory, tenant="south").last("recalled").memories == ()
    for tenant in ("north", "south"):
        assert memory.for_tenant(tenant).recall("pump", 3) == ("about pump seal",)
    assert memory.recall("pump", 3) == ("about pump noise",)


def test_summaries_of_the_first_format_are_no_tenants_until_they_are_given_to_one(tmp_path):
    path = shutil.copy(Path(__file__).parent / "fixtures" / "memory-1.db", tmp_path)
    with closing(Memory(path)) as memory:
        assert memory.for_tenant("north").recall("France", 1) == ()
        memory.give_to("north")
    with closing(Memory(path)) as memory:
        assert memory.for_tenant("north").recall("France", 1) == ("France 68",)
        assert memory.recall("France", 1) == ()


def test_a_read_only_file_of_the_first_format_is_read_as_it_is(tmp_path, monkeypatch):
    path = Path(shutil.copy(Path(__file__).parent / "fixtures" / "memory-1.db", tmp_path))
    before, connect = path.read_bytes(), sqlite3.connect

    def read_only(place, *args, **options):  # permissions would not stop root
        return connect(f"file:{place}?mode=ro" if place == path else place, *args, uri=True)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    with closing(Memory(path)) as memory:
        assert memory.recall("France", 1) == ("France 68",)
        with pytest.raises(bdi.InputError, match="readonly"):
            memory.remember("Spain", "48")
    assert path.read_bytes() == before


def test_the_second_format_opens(tmp_path):
    path = shutil.copy(Path(__file__).parent / "fixtures" / "memory-2.db", tmp_path)
    with closing(Memory(path)) as memory:
        assert memory.recall("discount", 2) == ("none agreed",)
        assert memory.for_tenant("north").recall("discount", 2) == ("17 percent",)
