import time

import pytest

from bdi.storage.journal import elapsed, writer


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"


@pytest.fixture
def frequent_snapshots(monkeypatch):
    monkeypatch.setattr(writer, "SNAPSHOT_WORK", 40)


@pytest.fixture
def let_pass(monkeypatch):
    """Moves the machine's uptime and its calendar on together."""

    def move(seconds):
        uptime, calendar = elapsed.uptime, time.time
        monkeypatch.setattr(elapsed, "uptime", lambda: uptime() + seconds)
        monkeypatch.setattr(time, "time", lambda: calendar() + seconds)

    return move
