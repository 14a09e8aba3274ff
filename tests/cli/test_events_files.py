import tracemalloc
from pathlib import Path

import pytest

import bdi as library
from bdi.events import EventsFile
from bdi.storage.events.text import MAX_LINE
from tests.cli.programs import KILN, agent
from tests.cli.shell import bdi, play, write

FIRING = "-- größe\nsense temperature(20)\n\nat 2h sense temperature(1210)\nat 3h expect fired\n"


def test_the_clock_stops_at_the_last_line_and_the_run_is_not_ended():
    result = play("kiln.bdi", "sense temperature(1210)\nat 19min", "--json")
    assert result.status == 0
    assert result.texts == [
        "+temperature(1210.0)",
        "start Fire for Fired (adopted)",
        "output burner 80.0",
    ]
    assert not Path(".bdi").exists()


@pytest.mark.parametrize(
    "data",
    [
        FIRING.encode("utf-8-sig"),
        FIRING.encode("utf-16"),
        FIRING.encode("utf-16-be"),
        FIRING.replace("\n", "\r\n").encode(),
        FIRING.replace("\n", "\r").encode(),
        FIRING.replace("\n", " \t\n").replace(" ", "\u00a0").encode(),
        FIRING.rstrip().encode(),
        FIRING.encode() + b"\x1a",
        b'{"sense": [["temperature", 20]]}\n{"at": 7200, "sense": {"temperature": 1210}}\nat 3h',
    ],
    ids=lambda data: repr(data[:14] + data[-4:]),
)
def test_a_file_as_people_save_it_gives_the_same_trace(data):
    Path("saved").write_bytes(data)
    saved = bdi("run", "kiln.bdi", "--events", "saved", "--json")
    assert "+fired" in saved.texts
    assert saved == play("kiln.bdi", FIRING, "--json")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sense temprature(3)", "did you mean temperature"),
        ('sense temperature("hot")', "must be Float"),
        ("sense temperature(1e999)", "must be Float"),
        ("sense too_hot", "laws derive it"),
        ("at 1s", "backwards"),
        ("reply weigh 3", "not an action"),
        ("expect temprature(_)", "temperature"),
        ("expect output burnr 3", "did you mean burner"),
        ('expect output burner "x"', "must be Float"),
        ("expect goal Fired finished", "one of running"),
        ("sense temperature(3) from oracle", "not a source"),
        ("sense temperature(", "3:19: error"),
    ],
)
def test_a_bad_line_is_named_and_nothing_runs(line, words):
    result = play("kiln.bdi", f"at 2s sense temperature(20)\n\n{line}\n", "--journal", "run.db")
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("given.events:3:")
    assert words in result.err
    assert not Path("run.db").exists()


def test_every_bad_line_is_reported_up_to_a_limit():
    errors = play("kiln.bdi", "sense fired\n" + "nonsense\n" * 500).err
    assert "given.events:2:" in errors and "given.events:11:" in errors
    assert "given.events:12:" not in errors


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"at 1s\n-- caf\xe9\n", "2:7: error: this is not UTF-8"), (b"x" * (MAX_LINE + 99), "limit")],
    ids=["latin-1", "endless line"],
)
def test_a_file_that_is_not_lines_of_text_is_refused(data, words):
    Path("bad.events").write_bytes(data)
    result = bdi("run", "kiln.bdi", "--events", "bad.events")
    assert result.status == 2 and words in result.err and len(result.err) < 500


def test_a_long_file_is_read_in_constant_memory():
    unit = library.loads(KILN).unit

    def peak(lines):
        padding = " " * 200
        write("long.events", "".join(f"at {n} sense fired{padding}\n" for n in range(lines)))
        tracemalloc.start()
        file = EventsFile(Path("long.events"), unit)
        file.check()
        assert sum(1 for _ in file) == lines
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(5_000) < 1.2 * peak(1_000)


