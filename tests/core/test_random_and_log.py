"""`random` and `log` in plans."""

from collections import Counter

import pytest

from bdi.core import state
from lang.library.numbers import DRAW_BITS, random
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN
from tests.core.driver import Driver, main
from tests.lang.helpers import assert_only, plan

DICE = """belief face(n: Int)  fact face(1), face(2), face(3)
  plan Main := log random(1, 6) ; log random(-1, 1.0) ;
    if face(n) and random(0, n) = 0 { log n } else if random(0, 1) = 0 { log "heads" } ;
    (wait random(1s, 2s) [] wait random(1s, 2s) ; log "second") ; Main"""


def messages(driver):
    return [record.message for record in driver.records if record.kind == "log"]


def played(seed):
    driver = main(DICE, seed=seed)
    driver.step(at=0)
    driver.step(at=50)
    return messages(driver)


def test_the_seed_fixes_the_numbers():
    assert played(1) == played(1) != played(2)
    assert played(0)[:2] == ["3", "-0.47472682916961384"]  # a journal replays only while these stay


def test_a_snapshot_goes_on_with_the_same_numbers():
    plain, restored = main(DICE, seed=7), main(DICE, seed=7)
    for at in range(20):
        saved, restored = state.snapshot(restored.run), main(DICE, seed=7)
        state.restore(restored.run, saved)
        assert plain.step(at) == restored.step(at)


def test_every_face_comes_about_as_often():
    driver = main("plan Main := log random(1, 6) ; wait 1s ; Main")
    driver.step(at=0)
    driver.step(at=5999)
    counts = Counter(messages(driver))
    assert sorted(counts) == list("123456")
    assert all(880 < count < 1120 for count in counts.values())


def test_the_ends():
    last = 2**DRAW_BITS - 1
    assert (random(1, 6, 0), random(1, 6, last), random(4, 4, last)) == (1, 6, 4)
    assert INT_MIN == random(INT_MIN, INT_MAX, 0) < 0 < random(INT_MIN, INT_MAX, last) <= INT_MAX
    assert (random(1.0, 2.0, 0), random(2.0, 2.0, last)) == (1.0, 2.0)
    assert 1.9 < random(1.0, 2.0, last) < 2
    assert 0 < random(-FLOAT_MAX, FLOAT_MAX, last) < FLOAT_MAX


def test_each_member_has_its_own_numbers():
    driver = Driver("""system S { for n in 1..20 { a = A } }
      agent A { commit blind desire G intend P for G when true plan P := log random(0.0, 1) }""")
    driver.step()
    assert len(set(messages(driver))) == 20


def test_ends_the_wrong_way_round_fail_the_plan_unless_guarded():
    driver = main("plan Main := let n = 0 ; if n > 0 and random(1, n) = 1 {} ; log random(2, n)")
    assert "low end 2 is above 0" in driver.step()[1]


@pytest.mark.parametrize(
    ("process", "declarations", "words"),
    [
        ("SKIP", "law l = hot => n(«random(1, 2)»)", "only be used in a plan"),
        ("SKIP", "const c = «random(1, 2)»", "only be used in a plan"),
        ("await stock(_, n) and n > «random(1, 2)»", "", "name the number first"),
        ("for stock(_, n) and n > «random(1, 2)» {}", "", "name the number first"),
        ("if sum(«random(1, n)» | stock(_, n)) > 1 {}", "", "name the number first"),
        ("if hot { await «random(1, 2)» = 1 }", "", "name the number first"),
        ("wait 1 [] Q", "plan Q := «R(random(1, 2))»  plan R(n: Int) := wait n", "earlier"),
    ],
)
def test_where_a_draw_would_not_replay(process, declarations, words):
    assert_only("error", plan(process, declarations), words)


def test_log_is_a_step_and_a_function():
    long = " + ".join(["0"] * 40)
    driver = main(f"""output o: Float
      plan Main := let x = 1 ; log "x is {{x}}\\n" ; log log(x) ; log({long} + x) -> o ; Inner
      plan Inner := log("in brackets") ; log 1 / 0""")
    texts = driver.step()
    assert messages(driver) == ["x is 1\n", "0.0", "in brackets"]
    assert texts[1] == 'log "x is 1\\n"'
    assert driver.said == [0.0]
    assert [r.plan for r in driver.records if r.kind == "log"] == ["Main", "Main", "Inner"]
    assert "division by zero" in driver.texts("fail")[0]
