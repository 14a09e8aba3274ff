import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bdi.events import Expect, format_entry, format_time, parse_line, parse_time, write_events
from bdi.protocol.inputs import (
    Answer,
    Cancel,
    Credit,
    Decide,
    Feedback,
    InputError,
    Observe,
    Recall,
    Reply,
    Reset,
    Tick,
)
from bdi.storage.events.json_lines import format_json_line

S = 1_000_000
LEVEL = ("level", ("north", 3.2))

SPELLINGS = [
    ('sense level("north", 3.2), fired', Observe(0, (LEVEL, ("fired", ())))),
    ('at 5s sense level("north",3.2) from sensor "b"', Observe(5 * S, (LEVEL,), source="sensor:b")),
    (
        'retract level(_, 3) from human "ops"',
        Observe(0, (), (("level", (None, 3)),), (), "human:ops"),
    ),
    ("send parts 2, parts -3", Observe(0, send=(("parts", 2), ("parts", -3)))),
    ("retract a ; sense b(true)", Observe(0, (("b", (True,)),), (("a", ()),))),
    ("sense north.level(3)", Observe(0, (("north.level", (3,)),))),
    ("sense größe(2min, 1e-3, 1_000)", Observe(0, (("größe", (120.0, 0.001, 1000)),))),
    (r'sense a("x -- \"y\"\n") -- why', Observe(0, (("a", ('x -- "y"\n',)),))),
    ("sense sense, from(1)", Observe(0, (("sense", ()), ("from", (1,))))),
    ("at 1h30min", Observe(5400 * S)),
    ("\tat 1.5 -- seconds", Observe(1_500_000)),
    ("reply weigh 12.5", Reply(0, ("weigh", None), 12.5)),
    ('reply weigh("c1") fails "jammed"', Reply(0, ("weigh", ("c1",)), error="jammed")),
    ("reply beep", Reply(0, ("beep", None))),
    ('reply #3 "ok"', Reply(0, 3, "ok")),
    ('answer P {"a": "x -- y"}   -- raw', Answer(0, ("P", None), '{"a": "x -- y"}')),
    ('answer P("a)") It\'s 5" wide', Answer(0, ("P", ("a)",)), "It's 5\" wide")),
    (r'answer P "two\nlines"', Answer(0, ("P", None), "two\nlines")),
    ("answer P unavailable -- down", Answer(0, ("P", None))),
    ("approve refund", Decide(0, ("refund", None), True)),
    ('approve refund("A7", 80) by "x"', Decide(0, ("refund", None), True, ("A7", 80), who="x")),
    ('approve #2 with ("A7", 80)', Decide(0, 2, True, ("A7", 80))),
    ('reject refund "too old"', Decide(0, ("refund", None), False, why="too old")),
    ("at 1min expect a and m < 4 -- c", Expect(60 * S, "a and m < 4")),
    ("reset", Reset(0)),
    ('cancel "shift over"', Cancel(0, "shift over")),
    ("   -- only a comment", None),
    ("", None),
    ('{"at": 5, "sense": [["level", "north", 3.2]]}', Observe(5 * S, (LEVEL,))),
    ('{"at": "5s", "sense": {"level": ["north", 3.2]}}', Observe(5 * S, (LEVEL,))),
    ('{"sense": "level(\\"north\\", 3.2)"}', Observe(0, (LEVEL,))),
    ('{"retract": ["fired"], "send": {"p": 2}}', Observe(0, (), (("fired", ()),), (("p", 2),))),
    ('{"reply": 3, "value": 1}', Reply(0, 3, 1)),
    ('{"answer": "P", "text": {"a": []}}', Answer(0, ("P", None), '{"a": []}')),
    ('{"approve": ["refund", "A7", 80]}', Decide(0, ("refund", None), True, ("A7", 80))),
    ('{"cancel": true}', Cancel(0)),
]


@pytest.mark.parametrize(("line", "entry"), SPELLINGS)
def test_a_line_means_its_entry(line, entry):
    assert parse_line(line) == entry


