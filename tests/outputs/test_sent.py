import itertools

import pytest

import bdi
from tests.outputs.support import errors, play, start, texts

PORTS = """
  output steam: Float in 0..100 safe 0
  output note: String
  output valve(tag: String): Bool safe false
  output pump(tag: String): Bool safe false
  belief go   belief tank(t: String)   belief door_open
"""
DRAIN = ("valve", "drain")
INTERLOCK = 'never sent steam(s) and s > 0 and sent valve("drain", true) because "blow-through"'


def doing(body, more="", uses=""):
    return f"{PORTS} desire G while go  intend P for G when true {uses} plan P := {body}\n{more}"


@pytest.mark.parametrize(
    ("condition", "before", "after"),
    [
        ("sent steam(0)", True, False),
        ("sent steam(s) and s > 40", False, True),
        ("sent note(_)", False, True),
        ('sent valve("a", false)', True, False),
        ('sent valve("b", v) and not v', True, True),
        ("sent valve(_, true)", False, True),
        ("sent valve(t, false) and tank(t)", True, False),
        ('t = "b" and sent valve(t, false)', True, True),
        ("sent valve(t, v) and u = t and length(u) = 1", False, True),
        ("sent pump(t, false) and sent valve(t, true)", False, True),
        ("count(t | sent valve(t, true)) = 1", False, True),
    ],
)
def test_laws_and_questions_read_the_last_value_or_the_safe_one(condition, before, after):
    text = doing('50 -> steam ; "hi" -> note ; true -> valve("a") ; STOP', 'fact tank("a")')
    for more, question in (("", condition), (f" law it = {condition} => so", "so")):
        agent = start(text + more)
        agent.step(at=0)
        assert agent.holds(question) is before is agent.why(question).root.holds
        agent.step(at=1, sense=["go"])
        assert agent.holds(question) is after is agent.why(question).root.holds


def test_a_plan_sees_its_own_write_and_another_can_await_it():
    other = 'desire H  intend Q for H  plan Q := await held 2s sent steam(50) ; log "held" ; STOP'
    steps = play(
        doing('50 -> steam ; if sent steam(50) { log "seen" } ; STOP', other), "+go", "", ""
    )
    assert [texts(step, "log") for step in steps] == [['log "seen"'], [], ['log "held"']]


def test_sent_outlasts_a_reset():
    text = doing('"hi" -> note ; 5 -> steam ; STOP', "law sent note(_) and sent steam(0) => so")
    agent = start(text)
    agent.step(at=0, sense=["go"])
    agent.reset()
    assert agent.holds("so")


def test_conclusions_follow_the_safe_values_of_the_end():
    agent = start(doing("5 -> steam ; STOP", "law sent steam(0) => off"))
    agent.step(at=0, sense=["go"])
    agent.close()
    assert agent.holds("off")


def test_the_cycle_that_would_break_an_interlock_releases_nothing():
    body = '50 -> steam ; wait 1s ; "x" -> note ; true -> valve("drain") ; STOP'
    last = play(doing(body, INTERLOCK), "+go", "")[-1]
    assert last.ended
    assert last.outputs == [("steam", 0.0)]
    assert last.image == {"steam": 0.0}
    assert texts(last, "never") and len(texts(last, "refuse")) == 2


def test_a_handover_within_a_cycle_breaks_nothing():
    body = '50 -> steam ; wait 1s ; true -> valve("drain") ; 0 -> steam ; STOP'
    assert play(doing(body, INTERLOCK), "+go", "")[-1].image == {"steam": 0.0, DRAIN: True}


def test_an_interlock_is_found_through_laws_and_for_an_unwritten_key():
    more = 'law sent pump(t, true) and sent valve(t, false) => dead(t)  never dead(t) because "{t}"'
    (step,) = play(doing('true -> pump("p") ; STOP', more), "+go")
    assert step.ended and step.outputs == [("steam", 0.0)]


def test_a_withheld_safe_value_is_sent_before_the_handlers():
    more = """suspend G while door_open because "door"
      desire H  intend Q for H
      plan Q := await door_open ; true -> valve("drain") ; STOP
      never sent valve("drain", true) because "no"
    """
    text = doing("{ 50 -> steam ; STOP } on exit := wait 9s", more, "uses steam")
    last = play(text, "+go", "+door_open")[-1]
    first = next(record for record in last.records if record.kind == "output")
    assert (first.text, first.at) == ("output steam 0.0", 1)
    assert (DRAIN, True) not in last.outputs


