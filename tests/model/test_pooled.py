"""A server's model client sends what the SDK would, and makes the same of each answer."""

import gzip
import json
import socket

import pytest
from msgspec.structs import replace

from bdi.models import resolve
from experts.judging.requests import Chat, ChatMessage, Request, ToolSpec
from tests.model.server import completion, drips, fails, respond, says

pytest.importorskip("aiohttp")

SCHEMA = json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}})
ASK = Request("Ask", (), (("system", "Be brief."), ("user", "Größe?")), SCHEMA, 300)
SAID = ChatMessage("user", "Hi")
TURN = replace(ASK, schema="", chat=Chat((ToolSpec("pay", "Pays.", SCHEMA),), (SAID,), False))
CALL = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": '{"n": 1}'}}


def both_ways(url, request=ASK, **options):
    plain, pooled = resolve("small", url, **options), resolve("small", url, **options)
    with pooled.under_load():
        tries = plain.attempt(request), pooled.attempt(request)
    return [(replace(each.outcome, seconds=0), each.pause) for each in tries]


def zipped(handler):
    data = gzip.compress(b'{"error": {"message": "not loaded"}}')
    handler.send_response(404)
    handler.send_header("Content-Encoding", "gzip")
    handler.send_header("Content-Length", str(len(data)))
    handler.end_headers()
    handler.wfile.write(data)


@pytest.mark.parametrize("asked", [ASK, TURN])
@pytest.mark.parametrize("login", ["", "ann:s3cr%40t@"])
def test_the_request_is_the_same(server, monkeypatch, asked, login):
    monkeypatch.setenv("BDI_MODEL_KEY", "sk-test-0123456789abcdef")
    server.script[:] = [says("Yes")]
    url = server.url.replace("//", f"//{login}") + "?key=t0%20k%2Fen"
    both_ways(url, asked, settings={"temperature": 0.5, "extra_body": {"top_k": 3}})
    (body, pooled_body), ((path, head), (pooled_path, pooled_head)) = server.requests, server.heads
    assert body == pooled_body and path == pooled_path
    for name in ("Authorization", "Content-Type", "Accept", "User-Agent"):
        assert head.get_all(name) == pooled_head.get_all(name)
    assert "x-stainless-retry-count" in head and "x-stainless-retry-count" not in pooled_head


@pytest.mark.parametrize(
    "response",
    [
        says("Yes"),
        says("Ye", finish="length"),
        says(None, tool_calls=[CALL]),
        respond(200, completion("Yes") | {"usage": {"cost": 0.6}, "created": "today"}),
        respond(200, completion("Yes"), "text/plain"),
        respond(200, "<html>Please sign in</html>", "text/html"),
        respond(200, "{"),
        respond(200, [{"error": {"message": "not loaded"}}]),
        respond(200, {"error": {"message": "busy", "code": 503}}),
        fails(401, "Bad key"),
        fails(429, Retry_After="7"),
        respond(502, "<html>Bad gateway</html>", "text/html"),
        zipped,
    ],
)
def test_the_outcome_is_the_same(server, response):
    server.script[:] = [response]
    plain, pooled = both_ways(server.url, TURN)
    assert plain == pooled and len(server.requests) == 2


def test_a_reply_that_drips_meets_the_deadline(server):
    server.script[:] = [drips]
    assert both_ways(server.url, timeout=0.2)[1][0].error == "no whole answer within 0.2 s"


def test_a_closed_port_is_an_outage(server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        _, (answer, _) = both_ways(f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
    assert answer.error.startswith("Connection error")


def test_a_proxy_is_not_bypassed(server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    server.script[:] = [says("Yes")]
    both_ways(server.url)
    assert [path for path, _ in server.heads] == [f"{server.url}/chat/completions"] * 2
