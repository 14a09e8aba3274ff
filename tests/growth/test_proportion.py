"""Several times the job is about as many times the work."""

import pytest

from bdi.storage.journal.reader import Journal
from bdi.tools.view.recording import proofs, record
from bdi.tools.why.explainer import Explainer
from tests.cli.shell import play, write
from tests.core.driver import Driver, agent
from tests.growth.work import assert_in_proportion


def each(count, line):
    return "".join(line.format(i=i, next=i + 1) + "\n" for i in range(count))


def played(program, events, *flags, status=0):
    result = play(write("agent.bdi", program), events, "--quiet", *flags)
    assert result.status == status, result.err


REFUNDS = """agent Desk {
  belief claim(order: Int)
  action refund(order: Int) -> Int needs approval
  commit single_minded
  desire Handled(o: Int) while claim(o)
  intend Refund(o) for Handled(o) when true
  plan Refund(o: Int) := do refund(o)
}"""


@pytest.mark.parametrize(
    "line",
    [
        "approve refund({i})",
        "reject refund({i})",
        "expect pending refund({i})",
        "expect no call refund({i})",
    ],
)
def test_naming_each_of_many_calls_by_its_arguments(line):
    def prepare(n):
        newest_first = "".join(reversed(each(n, line).splitlines(keepends=True)))
        events = each(n, "sense claim({i})") + newest_first
        return lambda: played(REFUNDS, events, status=3 if line.startswith("expect") else 0)

    assert_in_proportion(prepare, 120)


def test_options_that_all_fail():
    def prepare(n):
        a = agent("""belief route(id: Int)  desire Delivered
          intend Try(r) for Delivered when route(r)
          plan Try(r: Int) := "{r}" -> say ; fail "closed" """)

        def job():
            a.sense(*[("route", i) for i in range(n)])
            assert len(set(a.said)) == n

        return job

    assert_in_proportion(prepare, 100)


def test_members_that_each_get_one_reading():
    def prepare(n):
        a = Driver(
            """agent Tank { belief level(latest cm: Int)  output pump: Bool  commit blind
              desire Drained  intend Drain for Drained when true
              plan Drain := await level(cm) and cm > 10 ; true -> pump }
            system Site {\n"""
            + each(n, "t{i} = Tank")
            + "}"
        )
        a.step()

        def job():
            for i in range(n):
                a.sense((f"t{i}.level", 50), at=i)
            assert a.said == [True] * n

        return job

    assert_in_proportion(prepare, 20)


def test_compiling_a_long_condition():
    def prepare(n):
        chain = " and ".join(f"reading({i}, x{i})" for i in range(n * 15))
        return lambda: agent(f"belief reading(id: Int, v: Int) law all = {chain} => whole").step()

    assert_in_proportion(prepare, 6)


@pytest.mark.parametrize(
    ("laws", "line"),
    [
        ("belief sale(id: Int) law all = s = sum(i | sale(i)) => total(s)", "sale({i})"),
        (
            "belief link(a: Int, b: Int) law first = link(0, b) => fed(b)"
            " law next = fed(a) and link(a, b) => fed(b)",
            "link({i}, {next})",
        ),
    ],
    ids=["aggregate", "recursion"],
)
def test_viewing_a_proof_that_grows_in_each_step(laws, line, monkeypatch):
    monkeypatch.setattr(proofs, "WORK", 5)

    def prepare(n):
        journal = f"{len(made)}.db"
        made.append(journal)
        events = each(n, "at {i} sense " + line)
        played(f"agent A {{ {laws} }}", events, "--journal", journal, "--durability", "batch")

        def job():
            with Journal(journal) as opened:
                assert record(opened, Explainer, proofs=n)["proofs"]

        return job

    made = []
    assert_in_proportion(prepare, 40)
