from tests.core.driver import agent, main

TIDY = """
  input alarm: Int
  belief stop  belief go(how: String)
  impossible G when stop because "told to"
  plan Main := Work interrupt (x <- alarm ; "rest of the interrupt" -> say)
  plan Work {
    body := await go(how) ; if how = "badly" { fail "broke" }
    on abort := "abort" -> say
    on exit := "first" -> say ; wait 1s ; "second" -> say
  }
"""


def test_clean_up_runs_once_on_success():
    a = main(TIDY)
    a.sense(("go", "well"))
    a.step(5)
    assert a.said == ["first", "second"]
    assert a.timed("done") == [(1, "done Main for G")]


def test_clean_up_runs_once_on_failure():
    a = main(TIDY)
    a.sense(("go", "badly"))
    a.step(5)
    assert a.said == ["first", "second"]
    assert a.timed("fail") == [(1, "fail Main for G (broke)")]


def test_clean_up_runs_once_on_interrupt():
    a = main(TIDY)
    a.send("alarm", 1, at=1)
    a.step(5)
    assert a.said == ["first", "second", "rest of the interrupt"]


def test_clean_up_runs_once_on_abort():
    a = main(TIDY)
    a.sense("stop", at=1)
    a.step(5)
    assert a.said == ["abort", "first", "second"]


def test_a_running_handler_is_neither_interrupted_nor_aborted():
    for disturb in (lambda a: a.send("alarm", 1, at=0.5), lambda a: a.sense("stop", at=0.5)):
        a = main(TIDY)
        a.sense(("go", "well"))
        disturb(a)
        a.step(5)
        assert a.timed("output")[:2] == [(0, 'output say "first"'), (1, 'output say "second"')]
        assert "abort" not in a.said


def test_a_busy_plan_starves_no_other_and_can_be_stopped():
    a = agent("""
      belief spun(latest n: Int)  belief other
      desire Busy  desire Quiet
      intend Spin(0) for Busy when true
      intend Once for Quiet when true
      achieved Busy when other and spun(n) and n > 5
      plan Spin(n: Int) := believe spun(n) ; Spin(n + 1)
      plan Once := believe other
    """)
    texts = a.step()
    assert texts.index("+other") < texts.index("+spun(1)")
    assert texts[-1] == "abort Spin(0) for Busy (Achieved)"
    assert a.run.holds("spun(6)")


def test_a_failed_branch_waits_for_its_siblings_clean_up():
    a = main("""
      plan Main := try { Slow("a") || (wait 1s ; fail "no") || Slow("b") } else why { why -> say }
      plan Slow(name: String) { body := STOP  on exit := wait 2s ; name -> say }
    """)
    a.step(10)
    assert [(at, text[-4:]) for at, text in a.timed("output")] == [
        (3, ' "a"'),
        (5, ' "b"'),
        (5, '"no"'),
    ]


def test_a_failed_handler_skips_no_other_and_both_causes_are_recorded():
    a = main("""
      plan Main { body := Inner  on exit := "outer" -> say }
      plan Inner { body := fail "first cause"  on exit := fail "second cause" }
    """)
    a.step()
    assert a.said == ["outer"]
    assert a.texts("error", "fail") == [
        "error in a handler of Inner (second cause)",
        "fail Main for G (first cause)",
    ]


def test_a_handler_that_outlasts_its_grace_gives_way_to_the_next():
    a = main("""
      grace 2s
      action park
      plan Main { body := Inner  on exit := "outer" -> say }
      plan Inner { body := SKIP  on exit := do park }
    """)
    a.step(10)
    assert a.timed("error", "cancel", "output") == [
        (2, "error in a handler of Inner (it outlasted its grace of 2.0s)"),
        (2, "cancel park"),
        (2, 'output say "outer"'),
    ]


def test_a_late_result_never_settles_a_later_call():
    a = main("""
      input again: Int
      action weigh : Int
      plan Main := (w <- do weigh ; "{w}" -> say) interrupt (x <- again ; Main)
    """)
    a.step()
    a.send("again", 1)
    assert list(a.run.calls) == [2]
    assert a.reply(1, 11) == ["late response to weigh"]
    a.reply(2, 22)
    assert a.said == ["22"]


