"""The page, in a real browser."""

import json

import pytest

import bdi
from bdi.tools.view import document
from tests.conversations.support import LOOP
from tests.view.looking import EXAMPLES, MARKUP, go_to, played, press, text
from tests.view.programs import farm


def on_the_lane(page, lane, share):
    box = page.locator(".lanes .u-over").bounding_box()
    return box["x"] + box["width"] * share, box["y"] + 26 * lane + 13


def test_each_moment_shows_its_beliefs_goals_attention_and_source_line(show, kiln):
    page = show(kiln, at="10s")
    assert "temperature(20.0) sensor:spare trust 0.8 · 0 s" in text(page, "#beliefs")
    assert "burner = 80.0 plan:Fire" in text(page, "#beliefs")
    assert "running Fired Fire uses burner line 20 await temperature(c)" in text(page, "#goals")
    assert "Firing" in text(page, "#attention")
    go_to(page, "30s")
    assert "suspended Fired heat is escaping" in text(page, "#goals")
    go_to(page, "1:10")
    press(page, "s")
    assert text(page, "#source .stands") == "21 wait 20min"
    press(page, "End")
    assert "impossible Fired the ware would slump" in text(page, "#goals")
    assert "Emergency" in text(page, "#attention")
    assert "needs approval vent(30) id 1, until 1:01:20" in text(page, "#goals")
    assert text(page, "#budget") == "calls 0 of 10"
    assert text(page, "#status") == "awaiting a person"
    page.click("#goals .approval")
    assert text(page, "#why").startswith("pending vent(30)")
    assert "30 > 5" in text(page, "#why .proof")


def test_bars_have_their_states_and_lead_to_the_proofs_of_their_commands(show, kiln):
    page = show(kiln)
    colours = page.evaluate(
        """() => {
          const canvas = document.querySelector(".lanes canvas");
          const over = document.querySelector(".lanes .u-over");
          const at = (share) => canvas.getContext("2d").getImageData(
            over.offsetLeft + over.offsetWidth * share, 6, 1, 1).data.slice(0, 3).join();
          return [0.1, 0.3, 0.5, 0.8].map(at);
        }"""
    )
    running, suspended, aborted = "207,216,229", "255,255,255", "176,31,43"
    assert colours == [running, suspended, running, aborted]
    page.mouse.move(*on_the_lane(page, 0, 0.3))
    assert "suspend Fire for Fired (Held) heat is escaping" in text(page, "#tooltip")
    page.mouse.click(*on_the_lane(page, 0, 0.8))
    proof = text(page, "#why")
    assert proof.startswith("abort Fire for Fired (Unreachable) 0:01:20")
    assert all(part in proof for part in ("too_hot", "temperature(1350.0)", "Kiln book 7"))


def test_plots_follow_the_cursor_and_can_be_zoomed_and_chosen(show, kiln):
    page = show(kiln, at="70s")
    plots = page.locator(".plot .labels")
    assert [" ".join(each.split()) for each in plots.all_inner_texts()] == [
        "temperature celsius × 1250",
        "burner output × 0",
    ]
    box = page.locator(".plot .u-over").first.bounding_box()
    y = box["y"] + 20
    page.mouse.move(box["x"] + box["width"] * 0.1, y)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.5, y, steps=3)
    page.mouse.up()
    page.mouse.click(box["x"] + box["width"] * 0.5, y)
    assert text(page, "#position b") == "20 s"
    press(page, "0")
    page.mouse.click(box["x"] + box["width"] * 0.5, y)
    assert text(page, "#position b") == "40 s"
    page.get_by_label("Remove the plot of burner").click()
    assert plots.count() == 1
    page.click("#add-plot")
    page.locator("#plots").get_by_label("burner").check()
    assert plots.count() == 2


def test_the_keyboard_alone_reaches_cycles_facts_commands_and_proofs(show, kiln):
    page = show(kiln)
    press(page, "Home", "ArrowRight", "ArrowRight", "ArrowLeft")
    assert "cycle 1 ·" in text(page, "#position")
    press(page, "/", *"abort fire", "Escape", "]", "t", "Enter")
    assert text(page, "#why").startswith("abort Fire for Fired (Unreachable)")
    assert page.input_value("#trace-filter") == "abort fire"
    press(page, "b", "ArrowDown", "ArrowDown", "Enter")
    assert text(page, "#why").startswith("too_hot as it was proved in cycle")
    assert "too_hot" in text(page, ":focus")
    press(page, "w", "Tab", "Enter")
    assert "temperature(1350.0)" not in text(page, "#why")
    press(page, "Tab", "Enter")
    assert text(page, "#source .pointed").startswith("8 law overheating")
    press(page, "?")
    assert page.is_visible("#help")
    press(page, "Escape", "a")
    assert page.get_attribute("#by-cycle", "aria-pressed") == "true"


