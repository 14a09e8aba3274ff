import queue
import threading

import anyio
import pytest

import bdi
from tests.cli.programs import CRANE, DESK, agent

pytestmark = pytest.mark.anyio

GUARDED = bdi.loads(
    agent(
        "belief alarm  action lift  output brake: Bool",
        "do lift interrupt (await alarm ; true -> brake ; STOP)",
    )
)
COUNTER = bdi.loads(
    agent(
        "input item: Int  belief seen(n: Int)",
        "n <- item ; believe seen(n) ; Work",
    )
)


@pytest.fixture(params=["asyncio", "trio"])
def anyio_backend(request):
    return request.param


def texts(journal):
    """The trace by a replay, which must match the live run."""
    records = []
    assert bdi.replay(journal, on_record=records.append).ok
    return [record.text for record in records]


async def test_actions_of_both_kinds_run_side_by_side(tmp_path):
    program = bdi.loads(
        agent(
            "action a : Int  action b : Int  action c : Int  belief got(n: Int)",
            "(x <- do a ; believe got(x)) || (y <- do b ; believe got(y)) "
            "|| (z <- do c ; believe got(z))",
        )
    )
    everyone, keys = threading.Barrier(3, timeout=30), set()

    def blocking():
        keys.add(bdi.current_call().key)
        return everyone.wait()

    async def awaiting():
        return await anyio.to_thread.run_sync(blocking)

    actions = {"a": blocking, "b": awaiting, "c": lambda: awaiting()}
    async with bdi.live.start(program, tmp_path / "j", actions=actions) as live:
        await live.until(lambda: live.idle)
        assert live.query("got(n)") == [{"n": 0}, {"n": 1}, {"n": 2}]
    assert len(keys) == 3
    assert texts(tmp_path / "j")[-1] == "end (closed)"


async def test_a_reflex_cancels_an_async_action_in_the_step_that_triggers_it():
    begun, cancelled = anyio.Event(), anyio.Event()

    async def lift():
        begun.set()
        try:
            await anyio.sleep_forever()
        finally:
            cancelled.set()

    async with bdi.live.start(GUARDED, actions={"lift": lift}) as live:
        await begun.wait()
        assert (await live.step(sense=["alarm"])).outputs == [("brake", True)]
        await cancelled.wait()


async def test_a_blocked_action_delays_no_reflex_and_its_result_is_late(tmp_path):
    begun, release = threading.Event(), threading.Event()

    def lift():
        begun.set()
        release.wait(30)

    async with bdi.live.start(GUARDED, tmp_path / "j", actions={"lift": lift}) as live:
        records = live.records()
        await anyio.to_thread.run_sync(begun.wait)
        assert (await live.step(sense=["alarm"])).outputs == [("brake", True)]
        release.set()
        async for record in records:
            if record.kind == "late":
                break
    assert "late response to lift" in texts(tmp_path / "j")


async def test_a_slow_model_delays_no_reflex():
    source = agent(
        """belief alarm  belief title(words: Int)  output brake: Bool
        prompt Name { text "Name it." answer title judged by Short }""",
        "(v <- ask Name) || (await alarm ; true -> brake)",
    )
    source += 'theory Short { def title(n: Int) law l = title(n) and n > 9 => gap("title", "x") }'
    release = threading.Event()

    def model(request):
        release.wait(30)
        return '{"title": [{"words": 3}]}'

    async with bdi.live.start(bdi.loads(source), model=model) as live:
        await live.until(lambda: bool(live.run.asks))
        assert (await live.step(sense=["alarm"])).outputs == [("brake", True)]
        release.set()
        assert await live.until("title(3)")


async def hangs():
    await anyio.sleep_forever()


async def raises():
    raise OSError("jammed")


async def exits():
    raise SystemExit("gone")


@pytest.mark.parametrize(
    ("action", "why"),
    [
        (hangs, "timeout"),
        (raises, "jammed"),
        (exits, "gone"),
        (lambda: "x", "must be Int"),
        (lambda *args: args[0], "out of range"),
    ],
)
async def test_a_bad_action_fails_its_plan_and_not_the_agent(action, why):
    limit = "20ms" if action is hangs else "30s"
    source = agent(
        f"action read : Int timeout {limit}  belief failed(why: String)",
        "try { n <- do read } else why { believe failed(why) }",
    )
    async with bdi.live.start(bdi.loads(source), actions={"read": action}) as live:
        await live.until("failed(_)")
        assert why in live.query("failed(why)")[0]["why"]


async def test_a_first_input_is_sensed_before_the_first_deliberation():
    async with bdi.live.start(bdi.loads(CRANE)) as live:
        step = await live.step(sense=["overload"])
        assert (step.at, step.outputs) == (0, [])


