"""Each `never` comes as a pair: one that can be broken, and a near twin that cannot."""

import pytest

from tests.prove.proving import agent, doing, finding, prove, verdict

BAD = 'belief bad  never bad because "bad"\n'
T = "belief t(latest c: Float)\n"


def lines(text, **settings):
    return list(finding(text, "never", **settings).counterexample.lines)


def tidying(handler):
    return doing(
        "Run interrupt (_ <- stop ; believe idle)",
        f"""input stop: Int  belief open  belief idle
        never open and idle because "left open"
        plan Run {{ body := believe open ; STOP  on {handler} := forget open }}""",
    )


def test_on_abort_does_not_tidy_up_after_an_interrupt():
    assert lines(tidying("abort")) == ["at 1s send stop 0"]
    assert prove(tidying("exit")).verdict == "proved"


def checking(test, declared="Int"):
    return doing(f"x <- i ; if {test} {{ believe bad }} ; P", BAD + f"input i: {declared}")


@pytest.mark.parametrize(
    ("test", "declared", "expected"),
    [
        ("x > 5 and x < 7", "Int", "refuted"),
        ("x > 5 and x < 6", "Int", "proved"),
        ("x > 5 and x < 6", "Float", "refuted"),
        ("x > 5 and x <= 5", "Float", "proved"),
        ("x > 9", "Int in 0..9", "proved"),
        ("x >= 9", "Int in 0..9", "refuted"),
        ("x * 3 + 1 = 1000", "Int", "refuted"),
        ("x * 3 + 1 = 999", "Int", "proved"),
        ("x * 1.8 + 32 > 212 and x < 100.5", "Float", "refuted"),
        ("x * 1.8 + 32 > 213 and x < 100.5", "Float", "proved"),
        ("x * x < 0", "Int", "proved"),
        ("x * x = 49", "Int in 0..9", "refuted"),
        ("abs(x) < 0", "Float", "proved"),
        ("x % 2 = 1", "Int", "refuted"),
        ("x % 2 = 2", "Int", "proved"),
        ('x = "open sesame"', "String", "refuted"),
        ('x != "a" and x != "other"', "String", "refuted"),
        ('x != "a" and x != "b"', '"a" | "b"', "proved"),
        ('contains(x, "boom")', "String", "refuted"),
        ("not x", "Bool", "refuted"),
    ],
)
def test_values_of_one_input(test, declared, expected):
    assert verdict(checking(test, declared), "never") == expected


@pytest.mark.parametrize(
    "text",
    [
        checking("x % 1009 = 1000 and x % 997 = 3"),
        checking("length(x) = 77", "String"),
        doing(
            "x <- i ; y <- i ; if x - y = 12345 and y > 77 { believe bad }", BAD + "input i: Int"
        ),
        doing(
            "STOP", T + 'belief u(latest c: Float) never t(a) and u(b) and a*b = 77.7 because "x"'
        ),
        doing("_ <- i ; if now > 1000 { believe bad }", BAD + "input i: Int"),
        doing(
            "STOP", 'belief w(k: String, n: Int in 0..1) never sum(n | w(_, n)) > 50 because "x"'
        ),
        doing("STOP", 'belief w(k: String) never count(k | w(k)) > 50 because "x"'),
    ],
)
def test_what_regions_cannot_decide_is_never_proved(text):
    assert verdict(text, "never", steps=3000) != "proved"


def test_a_value_is_followed_through_beliefs_channels_and_parameters():
    text = doing(
        "(x <- i ; x -> c) || (y <- c ; Keep(y))",
        """input i: Int  channel c: Int  belief kept(latest n: Int)
        plan Keep(z: Int) := believe kept(z)
        law l = kept(n) and m = n + 10 => shifted(m)
        never shifted(4321) because "hit" """,
    )
    assert lines(text) == ["send i 4311"]


def test_two_readings_are_compared_with_each_other():
    rising = "a <- i ; b <- i ; c <- i ; if a < b and b < c { believe bad }"
    assert verdict(doing(rising, BAD + "input i: Float"), "never") == "refuted"


def test_a_limit_given_as_a_fact_cuts_the_regions():
    rules = T + "belief limit(latest c: Float) fact limit(70) sensed t\n"
    above = 'never t(c) and limit(m) and c > m + 5 and c <= {} because "x"'
    assert verdict(doing("STOP", rules + above.format(75)), "never") == "proved"
    assert verdict(doing("STOP", rules + above.format(75.25)), "never") == "refuted"


def test_as_many_names_as_a_condition_tells_apart():
    three = """belief on(p: String)
      never on(a) and on(b) and on(c) and a != b and b != c and a != c because "x" """
    assert verdict(doing("STOP", three), "never") == "refuted"
    counted = 'belief on(p: String) never count(p | on(p)) >= 4 because "x"'
    assert verdict(doing("STOP", counted), "never") == "refuted"


