"""However a table is laid out and saved, it gives the same steps."""

import gzip
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdi.protocol.inputs import InputError
from bdi.storage.events.csv import LogOptions, read_log
from lang.loader import loads
from tests.plant.examples import EXAMPLES
from tests.plant.logs import UNIT, Logs

CLEAN = "time,temperature,level(north)\n0,20.5,3\n10,21.25,\n"
STEPS = ['0 temperature(20.5) level("north", 3.0)', "10 temperature(21.25)"]
HEADER, BODY = CLEAN.split("\n", 1)

SAME = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons and commas": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": "# time  temperature  level(north)\n  0  20.5  3\n 10  21.25\n",
    "R's write.table": '"time" "temperature" "level.north"\n"1" 0 20.5 3\n"2" 10 21.25 \n',
    "R's, with commas": '"time","temperature","level.north"\n"1",0,20.5,3\n"2",10,21.25,\n',
    "pandas's to_string": (
        "   time  temperature  level_north\n"
        "0     0        20.50          3.0\n"
        "1    10        21.25\n"
    ),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": 'Plant "A, north\nExported,2024-03-14\nTime zone,UTC\n\n' + CLEAN,
    "a title that names a belief": "Report,temperature\n" + CLEAN,
    "comments": f"# time and temperature\n{HEADER}\n# restart\n{BODY}",
    "units row": f"{HEADER}\ns,°C,m\n{BODY}",
    "units in names": f'Time [s],"Temperature\n(°C)",Level (North) [m]\n{BODY}',
    "capitals": f"TIME,TEMPERATURE,LEVEL(NORTH)\n{BODY}",
    "quoted key": f'time,temperature,"level(""north"")"\n{BODY}',
    "dotted key": f"time,temperature,level.north\n{BODY}",
    "empty rows and columns": f"{HEADER},\n\n0,20.5,3,\n  \n10,21.25,,\n,,,\n",
    "header repeated": f"{HEADER}\n0,20.5,3\n{HEADER}\n10,21.25,\n",
    "time last": "temperature,level(north),time\n20.5,3,0\n21.25,,10\n",
    "index column": ",time,temperature,level(north)\n0,0,20.5,3\n1,10,21.25,\n",
    "long": "Timestamp,Tag,Value\n0,Temperature,20.5\n0,level(north),3\n10,temperature,21.25\n",
    "key column": "time,temperature,tank,level\n0,20.5,north,3\n10,21.25,,\n",
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_table_gives_the_same_steps(logs, name):
    assert logs.read(SAME[name]) == STEPS
    assert logs.warnings == []


@pytest.mark.parametrize(
    "log",
    [
        "time   valve   made\n0      1.5     3\n60             4\n",
        "time valve made\n0 1.5 3\n60  4\n",
        "Time stamp            valve  made\n"
        "2026-03-25 08:00:00   1.5    3\n"
        "2026-03-25 08:01:00          4\n",
        "Date       Time      valve  made\n"
        "2026-03-25 08:00:00  1.5    3\n"
        "2026-03-25 08:01:00         4\n",
        "Date Time valve made\n3/25/2026 8:00 AM 1.5 3\n3/25/2026 8:01 AM NA 4\n",
        '"time" "valve" "made"\n"1" 0 1.5 3\n"2" 60 NA 4\n',
        "                 time  valve  made\n"
        "0 2026-03-25 08:00:00    1.5     3\n"
        "1 2026-03-25 08:01:00    NaN     4\n",
        "time   valve         made\n0      1.5           3\n60     I/O Timeout   4\n",
    ],
)
def test_a_value_set_apart_by_spaces_keeps_its_column(logs, log):
    assert logs.read(log) == ["0 valve(1.5) made(3)", "60 made(4)"]


def test_map_takes_a_place_or_the_header_as_it_is_spelled(logs):
    log = "Time,Value,Value,FT  101\n0,1,2,3\n"
    steps = logs.read(log, map=("#3=made", "#2=valve", "FT  101=temperature"))
    assert steps == ["0 valve(1.0) made(2) temperature(3.0)"]


def test_map_tells_apart_headers_that_differ_only_in_spaces(logs):
    steps = logs.read("time,FT  1,FT 1\n0,1,2\n", map=("FT 1=made", "FT  1=valve"))
    assert steps == ["0 valve(1.0) made(2)"]


def test_tabs_that_may_only_align_need_their_flag(logs):
    log = "time\t\tvalve\tmade\n1000.250000\t1.5\t3\n"
    with pytest.raises(InputError, match=r":1: error: .*--separator space"):
        logs.read(log)
    assert logs.read(log, separator="space") == ["1000.25 valve(1.5) made(3)"]


@pytest.mark.parametrize(
    "log",
    [
        "time valve lasted\n0 1.5e-00 0:00:00\n",
        'n time valve\n1 "2026-03-25 08:00:00,000" 1.5\n2 "2026-03-25 08:00:00,000" NA\n',
        "seconds,valve,hours\n0,1.5,1200\n",
    ],
)
def test_another_column_does_not_disturb_a_reading(logs, log):
    assert logs.read(log)[0] == "0 valve(1.5)"


