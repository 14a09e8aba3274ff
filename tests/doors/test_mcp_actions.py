"""`--mcp`: a program's actions, served by MCP servers."""

import json
import logging
import re
import shlex
import time
from pathlib import Path

import httpx
import mcp  # noqa: F401  # now: it keeps the stderr of its import, and `bdi` here has a fake one
import pytest

from tests.cli.shell import Process, bdi, play, write
from tests.doors.support import ODD_SERVER, POLICY, SHOP_SERVER

ODD = shlex.join(ODD_SERVER)


@pytest.fixture(autouse=True)
def sdk_logger(monkeypatch):
    monkeypatch.setattr(logging.getLogger("mcp"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("mcp"), "propagate", True)


def program(body):
    return write("a.bdi", f"record Point {{ x: Int }} record Far {{ y: Int }} agent A {{ {body} }}")


def outcomes(result):
    return [(r["status"], *r["reasons"]) for r in result.records if r["kind"] == "outcome"]


def test_a_server_that_fails_dies_or_hangs_fails_that_call_only():
    file = program("action fail action die action hang timeout 200ms action ping")
    events = "attempt fail\nattempt die\nattempt hang\nattempt ping\n"
    server = re.search("`.*`", outcomes(result := play(file, events, "--mcp", ODD, "--json"))[1][1])
    assert server[0].endswith(" odd_server.py`")
    assert outcomes(result) == [
        ("failed", "out of stock"),
        ("failed", f"the MCP server {server[0]} exited in die"),
        ("failed", f"the MCP server {server[0]} timed out in hang: no answer in 0.2 s"),
        ("done",),
    ]
    log = Path("server.log").read_text()
    assert log.count('"die"') == 1 and "notifications/cancelled" in log


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([f"{ODD} exit"], "exited before it listed its tools"),
        ([f"{ODD} mute", "--mcp-timeout", "0.3"], "timed out before it listed its tools"),
        ([f"{ODD} loop"], "gives the same page again"),
        (["./absent --key hunter22"], "`absent` cannot be started: No such file"),
        (['"unclosed'], "cannot be read: No closing quotation"),
        ([" "], "needs a command or a URL"),
        ([ODD, "--mcp", ODD], "the action ping could be ping of"),
    ],
)
def test_a_server_that_cannot_serve_stops_the_start(flags, cause):
    result = play(program("action ping"), "", "--journal", "run.db", "--mcp", *flags)
    assert (result.status, Path("run.db").exists()) == (2, False)
    assert cause in result.err and "hunter22" not in result.err


def test_every_declaration_that_does_not_fit_is_reported_at_the_start():
    body = "action pay(amount: String?) action ping(n: Int) action place_it(at: Far) action absent"
    result = play(program(body), "attempt absent", "--mcp", ODD)
    assert result.status == 2
    for problem in (
        "amount is declared optional, and must be given",
        "amount is declared String, and is Float",
        "it has no parameter n",
        "at has no field y; the field x of at is not declared",
        "the action absent is no tool of the MCP server",
    ):
        assert problem in result.err


def test_a_plan_on_the_real_clock_with_a_host_beside_the_server_and_an_abort():
    file = program(
        """action place_it(at: Point) : Point  action note(x: Int)  action hang timeout 300ms
        commit single_minded desire D intend P for D when true
        plan P := p <- do place_it(Point(x = 7)) ; do note(p.x) ; do hang"""
    )
    host = write("host.py", "def note(x): open('noted', 'w').write(str(x))")
    result = bdi("run", file, "--host", host, "--mcp", ODD, "--no-journal")
    assert Path("noted").read_text() == "7"
    assert "result hang failed (timeout)" in result.out
    assert "notifications/cancelled" in Path("server.log").read_text()


def test_an_upgrade_cannot_swap_a_tools_arguments():
    file = program("action place_it(at: Point, force: Bool?)")
    write("b.bdi", "record Point { x: Int } agent A { action place_it(force: Bool?, at: Point) }")
    host = """
        def main(agent):
            agent.upgrade("b.bdi")
            agent.attempt("place_it", {"at": {"x": 1}, "force": True})
    """
    bdi("run", file, "--host", write("host.py", host), "--mcp", ODD, "--no-journal")
    log = Path("server.log").read_text()
    assert "tools/list" in log and "tools/call" not in log


def test_resume():
    file = program("action pay(amount: Int) : String needs confirmation")
    play(file, "attempt pay(3)", "--journal", "run.db", "--mcp", ODD)
    events = write("more.events", "approve pay")
    assert outcomes(bdi("resume", "run.db", "--events", events, "--mcp", ODD, "--json")) == [
        ("done",)
    ]
    assert json.loads(Path("server.log").read_text().splitlines()[-1])["params"]["arguments"] == {
        "amount": 3
    }


@pytest.mark.slow
def test_chat():
    file = program(
        """action ping : String  conversation C { text "Help." tools ping }
        commit single_minded desire D intend P for D when true plan P := v <- converse C"""
    )
    host = """
        from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import FunctionModel

        def answer(messages, info):
            last = messages[-1].parts[-1]
            told = last.part_kind == "tool-return"
            return ModelResponse([TextPart(last.content) if told else ToolCallPart("ping")])

        async def stream(messages, info):
            from pydantic_ai.models.function import DeltaToolCall
            (part,) = answer(messages, info).parts
            yield part.content if part.part_kind == "text" else {0: DeltaToolCall("ping", "{}")}

        model = FunctionModel(answer, stream_function=stream)
    """
    with Process("chat", file, "--host", write("host.py", host), "--mcp", ODD) as chat:
        chat.send("hello")
        chat.stdin.close()
        assert "out of stock" in chat.finish().out


@pytest.mark.slow
def test_serve_with_the_sdks_server():
    with Process("serve", POLICY, "--port", 0, "--mcp", shlex.join(SHOP_SERVER)) as server:
        server.stdout.readline()
        url, token = re.search(r"(http\S+)/#token=(\S+)", server.stdout.readline()).groups()
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as api:
            run = api.post("/runs").json()["id"]
            line = 'attempt find_user_id_by_email("alice@example.com")'
            api.post(f"/runs/{run}/inputs", json={"events": line}).raise_for_status()
            while "alice_1" not in api.get(f"/runs/{run}?beliefs=true").text:
                time.sleep(0.05)
        server.terminate()
        assert server.finish().status == 0


@pytest.mark.parametrize(
    "words", [[], ["--url", "ftp://x"], ["--url", "http://127.0.0.1", "--", "x"]]
)
def test_the_guard_needs_one_server(words):
    assert bdi("guard", POLICY, *words).status == 2


def test_imported_declarations_fit_the_server_that_they_came_from():
    text = bdi("import", "--mcp", ODD).out
    assert "via_Points: [" in text and "action pay(amount: Float)" in text
    result = play(write("tools.bdi", text), 'attempt place_it({"x": 1})', "--mcp", ODD, "--json")
    assert outcomes(result) == [("done",)]
    assert '"arguments":{"at":{"x":1}}' in Path("server.log").read_text()
