from pathlib import Path

import pytest

from tests.explain import programs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plant.bdi").write_text(programs.PLANT)
    return tmp_path
