"""The shop's tools, and a few fixed rules in the place of a model. `--model` replaces them."""

import json
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "retail"))
from shop import Shop

actions = Shop().tools()

HELP = (
    "I am a script, not a model. Give an email address (alice@example.com), and then ask to see "
    "or to cancel an order. #W1 to #W4 are Alice's, and #W5 is Bob's."
)


def model(question):
    """Makes the calls that the customer's last words ask for, one at a time, and then reports."""
    messages = question.messages
    turn = max(place for place, each in enumerate(messages) if each["role"] == "user")
    results = [each["content"] for each in messages[turn:] if each["role"] == "tool"]
    calls = _calls_for(messages[turn]["content"])
    if len(results) < len(calls):
        name, arguments = calls[len(results)]
        return {"tool_calls": [{"name": name, "arguments": arguments}]}
    return _report(results[-1]) if results else HELP


def _calls_for(words):
    calls = []
    if email := re.search(r"[\w.]{1,64}@[\w.]{1,64}\w", words):
        calls.append(("find_user_id_by_email", {"email": email[0].lower()}))
    if number := re.search(r"\bW\d+", words.upper()):
        order = {"order_id": f"#{number[0]}"}
        calls.append(("get_order_details", order))
        if "cancel" in words.lower():
            calls.append(("cancel_pending_order", order | {"reason": "no longer needed"}))
    return calls


def _report(result):
    try:
        order = json.loads(result)
        items = " and ".join(item["name"] for item in order["items"])
        return f"Order {order['order_id']} ({items}) is {order['status']}."
    except (ValueError, TypeError, KeyError):
        return f"The shop says: {result}"
