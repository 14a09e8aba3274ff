import pytest

from tests.lang.helpers import agent, assert_only, diagnostics, plan

TWO = "desire G desire H while hot priority {priority}\n"
TWO += "intend P for G when true {first}\n «intend» Q for H when true {second}\n"
TWO += "plan P := 1 -> burner ; STOP plan Q := {body} plan R(c: chan Float) := 0 -> c ; STOP"


def two(first="uses burner", second="uses burner", body="R(burner)", priority=0):
    text = TWO.format(first=first, second=second, body=body, priority=priority)
    return agent(text if "R(" in body else text[: text.index("plan R")])


WARNED = [
    (agent("desire «G»"), "has no option"),
    (plan("SKIP", "«plan» Spare := Spare"), "`Spare` is never used"),
    (plan("SKIP", outside="plan «Free» := SKIP"), "`Free` is never used"),
    (plan("STOP", '«reconsider» bold impossible G when hot because "r"'), "cannot stop a running"),
    (two("uses winch", "uses wnich", "STOP"), "did you mean `winch`?"),
    (two(second="uses burnr", body="STOP"), "did you mean `burner`?"),
    (two('uses arm("a")', "uses arm", "STOP"), "other arguments"),
    (two("", ""), "can both write the output `burner`"),
    (two("uses arm", "uses burner", "0 -> burner"), "no resource in common"),
    (two(body="0 -> burner", priority=9), "hands `burner` straight back"),
    (two(body="if hot { wait 1s }", priority=9), "may end without waiting"),
    (plan('await level("a", «full»)', "const full = 8"), "is a constant"),
    (plan('await level("a", «8»)'), "is a constant"),
    (plan("await floor(«-1»)", "belief floor(latest n: Int)"), "is a constant"),
    (plan('if «mode» = "auto" { SKIP }'), "tests nothing"),
    (plan("if hot from sensor «backup» { SKIP }"), "text goes in quotes"),
    (plan('if valve(v) { match v { when «"ajar"» => SKIP } }'), "is never"),
    (plan("match 1 { when 1 => SKIP when «1» => STOP }"), "an earlier arm"),
    (plan("(wait 1s ; «P») interrupt await hot"), "grows"),
    (agent("law l = level(_, m) and m = max(«m» | level(_, m)) => x"), "already bound"),
    (agent("law l = forall t «k», level(t, _) => x(t)"), "does not bind"),
    (plan("SKIP", "desire «H(n: Int)» intend P for H(_) when true"), "nothing makes"),
    (plan("SKIP", "«intend» P for G when proposed"), "no prompt proposes"),
]

QUIET = [
    two(),
    two("uses burner, pump1", "uses burner, pump2"),
    two("uses burner, valve_a", "uses burner, valve_b"),
    two(body="0 -> burner"),
    two(body="0 -> burner ; STOP", priority=9),
    two(body="0 -> burner ; await not hot", priority=9),
    plan('await level("a", m) ; await not level("a", m) ; await level("a", k) and k > m'),
    plan("await level(t, _) ; await level(t, m) and m > 2"),
    plan('await mode("auto")', "belief mode(latest name: String)"),
    plan("wait 1s ; P [] await hot ; P"),
    plan("1 -> burner ; achieve H", "intend Q for H when true plan Q := 0 -> burner"),
]


@pytest.mark.parametrize(("marked", "words"), WARNED, ids=[words for _, words in WARNED])
def test_one_warning_at_the_mark(marked, words):
    assert_only("warning", marked, words)


@pytest.mark.parametrize("text", QUIET, ids=range(len(QUIET)))
def test_the_sound_neighbour_is_not_warned_about(text):
    assert diagnostics(text.replace("«", "").replace("»", "")) == []
