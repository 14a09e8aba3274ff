"""Numbered members, `tell all` and `member`."""

import pytest

from tests.core.driver import Driver
from tests.lang.helpers import assert_only, diagnostics


def member(name, process, declarations=""):
    rules = "commit blind desire G intend P for G when true"
    return f"agent {name} {{ {declarations} {rules} plan P := {process} }}\n"


WORKER = "agent Worker(n: Int) { belief job(size: Int in 0..n)  belief mine(n: Int) fact mine(n) }"


def test_members_are_made_in_order_with_their_numbers():
    driver = Driver(f"""{WORKER} const last = 2  const n = 7
      system S {{ for n in last - 1..last {{ a = Worker(n), b = Worker(10 * n) }}  c = Worker(n)
        for k in 1..0 {{ none = Worker(k) }} }}""")
    found = {
        name: driver.run.query("mine(x)", name)[0]["x"]
        for name in driver.run.internals.members.by_name
    }
    assert list(found.items()) == [("a1", 1), ("b1", 10), ("a2", 2), ("b2", 20), ("c", 7)]


def test_tell_all_reaches_every_other_member_that_declares_it():
    steps = 'tell all job(1) ; wait 1s ; untell all job(_) ; tell "w{k}" job(2) ; tell all job(2)'
    driver = Driver(f"""{WORKER} agent Deaf {{ }}
      {member("Boss", steps, "belief job(size: Int)  const k = 2")}
      system S {{ for n in 9..10 {{ v = Worker(n) }} boss = Boss  deaf = Deaf
        for n in 1..2 {{ w = Worker(n) }} }}""")
    driver.step()
    assert driver.texts("tell") == [f"tell {name} job(1)" for name in ("v9", "v10", "w1", "w2")]
    assert driver.run.holds('job(1) from agent "boss"', "w2")
    driver.step(at=1)
    holding = [name for name in ("v9", "v10", "w1", "w2") if driver.run.holds("job(_)", name)]
    assert holding == ["w2"]  # w1 cannot take a 2, so the last `tell all` tells nobody
    assert len(driver.texts("fail")) == 1


def test_member_lists_the_system_for_those_who_read_it():
    driver = Driver(f"""{WORKER}
      {member("Boss", "for crew(w) { tell w job(0) }", 'law l = member(w, "Worker") => crew(w)')}
      system S {{ boss = Boss  for n in 1..2 {{ w = Worker(n) }} }}""")
    driver.step()
    assert driver.texts("tell") == ["tell w1 job(0)", "tell w2 job(0)"]
    assert driver.run.query("member(self, kind)", "boss") == [{"kind": "Boss"}]
    assert "member" not in driver.run.internals.members.by_name["w1"].agent.relations


def test_own_names_win():
    teller = member(
        "A",
        'tell all member("x", "y") ; do member("x", "y")',
        "action member(a: String, b: String)",
    )
    driver = Driver(f"""{teller} agent B {{ belief member(a: String, b: String) }}
      system S {{ for = A  all = B  in = B }}""")
    driver.step()
    assert driver.texts("believe") == ['+member("x", "y")']
    assert driver.texts("tell") == ['tell all member("x", "y")']
    driver = Driver(f"""{WORKER} {member("A", 'let all = "w2" ; tell all job(1)')}
      system S {{ a = A  for n in 1..2 {{ w = Worker(n) }} }}""")
    assert [text for text in driver.step() if "tell" in text] == ["tell w2 job(1)"]


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ("for n in 1..«1001» { w = Worker(n) }", "limit of 1,000"),
        ("for n in 0..«9223372036854775807» { w = Worker(n) }", "limit of 1,000"),
        ("for n in «-1»..1 { w = Worker(n) }", "cannot be negative"),
        ("for n in «5»..1 { w = Worker(n) }", "lower end first"),
        ("for n in 1..«2.5» { w = Worker(n) }", "must be an Int"),
        ("for n in 1..9 { w = Worker(«m») }", "unbound variable"),
        ("for n in 1..9 { w = «Wroker»(n) }", "did you mean `Worker`"),
        ("for n in 1..2 { for «m» in 1..2 { w = Worker(n) } }", "no `for` inside"),
        ("w2 = Worker(1)  for n in 1..3 { «w» = Worker(n) }", "`w2` is declared twice"),
    ],
)
def test_errors(members, words):
    assert_only("error", f"{WORKER} system S {{ {members} }}", words)


def test_tell_all_of_a_belief_that_nobody_has():
    text = f"{WORKER} {member('A', 'tell all «jobs»(1)')} system S {{ a = A  w = Worker(1) }}"
    assert_only("error", text, "did you mean `job`")


def test_a_member_is_checked_apart_from_its_system():
    assert not diagnostics(member("A(n: Int)", "if member(w, _) { tell all job(w) }"))
