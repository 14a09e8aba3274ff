import re
from pathlib import Path

import pytest

import bdi as api
from tests.cli.shell import bdi

RAW = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u202e]")


@pytest.mark.parametrize("text", ["a\x7fb", "a\x9b\x1b\u2028\u202eb"])
def test_none_is_written_raw_and_an_export_gives_the_text_back(text):
    Path("desk.bdi").write_text("agent Desk { belief note(text: String) }")
    with api.load("desk.bdi").start("run.db") as agent:
        agent.step(sense=[("note", text)])
        agent.feedback(1, text)
    for line in (
        "export run.db --events",
        "export run.db --events --json",
        "export run.db --feedback",
        "replay run.db",
        "replay run.db --json",
        "status run.db --beliefs --json",
        "why run.db note(t)",
    ):
        out = bdi(*line.split()).out
        assert (
            RAW.search(out),
            any(f"a\\{form}{ord(text[1]):x}" in out for form in ("u00", "x")),
        ) == (None, True), line
    assert bdi("view", "run.db").status == 0
    assert not RAW.search(Path("run.html").read_text())
    bdi("export", "run.db", "--events", "-o", "again.events")
    bdi("run", "desk.bdi", "--events", "again.events", "--journal", "again.db")
    assert api.journal.state_at("again.db").run.query("note(t)") == [{"t": text}]
