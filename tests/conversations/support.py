import functools
import json

import bdi
from bdi.storage.events.lines import parse_line

MANNERS = """
theory Manners {
  law no_promises = reply(t) and contains(t, "guarantee")
    => gap("reply", "promise nothing") cite "Style 2"
  law only_if_done = reply(t) and contains(t, "is cancelled") and not cancel(_, _)
    => gap("reply", "nothing was cancelled")
}
"""
SHOP = """
agent Shop {
  belief status(id: String, latest state: String)
  belief customer(latest name: String)
  belief busy
  belief gone
  output ended: String
  action look(id: String "Such as W1.") : String about "Look an order up." gives status(id, result)
  action cancel(id: String) : Int
    requires status(id, "pending") because "only a pending order can be cancelled" cite "Policy 3"
    needs confirmation
  action note(words: String, times: Int?)
  action poll : Int repeatable timeout 5s
  action transfer closes
  conversation Support {
    text "You help the shop's customers." given customer
    tools look, cancel, note, poll, transfer CLAUSES
  }
  MORE
  commit open_minded
  desire Served while not gone
  suspend Served while busy because "busy"
  intend Serve for Served when true
  plan Serve := v <- converse Support ; v -> ended ; AFTER
}
"""
LOOP = """theory Any { def found(n: Int) }
agent Finder {
  belief found(n: Int)
  action count : Int
  prompt Find { text "Find it." tools count answer found judged by Any CLAUSE }
  commit blind desire Found intend Try for Found when true
  plan Try := ask Find
}"""


def source(clauses="", more="", after="STOP"):
    text = MANNERS * ("Manners" in clauses) + SHOP
    return text.replace("CLAUSES", clauses).replace("MORE", more).replace("AFTER", after)


@functools.cache
def shop(clauses="", more="", after="STOP"):
    return bdi.loads(source(clauses, more, after))


def calls(*wanted):
    """A model function's answer."""
    return {"tool_calls": [{"name": name, "arguments": args} for name, args in wanted]}


class Talk:
    """A started agent that is given lines of an events file."""

    def __init__(self, program=None, **host):
        self.records = []
        host.setdefault("wait_for_answers", "model" not in host)
        self.agent = (program or shop()).start(on_record=self.records.append, **host)
        self.agent.step(at=0)

    def __call__(self, *lines):
        for line in lines:
            self.agent.feed(parse_line(line, self.agent.run.now))
            self.agent.wait(timeout=30)
        return self

    def answer(self, text="", **parts):
        return self(json.dumps({"answer": "Support", "text": text, **parts}))

    def all(self, kind):
        return [record for record in self.records if record.kind == kind]

    def texts(self, kind):
        return [record.text for record in self.all(kind)]

    @property
    def said(self):
        return [record.reply for record in self.all("said")]

    @property
    def ended(self):
        return [record.value for record in self.all("output")]

    @property
    def request(self):
        (ask,) = self.agent.run.asks.values()
        return ask.request

    @property
    def sent(self):
        return [(message.role, message.text) for message in self.request.chat.messages]

    @property
    def results(self):
        """Checks that each call of the open request is followed by its one result."""
        owed, results = [], []
        for message in self.request.chat.messages:
            if message.role == "tool":
                assert message.calls[0][0] == owed.pop(0)
                results.append(message.text)
            else:
                assert not owed
                owed = [call[0] for call in message.calls]
        assert not owed
        return results

    @property
    def statuses(self):
        messages = self.agent.conversations[0]["messages"]
        return [call["status"] for message in messages for call in message.get("calls", ())]
