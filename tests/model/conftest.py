import pytest

from tests.model.server import Server


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("pydantic_ai")
    for name in ("OPENAI_API_KEY", "BDI_MODEL_KEY", "BDI_MODEL_TIMEOUT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("bdi.services.models.remote.FIRST_PAUSE", 0.01)
    running = Server()
    yield running
    running.stop()
