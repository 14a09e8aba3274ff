"""How servers depart from OpenAI's protocol, for a bare model and behind each wrapper."""

import json

import pytest

from bdi.models import resolve
from tests.model.server import completion, fails, respond, says
from tests.model.support import Session, duty, pumps

GOOD = json.dumps(duty())
KEY = "sk-live-Q7w9Zx41Lm0pVb82"
BUDGET = "budget tokens 200000"


def chat_model(server, **options):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=server.url, api_key=KEY)
    return OpenAIChatModel("small", provider=provider, **options)


def wrapped(kind, model):
    from pydantic_ai.models.concurrency import ConcurrencyLimitedModel
    from pydantic_ai.models.fallback import FallbackModel
    from pydantic_ai.models.instrumented import InstrumentedModel
    from pydantic_ai.models.wrapper import WrapperModel

    return {
        "bare": lambda: model,
        "fallback": lambda: FallbackModel(model),
        "instrumented": lambda: InstrumentedModel(model),
        "nested": lambda: WrapperModel(FallbackModel(ConcurrencyLimitedModel(model, 2))),
    }[kind]()


@pytest.fixture(params=["bare", "fallback", "instrumented", "nested"])
def behind(request, server):
    def consult(*script, budget="", **options):
        server.script[:] = script
        model = wrapped(request.param, chat_model(server, **options))
        return Session(pumps(1, budget), model=model)

    return consult


def served(server, *script, budget=""):
    server.script[:] = script
    return Session(pumps(1, budget), model=resolve("small", server.url))


def choice(**fields):
    return {"choices": [completion(GOOD)["choices"][0] | fields]}


def test_a_wrapper_changes_nothing(server, behind):
    assert behind(says(f"<think>{GOOD}")).verdicts == ["gaps"]
    assert "response_format" in server.requests[0]
    assert behind(says(GOOD, finish="")).verdicts == ["sound"]
    assert behind(fails(400, "no response_format here"), says(GOOD)).verdicts == ["sound"]
    assert behind(fails(429, Retry_After="0"), says(GOOD)).verdicts == ["sound"]
    assert behind(fails(404, f"no model for {KEY}")).outputs["why"] == (
        "HTTP 404: no model for [redacted]"
    )


def test_tags_that_a_profile_names_mark_reasoning(behind):
    profile = {"thinking_tags": ("<mull>", "</mull>")}
    assert behind(says(f"<mull>{GOOD}</mull>No."), profile=profile).verdicts == ["gaps"]
    assert behind(says(f"<mull>{GOOD}"), profile=profile).verdicts == ["gaps"]
    assert behind(says(f"<mull>Hm.</mull>{GOOD}"), profile=profile).verdicts == ["sound"]


def test_each_model_of_a_fallback_is_sent_what_it_can_take(server):
    from pydantic_ai.models.fallback import FallbackModel

    plain = chat_model(server, profile={"supports_json_schema_output": False})
    server.script[:] = fails(404, "first is gone"), fails(400, "second is full")
    session = Session(pumps(), model=FallbackModel(plain, chat_model(server)))
    assert ["response_format" in request for request in server.requests] == [False, True]
    assert session.outputs["why"] == "HTTP 404: first is gone; HTTP 400: second is full"


@pytest.mark.parametrize(
    "change",
    [
        {"created": 1774425600.25},
        {"created": 1774425600250000},
        {"created": "2026-03-25T08:00:00Z", "id": 7, "model": 7, "system_fingerprint": 7},
        {"error": None},
        {"error": {"code": 0, "message": ""}},
        {"usage": {"prompt_tokens": "70", "completion_tokens": 2.5, "prompt_tokens_details": []}},
        {"usage": []},
        choice(finish_reason=""),
        choice(finish_reason="eos", index=None, logprobs=[]),
        choice(message={"content": GOOD, "tool_calls": {}, "function_call": {}, "refusal": ""}),
        choice(message={"content": duty()}),
        choice(message={"content": [{"type": "text", "text": GOOD}]}),
        choice(message=None, text=GOOD),
    ],
)
def test_a_harmless_deviation_is_accepted(server, change):
    assert served(server, respond(200, completion(GOOD) | change)).verdicts == ["sound"]


