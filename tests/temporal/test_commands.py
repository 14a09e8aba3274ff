"""The commands, against a real server and a real `bdi worker`."""

import asyncio
import json
import os
import signal
import time
from pathlib import Path

import pytest

from bdi.temporal import connect
from tests.cli.shell import Process, bdi, write
from tests.cli.test_send import PACKER
from tests.temporal.cluster import WorkerProcess, free_port, wait_for
from tests.temporal.programs import COUNTER, DESK, SCALE

KEY = "key-0123456789-abcdef"
HOST = """
    import os
    from os import system

    def refund(order, amount):
        if order == "leak":
            raise ValueError(f"the key {os.environ['TEMPORAL_API_KEY']} was refused")
"""


@pytest.fixture(scope="module")
def served(server, tmp_path_factory):
    folder, queue = tmp_path_factory.mktemp("worker"), f"commands-{os.getpid()}"
    flags = "--host", write(folder / "host.py", HOST), "--api-key", KEY, "--no-tls"
    with WorkerProcess(server.address, queue, folder, *flags) as worker:
        assert "actions: refund\n" in worker.log.read_text()  # and not what it only imports
        yield "--temporal", server.address, "--task-queue", queue
        assert worker.stop() == 0


def test_a_run_is_started_steered_and_exported(served, queue):
    events = 'sense claim("A", 200), claim("B", 300), claim("leak", 1)\nat 1min\n'
    files = write("desk.bdi", DESK % ("2h", "")), "--events", write("desk.events", events)
    started = bdi("run", *files, *served, "--name", queue)
    assert started.status == 3
    assert f"bdi approve --temporal {served[1]} {queue} 1" in started.err
    assert "name the call by its id" in bdi("approve", queue, *served).err
    assert (
        'decide refund("A", 150.0) (edited)'
        in bdi("approve", queue, 'refund("A", 150)', *served).out
    )
    assert bdi("reject", queue, "--why", "too old", "--json", *served).records[0]["at"] == 60
    assert '+claim("C", 5.0)' in bdi("tell", queue, 'claim("C", 5)', "--who", "kim", *served).out
    assert bdi("tell", queue, "nonsense", *served).status == 2
    assert 'outcome("B", "rejected: too old")' in bdi("status", queue, "--beliefs", *served).out
    assert bdi("cancel", queue, "--why", "closing", *served).status == 0
    assert json.loads(bdi("status", queue, "--json", *served).out)["reason"] == "closing"
    wait_for(lambda: f"{queue}  Desk  completed" in bdi("status", *served).out, "the listing")

    assert bdi("export", queue, *served, "-o", "run.db").status == 0
    replayed = bdi("replay", "run.db")
    assert replayed.status == 0
    assert "the key [redacted] was refused" in replayed.out
    assert "human:kim" in bdi("why", "run.db", 'claim("C", 5)').out
    assert bdi("view", "run.db", "-o", "run.html").status == 0
    assert bdi("export", queue, *served, "-o", "run.db").status == 2


@pytest.mark.parametrize(
    "events",
    [
        "",
        "send parts 2\nat 3s expect total(3)\nsend parts 1",
        "send parts 2\ncancel\n" + "send parts 1\n" * 1_500 + "expect total(2)",
        "send parts oops",
    ],
    ids=["none", "a failed expectation", "lines after the end", "a bad line"],
)
def test_events_give_the_same_output_and_status_as_locally(served, events):
    command = "run", write("c.bdi", COUNTER), "--events", write("c.events", events), "--json"
    local, remote = bdi(*command), bdi(*command, *served)
    assert (remote.status, remote.out) == (local.status, local.out)
    assert set(local.err.splitlines()) <= set(remote.err.splitlines())


def test_on_the_real_clock_a_run_ends_when_no_plan_is_left(served):
    program = "agent A { commit blind desire G intend P for G when true plan P := wait 100ms }"
    result = bdi("run", write("a.bdi", program), "--json", "--journal", "a.db", *served)
    assert (result.status, result.texts[-1]) == (0, "end (no plan is left)")
    assert bdi("replay", "a.db", "--json").out == result.out


def test_a_pipe_is_followed_and_ctrl_c_ends_the_run_in_order(served):
    flags = "--events", "-", "--real-time", "--json", "--ack"
    with Process("run", write("scale.bdi", SCALE % ""), *flags, *served) as process:
        process.send('send crates "a"')
        assert process.read_until("ready")[-2]["text"] == 'call weigh("a")'
        process.send_signal(signal.SIGINT)
        assert process.finish().texts[-2:] == ["output lamp false", "end (interrupted)"]


@pytest.mark.parametrize(
    "command", ["worker", "run a.bdi", "status r", "approve r", "cancel r", "export r"]
)
def test_a_server_that_cannot_be_reached_is_named_at_once(command):
    address, began = f"127.0.0.1:{free_port()}", time.monotonic()
    write("a.bdi", COUNTER)
    result = bdi(*command.split(), "--temporal", address, "--api-key", KEY)
    assert time.monotonic() - began < 10
    assert result.status == 2
    assert f"cannot reach Temporal at {address}: the connection was refused" in result.err
    assert KEY not in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--namespace", "nowhere"], "has no namespace nowhere"),
        (["--api-key", KEY], "cannot reach Temporal"),
        (["--tls-key", "key.pem"], "go together"),
        (["--tls-cert", "key.pem", "--tls-key", "key.pem"], "cannot reach Temporal"),
        (["--tls-cert", "key.pem", "--tls-key", f"-----BEGIN {KEY}"], "not its contents"),
        (["--tls-ca", "a.bdi"], "not a certificate"),
        (["--host", "host.py"], "give --host to `bdi worker`"),
    ],
)
def test_bad_settings_are_explained_without_showing_a_key(server, flags, message):
    Path("key.pem").write_text(f"-----BEGIN PRIVATE KEY-----\n{KEY}\n-----END PRIVATE KEY-----\n")
    result = bdi("run", write("a.bdi", COUNTER), "--temporal", server.address, *flags)
    assert result.status == 2
    assert message in result.err
    assert KEY not in result.err


def test_a_value_is_sent_to_an_input_of_a_member(served, queue):
    program = write("line.bdi", PACKER + "system Line { left = Packer  right = Packer }")
    assert bdi("run", program, *served, "--name", queue, "--detach").status == 0
    assert 'named("007")' in bdi("send", queue, "left.label", "007", *served).out
    assert bdi("send", queue, "left.parts", "many", *served).status == 2
    assert bdi("cancel", queue, *served).status == 0


def test_python_sends_to_an_input_too(served, queue):
    async def send():
        run = await (await connect(served[1])).run(queue)
        return [record.text for record in (await run.send("parts", 2, who="ana")).records]

    assert bdi("run", write("p.bdi", PACKER), *served, "--name", queue, "--detach").status == 0
    assert "+packed(2)" in asyncio.run(send())
    assert bdi("cancel", queue, *served).status == 0
