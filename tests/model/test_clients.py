"""The real client, against a server on loopback."""

import json
import socket
import sys

import anyio
import pytest

import bdi
from bdi.models import ModelError, resolve
from experts.judging.requests import Request
from tests.model.server import completion, drips, fails, respond, says
from tests.model.support import Session, duty, pumps

GOOD, WRONG = json.dumps(duty()), json.dumps(duty(2000))
KEY = "sk-test-0123456789abcdef"


def consult(server, *script, attempts=1, budget="", timeout=None, url=None, **host):
    server.script[:] = script
    model = resolve("small", url or server.url, timeout=timeout)
    return Session(pumps(attempts, budget), model=model, **host)


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"```json\n{GOOD}\n```",
        f"```json\n{GOOD}",
        f"Certainly:\n{GOOD}",
        f"<think>Maybe {json.dumps(duty(7))}</think>\n{GOOD}",
    ],
)
def test_any_wrapping_gives_the_same_beliefs_and_is_journaled_raw(server, text):
    session = consult(server, says(text))
    assert session.agent.query("speed(p, r) from model") == [{"p": "P1", "r": 1400}]
    response = session.last("response")
    assert (response.reply, response.tokens_in, response.tokens_out) == (text, 70, 30)
    assert response.seconds > 0
    assert response.model == "small"


@pytest.mark.parametrize(
    "response",
    [
        says(f"<think>{GOOD}</think>"),
        says(f"<think>{GOOD}"),
        says("", reasoning_content=GOOD),
        says("", reasoning_content=f"</think>{GOOD}"),
        says(GOOD, finish="length"),
    ],
)
def test_reasoning_and_cut_answers_are_never_used(server, response):
    session = consult(server, response)
    assert session.texts("correction") == ["correction malformed *"]
    assert not session.agent.holds("speed(_, _)")


def test_the_schema_is_enforced_without_its_ranges(server):
    consult(server, says(GOOD))
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["speed", "standby"]
    assert schema["properties"]["speed"]["items"]["properties"]["rpm"] == {"type": "integer"}


def test_an_always_wrong_model_ends_in_reasons_and_its_prompts_do_not_grow(server):
    session = consult(server, says(WRONG), attempts=4)
    assert session.outputs == {"verdict": "gaps", "why": "P1 is rated for 1450 rpm (Data sheet 2)"}
    assert not session.all("believe")
    assert not session.all("call")
    first, second, *later = [request["messages"] for request in server.requests]
    assert later == [second, second]
    assert second[:-2] == first
    assert second[-2] == {"role": "assistant", "content": WRONG}
    assert second[-1]["role"] == "user"
    assert "P1 is rated for 1450 rpm (Data sheet 2)" in second[-1]["content"]


@pytest.mark.parametrize(
    ("response", "tries", "reason"),
    [
        (fails(401), 1, "HTTP 401"),
        (fails(404, "no such model"), 1, "no such model"),
        (fails(429), 3, "HTTP 429"),
        (fails(429, Retry_After="3600"), 1, "asked to wait 3600 s"),
        (fails(500), 3, "HTTP 500"),
        (respond(502, "<html>Bad gateway</html>" * 999, "text/html"), 3, "HTTP 502"),
        (respond(200, "<html>Please sign in</html>", "text/html"), 1, "expected JSON"),
        (respond(200, completion("") | {"choices": []}), 1, "choices"),
        (respond(200, {}), 1, "response"),
        (says(GOOD, finish="content_filter"), 1, "content_filter"),
    ],
)
def test_an_outage_is_a_word_and_every_try_is_counted(server, response, tries, reason):
    session = consult(server, response, attempts=3)
    assert session.verdicts == ["unavailable"]
    assert reason in session.outputs["why"]
    assert len(session.outputs["why"]) <= 300
    assert len(server.requests) == len(session.all("response")) == tries
    assert session.agent.state().spent["asks"] == tries


