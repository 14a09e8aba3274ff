"""Servers that start, stop, are killed, and meet in one database."""

import re
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.rig import HERE, Caller, Served, eventually
from tests.server.soak import soak
from tests.server.test_routes import refused, unloaded

pytestmark = pytest.mark.slow
needs_postgres = pytest.mark.tools("initdb")


def test_kills_under_load_lose_nothing_and_double_nothing(request, tmp_path, store):
    postgres = store and request.getfixturevalue("postgres")
    assert soak(tmp_path, store, 6, postgres)["inputs"] > 50


def test_the_first_start_prints_an_admins_token_and_the_second_does_not(tmp_path):
    with Served(tmp_path, None, "--rate", "3") as served:
        (token,) = re.findall(r"/#token=(\S+)", served.process.stdout.readline().decode())
        admin = Caller(served, token)
        assert admin.get("/me").json()["role"] == "admin"
        statuses = [admin.get("/me").status_code for _ in range(30)]
        assert 429 in statuses and served.client("viewer").get("/me").status_code == 200
        command = [sys.executable, "-m", "bdi", "serve", HERE / "programs.bdi", "--store"]
        for more, cause in (
            ([served.store, "--port", "0"], "another server is using this store"),
            ([tmp_path / "other", "--port", str(served.port)], "cannot listen on 127.0.0.1"),
        ):
            second = subprocess.run([*command, *more], capture_output=True, text=True)
            assert second.returncode == 2 and cause in second.stderr
        assert served.stop() == 0
        served.start()
        assert served.stop() == 0
        assert token not in served.log + served.process.stdout.read().decode()


def test_a_stop_ends_no_run_and_waits_for_its_actions(tmp_path, store):
    with Served(tmp_path, store) as served:
        admin = served.client()
        desk, alarm = admin.start(), admin.start("Alarm")
        (hold := tmp_path / "hold-S").touch()
        admin.give(desk, 'sense claim("S", 1)')
        stream = admin.stream(alarm)
        next(stream)
        admin.give(alarm, "send seconds 3")
        served.process.terminate()
        list(stream)  # it is closed, and does not hold the server up
        hold.unlink()
        assert served.process.wait(60) == 0
        served.start()
        eventually(lambda: [alarm.removeprefix("/runs/"), "ring"] in served.effects)
        assert '+paid("S")' in admin.texts(desk)
        assert "in doubt" not in admin.get(f"{desk}/records").text


def test_after_a_kill_a_call_under_way_is_in_doubt_and_a_key_still_holds(tmp_path, store):
    with Served(tmp_path, store) as served:
        admin = served.client()
        run = admin.start()
        (tmp_path / "hold-K").touch()
        first = admin.give(run, 'sense claim("K", 1)', "key")
        eventually(lambda: served.effects)
        served.kill()
        served.start()
        eventually(lambda: '+note("in doubt")' in admin.texts(run))  # with no request to load it
        assert admin.give(run, 'sense claim("K", 1)', "key") == first
        assert len(served.effects) == 1


def test_a_long_step_holds_up_no_other_run(tmp_path):
    (tmp_path / "long.bdi").write_text("""
        agent Long {
          belief mark(n: Int)
          law pairs = mark(a) and mark(b) => pair(a, b)
        }""")
    files = HERE / "programs.bdi", tmp_path / "long.bdi"
    with Served(tmp_path, files=files) as served, ThreadPoolExecutor() as threads:
        admin = served.client()
        long, quick = admin.start("Long"), admin.start("Gauge")
        marks = ", ".join(f"mark({n})" for n in range(700))
        slow, answered = threads.submit(admin.give, long, f"sense {marks}"), 0
        time.sleep(0.1)
        while not slow.done():
            admin.give(quick, f"sense level({answered})")
            answered += 1
        assert len(slow.result()) == 700
        assert answered > 3  # behind the step there would be one


def test_a_damaged_run_is_named_and_the_others_go_on(tmp_path):
    with Served(tmp_path, None, "--idle", "0.05") as served:
        admin = served.client()
        damaged, sound = admin.start(), admin.start()
        admin.give(damaged, 'sense note("a")')
        unloaded(admin)
        with sqlite3.connect(tmp_path / "store" / "store.sqlite") as db:
            id = damaged.removeprefix("/runs/")
            db.execute("UPDATE bdi_steps SET body = x'90' WHERE run = ? AND step = 2", [id])
        refused(admin.post(f"{damaged}/inputs", events='sense note("b")'), 500, "step 2")
        refused(admin.get(f"{damaged}/records"), 500, "step 2")
        assert admin.give(sound, 'sense note("b")') == ['+note("b")']
        assert admin.metric("bdi_runs_damaged") == 1


@needs_postgres
def test_a_run_has_one_owner_and_one_that_lost_its_lock_commits_nothing(tmp_path, postgres):
    import psycopg

    store = postgres.new_database()
    with (
        Served(tmp_path / "a", store, "--idle", "600") as one,
        Served(tmp_path / "b", store, "--idle", "600") as other,
    ):
        first, second = one.client(), other.client()
        run = first.start()
        (hold := one.folder / "hold-P").touch()
        first.give(run, 'sense claim("P", 1)')
        eventually(lambda: one.effects)
        refused(second.post(f"{run}/inputs", events='sense note("x")'), 503, "another server")
        assert second.get(run).json()["calls"]
        one.process.send_signal(signal.SIGSTOP)
        with psycopg.connect(store) as db:
            db.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_locks, bdi_runs"
                " WHERE locktype = 'advisory' AND (classid::bigint << 32) + objid::bigint = owner"
            )
        eventually(lambda: '+note("in doubt")' in second.texts(run))  # it is adopted
        before = second.texts(run)
        hold.unlink()  # the first owner now has a result to commit
        one.process.send_signal(signal.SIGCONT)
        eventually(lambda: "another server has taken the run over" in one.log)
        refused(first.post(f"{run}/inputs", events='sense note("x")'), 503, "another server")
        assert first.texts(run) == second.texts(run) == before
        assert (len(one.effects), other.effects) == (1, [])


@needs_postgres
def test_while_postgres_is_down_the_server_says_so_and_shows_no_password(tmp_path, postgres):
    with Served(tmp_path, postgres.new_database()) as served:
        admin = served.client()
        run = admin.start()
        postgres.stop()
        try:
            refused(admin.get("/health"), 503, "cannot be reached")
            refused(admin.get("/runs"), 503, "cannot read the store")
            shown = admin.get("/runs").text
        finally:
            postgres.start()
        assert admin.get("/health").status_code == 200
        assert admin.give(run, 'sense note("back")') == ['+note("back")']
        assert "horse" not in shown + served.log
