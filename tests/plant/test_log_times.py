import pytest

from bdi.protocol.inputs import InputError


@pytest.mark.parametrize(
    ("first", "second", "seconds"),
    [
        ("2024-03-14 08:00:00", "2024-03-15T08:00:01.5", 86401.5),
        ("2024-03-14T08:00:00Z", "2024-03-14T10:00:00+01:00", 3600),
        ("2024-03-14 08:00:00 +0100", "2024-03-14 08:00:00 UTC", 3600),
        ("2024-10-27 02:30 CEST", "2024-10-27 02:30 CET", 3600),
        ("2024/3/14 8:00", "2024/3/14 24:00", 16 * 3600),
        ("2024-03-14", "2024-03-16", 2 * 86400),
        ("12/03/2024 23:59", "13/03/2024 00:00", 60),
        ("3/12/2024 11:59:00 PM", "3/13/2024 12:00:00 AM", 60),
        ("01.02.2024 10:00:00,25", "02.02.2024 10:00:00,75", 86400.5),
        ("14/03/24 10:00", "15/03/24 10:00", 86400),
        ("24-03-14 10:00", "24-03-15 10:00", 86400),
        ("31-Jan-24 10:00:00", "01-FEB-24 10:00:00", 86400),
        ("Thursday, March 14th, 2024 1:00 p.m.", "Mar 14, 2024 at 2:00 PM", 3600),
        ("Thu Mar 14 08:00:00 2024", "Thu Mar 14 08:01:00 2024", 60),
        ("14. März 2024 08:00", "14 mars 2024 08:01", 60),
        ("2024年3月14日 08:00", "2024年3月15日 08:00", 86400),
        ("2024-03-14 08.00.00", "2024-03-14 08.00.30", 30),
        ("14MAR2024:08:00:00", "14MAR2024:08:00:30", 30),
        ("25/03/2026 11:00 a.\u00a0m.", "25/03/2026 1:00 p.\u202fm.", 7200),
        ("25.03.2026 08:00 vorm.", "25.03.2026 09:00 nachm.", 13 * 3600),
        ("2026/3/25 上午 8:00:00", "2026/3/25 下午 1:00:00", 5 * 3600),
        ("12.12.2026 08:00", "12.13.2026 08:00", 86400),
        ("202603250859", "202603250900", 60),
        ("20240314235959", "20240315T000000", 1),
        ("1710403200", "1710403200.5", 0.5),
        ("1710403200000", "1710403200250", 0.25),
        ("08:00", "08:01:30", 90),
        ("23:59:59", "24:00:01", 2),
        ("00:59.5", "01:00.0", 0.5),
    ],
)
def test_dates_count_from_the_first_row(logs, first, second, seconds):
    assert logs.times(first, second) == [0, seconds]


def test_seconds_stand_as_written_and_the_header_may_name_a_unit(logs):
    assert logs.times("5", "7,5", "10s", "2min") == [5, 7.5, 10, 120]
    assert logs.times("28800", "45365") == [28800, 45365]
    assert logs.times("1", "1.5", header="Time (min)") == [60, 90]
    assert logs.times("250", header="elapsed_ms") == [0.25]
    assert logs.times("2", header="hours") == [7200]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("time (weeks)", 604800), ("TimeMs", 0.001), ("Time of day (s)", 1), ("Process time", 1)],
)
def test_the_header_s_unit_is_used(logs, header, seconds):
    assert logs.times("0", "1", header=header) == [0, seconds]


@pytest.mark.parametrize("units", ["min,l", "min,1", "[min],", "# min,l"])
def test_a_row_of_units_gives_the_unit_of_time(logs, units):
    assert logs.read(f"time,made\n{units}\n2,1\n") == ["120 made(1)"]


@pytest.mark.parametrize(
    "head",
    ["time (m),made", "time_ticks,made", "t [10 ms],made", "time,made\nticks,l", "t (s),made\nh,l"],
)
def test_an_unclear_unit_is_refused_until_it_is_given(logs, head):
    with pytest.raises(InputError, match="--time-unit"):
        logs.read(f"{head}\n300,1\n")
    assert logs.read(f"{head}\n300,1\n", time_unit="10ms") == ["3 made(1)"]