def test_a_closed_port_is_unavailable(server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        session = consult(server, url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
    assert session.verdicts == ["unavailable"]
    assert "onnect" in session.outputs["why"]


def test_one_deadline_covers_a_reply_that_drips(server):
    session = consult(server, drips, timeout=0.5)
    assert session.outputs == {"verdict": "unavailable", "why": "no whole answer within 0.5 s"}


def test_retry_after_is_honoured(server):
    session = consult(server, fails(429, Retry_After="1"), says(GOOD))
    assert session.verdicts == ["sound"]
    assert server.times[1] - server.times[0] >= 1
    assert len(session.all("ask")) == len(session.all("retry")) == 1


def test_retries_stop_at_the_budget(server):
    session = consult(server, fails(500), budget="budget asks 2")
    assert len(server.requests) == 2
    assert "budget of asks" in session.outputs["why"]


def test_a_server_that_cannot_enforce_a_schema_is_asked_without(server):
    session = consult(server, fails(400, "response_format is not supported"), says(GOOD))
    assert session.verdicts == ["sound"]
    assert ["response_format" in request for request in server.requests] == [True, False]


def test_a_budget_of_tokens_limits_the_answer(server):
    consult(server, says(GOOD), budget="budget tokens 300")
    assert 100 < server.requests[0]["max_tokens"] < 300


@pytest.mark.parametrize("response", [fails(401, f"Bad key {KEY}"), fails(400, KEY), says(KEY)])
def test_a_key_is_sent_but_never_journaled(server, monkeypatch, tmp_path, response):
    monkeypatch.setenv("BDI_MODEL_KEY", KEY)
    session = consult(server, response, journal=tmp_path / "run.db")
    session.agent.close()
    assert server.heads[0][1]["Authorization"] == f"Bearer {KEY}"
    with bdi.journal.Journal(tmp_path / "run.db") as journal:
        stored = repr(list(journal.steps()))
    assert "response" in stored
    assert KEY[-12:] not in stored


def test_credentials_in_the_url_are_sent_but_never_journaled(server):
    def echo(handler):
        fails(400, f"{handler.path} {handler.headers['Authorization']} s3cr@t")(handler)

    url = server.url.replace("//", "//ann:s3cr%40t@") + "?key=t0ken"
    session = consult(server, echo, url=url)
    assert server.heads[0][1].get_all("Authorization") == ["Basic YW5uOnMzY3JAdA=="]
    assert session.outputs["why"] == (
        "HTTP 400: /v1/chat/completions?key=[redacted] Basic [redacted] [redacted]"
    )


def test_a_named_provider_has_a_price(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script[:] = fails(500), says(GOOD, model="gpt-4o-mini", tokens=(1000, 1000))
    session = Session(pumps(), model="openai-chat:gpt-4o-mini")
    assert session.verdicts == ["sound"]
    assert len(server.requests) == len(session.all("response")) == 2
    assert 0 < session.last("response").cost == session.agent.state().spent["cost"] < 0.01


def test_the_responses_api_of_a_named_provider(server, monkeypatch):
    def response(text, **details):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": "m", "role": "assistant", "content": content}
        body = {"id": "r", "created_at": 1, "model": "gpt-4o-mini", "output": [message]}
        return respond(200, body | {"status": "completed"} | details)

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    cut = response(GOOD, status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    server.script[:] = cut, response(f"<think>{GOOD}"), response(GOOD)
    session = Session(pumps(3), model="openai:gpt-4o-mini")
    assert session.verdicts == ["gaps", "gaps", "sound"]
    assert server.requests[0]["text"]["format"]["type"] == "json_schema"


def test_a_server_may_leave_out_all_but_the_message(server):
    bare = {"choices": [{"message": {"role": "assistant", "content": GOOD}}]}
    session = consult(server, respond(200, bare))
    assert session.verdicts == ["sound"]
    assert session.last("response").tokens_out > 0


def test_a_pydantic_ai_model(server):
    from pydantic_ai.messages import ModelResponse, TextPart
    from pydantic_ai.models.function import FunctionModel

    model = FunctionModel(lambda messages, info: ModelResponse([TextPart(GOOD)]))
    assert Session(pumps(), model=model).verdicts == ["sound"]


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_a_try_can_be_awaited(server, backend):
    server.script[:] = [says(GOOD)]
    request = Request("Duty", (), (("user", "Well?"),), '{"type": "object"}')
    attempt = anyio.run(resolve("small", server.url).attempt_async, request, backend=backend)
    answer = attempt.answer(5, 7)
    assert (answer.at, answer.to, answer.text) == (5, 7, GOOD)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "llama3"}, "needs a provider"),
        ({"model": "llama3:8b"}, "no provider 'llama3'"),
        ({"model": "openai:gpt-4o"}, "OPENAI_API_KEY"),
        ({"model": "small", "url": "localhost:8080"}, "must look like"),
        ({"model": None, "url": "http://127.0.0.1/v1"}, "name too"),
        ({"model": print, "timeout": 0}, "positive number"),
        ({"model": 42}, "not int"),
    ],
)
def test_a_model_that_cannot_be_set_up_says_why(server, arguments, message):
    with pytest.raises(ModelError, match=message):
        resolve(**arguments)


def test_a_missing_extra_says_what_to_install(server, monkeypatch):
    monkeypatch.delitem(sys.modules, "experts.models.compatible", raising=False)
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(ModelError, match=r'pip install "\.\[model\]"'):
        resolve("small", server.url)


@pytest.mark.parametrize("usage", [None, {"total_tokens": 9}, {"prompt_tokens": 7}])
def test_a_server_need_send_no_more_than_the_text(server, usage):
    body = {"choices": [{"message": {"content": GOOD}}], "usage": usage}
    assert consult(server, respond(200, body)).outputs["verdict"] == "sound"


def test_a_function_that_cannot_take_the_question_is_refused_at_the_start():
    with pytest.raises(ModelError, match="one argument"):
        resolve(lambda prompt, schema: GOOD)
