"""A server on loopback that speaks the tool protocols of OpenAI and Anthropic.

Each `check_` function holds the rules that the provider documents, or answers with HTTP 400.
"""

import itertools
import json
import re
from collections import Counter

from tests.model.server import completion, respond

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
SERIAL = itertools.count()
KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


class Refused(Exception):
    pass


def need(condition, why):
    if not condition:
        raise Refused(why)


def check_tools(names, schemas):
    need(all(map(NAME.fullmatch, names)) and len(set(names)) == len(names), "bad tool names")
    for schema in schemas:
        need(schema.get("type") == "object", "a schema must be of an object")
        need(not schema.keys() & {"anyOf", "oneOf", "allOf"}, "no union at the top of a schema")


def check_openai_tools(tools):
    need(len(tools) <= 128, "too many tools")
    check_tools([tool["name"] for tool in tools], [tool["parameters"] for tool in tools])
    for schema in (tool["parameters"] for tool in tools if tool.get("strict")):
        need(
            set(schema["required"]) == set(schema["properties"]), "strict needs every key required"
        )
        need(schema.get("additionalProperties") is False, "strict needs a closed object")


def check_chat(body):
    need(body.get("tools") != [] and ("tools" in body or "tool_choice" not in body), "no tools")
    check_openai_tools([tool["function"] for tool in body.get("tools", ())])
    owed = []
    for message in body["messages"]:
        if message["role"] == "tool":
            need(message["tool_call_id"] in owed, "a tool message must answer a preceding call")
            need(isinstance(message["content"], (str, list)), "a tool message needs content")
            owed.remove(message["tool_call_id"])
            continue
        need(not owed, "tool_calls must be followed by a tool message for each")
        calls = message.get("tool_calls")
        need(calls != [] and (calls or message.get("content") is not None), "an empty message")
        owed = [call["id"] for call in calls or ()]
        need(len(set(owed)) == len(owed) and all(0 < len(id) <= 40 for id in owed), "bad ids")
        for function in (call["function"] for call in calls or ()):
            need(NAME.fullmatch(function["name"]), "a bad name in a call")
            need(isinstance(function["arguments"], str), "arguments must be a string")
    need(not owed, "tool_calls must be followed by a tool message for each")


def check_responses(body):
    check_openai_tools([{"strict": True} | tool for tool in body.get("tools", ())])  # its default
    items = body["input"]
    calls = [item for item in items if item.get("type") == "function_call"]
    outputs = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    ids = Counter(call["call_id"] for call in calls)
    need(ids == Counter(outputs) and set(ids.values()) <= {1}, "each call needs one output")
    need(all(NAME.fullmatch(call["name"]) for call in calls), "a bad name in a call")
    need(all(0 < len(id) <= 64 for id in ids), "bad ids")
    reasoned, made = False, set()
    for item, after in zip(items, [*items[1:], {}], strict=True):
        if item.get("type") == "reasoning":
            reasoned = True
            need(item["id"] == f"rs_{after.get('id')}", "reasoning without its following item")
        elif item.get("type") == "function_call":
            need(reasoned or not item.get("id"), "a call without its reasoning")
            made.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            need(item["call_id"] in made, "an output before its call")
        elif item.get("role") == "user":
            reasoned = False
        else:
            need(reasoned or not item.get("id"), "a message without its reasoning")


def check_messages(body):
    tools = body.get("tools", ())
    check_tools([tool["name"] for tool in tools], [tool["input_schema"] for tool in tools])
    keys = (key for tool in tools for key in tool["input_schema"].get("properties", ()))
    need(all(map(KEY.fullmatch, keys)), "a bad property key")
    need(body["messages"][0]["role"] == "user" == body["messages"][-1]["role"], "user first, last")
    owed, seen, thinks = [], set(), body.get("thinking", {}).get("type") == "enabled"
    for message in body["messages"]:
        blocks = message["content"]
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        need(message["role"] in ("user", "assistant") and blocks, "an empty message")
        need(all(b["text"].strip() for b in blocks if b["type"] == "text"), "an empty text block")
        results = [block for block in blocks if block["type"] == "tool_result"]
        need(results == blocks[: len(results)], "tool_result blocks must come first")
        answered = sorted(block["tool_use_id"] for block in results)
        need(answered == sorted(owed), "each tool_use needs one tool_result in the next message")
        need(all(b["content"] for b in results if b.get("is_error")), "an error needs content")
        uses = [block for block in blocks if block["type"] == "tool_use"]
        for use in uses:
            need(NAME.fullmatch(use["id"]) and use["id"] not in seen, "tool_use ids must be unique")
            need(NAME.fullmatch(use["name"]) and isinstance(use["input"], dict), "a bad tool_use")
            need(tools, "tool_use needs tools")
            seen.add(use["id"])
        if uses and thinks:
            first = blocks[0].get("thinking"), blocks[0].get("signature")
            need(first == ("Let me see.", "signed"), "thinking must come back unchanged")
        owed = [use["id"] for use in uses]


