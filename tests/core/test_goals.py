import random
from itertools import product

import pytest

from bdi.core import list_goals, list_intentions
from tests.core.driver import agent, main


def statuses(a):
    return {goal["text"]: goal["status"] for goal in list_goals(a.run)}


def test_a_suspended_plan_is_listed_and_resumes_at_its_next_step():
    a = main("""
      belief pause
      suspend G while pause because "asked to"
      plan Main := "1" -> say ; wait 1s ; "2" -> say ; wait 1s ; "3" -> say ; wait 1s ; "4" -> say
    """)
    a.sense("pause", at=1.5)
    a.step(50)
    assert statuses(a) == {"G": "suspended"}
    assert a.said == ["1", "2"]
    a.retract("pause")
    a.step(60)
    assert a.timed("output")[2:] == [(50.5, 'output say "3"'), (51.5, 'output say "4"')]


def test_a_suspended_plan_receives_nothing_but_keeps_a_result():
    a = main("""
      belief pause  input parts: Int  action weigh : Int
      suspend G while pause because "asked to"
      plan Main := (w <- do weigh ; "weighed" -> say) || (p <- parts ; "part" -> say)
    """)
    a.sense("pause", at=1)
    a.reply("weigh", 3)
    a.send("parts", 1)
    assert a.said == []
    a.retract("pause")
    assert a.said == ["weighed", "part"]


def test_a_goal_impossible_before_adoption_never_starts_under_any_strategy():
    for strategy in ("blind", "single_minded", "open_minded"):
        a = main(
            'belief fog impossible G when fog because "fog" plan Main := STOP', commit=strategy
        )
        assert a.sense("fog") == ["+fog"]
        assert statuses(a) == {"G": "impossible"}


def test_a_goal_sees_the_changes_made_by_its_own_plan():
    a = main("""
      belief n(latest v: Int)  fact n(0)
      achieved G when n(3)
      plan Main := if n(v) { believe n(v + 1) }
    """)
    assert a.step()[-1] == "release G (Achieved)"
    assert len(a.texts("start")) == 3


def test_retries_come_before_the_next_option_and_stuck_is_said_once():
    a = agent("""
      belief noise(latest n: Int)
      desire G
      intend First for G when true retry 2 after 10s
      intend Second for G when true
      plan First := fail "one"
      plan Second := fail "two"
    """)
    for n in range(30):
        a.sense(("noise", n), at=n)
    assert [(at, text.split()[1]) for at, text in a.timed("start", "stuck")] == [
        (0, "First"),
        (10, "First"),
        (20, "First"),
        (20, "Second"),
        (20, "G"),
    ]


def test_a_failed_option_comes_back_when_its_licence_has_lapsed():
    a = agent('belief ok desire G intend P for G when ok plan P := fail "no"')
    a.sense("ok")
    a.retract("ok")
    a.sense("ok")
    assert len(a.texts("start")) == 2


def test_the_safe_value_follows_a_failure():
    a = agent("""
      output heat: Int safe 0
      desire G intend P for G when true uses heat
      plan P { body := 9 -> heat ; fail "no"  on exit := 5 -> heat }
    """)
    assert a.step()[1:5] == ["output heat 9", "output heat 5", "fail P for G (no)", "output heat 0"]


def test_a_goal_takes_its_best_option_whose_resources_are_free():
    a = agent("""
      belief job(n: Int)  belief pump(name: String, rate: Int)
      fact pump("big", 9), pump("small", 1), job(1), job(2), job(3)
      desire Done(n: Int) while job(n)
      intend Use(n, p) for Done(n) when pump(p, r) worth r uses pump(p)
      plan Use(n: Int, p: String) := wait n * 10s
    """)
    a.step(100)
    assert a.timed("start") == [
        (0, 'start Use(1, "big") for Done(1) (adopted)'),
        (0, 'start Use(2, "small") for Done(2) (adopted)'),
        (10, 'start Use(3, "big") for Done(3) (adopted)'),
    ]