def test_a_plant_log_is_known_by_its_first_line_and_takes_its_flags():
    write("log.txt", "time;TI-101\n0;20,5\n60;21\n")
    result = bdi("run", "kiln.bdi", "--events", "log.txt", "--map", "TI-101=temperature", "--json")
    assert (result.records[-1]["at"], result.texts[0]) == (60, "+temperature(20.5)")
    write("log.txt", "time,temperature\n0,20.5\n")
    assert bdi("run", "kiln.bdi", "--events", "log.txt", "--json").texts[0] == "+temperature(20.5)"


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("temperature(c) and c > 50", "believed: temperature(20.0)"),
        ("fired or too_hot", "nothing is believed of too_hot"),
        ("output burner 0", "the last value of burner is 80.0"),
        ("temperature(_) and output burner < 50", "the last value of burner is 80.0"),
        ("no output burner", "the last value of burner is 80.0"),
        ("goal Fired achieved", "Fired is running"),
    ],
)
def test_a_failed_expect_exits_1_with_the_reason(condition, reason):
    result = play("kiln.bdi", f"sense temperature(20)\nexpect {condition}\nsense fired")
    assert result.status == 1
    assert result.err.startswith(f"given.events:2: error: `expect {condition}` does not hold")
    assert reason in result.err
    assert "+fired" not in result.out


def test_expect_covers_outputs_and_goals():
    events = """
        expect no output burner and goal Fired waiting and not goal Fired intended
        sense temperature(20)
        expect output burner 80 and output burner >= 79.5 and goal Fired is running
        sense temperature(1400)
        expect too_hot and output burner = 0 and goal Fired impossible and goal Fired released
    """
    assert play("kiln.bdi", events, "-q").err == ""


def test_expect_covers_calls_that_are_open_or_were_just_made():
    write("host.py", "def refund(order, amount): pass")
    events = """
        sense claim("A", 40), claim("B", 400)
        expect call refund("A", _) and no call refund("B", _) and pending refund("B", 400)
        at 1s
        expect call refund
    """
    result = play("desk.bdi", events, "--host", "host.py")
    assert result.err.startswith("given.events:5: error")
    assert "calls open or just made: none" in result.err


def test_an_expect_is_a_step_only_if_it_moves_the_clock_or_starts_the_run():
    events = "expect not fired\nexpect not fired\nat 1s expect not fired\nexpect not fired"
    play("kiln.bdi", events, "--journal", "run.db")
    assert library.status("run.db").steps == 2


def test_members_of_a_system_are_named_with_a_dot():
    events = """
        sense north.level(1), south.level(5)
        expect north.level(m) and m < 2 and south.level(5) and output north.pump true
        expect goal north.Filled running and no goal south.Filled desired
        sense north.level(9)
        expect goal north.Filled achieved
        expect south.level(9)
    """
    result = play("line.bdi", events)
    assert "north: output pump true" in result.out
    assert result.err.startswith("given.events:7:") and "south.level(5.0)" in result.err
    assert "as in north.level" in play("line.bdi", "expect level(1)").err


def test_an_approval_with_arguments_goes_to_the_call_that_they_are_like():
    events = """
        sense claim("A", 200), claim("B", 300), claim("C", 300)
        approve refund("C", 200)
        approve refund("B", 300) by "ana"
        reject refund "no"
    """
    decisions = [r for r in play("desk.bdi", events, "--json").records if r["kind"] == "decide"]
    assert [(r["id"], r["text"], r["who"]) for r in decisions] == [
        (3, 'decide refund("C", 200.0) (edited)', ""),
        (2, 'decide refund("B", 300.0) (approved)', "ana"),
        (1, 'decide refund("A", 200.0) (rejected)', ""),
    ]


def test_a_response_to_nothing_is_pointed_out():
    result = play("desk.bdi", "at 1s\nreply refund")
    assert result.err == "given.events:2: warning: no call of refund is open\n"


def test_reset_and_cancel_lines():
    events = 'sense temperature(20)\nreset\nexpect not temperature(_)\ncancel "done"\nsense fired'
    result = play("kiln.bdi", events, "--json")
    assert (result.status, result.texts[-1]) == (0, "end (done)")
    assert "given.events:5: warning: the run has ended" in result.err


def test_a_host_action_answers_at_the_time_of_its_call():
    write(
        "slow.bdi", agent("action read : Int  output out: Int", "wait 5s ; n <- do read ; n -> out")
    )
    write("host.py", "async def read(): return 7")
    assert "0:00:05  output out 7" in play("slow.bdi", "at 1h", "--host", "host.py").out
