import json

import pytest

import bdi
from tests.cli import shell

KILN = """
const limit = 100
const soak = 60s
fn share(x: Float): Float = x / 2
agent Kiln {
  belief temperature(latest c: Float) expires 1h
  belief note(text: String)
  input orders: Int
  output heat: Float in 0..100 safe 0
  output horn: Bool safe false
  action vent(seconds: Int)
  law temperature(c) and c > limit => hot
  commit single_minded
  desire Fired
  desire Warned while held 30s hot
  intend Fire for Fired when true uses heat
  intend Warn for Warned when true uses horn
  plan Fire {
    body := share(160) -> heat ; Soak ; 0 -> heat
    on abort := believe note("old handler")
  }
  plan Soak := wait soak
  plan Warn := true -> horn ; STOP
}
"""


def changed(*pairs, text=KILN):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return bdi.loads(text)


def texts(step):
    return [f"{record.at:g} {record.text}" for record in step.records]


def begun(text=KILN, **options):
    agent = bdi.loads(text).start("run.db", **options)
    agent.step(at=0, sense=[("temperature", 90)], send=[("orders", 7)], source="sensor:top")
    agent.step(at=10)
    return agent


@pytest.fixture
def kiln():
    agent = begun()
    yield agent
    agent.detach()
    assert bdi.replay("run.db").ok


def test_a_new_limit_takes_effect_at_once_and_moves_no_output(kiln):
    step = kiln.upgrade(changed("limit = 100", "limit = 80"))
    assert (texts(step), step.image["heat"]) == (["10 upgrade"], 80)
    assert kiln.holds("hot")
    assert "sensor:top" in str(kiln.why("hot"))
    later = [text for text in texts(kiln.step(at=4000)) if "output" in text or "-temp" in text]
    assert later == ["40 output horn true", "60 output heat 0.0", "3600 -temperature(90.0)"]


@pytest.mark.parametrize(
    ("pairs", "sounds"),
    [
        (("limit = 100", "limit = 101"), [40]),
        (("held 30s", "held 50s"), [60]),
        (("held 30s", "held 5s"), [20]),
        (("limit = 100", "limit = 200"), []),
    ],
)
def test_held_times_survive_unless_the_fact_goes(kiln, pairs, sounds):
    kiln.step(sense=[("temperature", 150)])
    kiln.step(at=20)
    records = kiln.upgrade(changed(*pairs)).records + kiln.step(at=100).records
    assert [record.at for record in records if record.text == "output horn true"] == sounds


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        (("soak = 60s", "soak = 90s"), "Soak, which it calls, has changed"),
        (("x / 2", "x / 4"), "it has changed"),
        (("old handler", "new handler"), "it has changed"),
        (("true uses heat", "true uses heat, gas"), "the same resources"),
        (("Fired", "Baked"), "its goal Fired"),
    ],
)
def test_a_running_plan_that_has_changed_refuses(kiln, pairs, reason):
    steps = kiln.state().steps
    with pytest.raises(bdi.UpgradeRefused, match=f"{reason}.*--restart Fire"):
        kiln.upgrade(changed(*pairs))
    assert (kiln.state().steps, kiln.state().upgrades) == (steps, 0)
    step = kiln.upgrade(changed(*pairs), restart=["Fire"])
    assert texts(step)[:4] == [
        "10 abort Fire for Fired (Upgraded)",
        "10 output heat 0.0",
        '10 +note("old handler")',
        "10 upgrade",
    ]
    assert step.image["heat"] > 0


def test_names_of_variables_and_other_plans_do_not_matter(kiln):
    pairs = "x: Float): Float = x", "y: Float): Float = y", "true -> horn", "false -> horn"
    assert texts(kiln.upgrade(changed(*pairs))) == ["10 upgrade"]


def test_every_loss_is_named_at_once(kiln):
    new = changed(
        *("c: Float)", "c: Float in 0..50)", "orders: Int", "orders: Bool"),
        *("0..100", "0..50", "160", "60"),
    )
    with pytest.raises(bdi.UpgradeRefused) as refusal:
        kiln.upgrade(new, restart=["Typo"])
    flags = "--restart Typo", "--drop heat", "--restart Fire", "--drop temperature", "--drop orders"
    assert [flag in line for flag, line in zip(flags, refusal.value.problems, strict=True)] == [
        1
    ] * 5
    step = kiln.upgrade(new, restart=["Fire"], drop=["temperature", "orders"])
    assert "10 -temperature(90.0)" in texts(step)
    assert step.image["heat"] == 30


def test_an_upgrade_that_would_end_the_run_is_refused(kiln):
    with pytest.raises(bdi.UpgradeRefused, match=r"would end the run at once.*warm"):
        kiln.upgrade(changed("commit", 'never temperature(_) because "warm" commit'))
    with pytest.raises(bdi.InputError, match="the run is of Kiln"):
        kiln.upgrade(changed("agent Kiln", "agent Oven"))
    assert not kiln.ended