def test_an_exchange_shows_each_draft_with_its_corrections_and_verdict(show, tmp_path):
    page = show(played(tmp_path, "tennessee_eastman/plant.bdi", "tennessee_eastman/plant.events"))
    page.locator("#trace .row", has_text="ask Diagnose").first.click()
    assert "reactor cooling lost" in page.locator("#model .draft").first.inner_text()
    assert "would not stay at 2710.0 kPa law calm" in text(page, "#model")
    assert page.locator("#model .verdict .chip").all_inner_texts() == ["gaps", "gaps", "sound"]
    page.get_by_text("What was sent").first.click()
    page.get_by_text("plant is upset").first.wait_for()
    page.locator("#trace .row", has_text="start Hold").click()
    assert "rests on a model" in text(page, "#why")


def test_a_tool_loop_shows_its_state_at_each_step(show, tmp_path):
    host = ("--host", EXAMPLES / "tool_user/host.py")
    page = show(played(tmp_path, "tool_user/tool_user.bdi", "tool_user/recover.events", *host))
    press(page, "m")
    steps = [
        each.split(" · ")[0].split()[:2] for each in page.locator("#model h3").all_inner_texts()
    ]
    assert steps[:2] == [["Step", "1"], ["Step", "2"]]
    assert {"goal", "plan", "thought", "observed"} <= set(
        page.locator("#model dt").all_inner_texts()
    )


def test_a_system_names_the_agent_of_each_goal(show, tmp_path):
    page = show(played(tmp_path, "bidding/shop.bdi", "bidding/shop.events"))
    assert "office.Placed(" in text(page, ".lanes .labels")
    assert page.locator("#beliefs h3").all_inner_texts()[:2] == ["office", "lathe"]


@pytest.mark.parametrize("plain_up_to", [0, 2**20])
def test_text_from_users_and_models_stays_text(show, tmp_path, monkeypatch, plain_up_to):
    monkeypatch.setattr(document, "PLAIN_UP_TO", plain_up_to)
    program = bdi.loads(f"""-- {MARKUP}
      theory T {{ def reply(s: String)  law no = reply(s) => gap("reply", s) }}
      agent A {{
        belief note(s: String)  belief reply(s: String)  output said: String
        prompt Q(s: String) {{ text s  answer reply  judged by T }}
        commit blind  desire Seen(s: String) while note(s)  intend See(s) for Seen(s) when true
        plan See(s: String) := s -> said ; v, why <- ask Q(s) ; fail why
      }}""")
    with program.start(journal=tmp_path / "run.db", wait_for_answers=True) as agent:
        agent.tell(("note", MARKUP + "\u202e"), who=MARKUP)
        agent.answer("Q", json.dumps({"reply": [{"s": MARKUP}]}))
        agent.close(MARKUP)
    page = show(tmp_path / "run.db")
    page.locator("#trace .row", has_text="start See").click()
    for panel, key in (
        ("why", "w"),
        ("source", "s"),
        ("model", "m"),
        ("trace", "t"),
        ("goals", "p"),
    ):
        press(page, key)
        assert "</script><!--<script><img src=x" in text(page, f"#{panel}")
    assert "\\u202e" in text(page, "#beliefs")
    assert "\u202e" not in page.inner_text("body")
    assert page.evaluate("[document.images.length, window.ran]") == [0, None]


def test_a_long_run_keeps_the_page_small_and_its_one_spike_in_sight(show, tmp_path):
    page = show(farm(tmp_path / "run.db", 6000), "--proofs", "5", at="5940s")
    assert page.evaluate("document.querySelectorAll('*').length") < 1500
    highest = page.evaluate(
        """() => {
          const canvas = document.querySelectorAll(".plot canvas")[1];
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const first = data.findIndex((_, i) => i % 4 === 0 && data[i + 2] - data[i] > 50);
          return (first / 4) % canvas.width;
        }"""
    )
    over = page.locator(".plot .u-over").nth(1)
    left, width = over.evaluate("(over) => [over.offsetLeft, over.offsetWidth]")
    assert (highest - left) / width == pytest.approx(0.99, abs=0.005)
    page.locator("#beliefs .row", has_text="storm").click()
    assert "wind(60.0)" in text(page, "#why")
    page.locator("#beliefs .row", has_text="stored").click()
    assert "bdi why 'run.db' 'stored(" in text(page, "#why")


def test_a_run_with_no_steps_has_a_page(show, tmp_path):
    bdi.loads("agent Idle {}").start(journal=tmp_path / "run.db").detach()
    page = show(tmp_path / "run.db")
    press(page, "ArrowRight", "]", "+", "a", "s", "m")
    assert text(page, "#charts") == "No plan was started."


def test_a_conversation_shows_each_turn_and_a_tool_loop_its_checklist(show, tmp_path):
    page = show(played(tmp_path, "retail/retail.bdi", "retail/chat.events"))
    page.locator("#trace .row", has_text="ask Support").first.click()
    for words in ("user Cancel #W1", "calls cancel_pending_order", "said Your order stands."):
        assert words in text(page, "#model")
    with bdi.loads(LOOP.replace("CLAUSE", "keeps checklist")).start(
        tmp_path / "loop.db", wait_for_answers=True
    ) as agent:
        agent.step()
        state = {"checklist": {"count": True, "answer": False}}
        agent.answer("Find", json.dumps({"state": state, "action": {"tool": "count"}}))
    page = show(tmp_path / "loop.db")
    page.locator("#trace .row", has_text="checklist Find").click()
    assert "☑ count ☐ answer" in text(page, "#model")
