"""Windowed signals, against a naive evaluator that keeps every reading."""

import random
from fractions import Fraction

import pytest

import bdi
from bdi.core import Run, admit, restore, snapshot
from bdi.core.signals.series import new_series
from bdi.protocol.encoding import decode, encode
from bdi.protocol.inputs import Observe
from bdi.protocol.record import as_tuples
from lang.ir.signals import FUNCTIONS

SECOND = 1_000_000


def agent_with(text):
    return bdi.loads(f"agent A {{ commit blind\n{text}\n}}")


ALL = agent_with(
    "belief level(tank: String, latest m: Float) expires 8s\n"
    + "\n".join(
        f"belief {f}_level(tank: String, latest m: Float) = {f} of level over 5s" for f in FUNCTIONS
    )
    + "\nbelief peak_rate(latest m: Float, tank: String) = max of rate_level over 3s"
)
SMOOTH = """
belief temperature(latest c: Float) expires 60s
belief smooth(latest c: Float) = mean of temperature over 10s
"""


def naive(function, readings, length):
    now, last = readings[-1]
    start = max(readings[0][0], now - length)
    ends = [at for at, _ in readings[1:]]
    pieces = [(v, end - max(at, start)) for (at, v), end in zip(readings, ends, strict=False)]
    pieces = [(value, span) for value, span in pieces if span > 0]
    values = [value for value, _ in pieces] + [last]
    area = sum(Fraction(value) * span for value, span in pieces)
    if function in ("min", "max"):
        return {"min": min, "max": max}[function](values)
    if function == "integral":
        return float(Fraction(area) / SECOND)
    if now == start:
        return last if function == "mean" else 0.0
    top = area if function == "mean" else (Fraction(last) - Fraction(values[0])) * SECOND
    return float(top / (now - start))


@pytest.mark.parametrize("seed", range(8))
def test_every_function_agrees_with_the_naive_one_also_across_snapshots(seed):
    rng, run, now = random.Random(seed), Run(ALL.compiled), 0
    history, rates = {}, {}
    for _ in range(200):
        now += rng.choice([0, 1, 333_333, SECOND, SECOND, 2 * SECOND, 5 * SECOND])
        for tank in [t for t, readings in history.items() if readings[-1][0] + 8 * SECOND < now]:
            del history[tank], rates[tank]
        tank = rng.choice("ab")
        if rng.random() < 0.03:
            given = Observe(now, retract=(("level", (tank, None)),))
            history.pop(tank, None), rates.pop(tank, None)
        else:
            value = rng.choice([1.0, 2.0, 0.1, 1e18, rng.uniform(-9, 9)])
            given = Observe(now, (("level", (tank, value)),))
            history.setdefault(tank, []).append((now, value))
            rates.setdefault(tank, []).append((now, naive("rate", history[tank], 5 * SECOND)))
        run.step(admit(run, given))
        for tank in [t for t, readings in history.items() if readings[-1][0] + 8 * SECOND == now]:
            del history[tank], rates[tank]
        if rng.random() < 0.2:
            saved, run = snapshot(run), Run(ALL.compiled)
            restore(run, as_tuples(decode(encode(saved))))
            assert snapshot(run) == saved
        for function in FUNCTIONS:
            found = {row["t"]: row["m"] for row in run.query(f"{function}_level(t, m)")}
            assert found == {t: naive(function, r, 5 * SECOND) for t, r in history.items()}
        found = {row["t"]: row["m"] for row in run.query("peak_rate(m, t)")}
        assert found == {t: naive("max", r, 3 * SECOND) for t, r in rates.items()}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_months_of_readings_leave_no_drift_and_take_no_room(function):
    rng, series, hour = random.Random(0), new_series(function, 7200 * SECOND), 3600 * SECOND
    for n in range(9000):
        series.read(n * hour, rng.choice([1e17, -3e-9, rng.random()]))
        assert len(series.changes) <= 3
    for n in range(9000, 9003):
        series.read(n * hour, 0.1)
    assert series.result() == {"rate": 0.0, "integral": 0.1 * 7200}.get(function, 0.1)


def test_a_steady_scan_is_a_reading_and_the_journal_replays(tmp_path):
    with ALL.start(tmp_path / "run.db") as agent:
        for at in range(8):
            agent.step(at, [("level", f"t{i}", 10 * min(at, 1)) for i in range(20)], partial=True)
            assert agent.holds(f'integral_level("t3", {10 * min(max(at - 1, 0), 5)})')
    assert bdi.replay(tmp_path / "run.db").divergence is None


