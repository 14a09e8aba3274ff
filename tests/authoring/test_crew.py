"""One program with numbered members, draws, functions and introspection, through every tool."""

import json

import msgspec
import pytest

from bdi.commands.lsp.completion import completions
from bdi.commands.lsp.hover import hover
from bdi.commands.lsp.meaning import definitions
from bdi.storage.journal.reader import Journal
from bdi.tools.view.recording import record
from bdi.tools.why.explainer import Explainer
from lang.formatting import format_text
from lang.highlight import BdiLexer
from tests.cli.shell import bdi, write
from tests.editors.test_meaning import at

CREW = """\
system Crew {
  for n in 1..3 {
    worker = Worker(n)
  }
}

agent Worker(n: Int) {
  belief roll(who: String, latest pips: Int)
  belief stop
  commit open_minded
  desire Busy(n) while not stop
  desire Lit while intending Busy(k) and running Work(k) and not running Work(0)
  intend Work(k) for Busy(k) when true
  intend Light for Lit when member(self, "Worker")
  plan Light := log upper("{self} is busy") ; STOP
  plan Work(k: Int) :=
    tell all roll(self, random(1, 6)) ; log sqrt(k) ; wait random(1s, 2s) ; Work(k)
}
"""


@pytest.fixture
def first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("crew.bdi", CREW)
    write("first.events", "at 0s\nat 10s sense worker3.stop\n")
    write("both.events", "at 0s\nat 10s sense worker3.stop\nat 20s\n")
    write("rest.events", "at 20s\n")
    done = bdi("run", "crew.bdi", "--events", "first.events", *FLAGS, "--journal", "run.db")
    assert done.status == 0, done.err
    return done


FLAGS = ("--seed", 5, "--json")


def test_a_run_resumes_from_a_snapshot_and_replays(first):
    assert bdi("compact", "run.db").status == 0
    rest = bdi("resume", "run.db", "--events", "rest.events", "--json")
    whole = bdi("run", "crew.bdi", "--events", "both.events", *FLAGS)
    assert first.records + rest.records == whole.records
    assert bdi("replay", "run.db").status == 0
    logged = [(r["agent"], r["message"]) for r in first.records if r["kind"] == "log"]
    assert {("worker2", "1.4142135623730951"), ("worker1", "WORKER1 IS BUSY")} < set(logged)


def test_why(first):
    lit = bdi("why", "run.db", "worker2.Lit").out
    assert "intending Busy(2)" in lit and "running Work(2)" in lit and "last deliberated" in lit
    assert "intending Busy(_) does not hold" in bdi("why", "run.db", "worker3.Lit").out
    unread = bdi("why", "run.db", "running Light", "--agent", "worker1")
    assert "running Light" in unread.out and "does not hold" not in unread.out


def test_the_viewer_and_the_graph(first):
    with Journal("run.db") as journal:
        page = msgspec.json.encode(record(journal, Explainer)).decode()
    assert "WORKER1 IS BUSY" in page and "running Work(2)" in page
    assert "desire not" in bdi("graph", "crew.bdi").out


def test_a_numbered_member_runs_alone(first):
    write("alone.events", 'at 0s expect running Light and member("worker3", _)\n')
    alone = bdi("run", "crew.bdi", "--agent", "Crew.worker2", "--events", "alone.events", *FLAGS)
    assert alone.status == 0, alone.err
    told = [r["text"] for r in first.records if (r["kind"], r["agent"]) == ("tell", "worker2")]
    assert [text for text in alone.texts if text.startswith("tell")] == told[:2]


def test_the_formatter_and_the_highlighter():
    assert format_text(CREW) == format_text(CREW.replace("\n    ", "\n")) == CREW
    words = 'intending Busy and running Work and running ; log "a" ; log(2) ; log -> c'
    keywords = [text for kind, text in BdiLexer().get_tokens(words) if "Keyword" in str(kind)]
    assert keywords == ["intending", "running", "log"]


def test_the_language_server():
    def marked(place):
        return at(CREW.replace(place.replace("‸", ""), place, 1))

    assert [each.kind for each in definitions(*marked("intending ‸Busy"))] == ["goal"]
    assert [each.kind for each in definitions(*marked("running ‸Work"))] == ["plan"]
    assert [each.kind for each in definitions(*marked("= ‸Worker"))] == ["agent"]
    assert "`sqrt(x)`" in hover(*marked("‸sqrt"))
    assert "record" in hover(*marked("‸log sqrt"))
    assert {"Busy", "Lit"} <= completions(*marked("intending ‸Busy")).keys()
    assert "starts_with" in completions(*marked("log ‸upper"))


@pytest.mark.parametrize(
    ("steps", "rules", "verdict"),
    [
        ("if random(1, 1000000) = 7 { believe bad }", "", "unknown"),
        ("x <- i ; if sin(x) > 0.99 { believe bad }", "", "refuted"),
        ("believe n(4)", "law l = n(x) and sqrt(x) = 2 => bad", "refuted"),
        ("await running P ; believe bad", "", "refuted"),
        ('x <- i ; log "{x}" ; log 3', "", "proved"),
        ("x <- i ; try { log 1 / x } else { believe bad }", "", "refuted"),
        ('if member("b2", "B") { tell all hit }', "", "refuted"),
        ('if member("b3", "B") { tell all hit }', "", "proved"),
    ],
)
def test_the_prover_claims_only_what_it_follows(tmp_path, steps, rules, verdict):
    text = f"""agent A {{ belief bad  belief n(x: Int)  input i: Int in 0..20  {rules}
        fact n(0)  commit blind  desire G  intend P for G when true  plan P := {steps}
        plan Spare := believe bad  never bad because "bad" }}
      agent B {{ belief hit  belief x  sensed x  never hit and self = "b2" because "hit" }}
      system S {{ a = A  for n in 1..2 {{ b = B }} }}"""
    report = json.loads(bdi("prove", write(tmp_path / "a.bdi", text), "--json").out)
    verdicts = {each["verdict"] for each in report["properties"] if each["property"] == "never"}
    assert verdicts - {"proved"} == {verdict} - {"proved"}
