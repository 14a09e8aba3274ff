from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from lang import formatting
from lang.diagnostics import ProgramError, Reporter
from lang.formatting import format_text
from lang.syntax.parser import parse
from lang.syntax.table import table
from lang.syntax.tokens import ASCII
from tests.core.generated import Generator

ROOT = Path(__file__).parents[2]
EVERYTHING = (ROOT / "tests/lang/everything.bdi").read_text(encoding="utf-8")
EXAMPLES = sorted(ROOT.glob("examples/**/*.bdi"))


def parsed(text):
    report = Reporter()
    result = parse(text, "<text>", report)
    return None if report.errors else result


def assert_formats_soundly(text, spelling):
    result = format_text(text, spelling=spelling)
    before, after = parsed(text), parsed(result)
    assert after.tree.shape() == before.tree.shape()
    assert [c.text for c in after.comments] == [c.text.rstrip() for c in before.comments]
    assert format_text(result, spelling=spelling) == format_text(result) == result


GAPS = [" "] * 12 + ["", "", "\t ", "\n", "\n\n\n   ", " -- note ∧ \n", '\n--"own" line\n\n']
spellings = st.sampled_from([None, "ascii", "unicode"])
random_agents = st.integers(0, 2**32).map(
    lambda n: Generator(n).agent().replace("RECONSIDER", "bold")
)


@settings(max_examples=20)
@given(st.just(EVERYTHING) | random_agents, st.randoms(use_true_random=True), spellings)
def test_any_layout_keeps_its_tree_and_comments_and_settles_at_once(text, random, spelling):
    pieces = []
    for token in parsed(text).tokens:
        gap = random.choice(GAPS)
        pieces += [token.text, gap or ("" if token.text in "({,;" else " ")]
    scrambled = "".join(pieces)
    assume(parsed(scrambled))
    assert_formats_soundly(scrambled, spelling)


# Words that are keywords elsewhere, and signs that could join into other symbols.
names = st.sampled_from([*sorted(filter(str.islower, table().keywords)), "x", "interrupt", "größe"])
expressions = st.recursive(
    names | st.sampled_from(["1", ".5", "5s", '"a -- b"', '"""x\n  ∧ y"""', "_", "B(self) p"]),
    lambda inner: st.one_of(
        st.builds("{}{}".format, st.sampled_from(["- ", "+", "¬", "not "]), inner),
        st.builds("({}{}{})".format, inner, st.sampled_from(["- ", "<-", "≤", "∧", " or "]), inner),
        st.builds("{} ({} , {})".format, names, inner, inner),
        st.builds("count ({}|{})".format, inner, inner),
    ),
    max_leaves=5,
)
FORMS = [
    "plan P≔fail△await {0}",
    "plan P:={1}→{2} □ {2}←{2};wait {1} interrupt {2}<-c",
    "law {2}:∀ a,{0}⇒{2}",
    "desire G while {0} reachable by [ ] priority {1}",
    "belief {2}(latest {2}:Int in -1..- 2) expires {1}",
    "never {2} from sensor:{2} trust w ∧ {0}",
]


@settings(max_examples=300)
@given(st.sampled_from(FORMS), expressions, expressions, names, spellings)
def test_soft_keywords_and_signs_survive(form, first, second, name, spelling):
    text = f"agent A{{{form.format(first, second, name)}}}"
    assume(parsed(text))
    assert_formats_soundly(text, spelling)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_go_to_unicode_and_back(path):
    text = path.read_text(encoding="utf-8")
    unicode = format_text(text, spelling="unicode")
    assert parsed(unicode).tree.shape() == parsed(text).tree.shape()
    assert format_text(unicode, spelling="ascii") == format_text(text, spelling="ascii")


def test_every_symbol_is_converted_and_nothing_else():
    text = """\
law l = forall x, a(x) and not b or x <= 1 and x >= 2 and x != 3 => interrupt(x)  -- and ∧
desire G reachable by []
plan P := x <- c ; "-> →" -> d interrupt wait 1s [] wait 2s || match x { other => SKIP }
"""
    unicode = """\
law l = ∀ x, a(x) ∧ ¬ b ∨ x ≤ 1 ∧ x ≥ 2 ∧ x ≠ 3 ⇒ interrupt(x)  -- and ∧
desire G reachable by []
plan P ≔ x ← c ; "-> →" → d △ wait 1s □ wait 2s ∥ match x { other ↦ SKIP }
"""
    assert set(ASCII) <= set(unicode)
    assert format_text(text, spelling="unicode") == unicode
    assert format_text(unicode, spelling="ascii") == text
    assert format_text(text + unicode) == text + unicode


def test_the_layout():
    messy = """

--head
agent  A:B,C{belief t ( latest c:Int in -5 .. 5 )--one
      output o:Bool   --two



  law l=t(c)and c<-1
and - - c>+2
=>cold action a( ):Int
plan P{

body:=
if cold{true->o;
-- why
wait(1+2)*3
-- last
}
else{SKIP};
(x<-do a||STOP)
on exit:=SKIP on abort:={}

}}
theory  T{ }"""
    assert (
        format_text(messy)
        == """\
--head
agent A : B, C {
  belief t(latest c: Int in -5..5)  --one
  output o: Bool                    --two

  law l = t(c) and c < -1
    and - -c > +2
    => cold
  action a() : Int
  plan P {
    body :=
      if cold { true -> o ;
        -- why
        wait (1 + 2) * 3
        -- last
      }
      else { SKIP } ;
      (x <- do a || STOP)
    on exit := SKIP  on abort := {}
  }
}
theory T {}
"""
    )


@pytest.mark.parametrize(("text", "result"), [("", ""), (" \n\n", ""), ("  -- a  ", "-- a\n")])
def test_files_with_no_declarations(text, result):
    assert format_text(text) == result


def test_a_result_that_says_something_else_is_never_handed_out(monkeypatch):
    monkeypatch.setattr(formatting, "lay_out", lambda *_: "const a = 2\n")
    with pytest.raises(ProgramError, match="would change what this file says"):
        format_text("const a = 1")