def test_an_interrupt_wins_on_entry_and_the_outermost_first():
    a = main("""
      belief alarm
      plan Main := (Inner interrupt (await alarm ; "inner" -> say))
        interrupt (await alarm ; "outer" -> say)
      plan Inner { body := STOP  on exit := "exit" -> say }
    """)
    a.sense("alarm", at=1)
    assert a.said == ["exit", "outer"]
    b = main("""
      belief alarm
      plan Main := Inner interrupt (await alarm ; "caught" -> say)
      plan Inner { body := "began" -> say  on exit := "exit" -> say }
    """)
    b.sense("alarm")
    assert b.said == ["caught"]


def test_an_interrupt_stops_every_branch_before_its_next_turn():
    a = agent("""
      belief alarm
      desire Raise  desire G
      intend Trip for Raise when true
      intend Main for G when true
      plan Trip := wait 1s ; believe alarm
      plan Main := ((wait 1s ; "left" -> say) || STOP) interrupt (await alarm ; "caught" -> say)
    """)
    a.step(2)
    assert a.said == ["caught"]


def test_a_plan_behind_an_interrupt_is_not_open_until_its_event():
    a = main("""
      input codes: Int in 0..9
      belief stop
      impossible G when stop because "told to"
      plan Main := Work interrupt Alarm(codes, "code")
      plan Work { body := STOP  on exit := "work" -> say }
      plan Alarm(c: chan Int, word: String) {
        body := n <- c ; "{word} {n}" -> say
        on exit := "alarm" -> say
      }
    """)
    a.send("codes", 7, at=1)
    assert a.said == ["work", "code 7", "alarm"]
    b = main("""
      input codes: Int
      plan Main := wait 1s interrupt Alarm
      plan Alarm { body := n <- codes  on exit := "alarm" -> say }
    """)
    b.step(2)
    assert b.said == []


def test_a_choice_may_loop_through_its_own_first_event():
    a = main("""
      input parts: Int
      plan Main := n <- parts ; "{n}" -> say ; (Main [] wait 5s ; "idle" -> say)
    """)
    for n in range(100):
        a.send("parts", n, at=n)
    (instance,) = a.run.internals.members.by_name["A"].goals.instances.values()
    assert len(instance.root.frames) == 1
    a.step(200)
    assert a.said == [*map(str, range(100)), "idle"]


def test_a_choice_takes_the_leftmost_on_a_tie_and_leaves_the_other_value():
    a = main("""
      input left: Int  input right: Int
      plan Main := (x <- left ; "left" -> say [] y <- right ; "right" -> say) ; Main
    """)
    a.step(1, send=[("right", 1), ("left", 1)])
    assert a.said == ["left", "right"]


def test_waiting_receivers_are_served_oldest_first():
    a = agent("""
      belief desk(n: Int)  fact desk(1), desk(2), desk(3)
      input jobs: String
      desire Served(n: Int) while desk(n)
      intend Serve(n) for Served(n) when true
      plan Serve(n: Int) := j <- jobs ; "{n}{j}" -> say
    """)
    a.step(1, send=[("jobs", "a"), ("jobs", "b")])
    a.send("jobs", "c")
    assert a.said == ["1a", "2b", "3c"]


def test_a_value_that_one_receiver_passes_over_goes_to_the_next():
    a = main("""
      input jobs: Int  belief quit
      plan Main := (await quit [] j <- jobs ; "first" -> say) || (k <- jobs ; "second" -> say)
    """)
    a.step(1, sense=["quit"], send=[("jobs", 1)])
    assert a.said == ["second"]


def test_an_abandoned_sender_takes_its_value_back():
    a = main("""
      channel belt: Int
      plan Main := (1 -> belt interrupt wait 1s) ;
        (x <- belt ; "got" -> say [] wait 1s ; "none" -> say)
    """)
    a.step(5)
    assert a.said == ["none"]


