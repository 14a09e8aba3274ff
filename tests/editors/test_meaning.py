"""What the language server makes of a place in a file. `‸` marks the cursor."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bdi.commands.lsp.completion import completions
from bdi.commands.lsp.hover import hover
from bdi.commands.lsp.keywords import MEANINGS
from bdi.commands.lsp.meaning import definitions
from bdi.commands.lsp.project import Project
from lang.syntax.table import table
from tests.editors.test_formatting import EVERYTHING


def at(text):
    project, lines = Project(), text[: text.index("‸")].split("\n")
    project.unsaved["/a.bdi"] = text.replace("‸", "")
    return project, "/a.bdi", (len(lines), len(lines[-1]) + 1)


def in_everything(marked):
    assert marked.replace("‸", "") in EVERYTHING
    return at(EVERYTHING.replace(marked.replace("‸", ""), marked, 1))


@pytest.mark.parametrize(
    ("use", "kind", "declared"),
    [
        ("m < ‸limit", "const", "limit = 8"),
        ("pump: ‸Percent", "type", "Percent = Float"),
        (") : ‸Pipes", "theory", "Pipes {"),
        ("not ‸served(t)", "conclusion", "served(t) cite"),
        ("when ‸feeds(p, t", "belief", "feeds(pump: String"),
        ("while ‸low(t)", "conclusion", "low(t)"),
        ("refute ‸shift(", "belief", "shift(pump: String"),
        ("when ‸breached because", "belief", "breached"),
        ("intend ‸Fill(", "plan", "Fill(t: String) {"),
        ("achieved ‸Filled", "goal", "Filled(t: String) while"),
        ("achieve ‸Rested", "goal", "Rested when proposed"),
        ("(‸Relay(parts", "plan", "Relay(source"),
        ("Relay(‸parts", "input", "parts: Int"),
        ("80 -> pump‸", "output", "pump: Percent"),
        ("uses ‸pump", "output", "pump: Percent"),
        ("do ‸weigh", "action", "weigh(crate"),
        ("ask ‸Rota", "prompt", "Rota(day"),
        ("attend ‸Storm", "focus", "Storm"),
        ("tell ‸peer", "parameter", "peer: String"),
        ("tell peer ‸note", "belief", "note(text"),
        ("min(‸w, 100)", "variable", "w <- do"),
        ("Plan {‸day}", "parameter", "day: String"),
        ("and ‸r > 0", "variable", "r) and r > 0"),
        ("north = ‸Station", "agent", "Station(peer"),
    ],
)
def test_a_name_leads_to_its_declaration(use, kind, declared):
    (symbol,) = definitions(*in_everything(use))
    line = symbol.outline.lines[symbol.span.line - 1]
    assert (symbol.kind, line[symbol.span.column - 1 :].startswith(declared)) == (kind, True)


def test_a_variable_may_share_its_name_with_a_belief():
    text = "agent A { belief made(n: Int) plan P(made: Int) := forget made(made) }"
    uses = (text.replace("made(made", mark) for mark in ("‸made(made", "made(‸made"))
    assert [definitions(*at(use))[0].kind for use in uses] == ["belief", "parameter"]


def test_a_plan_outside_its_agent_sees_that_agent_and_no_other():
    text = "agent A { belief a }\nagent B { belief a }\nplan P : B := believe ‸a"
    assert [symbol.block for symbol in definitions(*at(text))] == ["B"]


def test_hover_shows_every_rule_of_a_goal_and_a_line_on_a_keyword():
    goal = hover(*in_everything("for ‸Filled"))
    assert all(f"\n{word} Fill" in goal for word in ("desire", "intend", "achieved", "impossible"))
    assert hover(*in_everything("‸await mode")) == MEANINGS["await"]
    assert hover(*in_everything("commit ‸blind")) == MEANINGS["blind"]
    assert hover(*in_everything("Fill(t: String) ‸{")) is None
    assert set(MEANINGS) - table().keywords == {
        "blind",
        "single_minded",
        "open_minded",
        "[]",
        "||",
        "??",
    }


def test_a_comment_cannot_leave_its_code_block():
    shown = hover(*at("agent A {\n  -- ``` ![](x)\n  belief ‸a\n}"))
    assert shown == "````bdi\n-- ``` ![](x)\nbelief a\n````\nbelief, in `A`"


HEAD = """const top = 1
agent A {
  belief level(m: Float)  law low = level(0) => low
  input parts: Int  output valve: Bool  action beep
  desire Full  plan Idle := STOP
"""


@pytest.mark.parametrize("tail", ["", "\n}"], ids=["unclosed", "closed"])
@pytest.mark.parametrize(
    ("typed", "offered", "left_out"),
    [
        ("plan P := do ‸", "beep", "level Idle await"),
        ("plan P := true -> v‸", "valve", "parts level"),
        ("plan P := x <- ‸", "parts do ask", "valve belief"),
        ("plan P := believe ‸", "level", "low beep"),
        ("plan P(n: Int) := await level(m) ; if ‸", "n m low level top", "Idle belief"),
        ("plan P := SKIP ; ‸", "Idle await STOP", "Full"),
        ("intend Idle for ‸", "Full", "Idle level"),
        ("intend Idle for Full ‸", "when uses worth", "level await"),
        ("belief b(x: ‸", "Int String", "level"),
        ("commit ‸", "blind open_minded", "level"),
        ("bel‸", "belief desire when", "level await"),
        ("-- ‸", "", "belief level"),
        ('fact level("‸', "", "top level"),
    ],
)
def test_completion_fits_the_place(typed, offered, left_out, tail):
    words = set(completions(*at(f"{HEAD}  {typed}{tail}")))
    assert set(offered.split()) <= words
    assert not set(left_out.split()) & words


@settings(max_examples=30)
@given(st.integers(0, len(EVERYTHING)), st.integers(0, 40))
def test_any_place_in_a_damaged_file_has_an_answer(place, removed):
    where = at(f"{EVERYTHING[:place]}‸{EVERYTHING[place + removed :]}")
    assert all(word.isidentifier() for word in completions(*where))
    assert bool(hover(*where)) >= bool(definitions(*where))
