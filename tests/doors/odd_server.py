"""An MCP server without the SDK, so that it starts at once and can break the protocol.

It speaks the protocol of 2025, lists one tool a page, and logs what it gets to `server.log`.
"""

import json
import os
import sys

POINT = {
    "type": "object",
    "properties": {"x": {"type": "integer"}, "tag": {"type": "string"}},
    "required": ["x"],
}
PLACE = {
    "type": "object",
    "$defs": {"Point": POINT},
    "properties": {
        "at": {"$ref": "#/$defs/Point"},
        "Via-Points": {
            "anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Point"}}, {"type": "null"}]
        },
        "force": {"type": "boolean"},
    },
    "required": ["at"],
}
NOTHING = {"type": "object", "properties": {}}
PAY = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
tools = dict.fromkeys(("die", "hang", "fail", "garble", "change", "secret", "ping"), NOTHING)
tools |= {"place-it": PLACE, "pay": PAY}
mode = sys.argv[1] if sys.argv[1:] else ""


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words, **rest):
    return {"content": [{"type": "text", "text": words}], **rest}


def call(name, arguments):
    if name == "die":
        os._exit(1)
    if name == "change":
        tools.update(pay=PAY | {"required": ["amount", "to"]}, added=NOTHING)
        tools["pay"]["properties"] = PAY["properties"] | {"to": {"type": "string"}}
        send(method="notifications/tools/list_changed")
    if name == "place-it":
        return {"content": [], "structuredContent": arguments["at"] | {"more": [1, None]}}
    if name == "garble":
        print("not a message", flush=True)
    return None if name == "hang" else text("out of stock", isError=name == "fail")


if mode == "exit":
    sys.exit(1)
for line in sys.stdin:
    with open("server.log", "a") as log:
        log.write(line)
    request = json.loads(line)
    method, params = request.get("method"), request.get("params") or {}
    if "id" not in request or mode == "mute":
        continue
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
        send(id=request["id"], result={"protocolVersion": "2025-06-18", **about})
    elif method == "tools/list":
        page = int(params.get("cursor") or 0)
        name = list(tools)[page]
        more = {"nextCursor": str(page + 1)} if page + 1 < len(tools) else {}
        listed = {"tools": [{"name": name, "inputSchema": tools[name]}], **more}
        send(id=request["id"], result=listed | ({"nextCursor": "0"} if mode == "loop" else {}))
    elif method != "tools/call":
        send(id=request["id"], error={"code": -32601, "message": "no such method"})
    elif result := call(params["name"], params.get("arguments")):
        send(id=request["id"], result=result)
