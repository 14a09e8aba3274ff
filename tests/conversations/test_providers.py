"""Through the providers' own clients, against a server that refuses what they refuse."""

import copy
import json

import pytest

from bdi.models import resolve
from tests.conversations import providers
from tests.conversations.support import Talk, shop
from tests.model.server import respond

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

ACTIONS = {"look": lambda id: "pending" if id != "W0" else "", "cancel": lambda id: 30}
THINKING = {"anthropic_thinking": {"type": "enabled", "budget_tokens": 1024}, "max_tokens": 2000}
MODELS = {
    "compatible": ("small", None),
    "openai-chat": ("openai-chat:gpt-4o", None),
    "openai-responses": ("openai-responses:gpt-5", None),
    "anthropic": ("anthropic:claude-sonnet-4-5", None),
    "anthropic-thinking": ("anthropic:claude-sonnet-4-5", THINKING),
}


@pytest.fixture
def model(server, monkeypatch):
    for provider, url in (("OPENAI", server.url), ("ANTHROPIC", server.url.removesuffix("/v1"))):
        monkeypatch.setenv(f"{provider}_BASE_URL", url)
        monkeypatch.setenv(f"{provider}_API_KEY", "not-a-real-key")

    def named(kind):
        name, settings = MODELS[kind]
        if "anthropic" in kind:
            pytest.importorskip("anthropic")
        return resolve(name, server.url if kind == "compatible" else None, settings=settings)

    return named


def call(name, id="a", **args):
    return id, name, json.dumps({key.rstrip("_"): value for key, value in args.items()})


def hard_conversation(server, model):
    refusals = providers.follow(
        server,
        ("One moment.", [call("look", id_="W1"), call("look", id_="W2"), call("look", id_="W0")]),
        ("", [call("cancel", "b", id_="W1"), call("cancel", "c", id_="W2")]),
        ("", [call("cancel", "", id_="W9"), ("d:1", "no such.tool", "{}"), ("e", "look", '{"id')]),
        ("", []),
        ("I guarantee it.", [call("look", "f", id_="W3")]),
        ("W2 is cancelled.", []),
        ("", [call("note", "g", words="x"), ("h", "poll", "")]),
        ("Still here.", []),
        ("Goodbye.", []),
    )
    talk = Talk(shop("judged by Manners window 700"), model=model, actions=ACTIONS)
    talk('say "Cancel both."', "reject cancel", "approve cancel", 'say "Note this."')
    talk("sense gone", "retract gone", 'say "Hello?"', f'say "{"Bye. " * 450}"')
    assert refusals == []
    assert talk.said == ["One moment.", "W2 is cancelled.", "Still here.", "Goodbye."]
    assert talk.texts("call").count('call cancel("W2")') == 1


@pytest.mark.parametrize("kind", MODELS)
def test_every_request_of_a_hard_conversation_is_accepted(server, model, kind):
    hard_conversation(server, model(kind))
    before, last = map(json.dumps, server.requests[-2:])
    assert "Cancel both." in before and "Cancel both." not in last
    assert "Look an order up." in last and "Such as W1." in last
    assert ("signed" in before) == (kind in ("openai-responses", "anthropic-thinking"))


@pytest.mark.parametrize(
    ("kind", "check", "key"),
    [
        ("openai-chat", providers.check_chat, "messages"),
        ("openai-responses", providers.check_responses, "input"),
        ("anthropic", providers.check_messages, "messages"),
    ],
)
def test_the_server_refuses_a_missing_or_doubled_result(server, model, kind, check, key):
    hard_conversation(server, model(kind))
    for change in (list.pop, lambda items: items.append(items[-1])):
        body = copy.deepcopy(server.requests[1])
        change(body[key])
        with pytest.raises(providers.Refused):
            check(body)


@pytest.mark.parametrize("kind", ["compatible", "openai-chat", "anthropic-thinking"])
def test_only_unjudged_replies_are_streamed(server, model, kind, monkeypatch):
    monkeypatch.setattr("experts.models.streaming.PAUSE", 0)
    for clauses, expected in (("", ["It", "It is", "It is pending."]), ("judged by Manners", [])):
        answers = ("", [call("look", id_="W1")]), ("<think> a secret </think> It is pending.", [])
        refusals, shown = providers.follow(server, *answers), []
        host = {"actions": ACTIONS, "on_stream": lambda id, text, to=shown: to.append(text)}
        talk = Talk(shop(clauses), model=model(kind), **host)('say "Where is W1?"')
        assert (refusals, shown, talk.said) == ([], expected, ["It is pending."])
        assert talk.all("response")[-1].tokens_out == 30


def test_a_stream_that_breaks_off_is_not_a_reply(server, model):
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "small"}
    server.script = [
        providers.events(chunk | {"choices": [{"index": 0, "delta": {"content": "Ha"}}]})
    ]
    talk = Talk(model=model("compatible"), on_stream=lambda id, text: None)('say "hi"')
    assert talk.said == [] and talk.ended == ["unavailable"]


def test_a_loose_server_may_send_arguments_as_an_object_and_no_id(server, model):
    loose = {"tool_calls": [{"function": {"name": "look", "arguments": {"id": "W1"}}}]}
    server.script = [
        respond(200, {"choices": [{"message": m}]}) for m in (loose, {"content": "Ok"})
    ]
    talk = Talk(model=model("compatible"), actions=ACTIONS)('say "hi"')
    assert talk.texts("call") == ['call look("W1")'] and talk.said == ["Ok"]
    providers.check_chat(server.requests[-1])
