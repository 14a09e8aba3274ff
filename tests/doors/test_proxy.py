"""`bdi guard` between the SDK's own client and real servers."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

import bdi
from tests.doors.support import (
    IDENTIFY,
    NOT_IDENTIFIED,
    NOT_THEIRS,
    ODD_SERVER,
    POLICY,
    SHOP_SERVER,
    cancel,
    look_up,
    move,
)

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

ODD = """
record Point { x: Int, tag: String? }
agent Odd {
  action die  action hang  action fail  action change  action ping : String
  action garble : Int
  action place_it(at: Point, via_Points: [Point]?) : Point
  action pay(amount: Float) needs confirmation needs approval if amount > 100
}
"""


@pytest.fixture
def anyio_backend():
    return "asyncio"


def guard(*words, **options):
    command = StdioServerParameters(command=sys.executable, args=["-m", "bdi", "guard", *words])
    return Client(command, read_timeout_seconds=120, **options)


def odd_guard(*flags, **options):
    Path("odd.bdi").write_text(ODD)
    return guard("odd.bdi", *flags, "--", *ODD_SERVER, **options)


def user(asked, *answers):
    left = list(answers)

    async def answer(context, params):
        asked.append(params.message)
        return types.ElicitResult(action=left.pop(0))

    return answer


async def error_of(client, name, args=None):
    result = await client.call_tool(name, args)
    assert result.is_error, result
    return result.content[0].text


def received(method):
    lines = map(json.loads, Path("server.log").read_text().splitlines())
    return [line.get("params") for line in lines if line.get("method") == method]


async def until(test):
    with anyio.fail_after(60):
        while not (found := test()):
            await anyio.sleep(0.02)
    return found


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def over_http(command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*command, "--port", str(port)]) as server:
        try:
            yield server, port
        finally:
            server.kill()


async def keeps_the_retail_policy(client, asked):
    listed = {tool.name: tool for tool in (await client.list_tools()).tools}
    reason = listed["cancel_pending_order"].input_schema["properties"]["reason"]
    assert (len(listed), reason["enum"]) == (16, ["no longer needed", "ordered by mistake"])
    assert NOT_IDENTIFIED in await error_of(client, *look_up("#W1"))
    assert (await client.call_tool(*IDENTIFY)).structured_content == {"result": "alice_1"}
    for order in ("#W1", "#W5"):
        assert not (await client.call_tool(*look_up(order))).is_error
    assert "there is no such order" in await error_of(client, *look_up("#W0"))
    assert NOT_THEIRS in await error_of(client, *cancel("#W5"))
    assert "did not confirm" in await error_of(client, *cancel("#W1"))
    done = json.loads((await client.call_tool(*cancel("#W1"))).content[0].text)
    assert (done["status"], done["cancel_reason"]) == ("cancelled", "no longer needed")
    assert "pending order" in await error_of(client, *cancel("#W1"))
    question = 'Confirm cancel_pending_order(order_id = "#W1", reason = "no longer needed")?'
    assert asked == [question] * 2


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_retail_policy_over_stdio(mode):
    asked, words = [], (POLICY, "--journal", "run.db", "--", *SHOP_SERVER)
    callback = user(asked, "decline", "accept")
    async with guard(*words, mode=mode, elicitation_callback=callback) as client:
        await keeps_the_retail_policy(client, asked)
    async with guard(*words, mode=mode) as client:  # the customer is still known
        assert "no elicitation" in await error_of(client, *move("Paris"))
    assert bdi.replay("run.db").divergence is None


async def test_the_retail_policy_over_http_until_the_server_dies():
    asked = []
    with over_http(SHOP_SERVER) as (server, port):
        await until(lambda: listens(port))
        url, callback = f"http://127.0.0.1:{port}/mcp", user(asked, "cancel", "accept")
        async with guard(
            POLICY, "--url", f"{url}?key=k3y", elicitation_callback=callback
        ) as client:
            await keeps_the_retail_policy(client, asked)
            server.kill()
            server.wait()
            for _ in range(2):
                text = await error_of(client, *look_up("#W1"))
                assert f"failed: the MCP server {url} " in text and "k3y" not in text


async def test_schemas_and_results_come_through_whole_and_failures_have_their_cause():
    async with odd_guard() as client:
        listed = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        assert set(listed) == {"die", "hang", "fail", "change", "ping", "garble", "place-it", "pay"}
        place = listed["place-it"]
        assert place["properties"]["at"] == {"$ref": "#/$defs/Point"} and place["$defs"]["Point"]
        assert set(place["properties"]) == {"at", "Via-Points"}
        given = {"at": {"x": 1}, "Via-Points": [{"x": 2, "tag": "a"}]}
        result = await client.call_tool("place-it", given)
        assert (result.content, result.structured_content) == ([], {"x": 1, "more": [1, None]})
        assert "no parameter" in await error_of(client, "place-it", given | {"force": True})
        assert "secret was refused" in await error_of(client, "secret")
        assert [call["arguments"] for call in received("tools/call")] == [given]

        assert await error_of(client, "fail") == "out of stock"
        assert "garble failed: the result of garble must be Int" in await error_of(client, "garble")
        assert "odd_server.py` exited in die" in await error_of(client, "die")
        assert not (await client.call_tool("ping")).is_error

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "hang")
            await until(lambda: received("tools/call")[-1]["name"] == "hang")
            assert not (await client.call_tool("ping")).is_error
            tasks.cancel_scope.cancel()
        await until(lambda: received("notifications/cancelled"))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_user_is_never_the_approver(mode):
    asked = []
    callback = user(asked, *["accept"] * 3)
    async with odd_guard("--journal", "run.db", mode=mode, elicitation_callback=callback) as client:

        async def approve():
            await until(lambda: asked)
            while True:
                (call,) = await until(lambda: bdi.status("run.db").pending)
                if any(record.kind == "decide" for record in bdi.Journal("run.db").records()):
                    break
                await anyio.sleep(0.02)
            assert received("tools/call") == []
            await anyio.to_thread.run_sync(lambda: bdi.approve("run.db", call.id, who="boss"))

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(approve)
            assert not (await client.call_tool("pay", {"amount": 500})).is_error
        assert len(asked) == 1

        await client.call_tool("change")
        assert "has changed pay" in await error_of(client, "pay", {"amount": 5})
        assert "added was refused" in await error_of(client, "added")
        assert [call["name"] for call in received("tools/call")] == ["pay", "change"]


async def test_an_answer_holds_once_and_for_its_own_arguments():
    async with odd_guard(elicitation_callback=user([], "accept")) as client:
        yes = {"confirm": types.ElicitResult(action="accept")}

        async def pay(amount, **rest):
            call = client.session.call_tool
            return await call("pay", {"amount": amount}, allow_input_required=True, **rest)

        token = (await pay(5, input_responses=yes)).request_state
        assert (await pay(50, input_responses=yes, request_state=token)).is_error
        assert not (await pay(5, input_responses=yes, request_state=token)).is_error
        assert (await pay(5, input_responses=yes, request_state=token)).is_error
        assert "no --journal" in await error_of(client, "pay", {"amount": 500})
        assert [call["arguments"] for call in received("tools/call")] == [{"amount": 5}]


async def test_the_sdks_server_over_http_pages_hangs_errs_and_dies():
    Path("a.bdi").write_text("agent A { action hang timeout 1s action fail action die }")
    with over_http([sys.executable, str(Path(__file__).with_name("paged_server.py"))]) as (_, port):
        await until(lambda: listens(port))
        url = f"http://127.0.0.1:{port}/mcp"
        async with guard("a.bdi", "--url", url) as client:
            assert len((await client.list_tools()).tools) == 3
            assert await error_of(client, "hang") == "hang failed: timeout"
            await until(Path("cancelled").exists)
            assert await error_of(client, "fail") == "out of stock"
            assert f"{url} lost the connection in die" in await error_of(client, "die")


async def test_a_client_that_leaves_in_a_call_leaves_nothing_open():
    async with (
        odd_guard("--journal", "run.db", elicitation_callback=user([])) as client,
        anyio.create_task_group() as tasks,
    ):
        await client.session.call_tool("pay", {"amount": 5}, allow_input_required=True)
        tasks.start_soon(client.call_tool, "hang")
        await until(lambda: received("tools/call"))
        tasks.cancel_scope.cancel()
    with bdi.resume("run.db") as run:
        assert not run.run.calls and not run.ended
