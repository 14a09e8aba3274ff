import pytest
import simpy

import bdi
from bdi.adapters import SimPyLink

PRESS = bdi.loads(
    """
    agent Press {
      belief jammed
      input blanks: Int
      output report: String
      action stamp(blank: Int) : Int timeout 2min
      commit single_minded
      desire Working
      intend Work for Working when true
      impossible Working when jammed because "it is jammed"
      plan Work :=
        (n <- blanks ; try { k <- do stamp(n) ; "made {k}" -> report } else why { why -> report }
         [] wait 10min ; "idle" -> report) ;
        Work
    }
    """
)


def shift(stamp, *arrivals, until=9):
    """The reports as (minute, text). Each arrival is a minute and the arguments of a step."""
    env, reports = simpy.Environment(), []
    with PRESS.start() as agent:
        link = SimPyLink(agent, env, actions={"stamp": lambda n: stamp(env, n)}, time_unit=60)

        def arrive():
            for minute, step in arrivals:
                yield env.timeout(minute - env.now)
                link.step(**step)

        def listen():
            while True:
                text = yield link.written("report")
                assert link.outputs["report"] == text
                reports.append((env.now, text))

        env.process(listen())
        env.process(arrive())
        link.run(until)
        assert env.now == until
    return reports


def blank(minute, n=1):
    return minute, {"send": [("blanks", n)]}


def stamping(env, minutes):
    yield env.timeout(minutes)
    return minutes * 10


def test_actions_and_timers_take_simulated_time():
    assert shift(stamping, blank(0.5), until=21.5) == [
        (1.5, "made 10"),
        (11.5, "idle"),
        (21.5, "idle"),
    ]


def test_an_input_beats_a_timer_of_the_same_instant():
    assert shift(stamping, (1, {}), blank(10), until=12) == [(11, "made 10")]


@pytest.mark.parametrize(
    ("later", "stopped_at", "reports"),
    [([], 2, [(2, "timeout")]), ([(1, {"sense": ["jammed"]})], 1, [])],
)
def test_a_cancelled_call_interrupts_its_process(later, stopped_at, reports):
    stops = []

    def slow(env, n):
        try:
            yield env.timeout(5)
        except simpy.Interrupt:
            stops.append(env.now)
            raise

    assert shift(slow, blank(0), *later) == reports
    assert stops == [stopped_at]


def test_an_action_that_raises_or_returns_the_wrong_type_fails_only_its_plan():
    def faulty(env, n):
        if n == 1:
            raise RuntimeError("no oil")
        return "scrap"

    [(_, raised), (_, mistyped)] = shift(faulty, blank(0, 1), blank(1, 2))
    assert "no oil" in raised and "Int" in mistyped


def test_an_action_that_the_program_lacks_is_refused():
    with PRESS.start() as agent, pytest.raises(bdi.InputError, match="no action stomp"):
        SimPyLink(agent, simpy.Environment(), actions={"stomp": stamping})