def test_an_input_that_expires_is_dropped():
    a = main("""
      input parts: Int expires 5s
      plan Main := wait 10s ; n <- parts ; "{n}" -> say
    """)
    a.send("parts", 1)
    a.send("parts", 2, at=6)
    a.step(20)
    assert a.timed("drop") == [(5, "drop parts 1 (expired)")]
    assert a.said == ["2"]


def test_for_goes_in_ascending_order_over_the_solutions_found_on_entry():
    a = main("""
      belief item(name: String, n: Int)
      fact item("b", 1), item("a", 2), item("a", 1)
      plan Main := for item(x, n) { believe item("z", n) ; wait 1s ; "{x}{n}" -> say } ;
        if item(y, m) { "least {y}{m}" -> say }
    """)
    a.step(10)
    assert a.said == ["a1", "a2", "b1", "least a1"]


def test_a_plan_sees_what_follows_from_its_own_writes():
    a = main("""
      belief level(latest m: Int)
      law high = level(m) and m > 5 => high
      plan Main := believe level(9) ; if high { "high" -> say } ; believe level(1) ;
        if not high { let s = sum(m | level(m)) ; "low {s}" -> say }
    """)
    a.step()
    assert a.said == ["high", "low 1"]


def test_an_await_that_lost_a_race_wakes_when_its_condition_is_back():
    a = main("""
      belief token
      plan Main := (await token ; forget token) || (await token ; "second" -> say)
        || (wait 1s ; believe token)
    """)
    a.step(0.5)
    a.sense("token", at=1)
    a.step(2)
    assert a.said == ["second"]


def test_errors_in_expressions_fail_the_plan():
    cases = {
        "let x = 1 // zero": "division by zero",
        "let x = 9223372036854775807 + (zero + 1)": "overflow",
        "if 1 / zero > 0 { SKIP }": "division by zero",
        "let x = min(n | item(n))": "min found no match",
        "11 + zero -> dial": "dial must be Int in 0..10, not 11",
        "match zero { when 1 => SKIP }": "0",
    }
    for process, reason in cases.items():
        a = main(f"""
          belief item(n: Int)  output dial: Int in 0..10
          plan Main := Try(0)
          plan Try(zero: Int) := {process}
        """)
        a.step()
        (failure,) = [record for record in a.records if record.kind == "fail"]
        assert reason in failure.reason


def test_an_error_met_while_awaiting_fails_the_plan():
    a = main("belief n(latest v: Int)  plan Main := await n(v) and 10 / v < 1")
    a.sense(("n", 5))
    assert a.sense(("n", 0))[2] == "fail Main for G (division by zero)"


def test_a_guard_protects_a_division_wherever_it_is_written():
    a = main("""
      belief n(v: Int)  fact n(0), n(5)
      plan Main := for 10 / v > 1 and n(v) and v != 0 { "{v}" -> say }
    """)
    a.step()
    assert a.said == ["5"]


def test_a_try_keeps_the_interrupts_around_it_and_drops_those_within():
    a = main("""
      input inner: Int  input outer: Int
      plan Main := (try { (wait 1s ; fail "x") interrupt (i <- inner ; "inner" -> say) }
        else { STOP }) interrupt (o <- outer ; "outer" -> say)
    """)
    a.send("inner", 1, at=2)
    a.send("outer", 1, at=3)
    assert a.said == ["outer"]


def test_names_and_strings_never_become_code():
    nasty = '\\"); raise SystemExit  # \\n__import__(\\"os\\")'
    a = main(f"""
      belief lambda(class: String, task: Int)
      fact lambda("{nasty}", 1)
      law yield = lambda(rows, f) and f > 0 => import_(rows)
      plan Main := if import_(task) {{ let f = "{{task}}{nasty}" ; f -> say }}
    """)
    a.step()
    assert a.said == ['"); raise SystemExit  # \n__import__("os")' * 2]


def test_long_plans_compile():
    arms = " else ".join(f'if n = {i} {{ "{i}" -> say }}' for i in range(400))
    total = " + ".join(["n"] * 400)
    waits = " ; ".join(["wait 1s"] * 400)
    a = main(f'plan Main := let n = 399 ; {arms} ; {waits} ; let t = {total} ; "{{t}}" -> say')
    a.step(400)
    assert a.said == ["399", str(399 * 400)]