@pytest.mark.parametrize(
    ("first", "second", "form", "seconds"),
    [
        ("260325085930", "260325090030", "%y%m%d%H%M%S", 60),
        ("2026032523", "2026032600", "%Y%m%d%H", 3600),
        ("20260325085930500", "20260325090030000", "%Y%m%d%H%M%S%f", 59.5),
        ("25032026", "26032026", "%d%m%Y", 86400),
        ("0859", "0900", "%H%M", 60),
        ("1711101200", "1711101230", "unix", 30),
        ("03.01.2026 23:59", "03.02.2026 00:00", "mdy", 60),
        ("24-Mar-14", "24-Mar-15", "ymd", 86400),
    ],
)
def test_the_format_that_a_refusal_offers_settles_it(logs, first, second, form, seconds):
    with pytest.raises(InputError, match=f"--date-format.* {form}"):
        logs.times(first, second)
    assert logs.times(first, second, date_format=form) == [0, seconds]


def test_an_unknown_word_for_pm_is_never_dropped(logs):
    stamps = "25/3/2026 8:00 SA", "25/3/2026 9:00 CH"
    with pytest.raises(InputError, match=r"'SA' .*--am-pm"):
        logs.times(*stamps, timezone="UTC")
    assert logs.times(*stamps, am_pm="SA,CH") == [0, 13 * 3600]


@pytest.mark.parametrize(
    ("name", "cells", "form"),
    [("HH:MM", ("08:00", "09:00"), None), ("Hour", ("8", "9"), "%Y-%m-%d %H")],
)
def test_a_column_that_may_be_the_time_of_day_is_never_dropped(logs, name, cells, form):
    log = "Date,{},made\n2026-03-25,{},1\n2026-03-26,{},2\n".format(name, *cells)
    with pytest.raises(InputError, match=r":1: error: .*--time-column.*'#1\+#2'"):
        logs.read(log)
    assert logs.read(log, time_column="#1+#2", date_format=form)[1] == "90000 made(2)"
    assert logs.read(log, time_column="#1")[1] == "86400 made(2)"


@pytest.mark.parametrize(("clock", "form"), [("08.0", "%H.%M"), ("080", "%H%M")])
def test_a_day_that_repeats_beside_digits_may_need_them(logs, clock, form):
    log = f"Date,Slot,made\n2026-03-25,{clock}0,1\n2026-03-25,{clock}1,2\n"
    with pytest.raises(InputError, match=r"'Slot'.*'#1\+#2'"):
        logs.read(log)
    assert logs.read(log, time_column="#1+#2", date_format=f"%Y-%m-%d {form}")[1] == "60 made(2)"


def test_a_column_of_am_and_pm_is_never_dropped(logs):
    log = "Date,Time,Half,made\n3/25/2026,8:00,AM,1\n3/25/2026,9:00,PM,2\n"
    with pytest.raises(InputError, match=r"'#1\+#2\+#3'"):
        logs.read(log)
    assert logs.read(log, time_column="#1+#2+#3")[1] == "46800 made(2)"


def test_signals_with_times_of_their_own_are_refused(logs):
    with pytest.raises(InputError, match="--time-column"):
        logs.read("Time,made,Time,valve\n0,1,5,2\n")


def test_on_a_resumed_run_dates_count_from_its_clock(logs):
    assert logs.times("2024-03-14 08:00", "2024-03-14 08:01", start=5_000_000) == [5, 65]
    assert logs.times("7", start=5_000_000) == [7]


def test_the_date_and_the_time_may_have_a_column_each(logs):
    log = "Datum;Uhrzeit;made\n31.01.2024;23:59:00;1\n01.02.2024;00:00:00;2\n"
    assert logs.read(log) == ["0 made(1)", "60 made(2)"]


@pytest.mark.parametrize(
    "days",
    [("45352", "45353"), ("20240301", "20240302"), ("2024-03-01 00:00:00", "2024-03-02 00:00:00")],
)
def test_a_date_column_as_spreadsheets_save_it_still_joins_the_time(logs, days):
    log = "Date,Time,made\n{},08:00,1\n{},09:00,2\n".format(*days)
    assert logs.read(log) == ["0 made(1)", "90000 made(2)"]


