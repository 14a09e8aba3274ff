"""`if` and `await` keep their least solution: cheaply, and with the answers of a plain search."""

import random

import pytest

from bdi.core import state
from experts.rules import least
from lang.emit import least as emitted
from plans.compiling import compiler, writer
from tests.core import driver
from tests.core.driver import main
from tests.growth.work import assert_in_proportion

BELIEFS = """belief job(id: Int)  belief done(id: Int)  belief rank(r: Int, id: Int)
  belief free(worker: Int)  belief busy  output took: Int
  law open = job(j) and not done(j) => open(j)"""


@pytest.mark.parametrize("form", ["if {} {{ {} ; Main }} else {{ STOP }}", "await {} ; {} ; Main"])
@pytest.mark.parametrize(
    ("cond", "taking"),
    [
        ("job(j)", "forget job(j)"),
        ("job(j) and not done(j)", "believe done(j)"),
        ("open(j)", "believe done(j)"),
        ("rank(r, j) and job(j)", "forget job(j)"),
        ("job(j) and j * 2 >= 0", "forget job(j)"),
        ("job(j) and free(w)", "forget job(j) ; forget free(w) ; believe free(w + 1)"),
    ],
)
def test_draining_a_queue(form, cond, taking):
    def prepare(n):
        a = main(f"{BELIEFS} plan Main := " + form.format(cond, f"j -> took ; {taking}"))
        order = random.Random(1).sample(range(n), n)
        facts = [("free", 0), *(("job", i) for i in order), *(("rank", i // 3, i) for i in order)]

        def job():
            a.sense(*facts, source="plan:Main")
            assert a.said == list(range(n))

        return job

    assert_in_proportion(prepare, 200)


@pytest.mark.parametrize("cond", ["job(j) and not done(j) and not busy", "open(j) and not busy"])
def test_waiting_again_for_each_of_a_queue(cond):
    def prepare(n):
        taking = "j -> took ; believe done(j) ; believe busy"
        a = main(f"{BELIEFS} plan Main := await {cond} ; {taking} ; Main")

        def job():
            a.sense(*(("job", i) for i in range(n)))
            for _ in range(n - 1):
                a.retract(("busy",))
            assert a.said == list(range(n))

        return job

    assert_in_proportion(prepare, 200)


CONDITIONS = [
    "a(x) and e(x, y)",
    "e(x, y) and not a(y)",
    "a(x) and a(y)",
    "e(x, _) and e(k, y) and not a(k)",
    "e(x, k) and e(y, x) and not e(y, y) or e(x, y) and a(k)",
    "e(x, y) and not (e(y, z) and z > k)",
    "a(x) and y = count(z | e(x, z)) and y > k",
    "p(x, y) and not p(y, x)",
    "e(x, y) and not e(x + 1, y) and a(k)",
    "e(x, y) and 12 // (x - y - 4) < k",
    "a(x) and y = 6 // (count(z | e(x, z)) - 4) and not a(y)",
    "a(x) and y = min(z | e(x, z))",
    "e(x, x) and a(y) and y > x",
]


@pytest.mark.parametrize("cond", CONDITIONS)
def test_what_is_kept_gives_what_a_search_gives(cond, monkeypatch):
    body = f"""belief a(x: Int)  belief e(x: Int, y: Int)  input go: Int
      law one = e(x, y) => p(x, y)  law more = p(x, y) and e(y, z) => p(x, z)
      plan Main := k <- go ; Look(k) ; Main
      plan Look(k: Int) := try {{
        if {cond} {{ "if {{x}} {{y}}" -> say }} ;
        (await {cond} ; "await {{x}} {{y}}" -> say [] wait 3s)
      }} else why {{ why -> say }}"""

    def trace():
        driver.compiled.cache_clear()
        a, dice = main(body), random.Random(cond)
        driver.compiled.cache_clear()
        for at in range(300):
            facts = [("a", dice.randrange(6))] * dice.randrange(2)
            facts += [("e", dice.randrange(6), dice.randrange(6)) for _ in range(dice.randrange(3))]
            (a.sense if dice.random() < 0.45 else a.retract)(*facts, at=at)
            if dice.random() < 0.4:
                a.send("go", dice.randrange(3))
            if at % 97 == 0:
                state.restore(a.run, state.snapshot(a.run))
        return a.timed("output", "error")

    monkeypatch.setattr(emitted, "FEW", 1)
    monkeypatch.setattr(least, "SEARCHES", 0)
    kept = trace()
    for module in (writer, compiler):
        monkeypatch.setattr(module, "can_be_kept", lambda cond: False)
    assert kept == trace()
    assert len({text for _, text in kept}) > 3
