import shutil

import pytest

from tests.cli.shell import bdi
from tests.view.programs import fired


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("the page's tests need `chromium` on PATH")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(viewport={"width": 1440, "height": 900})


@pytest.fixture
def show(tab):
    """Opens a journal's page. The test fails if the page has an error or asks for anything."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "console": lambda message: message.type != "error" or faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(journal, *flags, at="", width=1440):
        page = journal.with_suffix(".html")
        assert bdi("view", journal, *flags).status == 0
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(f"{page.as_uri()}#{at}")
        tab.wait_for_selector("body:not([aria-busy])")
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


@pytest.fixture(scope="session")
def kiln(tmp_path_factory):
    return fired(tmp_path_factory.mktemp("kiln") / "kiln.db")