def test_a_column_of_dates_needs_no_name_but_one_of_numbers_is_a_guess(logs):
    assert logs.read("n,x,made\n1,2024-01-01,1\n2,2024-01-02,2\n")[1] == "86400 made(2)"
    assert logs.times("3", header="x") == [3]
    assert "taken as the time" in logs.warnings[0]


def test_a_late_row_settles_the_order_of_day_and_month(logs):
    assert logs.times("01/02/2024", "02/02/2024", "13/02/2024")[1] == 86400
    assert logs.times("01/02/2024", "02/02/2024", "02/13/2024")[1] == 31 * 86400


def test_an_ambiguous_date_is_refused_until_its_order_is_given(logs):
    with pytest.raises(InputError, match=r":2: error: .*'01/02/2024' is ambiguous.*-format dmy"):
        logs.times("01/02/2024 10:00", "02/02/2024 10:00")
    assert logs.times("01/02/2024", "02/02/2024", date_format="dmy") == [0, 86400]
    assert logs.times("01/02/2024", "02/02/2024", date_format="mdy") == [0, 31 * 86400]
    assert logs.times("24.031", "24.032", date_format="%y.%j") == [0, 86400]


def test_an_ambiguity_that_changes_nothing_is_only_a_warning(logs):
    assert logs.times("01/02/2024 10:00", "01/02/2024 10:01") == [0, 60]
    assert ":2: warning: the date '01/02/2024' is ambiguous" in logs.warnings[0]


def test_spreadsheet_serials_are_never_taken_for_seconds(logs):
    serials = "45365.3333333333", "45365.3336805556"
    with pytest.raises(InputError, match=r":2: error: .* --date-format serial"):
        logs.times(*serials)
    assert logs.times(*serials, date_format="serial") == [0, 30]
    assert logs.times(*serials, header="Date") == [0, 30]
    assert logs.times("45365.5", date_format="seconds") == [45365.5]


def test_a_time_zone_carries_a_log_over_daylight_saving(logs):
    autumn = [f"2024-10-27 {time}" for time in ("02:30", "02:00", "02:30", "03:00")]
    with pytest.raises(InputError, match=r":3: error: the clock goes backwards.*--timezone"):
        logs.times(*autumn)
    assert logs.times(*autumn, timezone="Europe/Berlin") == [0, 1800, 3600, 5400]
    assert logs.times("2024-03-31 01:59", "2024-03-31 03:00", timezone="Europe/Berlin") == [0, 60]


@pytest.mark.parametrize(
    ("stamps", "options", "message"),
    [
        (["5", "4"], {}, ":3: error: the clock goes backwards: '4' is before '5' on line 2"),
        (["23:59", "00:01"], {}, ":3: .* needs a date"),
        (["-1"], {}, ":2: .* outside the clock"),
        (["1e300"], {}, ":2: .* outside the clock"),
        (["soon"], {}, ":2: error: 'soon' is not a time"),
        (["0", "#N/A"], {}, ":3: error: '#N/A' is not a time"),
        (["2024-03-14", "5"], {}, ":3: .* not a time like '2024-03-14'"),
        (["2024-02-28", "2024-02-30"], {}, ":3: .* not a time"),
        (["13/01/2024", "01/14/2024"], {}, ":3: .* not a date in this file's order, dmy"),
        (["2024-03-14 08:00Z", "2024-03-14 09:00"], {}, ":3: .* some times have a zone"),
        (["2024-03-14 08:00 CST"], {}, ":2: .* 'CST' .* --timezone"),
        (["0"], {"timezone": "Mars/Olympus"}, "--timezone 'Mars/Olympus' is not known"),
        (["0"], {"date_format": "iso"}, "--date-format takes"),
    ],
)
def test_a_bad_time_names_its_row(logs, stamps, options, message):
    with pytest.raises(InputError, match=message):
        logs.times(*stamps, **options)