def test_a_better_option_does_not_supersede_while_another_plan_holds_its_resource():
    a = agent(
        """
      belief offer
      desire Low  desire High priority 5
      intend Hold for Low when true uses fast
      intend Slow for High when true
      intend Fast for High when offer worth 1 uses fast
      plan Hold := wait 10s  plan Slow := STOP  plan Fast := STOP
    """,
        commit="open_minded",
    )
    assert a.sense("offer", at=1)[-1] == "+offer"
    assert a.step(10)[-2:] == ["abort Slow for High (Superseded)", "start Fast for High (adopted)"]


SUBGOAL = """
  output arm: Int safe 0
  belief stop  belief urgent  belief blocked  belief placed
  desire Job priority 1
  desire Rush while urgent priority 5
  intend Parent for Job when true uses arm
  intend Child for Placed when true
  intend Grab for Rush when true uses arm
  achieved Placed when placed
  achieved Rush when not urgent
  impossible Job when stop because "told to"
  impossible Placed when blocked because "no room"
  plan Parent {
    body := achieve Placed ; "after" -> say
    on suspend := "parent pauses" -> say
    on exit := "parent leaves" -> say
  }
  plan Child {
    body := 1 -> arm ; STOP
    on suspend := wait 1s ; "child pauses" -> say
    on exit := wait 1s ; 2 -> arm
  }
  plan Grab := STOP
"""


def test_a_subgoal_uses_its_askers_resources_and_lets_it_go_on():
    a = agent(SUBGOAL)
    a.sense("placed", at=1)
    assert a.said[:2] == [1, "after"]


def test_a_subgoal_is_released_with_its_asker_child_first():
    a = agent(SUBGOAL, commit="single_minded commit blind to Placed")
    a.sense("stop", at=1)
    a.step(9)
    assert a.texts("release", "abort") == [
        "release Placed (Undesired)",
        "abort Child for Placed (Undesired)",
        "release Job (Unreachable)",
        "abort Parent for Job (Unreachable)",
    ]
    assert a.said == [1, 0, 2, "parent leaves"]


def test_a_subgoal_is_suspended_and_resumed_with_its_asker():
    a = agent(SUBGOAL)
    a.sense("urgent", at=1)
    a.retract("urgent", at=5)
    assert a.timed("suspend", "resume") == [
        (1, "suspend Child for Placed (Preempted)"),
        (1, "suspend Parent for Job (Preempted)"),
        (5, "resume Parent for Job (Free)"),
        (5, "resume Child for Placed (Free)"),
    ]
    assert a.said[2:4] == ["child pauses", "parent pauses"]
    assert (2, "start Grab for Rush (adopted)") in a.timed("start")


def test_an_unreachable_or_stuck_subgoal_fails_its_asker():
    a = agent(SUBGOAL)
    a.sense("blocked", at=1)
    assert a.texts("fail") == ["fail Parent for Job (Placed is unreachable: no room)"]
    b = main('intend No for Sub when true plan Main := achieve Sub plan No := fail "no"')
    b.step()
    assert b.texts("fail")[1] == "fail Main for G (Sub is stuck: every licensed option has failed)"


def test_asking_twice_runs_a_subgoal_twice():
    a = main(
        'intend Say for Sub when true plan Main := achieve Sub ; achieve Sub plan Say := "x" -> say'
    )
    a.step()
    assert a.said == ["x", "x"]


def test_a_subgoal_preempts_at_its_askers_priority():
    a = agent("""
      belief go
      desire Low priority 1  desire High while go priority 5
      intend Hold for Low when true uses arm
      intend Ask for High when true
      intend Hold for Sub when true uses arm
      plan Hold := STOP  plan Ask := achieve Sub
    """)
    a.step()
    assert a.sense("go")[-2:] == [
        "suspend Hold for Low (Preempted)",
        "start Hold for Sub (adopted)",
    ]


def test_every_n_looks_up_at_the_nth_input():
    a = main(
        'belief rain reconsider every 3 impossible G when rain because "wet" plan Main := STOP'
    )
    a.step()
    a.sense("rain", at=1)
    a.step(2)
    assert not a.run.deliberated
    assert a.step(3)[-1] == "abort Main for G (Unreachable)"
    assert a.run.deliberated


def test_on_change_skips_deliberation_when_nothing_relevant_changed():
    a = main("belief t(latest c: Int) achieved G when t(c) and c > 5 plan Main := STOP")
    a.sense(("t", 1))
    a.sense(("t", 2))
    assert not a.run.deliberated
    a.sense(("t", 6))
    assert a.run.deliberated


