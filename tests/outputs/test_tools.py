"""`sent`, `drive`, `keeps` and `shared` in why, the journal, the viewer and an editor."""

import pytest
from pygments.token import Keyword

import bdi
from bdi.commands.lsp.completion import completions
from bdi.commands.lsp.hover import hover
from bdi.commands.lsp.meaning import definitions
from bdi.storage.journal.reader import Journal
from bdi.tools.graph.graph import Graph
from bdi.tools.view.recording import record
from bdi.tools.why.explainer import Explainer
from bdi.tools.why.history import why_in_journal
from experts.proofs.nodes import breadth_first
from lang.formatting import format_text
from lang.highlight import BdiLexer
from tests.editors.test_meaning import at
from tests.outputs.support import start, texts

UNIT = """\
agent Unit {
  belief low(t: String)
  belief hold
  belief leak
  output steam: Int safe 0 restore
  output valve(tag: String): Bool safe false
  output horn: Bool safe false
  drive valve(t) = true while low(t) and sent steam(0)
  drive horn = true while leak or (sent horn(true) and not hold)
  law busy = sent steam(s) and s > 0 => busy
  never busy and sent horn(true) because "alarm"
  commit single_minded
  desire Hot
  suspend Hot while hold because "held"
  intend Heat for Hot when true uses steam keeps vessel
  plan Heat := 50 -> steam ; STOP
}

system Plant { shared vessel  a = Unit  b = Unit }
"""


def unit(*args):
    return bdi.loads(UNIT, agent="Unit").start(*args)


def test_why_says_who_sent_a_value_or_took_it_away():
    agent = unit()
    agent.step(0, [("low", "a")])
    assert "sent steam(50)  -- sent at 0s by Heat for Hot" in agent.why("busy")
    agent.step(1, ["hold"])
    assert "sent at 1s, as Heat for Hot was suspended: held" in agent.why("steam")


def test_why_follows_a_driven_key_into_its_rule():
    agent = unit()
    agent.step(0, [("low", "a")])
    assert "it lacks sent steam(0)" in agent.why('sent valve("a", true)')
    agent.step(1, ["hold"])
    assert 'low("a")  -- from sensor' in agent.why('valve("a")')
    other = agent.why('not sent valve("b", true)')
    assert "nothing has been sent" in other and 'it lacks low("b")' in other


def test_the_proof_of_a_latch_has_no_cycle():
    agent = start("""belief fire  output horn: Bool safe false
      drive horn = true while fire or sent horn(true)""")
    agent.step(0, ["fire"])
    agent.step(1, retract=["fire"])
    nodes = breadth_first(agent.why("horn").root)
    assert [node.kind for node in nodes] == ["sent", "rule", "sent"]
    assert not nodes[-1].children


def test_why_names_the_member_that_keeps_a_shared_resource():
    agent = bdi.loads(UNIT).start()
    agent.step(0)
    (node,) = [n for n in breadth_first(agent.why("b.Hot").root) if n.kind == "resource"]
    assert (node.text, node.children) == ("vessel is kept by Heat for a.Hot", [])


def test_a_refusal_words_sent_as_it_was_written():
    agent = start("""output valve(t: String): Bool safe false
      action open(t: String) requires sent valve(t, false)
      desire G  intend P for G  plan P := true -> valve("a") ; do open("a")""")
    (refusal,) = texts(agent.step(0), "refuse")
    assert refusal.endswith('(sent valve("a", false) does not hold)')


def test_a_journal_replays_and_explains_a_write_and_an_interlock(tmp_path):
    path = tmp_path / "run.db"
    with unit(path) as agent:
        agent.step(0)
        assert agent.step(2, ["leak"]).ended
    assert bdi.replay(path).ok
    assert "start Heat for Hot" in why_in_journal(path, "busy", at=1)
    assert "leak  -- from sensor at 2s" in why_in_journal(path, "never")


def test_the_viewer_shows_sent_and_never_a_withheld_write(tmp_path):
    with unit(tmp_path / "run.db") as agent:
        agent.step(0, ["hold", ("low", "a")])
        agent.step(1, retract=["hold"])
        agent.step(2, ["leak"])
    with Journal(tmp_path / "run.db") as journal:
        (shown,) = record(journal, Explainer)["agents"]
    tracks = {each["name"]: each["spans"] for each in (*shown["outputs"], *shown["relations"])}
    assert tracks["sent steam"]["0"] == ["0", "50", "0"]
    assert tracks["valve"]["1"][:2] == ["true", "false"]
    assert "true" not in tracks["horn"]["0"] + tracks["sent horn"]["0"]


def test_an_upgrade_moves_only_what_its_drive_rules_change():
    agent = unit()
    agent.step(0, ["hold", ("low", "a"), ("low", "b")])
    narrower = UNIT.replace("while low(t)", 'while low(t) and t != "b"')
    step = agent.upgrade(bdi.loads(narrower, agent="Unit"))
    assert step.outputs == [(("valve", "b"), False)]


def test_the_graph_leads_through_an_output():
    arrows = {(a.tail.name, a.head.name, a.label) for a in Graph(unit().program.unit).arrows}
    assert {("steam", "valve", "drive"), ("steam", "busy", ""), ("Heat", "steam", "")} <= arrows
    assert ("Hot", "Heat", "intend, uses steam, keeps vessel") in arrows


@pytest.mark.parametrize(
    "marked", ["drive ‸valve(", "drive ‸horn", "sent ‸steam(0)", "uses ‸steam"]
)
def test_an_editor_finds_the_output(marked):
    place = at(UNIT.replace(marked.replace("‸", ""), marked, 1))
    assert [symbol.kind for symbol in definitions(*place)] == ["output"]


@pytest.mark.parametrize("word", ["sent", "drive", "restore", "keeps", "shared"])
def test_an_editor_knows_the_word(word):
    assert hover(*at(UNIT.replace(f" {word}", f" ‸{word}", 1)))
    assert (Keyword, word) in BdiLexer().get_tokens(UNIT)


def test_an_editor_offers_outputs_after_sent():
    place = at(UNIT.replace("sent steam(0)", "sent ‸steam(0)"))
    assert completions(*place).keys() & {"steam", "valve", "horn", "leak"} == {
        "steam",
        "valve",
        "horn",
    }


def test_the_formatter_keeps_the_layout():
    assert format_text(UNIT.replace("drive horn = ", "drive  horn=")) == UNIT