def events(*items):
    lines = (
        f"event: {item.get('type')}\n" * ("type" in item) + f"data: {json.dumps(item)}"
        for item in items
    )
    return respond(200, "\n\n".join(lines) + "\n\n", "text/event-stream")


def chat(body, text, calls):
    wanted = [
        {"index": i, "id": id, "type": "function", "function": {"name": name, "arguments": args}}
        for i, (id, name, args) in enumerate(calls)
    ]
    finish = "tool_calls" if calls else "stop"
    whole = completion(text or None, finish, tool_calls=wanted or None)
    if not body.get("stream"):
        return respond(200, whole)
    deltas = [*({"content": word} for word in words(text)), *({"tool_calls": [c]} for c in wanted)]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    head = whole | {"object": "chat.completion.chunk", "usage": None}
    chunks = [head | {"choices": [{"index": 0} | choice]} for choice in choices]
    return events(*chunks, head | {"choices": [], "usage": whole["usage"]})


def responses(body, text, calls):
    """The id of the reasoning names the item that follows it, for `check_responses`."""
    output, n = [], next(SERIAL)
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output += [{"type": "message", "id": f"msg_{n}", "role": "assistant", "content": content}]
    output += [
        {"type": "function_call", "call_id": id, "name": name, "arguments": args}
        | {"id": f"fc_{n}_{i}"}
        for i, (id, name, args) in enumerate(calls)
    ]
    id = f"rs_{output[0]['id'] if output else n}"
    output.insert(0, {"type": "reasoning", "id": id, "summary": [], "encrypted_content": "signed"})
    head = {"id": "r", "object": "response", "created_at": 1, "model": body["model"]}
    return respond(200, head | {"status": "completed", "output": output})


def messages(body, text, calls):
    blocks = [{"type": "thinking", "thinking": "Let me see.", "signature": "signed"}]
    blocks = blocks * ("thinking" in body) + [{"type": "text", "text": text}] * bool(text)
    for id, name, args in calls:
        given = json.loads(args) if args.endswith("}") else {}
        blocks.append({"type": "tool_use", "id": id, "name": name, "input": given})
    usage, stop = {"input_tokens": 70, "output_tokens": 30}, "tool_use" if calls else "end_turn"
    head = {"id": "m", "type": "message", "role": "assistant", "model": body["model"]}
    if not body.get("stream"):
        return respond(200, head | {"content": blocks, "stop_reason": stop, "usage": usage})
    items = [{"type": "message_start", "message": head | {"content": [], "usage": usage}}]
    for index, block in enumerate(blocks):
        deltas = []
        if block["type"] == "text":
            block, deltas = block | {"text": ""}, [("text_delta", "text", w) for w in words(text)]
        elif block["type"] == "tool_use":
            deltas = [("input_json_delta", "partial_json", json.dumps(block["input"]))]
            block = block | {"input": {}}
        items.append({"type": "content_block_start", "index": index, "content_block": block})
        items += [
            {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
            for kind, key, piece in deltas
        ]
        items.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    return events(*items, end, {"type": "message_stop"})


def words(text):
    return re.findall(r"\S+\s*", text)


PROTOCOLS = {
    "completions": (check_chat, chat),
    "responses": (check_responses, responses),
    "messages": (check_messages, messages),
}


def follow(server, *answers):
    """Has the server give each text and calls in turn. Returns the list of what it refuses."""
    left, refusals = list(answers), []

    def send(handler):
        check, write = PROTOCOLS[handler.path.partition("?")[0].rpartition("/")[2]]
        body = server.requests[-1]
        try:
            check(body)
        except Refused as error:
            refusals.append(str(error))
            return respond(400, {"error": {"message": str(error)}})(handler)
        return write(body, *left.pop(0))(handler)

    server.script = [send]
    return refusals
