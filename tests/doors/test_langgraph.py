"""The retail policy in front of a real LangGraph graph, whose model follows a script."""

import asyncio
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition
from langgraph.types import Command

import bdi
from tests.doors.support import (
    IDENTIFY,
    NOT_IDENTIFIED,
    NOT_THEIRS,
    PROGRAM,
    CountingShop,
    cancel,
    look_up,
    move,
)

BEGIN = {"messages": [("user", "hello")]}
THREAD = {"configurable": {"thread_id": "1"}}


def graph_with(gate, tools, *turns, saver=None):
    def model(state):
        turn = sum(isinstance(message, AIMessage) for message in state["messages"])
        calls = turns[turn] if turn < len(turns) else []
        made = [{"name": n, "args": a, "id": f"c{turn}.{i}"} for i, (n, a) in enumerate(calls)]
        return {"messages": [AIMessage("", tool_calls=made)]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", model).add_node("tools", bdi.guard.tool_node(gate, tools))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition)
    return graph.add_edge("tools", "model").compile(saver or InMemorySaver())


@pytest.fixture(params=["invoke", "ainvoke", "one at a time"])
def run(request):
    if request.param == "ainvoke":
        return lambda graph, given: asyncio.run(graph.ainvoke(given, THREAD))
    config = THREAD if request.param == "invoke" else THREAD | {"max_concurrency": 1}
    return lambda graph, given: graph.invoke(given, config)


def results(state):
    return [(m.status, m.content) for m in state["messages"] if isinstance(m, ToolMessage)]


def question(state):
    return state["__interrupt__"][0].value


def test_each_call_gets_one_result_in_order(run):
    def wipe():
        """Not in the policy."""
        raise AssertionError

    shop = CountingShop()
    node = ToolNode([*shop.functions(), wipe], handle_tool_errors=True)
    turn = [look_up("#W1"), IDENTIFY, look_up("#W5"), cancel("#W5"), ("wipe", {}), look_up("#W0")]
    found = results(run(graph_with(PROGRAM.start(), node, turn), BEGIN))
    assert [status for status, _ in found] == ["error", "success", "success", *["error"] * 3]
    assert NOT_IDENTIFIED in found[0][1] and NOT_THEIRS in found[3][1]
    assert "wipe was refused" in found[4][1] and "there is no such order" in found[5][1]
    assert shop.made == ["find_user_id_by_email", "get_order_details", "get_order_details"]


@pytest.mark.parametrize("restart", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_one_of_two_is_declined_and_nothing_runs_twice(run, restart):
    shop, gate, saver = CountingShop(), PROGRAM.start("run.db"), InMemorySaver()
    turn = [IDENTIFY, look_up("#W1"), cancel("#W1"), move("Paris")]
    state = run(graph_with(gate, shop.functions(), turn, saver=saver), BEGIN)
    for asked, answer in ((turn[2], True), (turn[3], "wrong city")):
        assert (question(state)["action"], question(state)["args"]) == asked
        if restart:
            gate.detach()
            gate = bdi.resume("run.db")
        state = run(graph_with(gate, shop.functions(), turn, saver=saver), Command(resume=answer))
    assert shop.made == [name for name, _ in turn[:3]]
    assert results(state)[3:] == [
        ("error", "modify_user_address was refused: rejected: wrong city")
    ]
    assert gate.pending == [] and gate.holds('order("#W1", o) and o.status = "cancelled"')
    gate.close()
    assert bdi.replay("run.db").divergence is None


def test_only_the_run_approves_and_an_edit_is_confirmed_again(run):
    paid = []

    def pay(amount: float):
        """Pay."""
        paid.append(amount)

    policy = "agent A { action pay(amount: Float) needs confirmation needs approval if true }"
    gate = bdi.loads(policy).start()
    graph, yes = graph_with(gate, [pay], [("pay", {"amount": 500})]), Command(resume=True)
    run(graph, BEGIN), run(graph, yes)
    asked = question(run(graph, yes))
    assert (asked["awaits"], paid) == ("approval", [])
    gate.approve(asked["id"], args=[50], who="boss")
    asked = question(run(graph, yes))
    assert (asked["awaits"], asked["args"], paid) == ("confirmation", {"amount": 50}, [])
    assert "__interrupt__" not in run(graph, yes) and paid == [50]


def test_a_call_that_was_under_way_at_a_crash_is_in_doubt():
    made = []

    def pay():
        """Pay."""
        made.append(1)

    gate = bdi.loads("agent A { action pay }").start("run.db")
    gate.attempt("pay")
    gate.detach()
    with bdi.resume("run.db") as gate:
        state = graph_with(gate, [pay], [("pay", {})]).invoke(BEGIN, THREAD)
    assert (results(state), made) == ([("error", "pay failed: in doubt")], [])


def test_injected_state_commands_and_wrong_results(run):
    @tool
    def count(state: Annotated[dict, InjectedState], id: Annotated[str, InjectedToolCallId]):
        """Count the messages."""
        answer = ToolMessage(str(len(state["messages"])), tool_call_id=id)
        return Command(update={"messages": [answer]})

    def guess():
        """Give no number."""
        return "many"

    policy = "agent A { belief n(x: Int) action count : Int gives n(result) action guess : Int }"
    gate = bdi.loads(policy).start()
    graph = graph_with(lambda config: gate, [count, guess], [("count", {}), ("guess", {})])
    counted, guessed = results(run(graph, BEGIN))
    assert counted == ("success", "2") and gate.holds("n(2)")
    assert guessed[0] == "error" and "must be Int" in guessed[1]
