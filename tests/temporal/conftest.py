import os
from unittest import mock

import pytest

from tests.temporal.cluster import BINARY, MISSING, Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    if BINARY is None:
        pytest.skip(MISSING)
    with Server(tmp_path_factory.mktemp("temporal")) as running:
        yield running


@pytest.fixture
def queue():
    return f"test-{os.urandom(4).hex()}"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def fleet(server, queue):
    from bdi.temporal import connect

    return await connect(server.address, task_queue=queue)


@pytest.fixture(autouse=True)
def _own_folder_and_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
            del os.environ[name]
        yield
