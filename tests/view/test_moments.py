"""The page keeps its place, and says of each moment what was so then."""

import shlex

import pytest

import bdi
from tests.cli import shell
from tests.explain.test_leading_on import OVEN
from tests.view.looking import go_to, played, press, text


@pytest.fixture(scope="module")
def oven(tmp_path_factory):
    path = tmp_path_factory.mktemp("oven") / "oven.db"
    agent = bdi.loads(OVEN).start(journal=path)
    agent.step(at=0, sense=[("temperature", 20), ("order",)])
    for second, celsius in ((10, 310), (20, 100), (2 * 86400 + 28 * 60, 90), (3 * 86400, 30)):
        agent.step(at=second, sense=[("temperature", celsius)])
    agent.detach()
    return path


def pick(page, panel, words):
    page.locator(f"#{panel} .row", has_text=words).first.click()


def reloaded(page, mark):
    page.wait_for_url(lambda url: mark in url)
    page.reload()
    page.wait_for_selector("body:not([aria-busy])")


def test_the_address_keeps_the_moment_and_what_is_picked(show, kiln):
    page = show(kiln)
    pick(page, "trace", "suspend Fire")
    before = [text(page, part) for part in ("#position", "#why", "#trace .selected")]
    reloaded(page, "line=")
    assert [text(page, part) for part in ("#position", "#why", "#trace .selected")] == before
    pick(page, "beliefs", "temperature")
    press(page, "a", "s")
    reloaded(page, "tab=source")
    assert page.is_visible("#source") and text(page, "#position b") == "20 s"
    assert "temperature(20.0)" in text(page, "#beliefs .selected")
    assert page.get_attribute("#by-cycle", "aria-pressed") == "true"


def drawn_shares(page):
    """How far along the first plot each column with some of its line in it lies."""
    return page.evaluate("""() => {
      const [canvas, over] = ["canvas", ".u-over"].map((each) => document.querySelector(`.plot ${each}`));
      const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      const found = new Set();
      for (let i = 0; i < data.length; i += 4) if (data[i + 2] - data[i] > 50) found.add((i / 4) % width);
      return [...found].map((x) => (x - over.offsetLeft) / over.offsetWidth);
    }""")  # noqa: E501


def test_a_plot_draws_a_value_until_its_belief_ends(show, tmp_path):
    program = bdi.loads("agent A { belief level(latest m: Float) expires 30s }")
    with program.start(journal=tmp_path / "run.db") as agent:
        agent.step(at=0, sense=[("level", 5)])
        agent.step(at=50, sense=[("level", 7)])
        agent.step(at=100)
    page = show(tmp_path / "run.db")
    page.click("#by-time")
    assert {int(share * 10 + 0.5) for share in drawn_shares(page)} == {0, 1, 2, 3, 5, 6, 7, 8}
    assert text(page, "#beliefs .lost") == "level(_) stale 0:01:20"
    go_to(page, "60s")
    assert not page.locator("#beliefs .lost").count()


def test_a_part_of_a_run_explains_a_goal_that_was_started_before_it(show, kiln):
    page = show(kiln, "--from", "10s", at="0s")
    pick(page, "goals", "Fired")
    assert "no plan" not in text(page, "#why")
    assert all(part in text(page, "#why") for part in ("Fire is licensed", "temperature(20.0)"))


def test_a_proof_leads_on_to_the_plan_its_goal_and_the_readings(show, oven):
    page = show(oven, at="20s")
    pick(page, "beliefs", "alarm")
    for part in ("Watch(250.0) for Watched wrote it", "temperature(310.0)", "it is desired"):
        assert part in text(page, "#why")
    pick(page, "beliefs", "heater = 0.0")
    for part in ("abort Bake for Baked", "the alarm is on", "temperature(310.0)"):
        assert part in text(page, "#why")
    pick(page, "beliefs", "horn = false")
    assert "it lacks hot" in text(page, "#why")
    pick(page, "beliefs", 'valve("gas") = true')
    assert "Bake for Baked wrote it" in text(page, "#why")


def test_why_follows_the_moment(show, oven):
    page = show(oven, at="10s")
    assert text(page, "#why").startswith("abort Bake")
    go_to(page, "5s")
    assert "abort" not in text(page, "#why")
    pick(page, "beliefs", "temperature")
    go_to(page, "10s")
    assert text(page, "#why").startswith("temperature(310.0)")
    page.get_by_role("button", name="hot derived").click()
    go_to(page, "20s")
    assert text(page, "#why").startswith("hot does not hold at this moment It last held at 10 s")


def test_the_command_on_offer_agrees_with_the_page_in_every_cycle(show, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = show(played(tmp_path, "bidding/shop.bdi", "bidding/shop.events"))
    page.locator("#trace-filter").fill("agent:office")
    page.locator("#trace .line", has_text="+").first.click()
    fact = text(page, "#trace .selected code").removeprefix("+")
    pick(page, "beliefs", fact)
    answers = set()
    for _ in range(2):
        holds = "does not hold" not in text(page, "#proof .heading")
        answer = shell.bdi(*shlex.split(text(page, "#command"))[1:]).out.splitlines()[0]
        assert holds == ("does not hold" not in answer)
        answers.add((holds, text(page, "#position b")))
        press(page, "ArrowLeft")
    assert len(answers) == 2 and len({time for _, time in answers}) == 1


def test_a_tell_leads_to_its_receiver_and_back(show, tmp_path):
    page = show(played(tmp_path, "bidding/shop.bdi", "bidding/shop.events"), at="0")
    pick(page, "trace", "tell lathe")
    told = text(page, "#trace .selected code")
    page.locator("#why p", has_text="lathe takes it").get_by_role("button").click()
    assert text(page, "#trace .selected .what").startswith("lathe+")
    assert told in text(page, "#why .proof")


def test_a_fact_that_lasts_less_than_a_step_is_listed_and_explained(show, oven):
    page = show(oven, at="0s")
    assert text(page, "#beliefs .gone").startswith("flash came and went")
    page.click("#beliefs .gone")
    assert "believed and forgotten within cycle" in text(page, "#why")
    assert "Bake for Baked wrote it" in text(page, "#why")


def test_times_have_days(show, oven):
    page = show(oven)
    assert text(page, "#position b") == "3d 00:00:00"
    for written, shown in (("2d 00:28:00", "2d 00:28:00"), ("1h30min", "20 s"), ("2d1h", "2d 00:")):
        go_to(page, written)
        assert text(page, "#position b").startswith(shown)
    go_to(page, "soon")
    assert page.get_attribute("#goto", "aria-invalid") == "true"
