"""`bdi test`."""

from pathlib import Path

import pytest

from tests.cli.shell import bdi, write

EXAMPLES = Path(__file__).parents[2] / "examples"
FIRE = "sense fire\nexpect goal Doused running\n"


def report(*arguments):
    return bdi("test", "--json", *arguments).records


def outcomes(*arguments):
    return {r["test"]: r["outcome"] for r in report(*arguments) if r["kind"] == "test"}


def unexercised():
    return [r["text"] for r in report() if r["kind"] == "unexercised"]


def test_every_example_passes():
    result = bdi("test", EXAMPLES)
    assert result.status == 0, result.out
    for events in EXAMPLES.glob("*/*.events"):
        if "\nexpect " in events.read_text(encoding="utf-8"):
            assert str(events) in result.out


def test_a_failure_names_its_line_says_why_and_does_not_stop_the_rest():
    write("a.events", 'sense level("north", 3)\nexpect low("north")\n')
    write("b.events", FIRE)
    write("demo.events", "sense fire -- what to expect\n")
    result = bdi("test")
    assert result.status == 1
    for text in ("FAIL  a.events", "a.events:2:", "3.0 < 2.0 is false", "ok    b.events"):
        assert text in result.out
    assert "bdi run plant.bdi --events a.events" in result.out
    assert "1 passed, 1 failed" in result.out and "demo.events" not in result.out


def test_a_broken_never_fails_a_test_whose_expectations_hold():
    write("plant.bdi", 'agent A { commit blind belief x never x because "no x" }')
    write("plant.events", "expect not x\nsense x\n")
    result = bdi("test")
    assert result.status == 1 and "no x" in result.out


def test_what_is_never_exercised_is_listed_over_all_of_a_programs_tests():
    write("fire.events", FIRE + "retract fire\n")
    assert unexercised() == [
        *("law running_low", "desire Filled", "intend Pump for Filled", "achieved Filled"),
        *("impossible Filled", "suspend Filled", "plan Pump", "on abort of Pump"),
    ]
    assert bdi("test").status == 0 and bdi("test", "--strict").status == 1
    write(
        "tank.events",
        """
        sense level("n", 1), feeds("P", "n"), permit("n")
        sense breached("n")  -- forgotten again within the step
        sense peak
        sense level("n", 9)
        expect not breached(_)
        """,
    )
    assert unexercised() == []
    assert bdi("test", "--strict").status == 0


def test_called_plans_and_laws_that_hold_for_an_instant_count():
    write(
        "plant.bdi",
        """agent A { commit blind belief x input go: Int
        law brief = x => seen
        desire G  intend Main for G when true
        plan Main := (STOP interrupt Wake) ; believe x ; if seen { forget x ; Tail } else { Other }
        plan Wake := n <- go  plan Tail := SKIP  plan Other := SKIP }""",
    )
    write("plant.events", "send go 1\nexpect not x")
    assert unexercised() == ["plan Other"]


def test_a_test_finds_its_program():
    write("door.bdi", "agent Door { commit blind belief ajar }")
    write("laws.bdi", "theory T { def x }")
    Path("cases").mkdir(), Path(".hidden").mkdir()
    for name in ("door.events", "door-stuck.events", "other.events", "cases/deep.events"):
        write(name, "expect not ajar")
    write("plant-named.events", "-- test: door.bdi\nexpect not ajar")
    write(".hidden/old.events", "expect ajar")
    write("later.events", "-- test: skip not ready\nexpect fire")
    assert list(outcomes().values()).count("passed") == 5
    assert outcomes()["later.events"] == "skipped" and bdi("test").status == 0
    write("plant.events", FIRE)
    assert outcomes("plant.bdi") == {"plant.events": "passed", "later.events": "skipped"}


def test_hosts_of_different_tests_keep_their_own_neighbours():
    for name, weight in (("one", 1), ("two", 2)):
        Path(name).mkdir()
        write(
            f"{name}/scale.bdi",
            """agent Scale { commit blind action weigh : Int  belief weight(kg: Int)
            desire G  intend P for G when true  plan P := w <- do weigh ; believe weight(w) }""",
        )
        write(f"{name}/bench.py", f"WEIGHT = {weight}")
        write(f"{name}/host.py", "import bench\ndef weigh(): print('hm'); return bench.WEIGHT")
        write(f"{name}/scale.events", f"-- test: --host host.py\nexpect weight({weight})")
    assert list(outcomes().values()) == ["passed", "passed"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("expect fier", "t.events:1"),
        ("at soon expect fire", "t.events:1"),
        ("-- test: --hots h.py\nexpect fire", "`--hots` is not understood"),
        ("-- test: --seed many\nexpect fire", "--seed takes a whole number"),
        ("-- test: --host gone.py\nexpect fire", "gone.py"),
        ("-- test: gone.bdi\nexpect fire", "gone.bdi"),
    ],
)
def test_a_test_that_cannot_be_run_is_status_two(text, complaint):
    write("t.events", text)
    result = bdi("test")
    assert result.status == 2 and "ERROR t.events" in result.out and complaint in result.out


def test_finding_no_test_is_an_error():
    assert "no test in" in bdi("test").err and bdi("test").status == 2
    assert bdi("test", "absent").status == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_test_is_found_however_it_was_saved(encoding):
    text = "-- test: plant.bdi \n" + FIRE
    Path("t.events").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert outcomes() == {"t.events": "passed"}
