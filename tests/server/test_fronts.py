"""What is particular to `--console` and `--temporal`. Their routes are tested with the rest."""

import asyncio
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

import bdi
from bdi.journal import Journal, status
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.numbering import NumberedRecords
from bdi.storage.journal.rewriting import compact
from tests.server.fronts import Consoles, Fronted
from tests.server.rig import HERE, PATIENCE, eventually
from tests.server.test_routes import refused
from tests.temporal.cluster import WorkerProcess

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_journals_records_keep_their_numbers_as_it_grows_and_is_compacted(tmp_path):
    path = tmp_path / "run.db"
    numbered, agent = NumberedRecords(path), bdi.load(HERE / "programs.bdi", "Gauge").start(path)
    for n in range(300):
        agent.step(sense=[("mark", 2 * n), ("mark", 2 * n + 1)])
        if n % 70 == 0:
            assert numbered.read(2 * n + 1, 5)[1] == 2 * n + 2
    agent.detach()

    def marks(after, limit):
        return [record.args[0] for record in numbered.read(after, limit)[0]]

    for after in range(0, 600, 37):
        assert marks(after, 3) == [after, after + 1, after + 2]
    compact(path, 150)
    assert marks(597, 9) == [597, 598, 599]
    with pytest.raises(JournalError, match="compacted"):
        marks(0, 1)


@pytest.mark.slow
def test_a_console_that_cannot_be_served_leaves_no_run(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, cause in [
            ([str(taken.getsockname()[1])], "cannot listen"),
            (["0", "--no-journal"], "leave out --no-journal"),
            (["--events", HERE / "programs.bdi"], "add --real-time"),
        ]:
            command = [sys.executable, "-m", "bdi", "run", HERE / "programs.bdi", "--agent", "Desk"]
            done = subprocess.run(
                [*command, "--console", *flags], cwd=tmp_path, capture_output=True, text=True
            )
            assert done.returncode == 2 and cause in done.stderr, done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_killed_run_is_resumed_with_its_console_and_its_numbers(tmp_path):
    with Consoles(tmp_path) as served:
        admin = served.client()
        (run,) = (f"/runs/{id}" for id in served.runs)
        lines = 'sense note("a")\nsense claim("A", 500)'
        first = admin.post(f"{run}/inputs", "k", events=lines)
        before = admin.records(run)
        served.kill()
        (journal,) = tmp_path.glob(".bdi/*.db")
        assert served.launch(admin, "resume", journal) == run
        assert admin.records(run)[: len(before)] == before
        again = admin.post(f"{run}/inputs", "k", events=lines)
        assert (again.text, again.headers["idempotent-replayed"]) == (first.text, "true")
        refused(admin.post(f"{run}/inputs", "k", events="tick"), 422, "another request")
        stream = admin.stream(run, len(admin.records(run)))
        next(stream)
        assert admin.post(f"{admin.pending(run)}/reject").status_code == 200
        assert admin.post(f"{run}/cancel", reason="enough").status_code == 200
        followed = [record["text"] for _, record in stream]
        served.process.join(PATIENCE)
        assert served.process.exitcode == 0 and status(journal).reason == "enough"
        with Journal(journal) as kept:
            assert followed[-2:] == [record.text for record in kept.records()][-2:]


@contextmanager
def example(script, folder, *flags):
    """Gives a client with the token that it prints."""
    log = folder / "log"
    with log.open("w") as output:
        command = [sys.executable, EXAMPLES / script, *flags]
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, cwd=folder, **streams)
    try:
        found = eventually(lambda: re.search(r"(http://\S+)/#token=(\S+)\n", log.read_text()), 180)
        headers = {"Authorization": f"Bearer {found[2]}"}
        with httpx.Client(
            base_url=found[1], headers=headers, trust_env=False, timeout=PATIENCE
        ) as client:
            yield client
    finally:
        process.terminate()
        process.wait(PATIENCE)
    assert "Traceback" not in log.read_text()


def watch_the_plant_charge_and_hold(client):
    (run,) = client.get("/runs?agent=BatchPlant").json()["runs"]
    path = f"/runs/{run['id']}"
    eventually(lambda: "output pump true" in client.get(f"{path}/records?limit=10000").text)
    held = client.post(f"{path}/inputs", json={"events": 'send hold "r1"\nsend hold "r2"'})
    assert "output pump false" in held.text
    assert client.get(f"{path}/why", params={"q": 'on_hold("r1")'}).status_code == 200
    assert "steam" in client.get(f"{path}/recording").text


@pytest.mark.slow
def test_a_plant_on_modbus_has_a_console(tmp_path):
    flags = "--port", "0", "--speed", "5", "--console", "0", "--quiet"
    with example("batch_plant/start.py", tmp_path, *flags) as client:
        watch_the_plant_charge_and_hold(client)


@pytest.mark.slow
def test_the_console_example_has_a_plant_a_refusal_and_a_call_to_confirm(tmp_path):
    with example("console/start.py", tmp_path, "--no-browser") as client:
        watch_the_plant_charge_and_hold(client)
        (call,) = eventually(lambda: client.get("/pending").json()["pending"])
        run = f"/runs/{call['run']}"
        assert client.post(f"{run}/calls/{call['id']}/approve").status_code == 200
        eventually(lambda: "Kettle) is cancelled" in client.get(f"{run}/records").text)
        other = client.get("/runs?agent=Retail").json()["runs"][1]
        assert "refuse call cancel_pending" in client.get(f"/runs/{other['id']}/records").text


@pytest.mark.slow
@pytest.mark.tools("temporal")
def test_a_front_keeps_nothing_and_a_key_outlasts_turnovers(cluster, tmp_path):
    from bdi.temporal import Turnover, connect

    served = Fronted(tmp_path, cluster.address)
    served.arguments = served.arguments[:-2]  # no --host, so it is no worker
    queue = served.cluster[-1]

    async def start_elsewhere():
        fleet = await connect(cluster.address, task_queue=queue)
        program, often = bdi.load(HERE / "programs.bdi", "Desk"), Turnover(updates=2)
        return (await fleet.start(program, queue, tenant="north", turnover=often)).header.run_id

    with WorkerProcess(cluster.address, queue, tmp_path, "--host", HERE / "host.py"), served:
        admin, user = served.client(tenant="north"), served.client("user", tenant="north")
        own, run = user.start("Shop"), f"/runs/{asyncio.run(start_elsewhere())}"
        assert admin.get(f"/runs/{queue}").json()["id"] in run
        refused(served.client().get(run), 404, "no such run")
        notes = [f'+note("{n}")' for n in range(7)]
        for _ in range(2):
            for note in notes:
                assert admin.give(run, f"sense {note[1:]}", key=note) == [note]
            assert admin.texts(run) == notes
            admin.give(run, "tick")
            served.kill()
            served.start()
        eventually(lambda: len(admin.get("/runs").json()["runs"]) == 2)
        assert [f"/runs/{each['id']}" for each in user.get("/runs").json()["runs"]] == [own]
        assert "note" in admin.get(f"{run}/recording").text
        assert cluster.ask("workflow", "terminate", "-w", queue).returncode == 0
        assert admin.get(run).json()["status"] == "ended"
        refused(admin.post(f"{run}/inputs", events="tick"), 409, "terminated in Temporal")
    assert "Traceback" not in served.log