def test_a_shorter_expiry_counts_from_the_reading(kiln):
    kiln.upgrade(changed("1h", "25s"))
    assert texts(kiln.step(at=30)) == ["25 -temperature(90.0)"]


def test_facts_follow_the_program_and_yield_to_the_run():
    text = """agent A { commit blind  belief limit(of: String, latest n: Int)
      fact limit("a", 1), limit("b", 1) }"""
    agent = bdi.loads(text).start()
    agent.tell(("limit", "b", 5))
    agent.upgrade(bdi.loads(text.replace("1)", "2)").replace("Int", "Float")))
    assert repr(agent.query("limit(k, n)")) == "[{'k': 'a', 'n': 2.0}, {'k': 'b', 'n': 5.0}]"


WAITING = KILN.replace("on abort := ", "on abort := do vent(5) ; Soak ; ").replace("60s", "20s")


def test_old_handlers_that_wait_go_on_by_their_old_code():
    agent = begun(WAITING)
    new = changed("20s", "1s", "old handler", "new handler", text=WAITING)
    assert texts(agent.upgrade(new, restart=["Soak"]))[-2:] == ["10 call vent(5)", "10 upgrade"]
    agent.reply("vent")
    agent.upgrade(changed("20s", "2s", "old handler", "newer", text=WAITING))
    assert "Fired" in str(agent.why("Fired"))
    agent.detach()
    bdi.compact("run.db")
    agent = bdi.resume("run.db")
    assert texts(agent.step(at=31)) == [
        '30 +note("old handler")',
        "30 start Fire for Fired (adopted)",
        "30 output heat 80.0",
    ]
    agent.detach()


def test_a_stopped_run_on_the_real_clock_takes_no_step_until_it_is_resumed():
    agent = bdi.loads(KILN).start("run.db", clock="real")
    agent.step(at=0)
    agent.detach()
    bdi.tell("run.db", ("temperature", 90))
    new = changed("160", "100", "limit = 100", "limit = 80")
    for _ in range(2):
        receipt = bdi.upgrade("run.db", new, restart=["Fire"])
        assert [record.kind for record in receipt.records] == ["upgrade"]
    assert shell.bdi("why", "run.db", "Fired").status == 0
    seen = []
    agent = bdi.resume("run.db", clock="real", on_record=lambda record: seen.append(record.text))
    assert seen[-5:] == [
        "abort Fire for Fired (Upgraded)",
        "output heat 0.0",
        '+note("old handler")',
        "start Fire for Fired (adopted)",
        "output heat 50.0",
    ]
    assert agent.holds("hot")
    agent.detach()
    assert bdi.replay("run.db").ok


def test_a_paused_run_stays_paused_and_safe(kiln):
    kiln.pause()
    assert kiln.upgrade(changed("160", "100"), restart=["Fire"]).image["heat"] == 0
    assert kiln.status == "paused"
    assert kiln.unpause().outputs == [("heat", 50)]


DESK = """agent Desk {
  belief open
  input claims: Int
  action refund(n: Int) requires n < 900 needs approval if n > 100 within 1h
  budget calls 5
  commit blind  desire Served  intend Serve for Served when true
  reward Serve positive when open
  plan Serve := n <- claims ; try { do refund(n) } else { SKIP } ; Serve
}"""


def test_approvals_queues_budgets_and_credit_carry_over():
    paid = []
    agent = bdi.loads(DESK).start(actions={"refund": paid.append})
    agent.step(at=5, sense=["open"], send=[("claims", n) for n in (1, 500, 2)])
    before = agent.pending, agent.credit
    agent.upgrade(
        changed("900", "400", "  reward", "  reward Serve -1 when not open reward", text=DESK)
    )
    assert (agent.pending, agent.credit) == before
    assert any(record.kind == "refuse" for record in agent.approve("refund").records)
    assert (paid, agent.state().spent["calls"]) == ([1, 2], 2)


def test_the_hosts_actions_are_checked_again():
    agent = bdi.loads(DESK).start(actions={"refund": lambda n: None})
    more = "action mail(to: String)  desire Told  intend Tell for Told when true"
    new = changed("  budget", f'{more} plan Tell := do mail("kim")  budget', text=DESK)
    with pytest.raises(bdi.UpgradeRefused, match="no function for the action mail"):
        agent.upgrade(new)
    with pytest.raises(bdi.UpgradeRefused, match=r"mail must take the arguments \(to\)"):
        agent.upgrade(new, actions={"mail": lambda: None})
    agent.step(at=1)
    sent = []
    assert "call" in [
        r.kind for r in agent.upgrade(new, actions={"mail": print}, dry_run=True).records
    ]
    agent.upgrade(new, actions={"mail": sent.append})
    assert sent == ["kim"]