def test_row_names_are_seen_when_the_last_column_is_empty(logs):
    assert logs.read('"time","made","valve"\n"1",0,5,\n') == ["0 made(5)"]


def test_a_first_column_with_no_header_needs_its_flag(logs):
    log = "time,made\n1,0,5\n2,60,6\n"
    with pytest.raises(InputError, match=r":2: error: .*--row-names"):
        logs.read(log)
    assert logs.read(log, row_names=True) == ["0 made(5)", "60 made(6)"]


def test_a_reading_is_not_taken_for_the_header(logs):
    log = "What,Logged,Amount\nmade,2026-03-25 08:00,1\nvalve,2026-03-25 08:01,2\n"
    assert logs.read(log, layout="long") == ["0 made(1)", "60 valve(2.0)"]


def test_sort_reads_a_log_that_is_grouped_by_tag(logs):
    log = "time,tag,value\n08:01,made,1\n08:02,made,2\n08:00,valve,3\n08:02,valve,4\n"
    with pytest.raises(InputError, match=r":4: error: .*--sort"):
        logs.read(log)
    assert logs.read(log, sort=True) == ["0 valve(3.0)", "60 made(1)", "120 made(2) valve(4.0)"]


def test_flags_inputs_and_several_keys(logs):
    log = "t,alarm,Door Open(hall),parts,flow(north, 2)\n0,1,open,2,7\n1,FALSE,0,,\n"
    assert logs.read(log) == [
        '0 alarm door_open("hall") flow("north", 2, 7.0) parts<-2',
        '1 -alarm -door_open("hall")',
    ]


def test_a_key_that_the_program_never_mentions_keeps_its_case_unless_all_is_in_capitals(logs):
    assert logs.read("t,level(East),LEVEL(WEST),LEVEL(T1)\n0,1,2,3\n") == [
        '0 level("East", 1.0) level("west", 2.0) level("T1", 3.0)'
    ]


def test_a_system_is_fed_by_qualified_names(logs):
    text = "agent A { belief heat(latest c: Float) commit blind } system S { east = A west = A }"
    assert logs.read("time,West.Heat\n0,1\n", unit=loads(text).unit()) == ["0 west.heat(1.0)"]


def test_map_names_columns_and_tags(logs):
    mapping = ("10-TI-101.pv=temperature", "LT=7=level(north)", "valve=")
    wide = "time,10-TI-101.PV,LT=7,valve\n0,20.5,3,1\n10,21.25,,1\n"
    long = "time,tag,value\n0,10-TI-101.PV,20.5\n0,LT=7,3\n0,valve,1\n10,10-TI-101.PV,21.25\n"
    for log in (wide, long):
        assert logs.read(log, map=mapping) == STEPS
        assert logs.warnings == []


def test_options_settle_what_the_names_do_not(logs):
    log = "a:b:c\ntemperature:5:20\n"
    steps = logs.steps(log, separator=":", layout="long", time_column="B", source="sensor:old")
    assert [(s.at, s.sense, s.source) for s in steps] == [
        (5_000_000, (("temperature", (20.0,)),), "sensor:old")
    ]


def test_a_tag_that_repeats_at_one_time_starts_another_step(logs):
    assert logs.read("time,tag,value\n0,parts,1\n0,parts,2\n") == ["0 parts<-1", "0 parts<-2"]


def test_what_is_left_out_is_reported(logs):
    assert logs.read("time,temperature,level_setpoint\n0,1,2\nTotal,1,2\nExported by PI\n") == [
        "0 temperature(1.0)"
    ]
    unused, summary = logs.warnings
    assert "log.csv:1: warning: " in unused and "'level_setpoint'" in unused
    assert "log.csv:3: warning: 2 rows of totals or remarks left out" in summary
    logs.read("time,tag,value\n0,made,1\n1,other,2\n2,other,2\n")
    assert logs.warnings[0].endswith("2 rows had a tag that names no belief or input: 'other' (2)")


def test_a_tag_that_looks_like_a_comment_is_still_read(logs):
    assert logs.read("tag,time,value\n#1 line,0,4\n", map=("#1 line=made",)) == ["0 made(4)"]


def test_a_map_that_meets_no_tag_is_reported(logs):
    logs.read("time,tag,value\n0,A,1\n", map=("a=made", "B=valve"))
    assert [w.partition("warning: ")[2] for w in logs.warnings] == [
        "no row has the tag of --map 'B'"
    ]


