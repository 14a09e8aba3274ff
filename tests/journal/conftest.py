import pytest

from bdi.journal import writer


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"


@pytest.fixture
def frequent_snapshots(monkeypatch):
    monkeypatch.setattr(writer, "SNAPSHOT_WORK", 40)