@pytest.mark.parametrize(
    "change",
    [
        choice(finish_reason="MAX_TOKENS"),
        choice(finish_reason="model_length"),
        choice(message={"content": [{"type": "reasoning", "text": GOOD}]}),
        choice(message={"content": "", "reasoning": f"</think>{GOOD}[THINK]"}),
    ],
)
def test_a_cut_answer_or_a_draft_in_another_form_is_not_believed(server, change):
    assert served(server, respond(200, completion(GOOD) | change)).verdicts == ["gaps"]


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, {"error": {"message": "not loaded", "code": 404}}),
        (200, {"error": "not loaded"}),
        (200, [{"error": {"message": "not loaded"}}]),
        (200, {"object": "error", "message": "not loaded"}),
        (200, {"detail": "not loaded"}),
        (200, {"choices": None, "base_resp": {"status_code": 1008, "status_msg": "not loaded"}}),
        (200, completion(GOOD) | {"error": {"message": "not loaded"}}),
        (200, choice(finish_reason="error", error={"message": "not loaded"})),
        (200, choice(message={"content": None, "refusal": "not loaded"})),
        (400, {"error": {"message": "Provider error", "metadata": {"raw": "not loaded"}}}),
        (403, {"error": {"message": "not loaded"}}),
        (422, {"detail": [{"msg": "not loaded"}]}),
    ],
)
def test_an_error_is_passed_on(server, status, body):
    session = served(server, respond(status, body))
    assert session.verdicts == ["unavailable"]
    assert "not loaded" in session.outputs["why"]


def test_an_aborted_answer_is_an_outage(server):
    assert "(abort)" in served(server, says(GOOD, finish="abort")).outputs["why"]


def test_a_passing_error_inside_http_200_is_tried_again(server):
    busy = respond(200, {"error": {"message": "busy", "code": 503}})
    assert served(server, busy, says(GOOD)).verdicts == ["sound"]


def test_a_refusal_of_the_key_quotes_no_part_of_it(behind):
    session = behind(fails(401, "Wrong key sk-li***Vb82 (ends in Vb82) for this region"))
    assert session.outputs["why"] == (
        "HTTP 401: Wrong key [redacted] (ends in [redacted] for this region"
    )


@pytest.mark.parametrize(
    "usage", [{"cost": 0.6}, {"cost": {"total_cost": 0.6}}, {"estimated_cost": "0.6"}]
)
def test_a_reported_cost_is_spent(behind, usage):
    body = completion(GOOD)
    body["usage"] |= usage
    assert behind(respond(200, body)).agent.state().spent["cost"] == 0.6


def limits(server):
    return [[key for key in request if key.startswith("max_")] for request in server.requests]


def test_a_server_that_knows_only_max_completion_tokens(server):
    server.script[:] = fails(400, "Unsupported parameter: 'max_tokens'"), says(GOOD)
    model = resolve("small", server.url)
    for _ in range(2):
        assert Session(pumps(1, BUDGET), model=model).verdicts == ["sound"]
    assert limits(server) == [["max_tokens"], ["max_completion_tokens"], ["max_completion_tokens"]]


def test_a_server_that_knows_only_max_tokens(server, behind):
    refusal = fails(422, "max_completion_tokens: Extra inputs are not permitted")
    assert behind(refusal, says(GOOD), budget=BUDGET).verdicts == ["sound"]
    assert limits(server) == [["max_completion_tokens"], ["max_tokens"]]


def test_a_limit_above_the_servers_own_is_left_out(server):
    refusal = fails(400, "This model's maximum context length is 2048 tokens")
    assert served(server, refusal, says(GOOD), budget=BUDGET).verdicts == ["sound"]
    assert limits(server) == [["max_tokens"], []]
    assert "2048 tokens" in served(server, refusal, budget=BUDGET).outputs["why"]


def test_no_other_complaint_lifts_the_limit(server):
    session = served(server, fails(400, "max_tokens is not supported"), budget=BUDGET)
    assert session.verdicts == ["unavailable"]
    assert limits(server) == [["max_tokens"], ["max_completion_tokens"]]


@pytest.mark.parametrize(
    ("tokens", "sent"),
    [(200000, {"type": "enabled", "budget_tokens": 2048}), (3000, {"type": "disabled"})],
)
def test_a_thinking_budget_is_lowered_to_fit_the_limit(server, behind, tokens, sent):
    settings = {"extra_body": {"thinking": {"type": "enabled", "budget_tokens": 10000}}}
    behind(says(GOOD), budget=f"budget tokens {tokens}", settings=settings)
    assert server.requests[0]["thinking"] == sent
