"""What people need of the page: approvals, drafts, a conversation, a keyboard, a small screen."""

import json

import pytest

import bdi
from tests.view.looking import MARKUP, accessibility_faults, played, press, text
from tests.view.programs import SHOP


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return played(
        tmp_path_factory.mktemp("desk"), "refund_desk/desk.bdi", "refund_desk/desk.events"
    )


@pytest.fixture(scope="module")
def retried(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retried")
    program = bdi.loads("""
      theory T { def pick(n: Int, why: String)  law low = pick(n, _) and n < 5 => gap("pick", "low") }
      agent A {
        belief pick(n: Int, why: String)
        prompt Q { text "a number"  answer pick  judged by T  attempts 1 }
        commit blind  desire Picked  intend Pick for Picked when true
        plan Pick := v, why <- ask Q ; if v != "sound" { Pick }
      }""")  # noqa: E501
    with program.start(journal=folder / "run.db", wait_for_answers=True) as agent:
        agent.step(at=0)
        for n in (1, 2, 7):
            agent.answer("Q", json.dumps({"pick": [{"n": n, "why": "it feels right"}]}))
    return folder / "run.db"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    said = json.dumps(MARKUP)
    (folder / "shop.bdi").write_text(SHOP)
    (folder / "shop.events").write_text(f"""
      say {said}
      answer Support calls cancel("W9"), look_up("W1")
      reply look_up {said}
      answer Support calls cancel("W1")
      approve cancel by "ana"
      reply cancel
      answer Support {said}
    """)
    return played(folder, folder / "shop.bdi", folder / "shop.events")


def test_approvals_are_listed_with_who_decided(show, desk):
    page = show(desk)
    assert text(page, "#tab-approvals") == "Approvals 3"
    assert "waits for a person" in text(page, ".lanes .labels")
    press(page, "d")
    rows = [" ".join(each.split()) for each in page.locator("#approvals .row").all_inner_texts()]
    assert 'edited by supervisor to refund("B2", 250.0) at 0:25:00' in rows[0]
    assert "withdrawn" in rows[1] and "not decided in time" in rows[2]
    press(page, "Enter")
    assert "it needs approval" in text(page, "#why")


def test_attempts_are_counted_on_and_drafts_are_tables(show, retried):
    page = show(retried)
    press(page, "m")
    seen = [text(page, "#model h3")[:9]]
    for _ in range(2):
        page.get_by_label("Previous exchange").click()
        seen.append(text(page, "#model h3")[:9])
    assert seen == ["Attempt 3", "Attempt 2", "Attempt 1"]
    assert page.locator("#model .draft td").all_inner_texts() == ["1", "it feels right"]
    assert not accessibility_faults(page)  # the draft is still to come here, and must be legible


@pytest.mark.slow
def test_a_saved_conversation_has_each_call_with_its_verdict(show, shop):
    page = show(shop)
    page.get_by_role("button", name="Chat").click()
    assert page.locator(".tool .chip").all_inner_texts() == ["refused", "done", "done"]
    assert "look it up first" in text(page, ".tool.fault")
    assert "confirmed by ana" in page.locator(".tool").last.inner_text()
    page.locator(".tool summary").first.click()
    page.locator(".tool .text", has_text=MARKUP).wait_for()
    assert page.locator(".message .text").all_inner_texts() == [MARKUP, MARKUP]
    assert page.evaluate("[document.images.length, window.ran]") == [0, None]
    assert not accessibility_faults(page)


@pytest.mark.parametrize("width", [390, 800])
def test_on_a_narrow_screen_the_answer_and_the_header_stay_in_sight(show, kiln, width):
    page = show(kiln, width=width)
    page.locator("#trace .row", has_text="abort Fire").click()
    for part in ("#position", "#why .heading"):
        box = page.locator(part).bounding_box()
        assert box["y"] >= 0 and box["y"] + box["height"] <= 900
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_keys_of_the_plots_the_tabs_and_the_filters(show, kiln):
    page = show(kiln)
    page.get_by_label("Remove the plot of burner").click()
    press(page, "ArrowDown", "Enter", "ArrowDown")
    assert page.locator(".plot").count() == 1
    press(page, "Space", "Escape")
    assert page.locator(".plot").count() == 2
    position = text(page, "#position")
    page.focus("#tab-why")
    press(page, "ArrowLeft", "ArrowLeft")
    assert page.is_visible("#model") and text(page, ":focus") == "Model"
    press(page, "Tab")
    assert page.get_attribute(":focus", "id") == "model"
    assert text(page, "#position") == position
    press(page, "/", *"held fire ", "ArrowDown", "Enter")
    assert text(page, "#why").startswith("suspend Fire for Fired (Held)")
    press(page, "b", "/", *"door", "Enter")
    assert text(page, ":focus").startswith("door_open")


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "width"), [("dark", 1440), ("light", 800), ("dark", 390)])
def test_axe_finds_no_fault(show, desk, scheme, width):
    page = show(desk, at="10min", width=width)
    page.emulate_media(color_scheme=scheme)
    for key in "wsd":
        press(page, key)
        assert not accessibility_faults(page)
    page.emulate_media(color_scheme="light")