async def test_threads_submit_in_order_through_a_small_queue(tmp_path):
    def sender(live, base):
        futures = [live.submit(send=[("item", base + n)]) for n in range(30)]
        assert futures[-1].result().records[0].text == f"+seen({base + 29})"
        with pytest.raises(bdi.InputError, match="must be Int"):
            live.submit(send=[("item", "x")]).result()

    async with (
        bdi.live.start(COUNTER, tmp_path / "j", queue=2, durability="batch") as live,
        anyio.create_task_group() as tasks,
    ):
        await live.step()
        for base in (100, 200, 300):
            tasks.start_soon(anyio.to_thread.run_sync, sender, live, base)
    seen = [int(text[6:-1]) for text in texts(tmp_path / "j") if text.startswith("+seen")]
    assert sorted(seen, key=lambda n: n // 100) == [
        b + n for b in (100, 200, 300) for n in range(30)
    ]


async def test_a_full_queue_and_a_stopped_run_refuse_input():
    async with bdi.live.start(COUNTER, queue=1) as live:
        left = live.submit(send=[("item", 1)])
        with pytest.raises(queue.Full):
            live.submit(send=[("item", 2)])
        live.detach()
    assert isinstance(left.exception(0), bdi.InputError)
    with pytest.raises(bdi.InputError):
        live.submit(send=[("item", 3)])


async def test_a_reader_that_falls_behind_is_told_and_holds_nothing_up():
    async with bdi.live.start(COUNTER) as live:
        slow, keen = live.records(buffer=3), live.records()
        for n in range(9):
            await live.step(send=[("item", n)])
    read = []
    with pytest.raises(bdi.live.Lagged):
        async for record in slow:
            read.append(record)
    everything = [record async for record in keen]
    assert read == everything[:3] and everything[-1].kind == "end"


class Plant:
    def __init__(self):
        self.seen = []
        self.options = {"actions": {"park": self.park}, "on_output": self.set}

    async def park(self):
        await anyio.sleep(0.01)
        self.seen.append("parked")

    def set(self, name, value):
        self.seen.append(value)


async def test_cancelling_the_host_still_ends_in_order(tmp_path):
    plant = Plant()
    with anyio.CancelScope() as scope:
        async with bdi.live.start(bdi.loads(CRANE), tmp_path / "j", **plant.options) as live:
            await live.step()
            scope.cancel()
            await anyio.sleep_forever()
    assert scope.cancelled_caught
    assert plant.seen[:3] == [True, False, "parked"]
    assert texts(tmp_path / "j")[-1] == "end (cancelled)"


async def test_an_error_in_the_block_ends_in_order_and_is_raised_as_it_is():
    plant = Plant()
    with pytest.raises(KeyError):
        async with bdi.live.start(bdi.loads(CRANE), **plant.options) as live:
            await live.step()
            raise KeyError("sensor")
    assert "parked" in plant.seen and live.ending.fault


async def test_an_error_in_a_callback_cancels_the_block_and_ends_in_order():
    plant = Plant()
    with pytest.raises(ZeroDivisionError):
        async with bdi.live.start(bdi.loads(CRANE), on_record=lambda r: 1 / 0, **plant.options):
            await anyio.sleep_forever()
    assert plant.seen[:3] == [True, False, "parked"]


async def test_a_handler_that_hangs_gets_only_its_grace():
    program = bdi.loads(CRANE.replace("commit", "grace 20ms commit"))
    async with bdi.live.start(program, actions={"park": hangs}) as live:
        await live.step()
    assert live.ended


@pytest.mark.parametrize(("flag", "sent"), [("idempotent", 2), ("", 1)])
async def test_a_call_in_doubt_is_sent_again_only_if_idempotent(tmp_path, flag, sent):
    program, keys, begun = bdi.loads(agent(f"action pay {flag}", "do pay")), [], anyio.Event()

    async def pay():
        keys.append(bdi.current_call().key)
        if not begun.is_set():
            begun.set()
            await anyio.sleep_forever()

    async with bdi.live.start(program, tmp_path / "j", actions={"pay": pay}) as live:
        await begun.wait()
        live.detach()
    async with bdi.live.resume(tmp_path / "j", actions={"pay": pay}) as live:
        await live.until(lambda: not live.run.calls)
    assert keys == [keys[0]] * sent
    assert ("fail Work for Done (in doubt)" in texts(tmp_path / "j")) == (sent == 1)


async def test_a_call_approved_while_the_run_was_down_does_not_time_out_on_resume(tmp_path):
    program = bdi.loads(DESK.replace("within 2h", "timeout 300ms"))
    async with bdi.live.start(program, tmp_path / "j") as live:
        await live.step(sense=[("claim", "A", 200)])
        live.detach()
    bdi.approve(tmp_path / "j", 1)
    await anyio.sleep(0.35)

    async def refund(order, amount):
        await anyio.sleep(0)

    async with bdi.live.resume(tmp_path / "j", actions={"refund": refund}) as live:
        assert live.holds('outcome("A", "paid")')
