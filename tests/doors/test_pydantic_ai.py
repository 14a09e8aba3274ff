"""The retail policy in front of a real pydantic-ai agent, whose model follows a script."""

import pytest
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ToolApproved
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

import bdi
from examples.retail.shop import ShopError
from tests.doors.support import (
    IDENTIFY,
    NOT_IDENTIFIED,
    NOT_THEIRS,
    PROGRAM,
    CountingShop,
    cancel,
    look_up,
)


def agent_with(gate, tools, *turns, offered=None):
    def model(messages, info):
        if offered is not None:
            offered.update(tool.name for tool in info.function_tools)
        turn = sum(isinstance(message, ModelResponse) for message in messages)
        if turn >= len(turns):
            return ModelResponse([TextPart("done")])
        calls = enumerate(turns[turn])
        return ModelResponse([ToolCallPart(*call, f"c{turn}.{i}") for i, call in calls])

    toolsets = [bdi.guard.toolset(gate, tools)]
    return Agent(FunctionModel(model), toolsets=toolsets, output_type=[str, DeferredToolRequests])


def results(run):
    parts = [part for message in run.all_messages() for part in message.parts]
    return [part.content for part in parts if isinstance(part, ToolReturnPart)]


def answered(agent, run, answer):
    given = DeferredToolResults(approvals={c.tool_call_id: answer for c in run.output.approvals})
    return agent.run_sync(message_history=run.all_messages(), deferred_tool_results=given)


def test_refusals_reach_the_model_and_undeclared_tools_are_hidden():
    def wipe():
        raise AssertionError

    shop, offered = CountingShop(), set()
    turns = [look_up("#W1")], [IDENTIFY, look_up("#W5"), cancel("#W5")]
    run = agent_with(PROGRAM.start(), [*shop.functions(), wipe], *turns, offered=offered).run_sync(
        ""
    )
    early, who, order, theft = results(run)
    assert NOT_IDENTIFIED in early and NOT_THEIRS in theft
    assert (who, order) == ("alice_1", shop.orders["#W5"])
    assert shop.made == ["find_user_id_by_email", "get_order_details"]
    assert offered == set(shop.tools())


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("yes", [True, False])
def test_a_confirmation_is_a_deferred_call(yes, restart):
    shop, gate = CountingShop(), PROGRAM.start("run.db")
    turn = [IDENTIFY, look_up("#W1"), cancel("#W1")]
    run = agent_with(gate, shop.functions(), turn).run_sync("")
    (question,) = run.output.metadata.values()
    assert (question["awaits"], question["args"]) == ("confirmation", cancel("#W1")[1])
    assert shop.orders["#W1"]["status"] == "pending"
    if restart:
        gate.detach()
        gate = bdi.resume("run.db")
    assert answered(agent_with(gate, shop.functions(), turn), run, yes).output == "done"
    assert shop.made.count("cancel_pending_order") == yes
    assert gate.outcome(question["id"]).status == ("done" if yes else "refused")
    gate.close()
    assert bdi.replay("run.db").divergence is None


def test_changed_arguments_pass_the_gate_again():
    shop, gate = CountingShop(), PROGRAM.start()
    turn = [IDENTIFY, look_up("#W1"), look_up("#W5"), cancel("#W1")]
    agent = agent_with(gate, shop.functions(), turn)
    run = answered(agent, agent.run_sync(""), ToolApproved(override_args=cancel("#W5")[1]))
    assert NOT_THEIRS in results(run)[-1]
    assert "cancel_pending_order" not in shop.made and gate.pending == []


def test_only_the_run_approves_and_an_edit_is_confirmed_again():
    paid = []

    def pay(amount: float):
        paid.append(amount)

    policy = "agent A { action pay(amount: Float) needs confirmation needs approval if true }"
    gate = bdi.loads(policy).start()
    agent = agent_with(gate, [pay], [("pay", {"amount": 500})])
    run = answered(agent, answered(agent, agent.run_sync(""), True), True)
    (question,) = run.output.metadata.values()
    assert (question["awaits"], paid) == ("approval", [])
    gate.approve(question["id"], args=[50], who="boss")
    run = answered(agent, run, True)
    (question,) = run.output.metadata.values()
    assert (question["awaits"], question["args"], paid) == ("confirmation", {"amount": 50}, [])
    assert answered(agent, run, True).output == "done" and paid == [50]


def test_an_exception_fails_the_call_and_stays_the_frameworks():
    records = []
    gate = PROGRAM.start(on_record=records.append)
    with pytest.raises(ShopError):
        agent_with(gate, CountingShop().functions(), [IDENTIFY, look_up("#W0")]).run_sync("")
    assert "there is no such order" in [r.text for r in records if r.kind == "result"][-1]


def test_each_user_has_a_run_of_their_own():
    gates = {"alice": PROGRAM.start(), "eve": PROGRAM.start()}
    gates["alice"].attempt(*IDENTIFY)
    gates["alice"].reply("find_user_id_by_email", "alice_1")
    agent = agent_with(lambda ctx: gates[ctx.deps], CountingShop().functions(), [look_up("#W1")])
    assert results(agent.run_sync("", deps="alice"))[0]["user_id"] == "alice_1"
    assert NOT_IDENTIFIED in results(agent.run_sync("", deps="eve"))[0]


def test_a_program_is_no_run():
    with pytest.raises(TypeError, match="a guard needs a started run"):
        bdi.guard.toolset(PROGRAM, [])
