"""A plugin for the tests that need a program from outside Python: they get the mark `tools`.

Without its program such a test skips, or with `--require-tools` fails.
"""

import shutil

import pytest

from tests.server.postgres import INITDB
from tests.temporal.cluster import MISSING

COMMANDS = {
    "chromium": ("chromium", "chromium-browser"),
    "initdb": (INITDB,),
    "mosquitto": ("mosquitto", "/usr/sbin/mosquitto"),
}


def pytest_addoption(parser):
    parser.addoption("--require-tools", action="store_true", help="fail where a program is missing")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.tools("chromium"))
        reasons = [mark.kwargs.get("reason") for mark in item.iter_markers("skipif")]
        is_served = item.path.parent.name == "temporal" and "server" in item.fixturenames
        if is_served or MISSING in reasons:
            item.add_marker(pytest.mark.tools("temporal"))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for name in (name for mark in item.iter_markers("tools") for name in mark.args):
        if not any(map(shutil.which, COMMANDS.get(name, (name,)))):
            message = f"`{name}` is not on PATH; `make test-tools` installs it"
            if item.config.getoption("--require-tools"):
                pytest.fail(message, pytrace=False)
            pytest.skip(message)