def counting(never, step="wait 1s"):
    return doing(
        "Count(0)",
        f"""belief made(latest n: Int)  input i: Int in 1..3
        plan Count(n: Int) := believe made(n) ; {step} ; Count(n + 1)
        never made(n) and {never} because "x" """,
    )


def test_a_counter_that_grows_for_ever():
    assert prove(counting("n < 0")).verdict == "proved"
    assert lines(counting("n = 50")) == ["at 50s"]
    assert len(lines(counting("n >= 4", "_ <- i"))) <= 4


@pytest.mark.parametrize(
    "step", ["wait 1s", "_ <- i", pytest.param("SKIP", marks=pytest.mark.slow)]
)
def test_a_fault_a_billion_steps_deep_is_unknown(step):
    assert verdict(counting("n = 1000000000", step), "never", steps=2000) == "unknown"


def test_a_counter_kept_as_a_set_of_one_fact():
    text = doing(
        "Count(0)",
        """belief made(n: Int)  fact made(0)  input i: Int in 1..3
        plan Count(n: Int) := k <- i ; forget made(n) ; believe made(n + k) ; Count(n + k)
        never made(n) and n < 0 because "x" """,
    )
    assert prove(text).verdict == "proved"


def test_readings_that_come_together():
    text = doing("await a or b ; if a and b { believe bad } ; STOP", BAD + "belief a  belief b")
    assert lines(text) == ["sense a, b"]
    narrow = prove(text, batch=1)
    assert narrow.verdict == "proved"
    assert any("at most 1 of the readings" in line for line in narrow.assumptions)


def test_queues_are_of_any_length_unless_the_user_bounds_them():
    burst = "wait 1s ; believe fresh ; _ <- i ; _ <- i ; _ <- i ; if fresh { believe bad }"
    text = doing(f"({burst}) || (await fresh ; forget fresh)", BAD + "input i: Int  belief fresh")
    assert verdict(text, "never") == "refuted"
    tray = "wait 1s ; _ <- i ; ((_ <- i ; ((_ <- i ; believe bad) [] await true)) [] await true)"
    text = doing(tray, BAD + "input i: Bool")
    assert verdict(text, "never") == "refuted"
    bounded = prove(text, queue=2)
    assert bounded.verdict == "proved"
    assert "each input has at most 2 messages waiting" in bounded.assumptions


def racing(first, second):
    return doing(
        f"(believe x ; wait {first} ; forget x) || (_ <- i ; wait {second} ; believe y)",
        'input i: Int  belief x  belief y  never x and y because "overlap"',
    )


def test_timers_race_with_inputs():
    assert verdict(racing("5s", "4999ms"), "never") == "refuted"
    assert verdict(racing("5s", "5s"), "never") == "proved"


def test_an_input_must_fall_between_two_timers():
    text = doing(
        "(wait 10s ; believe x ; wait 1ms ; forget x) || (_ <- i ; if x { believe bad })",
        BAD + "input i: Int  belief x",
    )
    assert len(lines(text)) == 1


def test_a_suspended_timer_stands_still():
    text = agent(
        BAD
        + """belief pause  belief done
        desire Work  intend W for Work when true  suspend Work while pause because "paused"
        desire Watch intend C for Watch when true
        plan W := wait 10s ; believe done
        plan C := wait 11s ; if not done { believe bad }"""
    )
    assert verdict(text, "never") == "refuted"
    assert (
        verdict(text.replace("belief pause", "belief pause belief idle sensed idle"), "never")
        == "proved"
    )


def test_held_and_expiry():
    rules = 'belief door  belief horn  never held {} door and not horn because "silent"\n'
    horn = "await held 5s door ; believe horn ; await not door ; forget horn ; P"
    assert verdict(doing(horn, rules.format("6s")), "never") == "proved"
    assert lines(doing(horn, rules.format("4s"))) == ["sense door", "at 4s"]
    stale = 'belief beat expires 2s  never held 5s beat because "kept alive"'
    assert len(lines(doing("STOP", stale))) == 4


def test_trust_between_sources():
    text = 'belief mode(latest m: "auto" | "manual") sensed mode\n' + BAD
    plan = 'await mode("manual") ; believe mode("auto") ; if mode("manual") { believe bad } ; STOP'
    assert verdict(doing(plan, text), "never") == "proved"
    assert verdict(doing(plan, text + "trust plan 0.5"), "never") == "refuted"
    ordered = 'belief go  never go from human because "by hand"'
    assert lines(doing("STOP", ordered)) == ["sense go from human"]


def test_a_fact_is_the_worlds_to_change_unless_sensed_leaves_it_out():
    rules = 'belief on(p: String) fact on("a") never on("b") because "x"\n'
    assert verdict(doing("STOP", rules), "never") == "refuted"
    assert verdict(doing("STOP", rules + "belief other sensed other"), "never") == "proved"


