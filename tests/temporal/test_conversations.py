"""A conversation on a cluster, with its transcript carried from one execution to the next."""

import pytest

from bdi.temporal import Turnover
from tests.conversations.support import calls, shop

pytestmark = pytest.mark.anyio


def model(question):
    last = question.messages[-1]
    if last["role"] == "user":
        return calls(("look", [last["content"]]), ("cancel", [last["content"]]))
    return f"{last['content']} after {len(question.messages)} messages"


async def test_a_conversation_with_confirmed_calls(fleet):
    cancelled = []
    actions = {"look": lambda id: "pending", "cancel": lambda id: cancelled.append(id) or 30}
    async with fleet.worker(actions, model=model):
        run = await fleet.start(shop(), clock="host", turnover=Turnover(updates=1))
        await run.step(at=0)
        records = []
        for id, decide in (("W1", run.reject), ("W2", run.approve)):
            await run.say(id)
            records += (await decide("cancel")).records
        await run.hang_up()
        (conversation,) = await run.conversations()
    said = [record.reply for record in records if record.kind == "said"]
    assert said == ["rejected after 5 messages", "30 after 10 messages"]
    assert cancelled == ["W2"] and conversation["verdict"] == "closed"
