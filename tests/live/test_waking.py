"""An idle run sleeps until it is woken, and its commits can wait for a thread."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import anyio
import pytest

import bdi
from bdi.hosts import mail
from bdi.hosts.driver import Driver
from bdi.hosts.live.commits import GroupCommit, write_each
from bdi.hosts.live.host import LiveHost
from bdi.hosts.live.opening import hosting
from bdi.storage.journal import lock, waking, writer
from bdi.storage.journal.errors import unwritable
from tests.cli.programs import agent

pytestmark = pytest.mark.anyio
on_asyncio = pytest.mark.parametrize("anyio_backend", ["asyncio"])  # as a GroupCommit is

WAITER = bdi.loads(agent("belief ready  output lamp: Bool", "await ready ; true -> lamp ; STOP"))
ECHO = bdi.loads(
    agent(
        "input item: Int  output echo: Int safe 0  action note(n: Int)",
        "n <- item ; n -> echo ; do note(n) ; Work",
    )
)


@pytest.fixture(params=["asyncio", "trio"])
def anyio_backend(request):
    return request.param


@pytest.fixture
def polls(monkeypatch):
    made, poll = [], Driver.poll
    monkeypatch.setattr(Driver, "poll", lambda driver: made.append(1) or poll(driver))
    return made


def grouped(program, journal, commits, **options):
    return hosting(LiveHost(partial(program.start, journal), commits=commits, **options))


async def test_an_idle_run_does_nothing_until_mail_wakes_it(tmp_path, polls):
    path = tmp_path.joinpath(*["a long name " * 5] * 4, "run.db")
    async with bdi.live.start(WAITER, path) as live:
        await live.step()
        await anyio.wait_all_tasks_blocked()
        polls.clear()
        await anyio.sleep(0.3)
        assert not polls
        assert (await anyio.to_thread.run_sync(bdi.tell, path, "ready")).outcome == "taken"
        assert live.outputs == {"lamp": True}


def test_listening_sleeps_until_mail_comes(tmp_path, polls):
    with WAITER.start(tmp_path / "run.db") as run, ThreadPoolExecutor() as pool:
        run.step()
        assert not run.listen(0.3).records
        assert len(polls) <= 4 or sys.platform == "win32"
        sent = pool.submit(bdi.tell, run.journal, "ready")
        assert run.listen(60).outputs == [("lamp", True)]
        assert sent.result().outcome == "taken"


async def test_without_socket_files_a_lost_datagram_is_sent_again_and_a_stray_one_is_ignored(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(waking._Receivers, "at", mock.Mock(side_effect=OSError))
    lost, wake = [], mail.wake_owner
    monkeypatch.setattr(mail, "wake_owner", lambda *to: wake(*to) if lost else lost.append(to))
    async with bdi.live.start(WAITER, tmp_path / "run.db") as live:
        await anyio.wait_all_tasks_blocked()
        with socket.socket(type=socket.SOCK_DGRAM) as stray:
            stray.sendto(b"\xff" * 9000, ("127.0.0.1", int(lock.address(live.journal).split()[0])))
        receipt = await anyio.to_thread.run_sync(bdi.tell, live.journal, "ready")
        assert lost and receipt.outcome == "taken"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has network namespaces")
def test_a_sender_in_another_network_namespace_wakes_the_run(tmp_path):
    apart = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*apart, "true"], check=False).returncode:
        pytest.skip("this user may not make a network namespace")
    tell = "import bdi, sys; print(bdi.tell(sys.argv[1], 'ready').outcome)"
    with WAITER.start(tmp_path / "run.db") as run:
        run.step()
        command = [*apart, sys.executable, "-c", tell, run.journal]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sender:
            assert run.listen(30).outputs == [("lamp", True)]
            assert sender.stdout.read() == "taken\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is woken through a file")
async def test_runs_share_a_socket_file_and_need_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr(waking, "_LOOPBACK", None)
    paths = tmp_path / "a.db", tmp_path / ("b" * 150), tmp_path / "c.db"
    sockets = [tmp_path / f".{path.name}-wake" for path in paths]
    sockets[0].touch()  # as a killed owner leaves it
    async with bdi.live.start(WAITER, paths[0]) as a, bdi.live.start(WAITER, paths[1]) as b:
        await a.close()
        async with bdi.live.start(WAITER, paths[2]) as c:
            assert sockets[1].is_socket() and sockets[1].samefile(sockets[2])
            for live in (b, c):
                await anyio.wait_all_tasks_blocked()
                told = await anyio.to_thread.run_sync(bdi.tell, live.journal, "ready")
                assert (told.outcome, live.outputs) == ("taken", {"lamp": True})
    assert sorted(tmp_path.iterdir()) == list(paths)


async def test_an_idle_run_writes_its_batch_when_that_is_due(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "BATCH_SECONDS", 0.2)
    async with bdi.live.start(WAITER, tmp_path / "run.db", durability="batch") as live:
        await anyio.sleep(0.3)
        await live.step(retract=["ready"])  # a batch is due, so this is written at once
        await live.step(sense=["ready"])
        with anyio.fail_after(30):
            while bdi.status(live.journal).steps < live.run.steps:
                await anyio.sleep(0.05)


@on_asyncio
async def test_commits_are_grouped_off_the_loop_and_come_before_their_effects(tmp_path):
    sizes, threads, seen = [], set(), []

    def write(group):
        sizes.append(len(group))
        threads.add(threading.get_ident())
        return write_each(group)

    def on_disk(path, *effect):
        with bdi.Journal(path) as journal:
            seen.append(any(record.kind == "call" for record in journal.records()))

    commits, paths = GroupCommit(write), [tmp_path / f"{n}.db" for n in range(8)]
    async with contextlib.AsyncExitStack() as stack:
        runs = []
        for path in paths:
            check = partial(on_disk, path)
            opened = grouped(ECHO, path, commits, on_output=check, actions={"note": check})
            runs.append(await stack.enter_async_context(opened))
        async with anyio.create_task_group() as tasks:
            for live in runs:
                tasks.start_soon(partial(live.step, send=[("item", 1), ("item", 2)]))
        for live in runs:
            await live.until(lambda live=live: live.outputs["echo"] == 2 and not live.run.calls)
    assert max(sizes) > 1 and threading.get_ident() not in threads
    assert len(seen) >= 4 * len(paths) and all(seen)
    assert all(bdi.replay(path).ok and bdi.status(path).status == "ended" for path in paths)


@on_asyncio
async def test_mail_is_taken_once_though_its_commit_waits(tmp_path):
    async with grouped(ECHO, tmp_path / "run.db", GroupCommit(), actions={"note": abs}) as live:
        sent = await anyio.to_thread.run_sync(bdi.send, live.journal, "item", 1)
        assert sent.outcome == "taken"
        queued = mail.send(live.journal, mail.steering.sending("item", 2, "ann"), timeout=0)
        assert queued.outcome == "queued"
        await live.step(send=[("item", 3)])
        await live.until(lambda: not live.run.calls)
    with bdi.Journal(live.journal) as journal:
        calls = sorted(record.args for record in journal.records() if record.kind == "call")
    assert calls == [(1,), (2,), (3,)]


@on_asyncio
async def test_a_failed_group_releases_only_the_safe_outputs(tmp_path):
    outputs, calls, full = [], [], []

    def write(group):
        if not full:
            return write_each(group)
        return [unwritable(store.path, OSError("the disk is full")) for store, _ in group]

    options = {"on_output": outputs.append, "actions": {"note": calls.append}}
    with pytest.raises(bdi.JournalError, match="the disk is full") as failure:
        async with grouped(ECHO, tmp_path / "run.db", GroupCommit(write), **options) as live:
            await live.step()
            full.append(True)
            await live.step(send=[("item", 7)])
    assert ("echo", 7) not in outputs and not calls
    assert outputs[-1:] == failure.value.outputs == [("echo", 0)]
    assert not bdi.status(live.journal).live and bdi.replay(live.journal).ok


@on_asyncio
async def test_detaching_waits_for_the_commit_that_is_under_way(tmp_path):
    began, go = threading.Event(), threading.Event()

    def write(group):
        began.set()
        assert go.wait(60)
        return write_each(group)

    async with grouped(WAITER, tmp_path / "run.db", GroupCommit(write)) as live:
        await anyio.to_thread.run_sync(began.wait)  # the step that starts the run
        live.detach()
        assert bdi.status(live.journal).live
        go.set()
        await live.wait()
    state = bdi.status(live.journal)
    assert not state.live and state.status != "ended" and state.steps == live.run.steps > 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it counts descriptors in /proc")
@on_asyncio
async def test_two_thousand_runs_live_in_one_process(tmp_path, polls):
    import resource

    count, commits, runs = 2_000, GroupCommit(), []
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    files, threads = len(os.listdir("/proc/self/fd")), threading.active_count()
    leave, all_open = anyio.Event(), anyio.Event()

    async def host(path):
        async with grouped(WAITER, path, commits, durability="batch") as live:
            await live.step()
            runs.append(live)
            if len(runs) == count:
                all_open.set()
            await leave.wait()
            assert (await live.step(sense=["ready"])).ended is False
            assert live.outputs == {"lamp": True}

    async with anyio.create_task_group() as tasks:
        for n in range(count):
            tasks.start_soon(host, tmp_path / f"{n}.db")
        await all_open.wait()
        await anyio.wait_all_tasks_blocked()
        polls.clear()
        await anyio.sleep(1)
        assert not polls
        assert threading.active_count() <= threads + 2
        assert len(os.listdir("/proc/self/fd")) <= files + 4 * count + 10
        told = await anyio.to_thread.run_sync(bdi.tell, runs[-1].journal, "ready")
        assert told.outcome == "taken" and runs[-1].holds("ready")
        leave.set()
    assert all(live.ended for live in runs)