def test_a_plan_sees_the_window_of_its_own_writes_and_an_await_is_woken_by_a_steady_reading():
    agent = agent_with(
        SMOOTH
        + """output out: Float
        desire G  intend P for G when true
        plan P := believe temperature(0) ; if smooth(c) { c -> out } ;
          await smooth(s) and s >= 5 ; s -> out ; STOP"""
    ).start()
    assert agent.step(0).outputs == [("out", 0)]
    assert agent.step(5, [("temperature", 10)]).outputs == []
    assert agent.step(10, [("temperature", 10)]).outputs == [("out", 5)]


def test_no_rule_sees_a_new_reading_beside_an_old_window():
    agent = agent_with(
        """belief t(latest c: Int)  belief top(latest c: Int) = max of t over 1min
        law t(c) and top(m) and c <= m => sane
        law held 3s sane => lasting"""
    ).start()
    for at in range(4):
        agent.step(at, [("t", at)])
    assert agent.holds("lasting and top(3)")


def test_a_result_that_does_not_fit_is_an_error_once():
    agent = agent_with(
        "belief f(latest v: Float)  belief total(latest v: Float in 0..5) = integral of f over 1h"
    ).start()
    errors = [
        r.at for at in range(9) for r in agent.step(at, [("f", 1)]).records if r.kind == "error"
    ]
    assert errors == [6]
    assert "does not fit" in agent.why("total(_)")


def test_reset_empties_it_and_nobody_can_sense_it():
    agent = agent_with(SMOOTH).start()
    agent.step(0, [("temperature", 100)])
    agent.reset()
    agent.step(5, [("temperature", 1)])
    assert agent.holds("smooth(1)")
    with pytest.raises(bdi.InputError, match="worked out"):
        agent.step(6, [("smooth", 1)])


def test_why_marks_it_while_a_value_of_a_model_is_in_it():
    agent = agent_with(SMOOTH).start()
    assert "its source has no reading" in agent.why("smooth(_)")
    agent.step(0, [("temperature", 0)], source="model:m")
    agent.step(2, [("temperature", 10)])
    agent.step(4, [("temperature", 10)])
    why = agent.why("smooth(5)")
    assert why.rests_on_model
    assert "the mean of temperature over 10s" in why and "from sensor" in why
    agent.step(12, [("temperature", 10)])
    assert not agent.why("smooth(10)").rests_on_model


def test_a_guard_cannot_rest_on_a_model_through_a_window():
    text = (
        "theory T { def temperature(c: Float) }\nagent A { commit blind"
        + SMOOTH
        + """prompt Guess { text "?"  answer temperature  judged by T }
        never smooth(c) and c > 9 because "hot" """
    )
    with pytest.raises(bdi.ProgramError, match="through temperature -> smooth"):
        bdi.loads(text + "}")
    bdi.loads(text + "accept smooth from model }")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("belief s(latest c: Float) = average of temperature over 1s", "write `mean`"),
        ("belief s(latest c: Float) = mean of temperatur over 1s", "did you mean `temperature`"),
        ("belief s(latest c: Float) = mean of temperature over 0s", "must be between"),
        ("belief s(latest c: Float) = mean of temperature", "over"),
        ("belief s(latest c: Float) = mean of temperature over 1s expires 1s", "cannot have"),
        ("belief s(c: Float) = mean of temperature over 1s", r"`s\(latest c: Float\)`"),
        ("belief s(latest c: Int) = mean of temperature over 1s", "one `latest` Float"),
        ("belief s(k: Int, latest c: Float) = min of temperature over 1s", "needs the keys"),
        ("belief s(latest c: Float) = mean of s over 1s", "over itself"),
        ("belief b(c: Float)  belief s(latest c: Float) = max of b over 1s", "exactly one"),
        ("law temperature(c) => d(c)  belief s(latest c: Float) = max of d over 1s", "laws derive"),
        ("fact smooth(1)", "cannot be a `fact`"),
        ("law temperature(c) => smooth(c)", "cannot be derived"),
        ("law smooth(c) from sensor => x", "cannot have a source"),
        ("plan P := believe smooth(1)", "cannot be believed"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(bdi.ProgramError, match=message):
        agent_with(SMOOTH + text)
