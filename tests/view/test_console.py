"""The console, in a real browser, against `bdi serve`."""

import json
import os
import re
import signal
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.server.rig import Served, eventually
from tests.view.looking import MARKUP, accessibility_faults, go_to, press, text

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
QUOTED = json.dumps(MARKUP)


def console_server(folder, store=None):
    return Served(folder, store, "--host", HERE / "console_host.py", files=[HERE / "console.bdi"])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with console_server(tmp_path_factory.mktemp("console")) as served:
        yield served
        assert served.stop() == 0
        assert "Traceback" not in served.log


class Tenant:
    """Each test has its own, so it sees no other's runs."""

    def __init__(self, server, browser, stack):
        self.server, self._browser, self._stack = server, browser, stack
        self.name, self.faults = uuid.uuid4().hex[:8], []
        self.admin = self.client("admin")

    def client(self, role, name=None):
        return self.server.client(role, name, self.name)

    def token(self, role, name=None):
        return self.server.token(role, name, self.name)

    def open(self, role, path="", width=1440, name=None):
        page = self._browser.new_page(viewport={"width": width, "height": 850})
        self._stack.callback(page.close)
        address = self.server.address
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda r: r.url.startswith(address) or self.faults.append(r.url))
        page.goto(f"{address}/#token={self.token(role, name)}" if role else address)
        page.wait_for_selector("body:not([aria-busy])")
        if path:
            page.goto(f"{address}/#{path}")
        return page


@pytest.fixture
def tenant(server, browser):
    with ExitStack() as stack:
        yield (made := Tenant(server, browser, stack))
    assert not made.faults