def test_a_plan_that_failed_is_tried_again_once_it_is_mended():
    text = 'agent A { commit blind desire G intend P for G when true plan P := fail "bug" }'
    agent = bdi.loads(text).start()
    agent.step(at=1)
    assert texts(agent.upgrade(bdi.loads(text + "\n-- later"))) == ["1 upgrade"]
    assert "1 done P for G" in texts(agent.upgrade(changed('fail "bug"', "SKIP", text=text)))


def test_members_come_and_go():
    text = """agent Cell { belief seen commit blind desire G
      intend P for G when true plan P := STOP }
      system Line { a = Cell  b = Cell }"""
    agent = bdi.loads(text).start("run.db")
    agent.step(at=1, sense=["a.seen", "b.seen"])
    new = changed("a = Cell", "c = Cell", text=text)
    with pytest.raises(bdi.UpgradeRefused, match=r"(?s)--restart a\.P.*--drop a\.seen"):
        agent.upgrade(new)
    records = agent.upgrade(new, restart=["a.P"], drop=["a.seen"]).records
    assert [(r.agent, r.kind) for r in records if r.kind in ("abort", "start")] == [
        ("a", "abort"),
        ("c", "start"),
    ]
    assert agent.holds("seen", "b")
    agent.detach()
    assert shell.bdi("view", "run.db", "-o", "run.html").status == 0


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_live(anyio_backend):
    async with bdi.live.start(bdi.loads(KILN), "run.db") as agent:
        await agent.step(sense=[("temperature", 90)])
        with pytest.raises(bdi.UpgradeRefused):
            await agent.upgrade(changed("160", "100"))
        await agent.upgrade(changed("limit = 100", "limit = 80", "held 30s", "held 10ms"))
        assert await agent.until(lambda: agent.outputs.get("horn"))
        assert (await agent.pause()).image == {"heat": 0, "horn": False}
    assert bdi.replay("run.db").ok


def test_the_commands_cross_an_upgrade():
    new = KILN.replace("limit = 100", "limit = 80").replace("  input", "  belief door\n  input")
    shell.write("old.bdi", KILN), shell.write("new.bdi", new)
    shell.play("old.bdi", "sense temperature(90)\nat 10s\n", "--journal", "run.db")
    assert shell.bdi("upgrade", "run.db", "new.bdi", "--dry-run", "--json").texts == ["upgrade"]
    assert bdi.status("run.db").upgrades == 0
    refused = shell.bdi("upgrade", "run.db", shell.write("bad.bdi", new.replace("160", "1")))
    assert (refused.status, "--restart Fire" in refused.err) == (2, True)
    assert shell.bdi("upgrade", "run.db", "new.bdi").status == 0
    assert shell.bdi("tell", "run.db", "door").status == 0

    events = shell.write("more.events", "at 50s retract door\nexpect hot and not door\n")
    assert shell.bdi("resume", "run.db", "--program", "old.bdi").status == 2
    resumed = shell.bdi("resume", "run.db", "--program", "new.bdi", "--events", events)
    assert (resumed.status, "output horn true" in resumed.out) == (0, True)
    assert "after 1 upgrade" in shell.bdi("status", "run.db").out
    assert "> 100" in shell.bdi("why", "run.db", "hot", "--at", "5s").out
    assert "> 80" in shell.bdi("why", "run.db", "start Warn").out
    assert shell.bdi("view", "run.db", "-o", "run.html").status == 0

    shell.write("other.bdi", new.replace("limit = 80", "limit = 95"))
    against = [
        shell.bdi("replay", "run.db", "--against", f"{n}.bdi") for n in ("old", "new", "other")
    ]
    assert [result.status for result in against] == [0, 0, 1]
    shell.bdi("export", "run.db", "--events", "-o", "all.events")
    again = shell.bdi("run", "old.bdi", "--events", "all.events", "--json")
    assert again.texts == shell.bdi("replay", "run.db", "--json").texts

    for at, upgrades in ((5, 0), (20, 1)):
        bdi.fork("run.db", f"{at}.db", at)
        assert bdi.status(f"{at}.db").upgrades == upgrades
    assert bdi.compact("run.db") > 0
    assert json.loads(shell.bdi("why", "run.db", "hot", "--json").out)["holds"]
    shell.write("new.bdi", KILN)
    assert (
        "changed since this run was upgraded"
        in shell.bdi("resume", "run.db", "--events", events).err
    )


def test_a_live_process_is_upgraded_by_mail():
    new = KILN.replace("  input", "  belief door\n  input")
    flags = "--journal", "run.db", "--json", "--events", "-"
    with shell.Process("run", shell.write("old.bdi", KILN), *flags) as run:
        run.send("at 1s")
        run.read_until("output heat 80.0")
        assert shell.bdi("upgrade", "run.db", shell.write("new.bdi", new), "--dry-run").status == 0
        assert "upgraded to" in shell.bdi("upgrade", "run.db", "new.bdi").err
        run.send("sense door")
        assert [record["text"] for record in run.read_until("+door")] == ["upgrade", "+door"]