def test_attention_steers_deliberation_in_the_same_cycle():
    a = agent("""
      belief wind(latest w: Int)
      attention Calm initially  attention Storm
      when wind(w) and w > 25 attend Storm
      desire Furled while attending Storm
      intend Furl for Furled when true  plan Furl := STOP
    """)
    a.step()
    assert a.sense(("wind", 30))[1:] == ["attend Storm", "start Furl for Furled (adopted)"]


@pytest.mark.parametrize("strategy", ["blind", "single_minded", "open_minded"])
def test_every_combination_of_grounds_follows_the_table(strategy):
    for met, blocked, lapsed, unlicensed, better in product((False, True), repeat=5):
        a = agent(
            """
          belief met  belief blocked  belief lapsed  belief unlicensed  belief better
          desire G while not lapsed
          intend P for G when not unlicensed
          intend Q for G when better worth 1
          achieved G when met
          impossible G when blocked because "no"
          plan P := STOP  plan Q := STOP
        """,
            commit=strategy,
        )
        a.step()
        grounds = {
            "Achieved": met,
            "Unreachable": blocked and strategy != "blind",
            "Undesired": lapsed and strategy == "open_minded",
            "Unlicensed": unlicensed and strategy == "open_minded",
            "Superseded": better and strategy == "open_minded",
        }
        names = ("met", "blocked", "lapsed", "unlicensed", "better")
        flags = (met, blocked, lapsed, unlicensed, better)
        a.sense(*(name for name, flag in zip(names, flags, strict=True) if flag))
        expected = [reason for reason, applies in grounds.items() if applies][:1]
        assert [r.reason for r in a.records if r.kind == "abort"] == expected
        releases = [reason for reason in expected if reason not in ("Unlicensed", "Superseded")]
        assert [r.reason for r in a.records if r.kind == "release"] == releases


LEARNER = """
  belief round  belief paid(latest by: String)  belief banned
  choose softmax 0.5
  desire G while round
  intend Poor for G when true
  intend Rich for G when not banned
  reward Poor negative when paid("poor")
  reward Rich positive when paid("rich")
  plan Poor := believe paid("poor")
  plan Rich := believe paid("rich")
"""


def episodes(a, count, *facts):
    for _ in range(count):
        a.sense("round", *facts)
        a.reset()
    return [record.plan for record in a.records if record.kind == "start"][-count:]


def test_softmax_follows_credit_and_the_seed():
    a = agent(LEARNER, seed=1)
    chosen = episodes(a, 300)
    assert a.run.internals.members.by_name["A"].learning.credit.keys() == {"Poor", "Rich"}
    assert 280 < chosen.count("Rich") < 300  # softmax gives 98%
    assert chosen == episodes(agent(LEARNER, seed=1), 300) != episodes(agent(LEARNER, seed=2), 300)
    assert set(episodes(a, 50, "banned")) == {"Poor"}


def test_many_options_stay_in_order_as_their_worths_change():
    a = agent(
        """
      belief site(n: Int, latest worth: Int)
      desire G  intend Go(n) for G when site(n, w) worth w  plan Go(n: Int) := STOP
    """,
        commit="open_minded",
    )
    draw, worths = random.Random(0), dict.fromkeys(range(30), 0)
    a.sense(*(("site", n, 0) for n in worths))
    for _ in range(300):
        n, worth = draw.randrange(30), draw.randrange(1000)
        worths[n] = worth
        a.sense(("site", n, worth))
        (running,) = list_intentions(a.run)
        assert worths[running["args"][0]] == max(worths.values())


def test_subgoals_take_turns_at_their_askers_resource_past_the_goals_that_wait_for_it():
    a = agent("""
      desire Job  desire Other
      intend Both for Job when true uses arm
      intend Work("other") for Other when true uses arm
      intend Work(name) for Part(name) when true uses arm
      plan Both := achieve Part("left") || achieve Part("right")
      plan Work(name: String) := wait 1s ; name -> say
    """)
    a.step(9)
    assert [at for at, _ in a.timed("output")] == [1, 2, 3]
    assert a.said == ["left", "right", "other"]
