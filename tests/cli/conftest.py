from pathlib import Path

import pytest

from tests.cli import programs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own that holds the shared programs."""
    monkeypatch.chdir(tmp_path)
    for name in ("KILN", "CRANE", "DESK", "LINE"):
        Path(f"{name.lower()}.bdi").write_text(getattr(programs, name))
    return tmp_path
