import gc
import tracemalloc

import pytest

from bdi.protocol.inputs import InputError, Observe
from tests.core.driver import Driver, agent, main


def test_a_cancel_aborts_waits_for_handlers_and_sends_every_safe_value():
    a = main("""
      output valve: Bool safe false  output lamp: Int safe 1
      plan Main { body := true -> valve ; STOP  on abort := wait 5s ; "parked" -> say }
    """)
    a.step(1)
    assert a.cancel() == [
        "ending (cancelled)",
        "abort Main for G (Cancelled)",
        'output say "parked"',
        "output valve false",
        "output lamp 1",
        "end (cancelled)",
    ]
    assert a.records[-1].at == 6
    with pytest.raises(InputError, match="has ended"):
        a.step(7)


def test_a_broken_never_ends_the_run_in_order():
    a = main("""
      belief running(p: String)  output power: Bool safe false
      never running("P1") and running("P2") because "one breaker"
      plan Main := STOP
    """)
    a.sense(("running", "P1"))
    assert a.sense(("running", "P2"))[1:] == [
        "never broken (one breaker)",
        "ending (a never rule was broken: one breaker)",
        "abort Main for G (Cancelled)",
        "output power false",
        "end (a never rule was broken: one breaker)",
    ]
    assert a.run.ending.fault


def test_a_budget_of_calls_is_never_passed_by_a_plan():
    a = main("action ping budget calls 2 plan Main := do ping ; Main")
    a.reply("ping")
    a.reply("ping")
    assert len(a.texts("call")) == 2
    assert a.run.ended
    assert a.run.ending.because == "the budget of 2 calls is spent"


def test_budgets_of_time_and_cycles_end_the_run():
    a = main("budget time 10s plan Main := STOP")
    a.step(60)
    assert a.timed("end") == [(10, "end (the budget of 10.0s of time is spent)")]
    b = main(
        "belief n(latest v: Int) budget cycles 10"
        " plan Main := L(1) plan L(v: Int) := believe n(v) ; L(v + 1)"
    )
    b.step()
    assert b.run.ending.because == "the budget of 10 cycles is spent"
    assert b.run.holds("n(9)")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("plan Main := SKIP ; Main", "1,000 cycles ran at one instant; Main must wait"),
        ("plan Main := wait 0s ; Main", "1,000 cycles ran at one instant"),
        ("plan Main { body := Main  on exit := Spin } plan Spin := Spin", "cycles ran"),
        (
            "belief b achieved G when false plan Main := believe b ; forget b",
            "at one instant; Main must wait",
        ),
    ],
)
def test_a_loop_that_never_waits_ends_the_run(body, message):
    a = main(body, cycles_per_instant=1000)
    a.step()
    assert a.run.ended
    assert message in a.run.ending.because


def test_action_results_count_towards_the_cycles_of_an_instant():
    a = main("action ping plan Main := do ping ; Main", cycles_per_instant=100)
    while not a.run.ended:
        a.reply("ping")
    assert len(a.texts("call")) < 100


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("plan Main := Main ; SKIP", "Main calls itself more than 50,000 deep"),
        ("plan Main := Main || Main", "more than 200,000 branches"),
        ("input x: Int plan Main := Main interrupt (y <- x)", "more than 1,000 interrupts"),
        (
            "intend Down(n) for Deep(n) when true plan Main := achieve Deep(0)"
            " plan Down(n: Int) := achieve Deep(n + 1)",
            "subgoals are nested more than 200 deep",
        ),
        ("belief n(v: Int) law more = n(x) => n(x + 1) plan Main := believe n(0)", "law more"),
        (
            "belief n(v: Int) law more = n(x) and n(y) => n(x + y) plan Main := believe n(1)",
            "derives without end",
        ),
        (
            'belief s(v: String) law more = s(x) => s("{x}a") plan Main := believe s("")',
            "derives without end",
        ),
    ],
)
def test_growth_without_end_meets_a_limit(body, message):
    a = main(body, derivations=100_000)
    a.step()
    assert a.run.ended
    assert message in a.run.ending.because


def test_a_loop_fed_by_inputs_takes_constant_memory():
    a = main("""
      input parts: Int  belief made(latest n: Int) expires 1h  belief alarm
      plan Main := Pack(0) interrupt await alarm
      plan Pack(n: Int) := (p <- parts ; believe made(n + p) [] wait 1d) ; Label(n)
      plan Label(n: Int) { body := Pack(n + 1)  on exit := SKIP }
    """)

    def turns(start, count):
        for at in range(start, start + count):
            a.run.step(Observe(at, send=(("parts", 1),)))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = turns(0, 500), turns(500, 5000)
    finally:
        tracemalloc.stop()
    assert a.run.holds("made(5500)")
    assert late - early < 30_000


@pytest.mark.slow
def test_a_million_turns_leave_one_frame():
    a = main("""
      input parts: Int  belief made(latest n: Int)
      plan Main := Pack(0)
      plan Pack(n: Int) := p <- parts ; believe made(n + p) ; Pack(n + p)
    """)
    part = Observe(0, send=(("parts", 1),))
    a.run.step(part)
    gc.collect()
    objects = len(gc.get_objects())
    for _ in range(999_999):
        a.run.step(part)
    gc.collect()
    assert a.run.holds("made(1000000)")
    assert len(gc.get_objects()) - objects < 1000


def test_a_reset_forgets_all_but_credit_and_starts_again():
    a = agent("""
      belief n(latest v: Int)  fact n(0)  output lamp: Int safe 0
      desire G  intend P for G when n(0)  reward P 3 when n(1)
      plan P { body := believe n(1) ; STOP  on exit := "bye" -> say }
    """)
    a.step(5)
    assert a.reset() == [
        "abort P for G (Cancelled)",
        'output say "bye"',
        "output lamp 0",
        "reset (episode 1)",
    ]
    assert a.run.holds("n(0)")
    assert a.step()[0] == "start P for G (adopted)"
    assert a.run.internals.members.by_name["A"].learning.credit == {"P": (3.0, 2)}


def test_members_of_a_system_tell_each_other_in_the_next_cycle():
    a = Driver("""
      agent Boss {
        belief bid(who: String, price: Int)  belief won
        commit blind  desire Chosen  intend Choose for Chosen when true
        plan Choose := await count(w | bid(w, _)) = 2 and p = min(q | bid(_, q)) and bid(who, p) ;
          tell who won
      }
      agent Station(price: Int) {
        belief won
        commit blind  desire Bid  intend Offer for Bid when true
        plan Offer := tell boss bid(self, price)
      }
      system Line { boss = Boss  north = Station(4)  south = Station(3) }
    """)
    a.step()
    told, believed = (next(r for r in a.records if r.kind == kind) for kind in ("tell", "believe"))
    assert (believed.agent, believed.source, believed.cycle) == (
        "boss",
        "agent:north",
        told.cycle + 1,
    )
    assert a.run.holds("won", "south")
    assert not a.run.holds("won", "north")
