import pytest

from bdi.protocol.inputs import InputError


@pytest.mark.parametrize(
    "cell",
    [
        *("-1234.5", "-1234,5", "-1,234.5", "-1.234,5", "-1\u00a0234,5", "-1'234.5", "−1234.5"),
        *("(1234.5)", "1234.5-", "-1.2345E+03", "-1,2345e3", "-１２３４.５", "-1234.5 °C"),
    ],
)
def test_numbers_in_every_spelling(logs, cell):
    assert logs.values("temperature", cell) == [-1234.5]


def test_three_digits_after_a_mark_follow_the_rest_of_the_column(logs):
    assert logs.values("temperature", "1,234", "2,5") == [1.234, 2.5]
    assert logs.values("temperature", "1,234", "2.5") == [1234, 2.5]
    assert logs.values("temperature", "1.234", "2,5") == [1234, 2.5]
    assert logs.values("temperature", "1,234", "1,234,567") == [1234, 1234567]
    assert logs.values("temperature", "1.234") == [1.234]
    assert logs.values("temperature", "0,234") == [0.234]


def test_a_number_that_nothing_settles_is_not_guessed_in_silence(logs):
    with pytest.raises(InputError, match=r":2: error: '1,234' could be 1.234 or 1234.*--decimal"):
        logs.values("temperature", "1,234")
    assert logs.values("temperature", "1,234", decimal=",") == [1.234]
    assert logs.values("temperature", "1,234", decimal="point") == [1234]
    assert logs.read("time;temperature\n0;1.234\n") == ["0 temperature(1.234)"]
    assert "--decimal comma" in logs.warnings[0]


def test_values_take_their_column_s_type(logs):
    assert logs.values("made", "12.0", "1e3", "9007199254740993") == [12, 1000, 9007199254740993]
    assert logs.values("running", "ON", "no", "1.0", "0") == [True, False, True, False]
    assert logs.values("mode", "AUTO", " manual ") == ["auto", "manual"]
    assert logs.values("note", "007", "a, b", "e\u0301") == ["007", "a, b", "é"]


def test_words_are_no_reading_and_are_counted_in_one_warning(logs):
    cells = ["1", "I/O Timeout", "", "I/O Timeout", "NaN", "inf", "1.2.3", "2"]
    assert logs.values("temperature", *cells) == [1, *[None] * 6, 2]
    [warning] = logs.warnings
    assert ":3: warning: 5 cells gave no reading: 'I/O Timeout' for temperature (2)" in warning
    for column in ("note", "mode", "running", "made"):
        assert logs.values(column, "I/O Timeout") == [None]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("valve", "105", "valve must be Float in 0..100, not 105.0"),
        ("made", "1.5", "made must be Int, not 1.5"),
        ("made", "1e30", "made must be Int"),
        ("running", "7", "running must be true or false"),
    ],
)
def test_a_value_that_its_type_forbids_is_an_error(logs, column, cell, message):
    with pytest.raises(InputError, match=f":3: error: {message}"):
        logs.values(column, "1", cell)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("Good", "Bad"),
        ("GOOD (non-specific)", "Uncertain"),
        ("192", "0"),
        ("216", "64"),
        ("0", "0x80000000"),
        ("1", "0"),
        ("", "Comm Failure"),
    ],
)
def test_only_readings_of_good_quality_count(logs, good, bad):
    log = f"time,tag,value,quality\n0,made,1,{bad}\n1,made,2,{good}\n"
    assert logs.read(log) == ["0", "1 made(2)"]
    assert "1 cell gave no reading: quality" in logs.warnings[0]


@pytest.mark.parametrize(
    "names",
    [
        "made,made_quality,valve,valve_quality",
        "Made,Made.Quality,valve (%),Quality(valve)",
        "made,Quality,valve,Quality",
        "made,madeStatus,valve,valve status",
        "made.Value,made.Quality,valve.Value,valve.Quality",
    ],
)
def test_each_column_may_have_its_own_quality(logs, names):
    assert logs.read(f"time,{names}\n0,1,Bad,2,Good\n1,3,Good,4,Bad\n") == [
        "0 valve(2.0)",
        "1 made(3)",
    ]
    assert len(logs.warnings) == 1


def test_a_last_quality_column_judges_the_row_but_a_machine_s_status_does_not(logs):
    assert logs.read("time,made,valve,quality\n0,1,2,Bad\n") == ["0"]
    assert logs.read("time,made,status\n0,1,Running\n1,2,Bad\n") == ["0 made(1)", "1"]