def test_a_legacy_encoding_is_reported_or_named(logs):
    assert logs.read("time,note\n0,Tür\n".encode("cp1252")) == ['0 note("Tür")']
    assert "--encoding" in logs.warnings[0]
    assert logs.read("time,note\n0,停止\n".encode("cp932"), encoding="cp932") == ['0 note("停止")']


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        ("", {}, "log.csv: error: the file is empty"),
        (b"PK\x03\x04...", {}, "save it as CSV"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "cannot be read"),
        ("0,20\n1,21\n", {}, "no header was found"),
        ("temperature,made\n20,1\n", {}, ":1: error: there is no time column"),
        ("time,temp\n0,1\n", {}, ":1: error: none of the columns 'temp' names .* --map"),
        ("time,tag,value\n0,x,1\n", {}, ":2: error: none of the tags"),
        ("time,level\n0,1\n", {}, r":1: error: .* headed level\(TANK\)"),
        ("time,flow(north,x)\n0,1\n", {}, ":1: error: the pump of flow must be Int"),
        ("time,made,Made\n0,1,2\n", {}, ":1: error: the columns 'made' and 'Made' both"),
        ("time,temperature\n0,1\n1,2,5\n", {}, ":3: error: this row has 3 cells"),
        ("time   valve   made\n0      1.5     3\n60 4\n", {}, ":3: error: this row lacks a cell"),
        ("time,made,valve\n0,1,2\ntime,valve,made\n", {}, ":3: error: a header with other"),
        ('Plot time\n"#","Date Time","Temp, C"\n1,3/25/26 8:00 AM,1\n', {}, "columns 'Temp, C' n"),
        ("time,temperature\n0,1\n,2\n", {}, ":3: error: this row has no time"),
        ('time,note\n0,a\n1,"b\n2,c\n', {}, ":3: error: a quotation mark"),
        ("time,note\n0," + "x" * 1_000_001, {}, ":2: error: the line is longer"),
        ("time,note\n0,é\n".encode("cp1252"), {"encoding": "ascii"}, ":2: error: .* not ascii"),
        ("time,note\n0,é\n".encode("cp1252"), {"encoding": "utf8"}, ":2: error: .* not utf8"),
        (CLEAN, {"encoding": "hex"}, "not a known text encoding"),
        (CLEAN, {"map": ("temperature",)}, "must be COLUMN=BELIEF"),
        (CLEAN, {"map": ("TI=temperature",)}, "'TI' is not one of"),
        (CLEAN, {"map": ("temperature=heat",)}, "'heat' is not a belief"),
        (CLEAN, {"time_column": "when"}, "--time-column 'when' is not one of"),
        (CLEAN, {"layout": "tall"}, "--layout takes wide or long"),
        (CLEAN, {"separator": ",,"}, "--separator takes one character"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_place(logs, log, options, message):
    with pytest.raises(InputError, match=message):
        logs.read(log, **options)


def test_a_message_carries_no_control_characters(logs):
    logs.read("time,temperature,\x1b[2J\n0,\x1b[31m,1\n")
    assert len(logs.warnings) == 2 and "\x1b" not in "".join(logs.warnings)


PIECES = [
    *',;\t\n\n\n"(). -:/\0',
    "time",
    "date",
    "tag",
    "value",
    "level",
    "made",
    "alarm",
    "quality",
]
PIECES += ["1", "13", "2024", "1e999", "²", "٣", "Jan", "PM", "é", "time,made\n", "01/02/24 10:00"]


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["", "time,made\n"]))
def test_any_text_gives_steps_in_order_or_an_input_error(tmp_path_factory, pieces, header):
    try:
        steps = Logs(tmp_path_factory.getbasetemp()).steps(header + "".join(pieces))
    except InputError as error:
        assert ": error: " in str(error)
    else:
        times = [step.at for step in steps]
        assert times == sorted(times)


def test_the_command_checks_the_whole_log_before_it_runs_any(tmp_path):
    def run(log, *flags):
        (tmp_path / "log.csv").write_text(log)
        program = EXAMPLES / "water/water.bdi"
        command = [sys.executable, "-m", "bdi", "run", program, "--events", "log.csv"]
        command += ["--map", "LT-2=level", *flags]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    good = run("time;LT-2\n0;120\n30;I/O Timeout\n60;109,5\n")
    assert good.returncode == 0 and "0:01:00  output pump true" in good.stdout
    assert good.stderr.count("warning") == 1
    flags = "--sort", "--row-names", "--time-unit", "min", "--am-pm", "SA,CH"
    settled = run("time;LT-2\nb;2;109,5\na;0;120\n", *flags)
    assert "0:02:00  output pump true" in settled.stdout
    bad = run("time;LT-2\n60;109,5\n30;120\n")
    assert (bad.returncode, bad.stdout) == (2, "")
    assert bad.stderr.startswith("log.csv:3: error: the clock goes backwards")


def test_memory_does_not_grow_with_the_log(tmp_path):
    def peak(rows):
        path = tmp_path / "log.csv"
        path.write_text("time,made,valve\n" + "".join(f"{i},{i},bad {i}\n" for i in range(rows)))
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_log(path, UNIT, LogOptions(), warn=len)) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(20_000) < peak(5_000) + 100_000