def click(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def stays_text(page, part):
    expect(page.locator(part).first).to_contain_text("</script><!--<script><img src=x")
    assert page.evaluate("[document.images.length, window.ran]") == [0, None]


def test_signing_in_and_out(tenant):
    page, token = tenant.open(None), tenant.token("viewer")
    page.get_by_label("Token").fill("bdi_wrong")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    page.get_by_label("Token").fill(token)
    press(page, "Enter")
    expect(page.locator("#caller")).to_contain_text("the viewer")
    assert not page.get_by_text("Start a run").count()
    page.reload()
    click(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert token not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert token not in tenant.open("viewer").url


def test_runs_are_found_and_those_that_need_someone_are_marked(tenant):
    desk, tank = tenant.admin.start("Desk"), tenant.admin.start("Tank")
    page = tenant.open("operator", name=MARKUP)
    rows = page.locator(".runs tbody tr")
    expect(rows).to_have_count(2)
    tenant.admin.give(desk, f"sense claim({QUOTED}, 250)")
    stays_text(page, ".runs .waits")
    stays_text(page, "#caller")
    page.get_by_label("Needs someone").check()
    expect(rows).to_have_text([re.compile("Desk")])
    page.get_by_label("Needs someone").uncheck()
    page.get_by_label("The start of a run's id").fill(tank.removeprefix("/runs/")[:6])
    expect(rows).to_have_text([re.compile("Tank")])
    page.get_by_label("Status").select_option("ended")
    page.reload()
    expect(page.get_by_text("No run fits.")).to_be_visible()
    click(page, "Start a run")
    page.locator("dialog select").select_option("Tank")
    click(page, "Start")
    expect(page.locator("#goals")).to_contain_text("Dosing")


def test_the_inbox_on_a_phone_approves_edits_and_rejects(tenant):
    desk = tenant.admin.start("Desk")
    page = tenant.open("approver", width=390, name="ana")
    expect(page.get_by_text("Nothing waits for you.")).to_be_visible()
    tenant.admin.give(desk, f'sense claim({QUOTED}, 250), claim("B", 300), claim("C", 400)')
    cards = page.locator("article")
    expect(cards).to_have_count(3)
    first = cards.filter(has_text="script")
    expect(first.locator(".proof")).to_contain_text("250 > 100")
    expect(first.locator(".proof")).to_contain_text("it is desired")
    stays_text(page, "article .proof")
    stays_text(page, "article .arguments")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.title().startswith("(3) Inbox")
    first.get_by_role("button", name="Approve").click()
    stays_text(page, "dialog[open]")
    press(page, "Enter")  # which only closes it
    assert len(tenant.admin.get(desk).json()["pending"]) == 3
    first.get_by_role("button", name="Approve").click()
    click(page, "Approve", "dialog")
    expect(cards).to_have_count(2)
    click(page, "Edit", "article:has-text('300')")
    page.get_by_label("amount").fill("1.5")
    click(page, "Review")
    click(page, "Approve as edited")
    expect(page.locator("dialog .problem")).to_contain_text("amount")
    click(page, "Back")
    page.get_by_label("amount").fill("120")
    click(page, "Review")
    assert "300 → 120" in text(page, "dialog")
    click(page, "Approve as edited")
    expect(cards).to_have_count(1)
    click(page, "Reject")
    page.get_by_label("Reason").fill("too old")
    click(page, "Reject", "dialog")
    expect(cards).to_have_count(0)
    decisions = [each for each in tenant.admin.records(desk) if each["kind"] == "decide"]
    assert [(d["decision"], d["args"][1], d["who"], d["because"]) for d in decisions] == [
        ("approved", 250, "ana", ""),
        ("edited", 120, "ana", ""),
        ("rejected", 400, "ana", "too old"),
    ]


def test_a_run_is_followed_looked_back_at_and_asked_why(tenant):
    tank = tenant.admin.start("Tank")
    tenant.admin.give(tank, 'sense level(3), link("plc")')
    page = tenant.open("viewer", tank)
    expect(page.locator("#follow")).to_have_text("Live")
    assert not page.locator("#controls button").count()
    tenant.admin.give(tank, "sense level(9)")
    expect(page.locator("#beliefs")).to_contain_text("pump = 1")
    assert "running Drained" in text(page, "#goals") and "9" in text(page, ".plot .labels")
    page.locator("#trace .row", has_text="start Pump").click()
    tenant.admin.give(tank, "retract link(_) ; sense level(2)")
    expect(page.locator("#trace")).to_contain_text("abort Pump")
    assert "level(9.0)" in text(page, "#beliefs") and text(page, "#follow") == "Back to live"
    page.get_by_label("Ask why").fill("full")
    press(page, "Enter")
    expect(page.locator("#proof .proof")).to_contain_text("9.0 > 8.0")
    page.wait_for_url(lambda url: "question=full" in url)
    page.reload()
    expect(page.locator("#proof .proof")).to_contain_text("9.0 > 8.0")
    click(page, "Back to live")
    expect(page.locator("#beliefs .lost")).to_contain_text('link("plc")down')


def test_an_operator_tells_sends_pauses_and_cancels_after_a_second_look(tenant):
    tank = tenant.admin.start("Tank")
    page = tenant.open("operator", tank, name="otto")
    click(page, "Tell…")
    page.get_by_role("combobox", name="Belief").select_option("link")
    page.get_by_label("device").fill(MARKUP)
    click(page, "Review")
    stays_text(page, "dialog[open] pre")
    assert not [each for each in tenant.admin.texts(tank) if "link" in each]
    click(page, "Tell")
    for part in ("#beliefs", "#trace"):
        stays_text(page, part)
    assert "human:otto" in text(page, "#beliefs")
    click(page, "Send…")
    page.get_by_label("value").fill("4")
    press(page, "Enter")
    click(page, "Send")
    expect(page.locator("#beliefs")).to_contain_text("dosed = 4")
    for verb, status in (("Pause", "paused"), ("Unpause", "waiting"), ("Cancel", "ended")):
        click(page, f"{verb}…")
        assert status not in text(page, "#status")
        click(page, f"{verb} the run")
        expect(page.locator("#status")).to_contain_text(status)
    assert not page.locator("#controls button").count()


def test_a_user_chats_and_confirms_while_staff_see_each_verdict(tenant):
    shop = tenant.client("user", "uma").start("Shop")
    user, staff = tenant.open("user", shop, 390, "uma"), tenant.open("viewer", f"{shop}/chat")
    user.get_by_label("Message").fill(MARKUP + "\nplease")
    press(user, "Enter")
    stays_text(staff, ".message.user")
    calls = f"cancel({QUOTED}), look_up({QUOTED}), cancel({QUOTED})"
    tenant.admin.give(shop, f"answer Support calls {calls}")
    verdicts = staff.locator(".tool .chip")
    expect(verdicts).to_have_text(["refused", "done", "needs confirmation"])
    assert "look it up first" in text(staff, ".tool.fault")
    assert not staff.locator(".tool button, .composer:visible").count()
    stays_text(user, ".tool.needs")
    click(user, "Confirm")
    expect(verdicts).to_have_text(["refused", "done", "done"])
    expect(user.locator(".tool")).to_contain_text("confirmed by uma")
    staff.locator(".tool summary").first.click()
    stays_text(staff, ".tool .inside")
    eventually(lambda: tenant.admin.get(shop).json()["asks"])
    tenant.admin.give(shop, f"answer Support {QUOTED}")
    stays_text(user, ".message.assistant")
    user.reload()
    expect(user.locator(".messages > li")).to_have_count(3)


def test_a_lost_connection_is_told_on_every_screen_and_mended(browser, tmp_path):
    with console_server(tmp_path) as server, ExitStack() as stack:
        tenant = Tenant(server, browser, stack)
        tank, shop = tenant.admin.start("Tank"), tenant.admin.start("Shop")
        tenant.admin.give(shop, 'say "hello"')
        pages = [tenant.open("admin", path) for path in (tank, f"{shop}/chat", "/runs", "/inbox")]
        run, chat = pages[:2]
        for lose, mend in (
            (server.kill, server.start),
            (
                lambda: os.kill(server.process.pid, signal.SIGSTOP),
                lambda: os.kill(server.process.pid, signal.SIGCONT),
            ),
        ):
            expect(run.locator("#follow")).to_have_text("Live")
            lose()
            for page in pages:
                expect(page.get_by_role("alert")).to_contain_text("Not live")
            expect(run.locator("#follow")).to_have_text("Not live")
            mend()
            for page in pages:
                expect(page.locator("#lost")).to_be_hidden()
        tenant.admin.give(tank, "sense level(5)")
        tenant.admin.give(shop, 'say "again"')
        expect(run.locator("#beliefs")).to_contain_text("level(5.0)")
        expect(chat.locator(".message .text")).to_have_text(["hello", "again"])
    assert not tenant.faults


def test_a_long_run_drops_its_oldest_frames_and_fetches_them_again(tenant):
    tank = tenant.admin.start("Tank")
    page = tenant.open("viewer", tank)
    expect(page.locator("#follow")).to_have_text("Live")
    for batch in range(24):
        numbers = range(batch * 1000, batch * 1000 + 1000)
        tenant.admin.give(tank, "\n".join(f"sense level({n % 10}.{n:05})" for n in numbers))
    expect(page.locator("#beliefs")).to_contain_text("level(9.23999)", timeout=120_000)
    held, _, total = text(page, "#summary").replace(",", "").split()[:3]
    assert int(held) < 20_000 < int(total)
    page.locator("#goals .goal", has_text="Dosing").click()
    assert "start Dose" in text(page, "#why")  # which was in the first frame
    go_to(page, "3")
    expect(page.locator("#position")).to_contain_text("cycle 3 ")
    assert "level(0.0)" in text(page, "#beliefs")
    page.wait_for_url(lambda url: "cycle=3" in url)
    press(page, "End")
    expect(page.locator("#beliefs")).to_contain_text("level(9.23999)")
    page.wait_for_url(lambda url: "cycle=" not in url)  # the address follows a moment later
    page.reload()
    expect(page.locator("#beliefs")).to_contain_text("level(9.23999)")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 800), ("light", 390)])
def test_axe_finds_no_fault_on_any_screen(tenant, scheme, width):
    desk, shop = tenant.admin.start("Desk"), tenant.admin.start("Shop")
    tenant.admin.give(desk, 'sense claim("A", 250)')
    tenant.admin.give(shop, 'say "hello"\nanswer Support calls look_up("W"), cancel("W")')
    page = tenant.open("admin", width=width)
    page.emulate_media(color_scheme=scheme)
    screens = {
        "/runs": ".waits",
        desk: ".approval",
        f"{shop}/chat": ".tool.needs",
        "/inbox": ".proof",
    }
    for path, part in screens.items():
        page.goto(f"{tenant.server.address}/#{path}")
        page.wait_for_selector(part)
        assert not accessibility_faults(page), path
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.get_by_role("button", name="Edit").first.click()
    assert not accessibility_faults(page)
    press(page, "Escape")
    click(page, "Sign out")
    assert not accessibility_faults(page)