def test_a_line_without_a_time_keeps_the_time_before():
    assert parse_line("sense a", 7).at == parse_line('{"sense": ["a"]}', 7).at == 7


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("sens a", 1, "did you mean `sense`"),
        ("at 5m sense a", 4, "not a time"),
        ("at -1s", 4, "not a time"),
        ("at 1e400", 4, "between 0 and"),
        ("at", 1, "with a time"),
        ("sense", 6, "a belief"),
        ("sense a(north)", 9, 'as in "north"'),
        ("sense a('x')", 9, "double quotes"),
        ('sense a("x)', 9, "not closed"),
        (r'sense a("C:\data")', 9, "escape"),
        ("sense a(1", 10, "`,` or `)`"),
        ("sense a(_)", 9, "only for `retract`"),
        ("sense a b", 9, "`,`"),
        ("sense a(" + "9" * 5000 + ")", 9, "a value"),
        ("send parts", 11, "a value"),
        ("reply weigh 1 2", 15, "end of the line"),
        ("answer P", 9, "unavailable"),
        ("expect -- nothing", 7, "a condition"),
        ("# note", 1, "`--`"),
        ('{"sense": [1}', 13, "JSON"),
        ('{"sens": []}', 0, '"sens"'),
        ('{"reply": 1, "sense": []}', 0, '"sense"'),
        ('{"at": true}', 0, "seconds"),
        ('{"reject": 1, "why": 2}', 0, '"why"'),
        ('{"a":' + "[" * 100_000, 0, "JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_says_where_and_why(line, column, words):
    with pytest.raises(InputError) as caught:
        parse_line(line)
    assert words in str(caught.value)
    assert getattr(caught.value, "column", 0) == column


PIECES = "at 5s sense retract send reply answer approve reject expect with by from fails a "
PIECES += '( ) , ; _ " \\ -- # 1 . e { } [ ] : true'


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "]) | st.text(max_size=2)))
def test_any_line_is_read_or_refused(pieces):
    try:
        entry = parse_line("".join(pieces))
    except InputError as error:
        assert str(error)
    else:
        assert entry is None or entry.at >= 0


ROW_PIECES = [
    "1",
    "-",
    "0",
    ".5",
    "e3",
    "9" * 30,
    '"',
    '"a"',
    "\\",
    ")",
    "), b(",
    ",",
    "null",
    "[1]",
]


@settings(max_examples=300)
@given(
    st.sampled_from(["", "at 0.1ms ", "at 7 "]), st.lists(st.sampled_from(ROW_PIECES), max_size=4)
)
def test_the_quick_way_to_read_readings_agrees_with_the_general_one(time, pieces):
    def read(line):
        try:
            return repr(parse_line(line))
        except InputError as error:
            return str(error)

    line = f"{time}sense a({''.join(pieces)})"
    assert read(line) == read(" " + line)  # a leading blank rules the quick way out


times = st.integers(0, 10**14)
texts = st.text(max_size=8)
names = st.sampled_from(["a", "north.level", "from", "fails", "é"])
values = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
values = values | st.booleans() | texts
rows = st.lists(values, min_size=1, max_size=2).map(tuple)
facts = st.lists(st.tuples(names, rows | st.just(())), max_size=2).map(tuple)
targets = st.integers(0, 99) | st.tuples(names, st.none() | rows)
sends = st.lists(st.tuples(names, values), max_size=2).map(tuple)
entries = st.one_of(
    st.builds(Observe, times, facts, facts, sends, st.sampled_from(["sensor", "human:a b"])),
    st.builds(Reply, times, targets, st.none() | values),
    st.builds(Reply, times, targets, error=texts),
    st.builds(Answer, times, targets, st.none() | texts, tokens_in=st.integers(0, 1)),
    st.builds(Decide, times, targets, st.just(True), rows, who=texts),
    st.builds(Decide, times, targets, st.just(False), why=texts, when=texts),
    st.builds(Cancel, times, texts, st.booleans()),
    st.builds(Feedback, times, st.just(0.5), texts),
    st.builds(Recall, times, targets, st.tuples(texts)),
    st.builds(Credit, times, st.just({"Pump": (0.5, 2)})),
    st.builds(Reset, times),
    st.builds(Tick, times),
)


@settings(max_examples=250)
@given(entries, times)
def test_what_is_written_reads_back(entry, before):
    for line in (format_entry(entry, before), format_json_line(entry)):
        assert "\n" not in line
        assert repr(parse_line(line, before)) == repr(entry)


def test_the_writer_prefers_words():
    written = write_events(
        [
            Observe(0, (LEVEL,)),
            Reply(90 * S, ("weigh", None), 2.0),
            Observe(7200 * S),
            Reset(7200 * S),
        ]
    )
    assert written == 'sense level("north", 3.2)\nat 90s reply weigh 2.0\nat 2h\nreset\n'


@given(times)
def test_a_time_reads_back(at):
    assert parse_time(format_time(at)) == at


def test_a_time_can_be_copied_from_a_trace():
    assert parse_time("0:04:00") == parse_time("4min")
    assert parse_time("2d 03:04:05.250") == parse_time("2d3h4min5s250ms")


def test_one_fact_needs_no_list_around_it():
    assert parse_line('{"send": ["parts", 2]}') == parse_line("send parts 2")
    assert parse_line('{"sense": ["level", "a", 3]}') == parse_line('sense level("a", 3)')