def test_results_failures_and_their_order():
    two = "action f(k: Int) : Int  belief x\n" + BAD
    assert lines(doing("r <- do f(1) ; if r = 7 { believe bad }", two)) == ["at 1s reply f 7"]
    jam = 'try { _ <- do f(1) } else why { if why = "jam" { believe bad } }'
    assert lines(doing(jam, two)) == ['at 1s reply f fails "jam"']
    order = "(_ <- do f(1) ; believe x) || (_ <- do f({}) ; if not x {{ believe bad }})"
    assert lines(doing(order.format(2), two)) == ["at 1s reply f(2) 0"]
    assert lines(doing(order.format(1), two)) == ["at 1s reply #2 0"]


def test_approval_gates():
    gate = "input claim: Float  action pay(a: Float) needs approval if a > 100 within 1h\n" + BAD
    plan = """a <- claim ; try {{ do pay(a) }}
      else why {{ if why = "{}" and a {} {{ believe bad }} }} ; P"""
    assert lines(doing(plan.format("rejected", "> 100"), gate))[0] == "send claim 101.0"
    assert verdict(doing(plan.format("timeout", "> 100"), gate), "never") == "refuted"
    paid = "a <- claim ; try { do pay(a) ; if a > 100 { believe bad } } else { SKIP } ; P"
    assert lines(doing(paid, gate)) == ["send claim 101.0", "approve pay", "reply pay"]


def planning(most):
    return doing(
        "_ <- ask Plan",
        f"""belief hours(latest h: Int)  accept hours from model
        prompt Plan {{ text "How long?" answer hours judged by Rest attempts 2 }}
        never hours(h) and h > {most} because "overworked" """,
        'theory Rest { def hours(h: Int) law r = hours(h) and h > 20 => gap("hours", "long") }',
    )


def test_a_model_says_only_what_its_experts_accept():
    assert prove(planning(20)).verdict == "proved"
    assert lines(planning(19)) == ['at 1s answer Plan {"hours": [{"h": 20}]}']


def test_a_model_may_be_down_or_use_up_its_budget():
    theory = "theory Any { def idea(n: Int) }"
    rules = BAD + 'belief idea(n: Int) prompt Q { text "?" answer idea judged by Any }\n'
    down = 'v <- ask Q ; if v = "unavailable" { believe bad }'
    assert lines(doing(down, rules, theory)) == ["at 1s answer Q unavailable"]
    again = doing("_ <- ask Q ; P", rules + "budget asks 3", theory)
    assert len(finding(again, "cycling").counterexample.lines) == 3


@pytest.mark.slow
def test_a_tool_loop():
    theory = """theory Checked { def look(k: Int, r: Int) def idea(n: Int)
      law l = idea(n) and not look(1, n) => gap("idea", "not looked up") }"""
    rules = """belief idea(latest n: Int)  accept idea from model
      action look(k: Int in 1..2) : Int in 0..3
      prompt Q {{ text "?" answer idea judged by Checked tools look steps 2 }}
      never idea(n) and n > {} because "x" """
    assert len(lines(doing("_ <- ask Q", rules.format(2), theory))) == 3
    assert verdict(doing("_ <- ask Q", rules.format(3), theory), "never") == "proved"


def test_a_proposal_runs_only_if_licensed():
    rules = (
        BAD
        + """belief calm  sensed calm
      prompt Q {{ text "?" proposes Risky judged by Any }}
      desire H  intend Risky for H when proposed {}
      plan Risky := if not calm {{ believe bad }}"""
    )
    assert verdict(doing("_ <- ask Q", rules.format(""), "theory Any { }"), "never") == "refuted"
    assert (
        verdict(doing("_ <- ask Q", rules.format("and calm"), "theory Any { }"), "never")
        == "proved"
    )


def test_softmax_may_take_any_option():
    text = agent(
        BAD
        + """desire G  intend Good for G when true worth 100  intend Bad for G when true
        plan Good := SKIP  plan Bad := believe bad"""
    )
    assert verdict(text, "never") == "proved"
    assert verdict(text.replace("desire G", "choose softmax 1 desire G"), "never") == "unknown"


def test_credit_can_change_the_choice():
    text = agent(
        BAD
        + """belief late  belief finished
        desire G  intend Good for G when true worth 0.5  intend Bad for G when true
        achieved G when finished  reward Good negative when late
        plan Good := wait 1s  plan Bad := believe bad"""
    )
    assert verdict(text, "never") == "refuted"


def test_a_system():
    text = """agent Station(other: String) {
      input go: Int  belief busy  belief theirs
      never busy and theirs because "both at once"
      commit blind  desire G  intend P for G when true
      plan P := _ <- go ; await not theirs ; believe busy ; tell other theirs ;
        wait 1s ; forget busy ; untell other theirs ; P
    }
    system Pair { north = Station("south")  south = Station("north") }"""
    assert prove(text).counterexample.lines == ("send north.go 0, south.go 0",)


def test_laws_that_nothing_reads_do_not_matter():
    rules = BAD + "input i: Int  belief door  law l = held 5s door => ajar"
    assert lines(doing("_ <- i ; believe bad", rules)) == ["send i 0"]
    assert verdict(doing("_ <- do f ; believe bad", rules + " action f: Int"), "never") == "refuted"
