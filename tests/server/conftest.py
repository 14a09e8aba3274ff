import pytest

from tests.server.postgres import Postgres
from tests.server.rig import Served

ON_POSTGRES = pytest.param("postgres", marks=[pytest.mark.slow, pytest.mark.tools("initdb")])


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


def _store(request):
    return (
        request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    )


@pytest.fixture(params=["sqlite", ON_POSTGRES])
def store(request):
    """An empty one, for `Served`."""
    return _store(request)


@pytest.fixture(scope="session", params=["sqlite", ON_POSTGRES])
def served(request, tmp_path_factory):
    """One server for all tests. Its runs are soon unloaded, so most tests load some again."""
    with Served(tmp_path_factory.mktemp("served"), _store(request), "--idle", "0.05") as server:
        yield server
        assert server.stop() == 0
        assert "Traceback" not in server.log


@pytest.fixture
def admin(served):
    return served.client()
