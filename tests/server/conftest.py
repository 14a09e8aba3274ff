import pytest

from tests.server.fronts import Consoles, Fronted
from tests.server.postgres import Postgres
from tests.server.rig import Served
from tests.temporal.cluster import Server

ON_POSTGRES = pytest.param("postgres", marks=[pytest.mark.slow, pytest.mark.tools("initdb")])
ON_TEMPORAL = pytest.param("temporal", marks=[pytest.mark.slow, pytest.mark.tools("temporal")])
ON_CONSOLES = pytest.param("console", marks=pytest.mark.slow)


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


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", ON_POSTGRES, ON_TEMPORAL, ON_CONSOLES])
def served(request, tmp_path_factory):
    """One server for all tests. A store's runs are soon unloaded, so most tests load some again."""
    folder = tmp_path_factory.mktemp("served")
    if request.param == "temporal":
        made = Fronted(folder, request.getfixturevalue("cluster").address)
    elif request.param == "console":
        made = Consoles(folder)
    else:
        made = Served(folder, _store(request), "--idle", "0.05")
    with made as server:
        yield server
        assert server.stop() == 0
        assert "Traceback" not in server.log


def pytest_collection_modifyitems(items):
    """Drops each test from the backends that it is marked `not_on`."""

    def applies(item):
        mark = item.get_closest_marker("not_on")
        return mark is None or item.callspec.params["served"] not in mark.args

    items[:] = filter(applies, items)


@pytest.fixture
def admin(served):
    return served.client()