def test_a_handler_cannot_break_an_interlock_in_the_ending():
    text = doing('{ 50 -> steam ; STOP } on abort := true -> valve("drain") ; wait 1s', INTERLOCK)
    last = play(text, "+go", "close")[-1]
    assert last.outputs == [("steam", 0.0)]
    assert "blow-through" in texts(last, "refuse")[0]


DEAD_HEAD = 'never sent pump("p", true) and sent valve("p", false) because "dead head"'
PUMPING = 'true -> valve("p") ; true -> pump("p") ; STOP'


@pytest.mark.parametrize("move", ["close", "reset", "pause"])
def test_a_safe_value_takes_the_outputs_interlocked_with_it_along(move):
    text = doing(
        f"{{ {PUMPING} }} on abort := wait 5s on suspend := wait 5s", DEAD_HEAD, 'uses valve("p")'
    )
    last = play(text, "+go", move)[-1]
    at_once = {r.output: r.value for r in last.records if r.kind == "output" and r.at == 0}
    assert at_once[("pump", "p")] is at_once[("valve", "p")] is False
    assert not texts(last, "never")


def test_safe_values_go_in_an_order_that_keeps_the_interlocks():
    last = play(doing(PUMPING, DEAD_HEAD), "+go", "close")[-1]
    assert [name for name, _ in last.outputs] == ["steam", ("pump", "p"), ("valve", "p")]


def test_a_reading_that_breaks_an_interlock_stops_its_outputs_at_once():
    more = 'never sent steam(s) and s > 0 and door_open because "door"'
    text = doing('{ 50 -> steam ; STOP } on abort := "bye" -> note ; 9 -> steam ; wait 5s', more)
    last = play(text, "+go", "+door_open")[-1]
    assert [(r.at, r.value) for r in last.records if r.kind == "output"] == [
        (1, "bye"), (1, 0.0), (6, 0.0),
    ]  # fmt: skip


def test_the_order_of_writing_passes_through_no_broken_state():
    dry = 'never sent steam(s) and s >= 5 and not sent pump("p", true) because "dry"'
    rules = f"{INTERLOCK} {DEAD_HEAD} {dry}"
    program = bdi.loads(f"agent A {{ {PORTS} {rules} }}")
    names = ["steam", DRAIN, ("valve", "p"), ("pump", "p")]

    def allowed(image):
        steam, drain, valve, pump = (image[name] for name in names)
        return not ((steam and drain) or (pump and not valve) or (steam >= 5 and not pump))

    values = itertools.product([0.0, 2.0, 50.0], *[[False, True]] * 3)
    images = [i for i in (dict(zip(names, row, strict=True)) for row in values) if allowed(i)]
    for old, new in itertools.product(images, images):
        device = dict(old)
        for name in program.write_order(new, old):
            device[name] = new[name]
            assert allowed(device), (old, new)
        assert device == new


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("law sent stem(s) => x", "did you mean `steam`"),
        ("law sent go(s) => x", "`go` is a belief, not an output"),
        ("law sent steam => x", "write `sent steam(value)`"),
        ('law sent valve("a") => x', "write `sent valve(tag, value)`"),
        ('law held 1s sent valve("a", false) => x', "derive the condition by a law"),
        ("law held 1s sent steam(s) => x(s)", "each new reading"),
    ],
)
def test_misuse_of_sent_is_an_error(text, message):
    assert message in errors(PORTS + text)


def test_a_model_cannot_reach_an_interlock_unnoticed():
    with pytest.raises(bdi.ProgramError, match="reads `sent steam`, which a model can influence"):
        bdi.loads("""theory T { def wish(x: Float) }
          agent A { belief wish(latest x: Float)  output steam: Float safe 0
            prompt Q { text "?" answer wish judged by T }
            drive steam = x while wish(x)
            never sent steam(s) and s > 9 because "hot" }""")


def test_looking_for_safe_keys_among_the_written_ones_is_warned_of():
    program = bdi.loads(f"agent A {{ {PORTS} law sent valve(t, false) => shut(t) }}")
    assert "only the keys" in str(program.warnings[0])


def test_the_new_words_are_still_names():
    agent = start("""
      belief sent   belief drive(restore: Int)   output keeps: Int safe 0   fact sent, drive(1)
      law shared = drive(sent) and sent > 0 => restore
      desire G while sent priority (2)
      intend P for G when sent uses keeps, shared
      plan P := await restore ; let sent = 2 ; sent -> keeps ; STOP
    """)
    assert agent.step(at=0).outputs == [("keeps", 2)]
