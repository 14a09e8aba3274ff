import socket
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bdi as package
from bdi.connectors.field.codec import FORMATS, Codec, Unfit
from tests.cli.shell import bdi
from tests.field.rig import TANK

GOOD = """\
[device.plc]
url = "modbus://127.0.0.1:5020"
scan = "100ms"
heartbeat = "hr:99"

[[read]]
belief = "temperature"
device = "plc"
address = "hr:0"
type = "int16"
scale = 0.1

[[write]]
output = "steam"
device = "plc"
address = "hr:10"
type = "float32"

[[write]]
output = 'valve("inlet")'
device = "plc"
address = "coil:0"
"""
PROGRAM = package.loads(TANK)


def mistakes(text):
    Path("io.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    try:
        package.field.check(PROGRAM, "io.toml")
    except package.field.WiringError as error:
        return [(each.span.line, each.render()) for each in error.diagnostics]
    return []


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("scale", "scael", 11, "did you mean `scale`"),
        ("scan =", "scan_rate =", 3, "unknown key `scan_rate`"),
        ("[[read]]", "[[reads]]", 6, "did you mean `read`"),
        ("[[read]]", "[read]", 6, "write [[read]]"),
        ('"100ms"', "100", 3, "with its unit"),
        ('"100ms"', '"0ms"', 3, "between 1ms and 1d"),
        ('"100ms"', '"100ms', 3, "not TOML"),
        ("0.1\n", "nan\n", 11, "finite"),
        ("0.1\n", "0\n", 11, "cannot be 0"),
        ("0.1\n", '"0,1"\n', 11, "valid number"),
        ('"int16"', '"word"', 10, '"uint16"'),
        ('address = "hr:0"\n', "", 6, "has no `address`"),
        ("modbus:", "http:", 2, "begins with modbus://"),
        (":5020", ":99999", 2, "host and port"),
        ('scan = "100ms"', 'ca = "ca.pem"', 3, "is for mqtts://"),
        ('"plc"', '"pcl"', 8, "unknown device `pcl`"),
        ('"temperature"', '"temperatur"', 7, "did you mean temperature"),
        ('"temperature"', '"level"', 7, "takes 1 key"),
        ('"temperature"', '"level(3)"', 7, "String"),
        ('"temperature"', '"start"', 7, "it is an input"),
        ('"steam"', '"stem"', 14, "did you mean steam"),
        ("'valve(\"inlet\")'", '"valve"', 20, "takes 1 key"),
        ('"hr:0"', '"40001"', 9, "40001 is hr:0"),
        ('"hr:0"', '"hr:65536"', 9, "past the last address"),
        ('"hr:0"', '"coil:3"', 9, "cannot hold int16"),
        ('"hr:10"', '"hr:65535"', 16, "past the last address"),
        ('"hr:10"', '"ir:10"', 16, "can only be read"),
        ('"coil:0"', '"hr:11"', 22, "overlaps steam at hr:10, on line 16"),
        ('"hr:10"', '"hr:98"', 16, "overlaps heartbeat"),
        ('"float32"', '"int16"\nscale = 0.001', 17, "100000 does not fit int16"),
        ('"float32"', '"uint16"\noffset = 10', 17, "-10 does not fit uint16"),
        ('"float32"', '"bit"', 17, "bit cannot hold steam"),
    ],
)
def test_a_mistake_is_named_once_with_its_line(old, new, line, said):
    ((found, text),) = mistakes(GOOD.replace(old, new, 1))
    assert found == line and said in text and text.startswith(f"io.toml:{line}:")


@pytest.mark.parametrize(
    ("url", "address", "said"),
    [
        ("opc.tcp://127.0.0.1", "Steam", "not an OPC UA node id"),
        ("opc.tcp://127.0.0.1", "ns=2;s=Steam", "overlaps"),
        ("mqtt://127.0.0.1", "plant/#", "not one MQTT topic"),
        ("mqtt://127.0.0.1", "plant/steam", "overlaps"),
    ],
)
def test_addresses_of_the_other_protocols(url, address, said):
    outputs = "steam", 'valve("a")'
    writes = [f"{{ output = '{o}', device = 'd', address = '{address}' }},\n" for o in outputs]
    line, text = mistakes(f"write = [\n{''.join(writes)}]\ndevice.d.url = '{url}'")[-1]
    assert line == 3 and said in text


def test_mistakes_of_every_kind_are_named_in_one_go():
    text = GOOD.replace("scan", "scna").replace("temperature", "temp").replace("coil:0", "hr:10")
    assert [line for line, _ in mistakes(text)] == [3, 7, 22]


@pytest.mark.parametrize(
    "line",
    ['url = "mqtt://me:hunter2@127.0.0.1"', 'url = "mqtt://127.0.0.1"\npassword = "hunter2"'],
)
def test_a_secret_in_the_file_is_refused_and_not_shown(line):
    ((_, text),) = mistakes(f"[device.plc]\n{line}\n")
    assert "password_env" in text and "hunter2" not in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(encoding):
    saved = GOOD.replace("\n", "\r\n")
    assert mistakes(saved.encode(encoding)) == []
    assert mistakes(saved.replace("steam", "stem").encode(encoding))[0][0] == 14


VALUES = ["1", "-1", "1.5", "true", '""', '"x"', "[]", "[1]", "[[]]", "{}", "{a=1}", "1979-05-27"]


@settings(max_examples=40)
@given(st.dictionaries(st.integers(0, 21), st.sampled_from(VALUES), max_size=3), st.booleans())
def test_no_value_in_any_place_gives_another_error(changes, at_the_top):
    lines = GOOD.splitlines()
    for place, value in changes.items():
        key = lines[place].partition("=")[0].strip("[] ") or "words"
        lines[0 if at_the_top else place] = f"{key} = {value}"
    assert all(1 <= line <= len(lines) for line, _ in mistakes("\n".join(lines)))


def test_the_commands_name_a_mistake_before_anything_connects():
    with socket.create_server(("127.0.0.1", 0)) as device:
        good = GOOD.replace("5020", str(device.getsockname()[1]))
        Path("tank.bdi").write_text(TANK)
        Path("io.toml").write_text(good)
        assert bdi("check", "tank.bdi", "--io", "io.toml").status == 0
        Path("io.toml").write_text(good.replace("hr:10", "hr:99"))
        for command in (["check", "tank.bdi", "--io"], ["run", "tank.bdi", "--io"], ["io"]):
            result = bdi(*command, "io.toml")
            assert result.status == 2 and "io.toml:16:1: error: steam" in result.out + result.err
        device.setblocking(False)
        with pytest.raises(BlockingIOError):
            device.accept()
    assert not list(Path().rglob("*.db"))


@given(
    st.sampled_from(sorted(FORMATS.keys() - {"bit", "int8", "uint8"})),
    st.integers(-(2**65), 2**65) | st.integers(-70_000, 70_000) | st.floats(),
    st.booleans(),
    st.booleans(),
)
def test_a_value_comes_back_from_its_registers_or_is_refused(kind, value, words, bytes_):
    codec = Codec(kind, swap_words=words, swap_bytes=bytes_)
    try:
        registers = codec.pack(codec.raw(value))
    except Unfit:
        assert not 0 <= value <= 32_767
    else:
        near = {"rel": 1e-6, "abs": 1e-30} if kind.startswith("float") else {"abs": 0.5}
        assert codec.unpack(registers) == pytest.approx(value, **near)
