"""What an action declares, and how the checker, plans, models and the tools take it."""

import json

import pytest

import bdi
from bdi.commands.lsp.meaning import definitions
from bdi.journal import Journal
from bdi.tools.view.recording import record
from bdi.tools.why.explainer import Explainer
from experts.judging.tools import describe_tool
from tests.cli.shell import bdi as command
from tests.editors.test_meaning import at
from tests.guard.support import PROGRAM, SHOP, agent_of, informed


def test_an_action_describes_itself_as_a_tool():
    action = PROGRAM.unit.agents[0].actions["get_order"]
    name, description, schema = describe_tool(action)
    assert (name, description) == ("get_order", "Look an order up.")
    assert schema["properties"]["order_id"] == {"type": "string", "description": "Such as #W1."}
    assert schema["required"] == ["order_id"]
    assert describe_tool(action, strict=True).parameters["required"] == ["order_id", "hint"]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
def test_requirements_share_their_variables(order):
    clauses = ['paid(id, p) because "unpaid"', 'n <= p because "too much"', "n > 0"]
    requires = " ".join(f"requires {clauses[i]}" for i in order)
    agent = agent_of(f"belief paid(id: String, p: Int) action a(id: String, n: Int) {requires}")
    agent.step(sense=[("paid", "x", 5)])
    assert agent.attempt("a", ["x", 6]).reasons == ["too much"]
    assert set(agent.attempt("a", ["y", 0]).reasons) == {"unpaid", "n > 0 is false (0 > 0)"}
    assert agent.attempt("a", ["x", 5]).awaits == "result"


def test_a_reason_does_not_weaken_a_guard_that_joins_two_requirements():
    agent = agent_of(
        """belief owner(id: String, u: String) belief user(u: String)
        fact owner("x", "bob"), user("ada")
        action a(id: String) requires owner(id, u) because "unknown" requires user(u) because "no"
        """
    )
    assert agent.attempt("a", ["x"]).reasons == ["no"]


def test_a_requirement_with_no_value_fails_with_its_reason():
    agent = agent_of('action a(n: Int, xs: [Int]) requires 1 / n > xs[0] because "no"')
    assert [agent.attempt("a", args).reasons for args in ([0, [1]], [1, []])] == [["no"]] * 2


@pytest.mark.parametrize(
    ("reason", "told"), [("", "refused"), ('because "no" cite "R1"', "refused: no (R1)")]
)
def test_a_plan_is_told_the_reasons_that_were_written(reason, told):
    agent = agent_of(
        f"""action a requires false {reason} output said: String
        commit blind desire G intend P for G when true
        plan P := try {{ do a }} else why {{ why -> said }}"""
    )
    assert agent.step().outputs == [("said", told)]


def test_a_plan_sees_what_its_call_gave():
    agent = agent_of(
        """belief item(n: Int) action fetch : [Int] gives item(n) when n in result output total: Int
        commit blind desire G intend P for G when true
        plan P := do fetch ; if called fetch { sum(n | item(n)) -> total }""",
        actions={"fetch": lambda: [1, 2]},
    )
    assert agent.step().outputs == [("total", 3)]


def test_a_fact_that_cannot_be_given_is_an_error_and_the_others_stand():
    agent = agent_of(
        """belief small(n: Int in 0..5) belief first(n: Int) belief size(n: Int)
        action a(n: Int) : [Int] gives small(n), first(result[0]), size(length(result))"""
    )
    step = agent.reply(agent.attempt("a", [9]).id, [])
    texts = [record.text.partition(" (")[0] for record in step.records[1:-1]]
    assert texts == ["error in gives small of a", "error in gives first of a", "+size(0)"]


def test_a_tool_loop_is_shown_descriptions_and_told_the_reasons():
    agent = bdi.loads(
        """theory Any {} agent A { belief done
        action a(n: Int "How many.") about "Does it." requires n < 2 because "too many" cite "R1"
        prompt Q { text "?" answer done tools a judged by Any }
        commit blind desire G intend P for G when true plan P := ask Q }"""
    ).start(wait_for_answers=True)
    (ask,) = [record for record in agent.step().records if record.kind == "ask"]
    assert "Does it. n: How many." in str(ask.messages)
    step = agent.answer("Q", json.dumps({"tool": "a", "args": {"n": 3}}))
    assert any("too many (R1)" in str(r.fields) for r in step.records if r.kind == "observation")


def test_only_what_is_read_is_remembered_and_no_host_can_write_it():
    agent = informed([])
    agent.attempt("tip", [1])
    assert agent.query("called tip(n)") == [{"n": 1}]
    with pytest.raises(bdi.InputError, match="the calls of `login` are not remembered"):
        agent.holds("called login(_)")
    with pytest.raises(bdi.InputError, match="is not a belief"):
        agent.step(sense=[("called tip", 1, 7)])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('action a because "x"', "`because` is out of place"),
        ('action a requires true because "x" because "y"', "`because` is out of place"),
        ("action a requires true when true", "`when` is out of place"),
        ('belief b(n: Int "doc")', "only an action's parameter can have a description"),
        ("action a : Int gives b(result)", "unknown belief"),
        ("belief b(n: Int) action a gives b(result)", "result"),
        ("belief b(n: Int) action a : String gives b(result)", "must be an Int"),
        ("belief b(n: Int) action a(result: Int) : Int gives b(result)", "rename the parameter"),
        ("law l = true => b action a gives b", "cannot be given by an action"),
        ("action a requires called b", "unknown action"),
        ("action a(n: Int) requires called a", "takes 1 argument"),
        ('action a about "x" about "y"', "given twice"),
    ],
)
def test_the_checker_says_what_is_wrong(body, message):
    with pytest.raises(bdi.ProgramError, match=message):
        agent_of(body)


def test_a_models_belief_cannot_reach_a_guard_through_gives():
    with pytest.raises(bdi.ProgramError, match="which a model can influence"):
        bdi.loads(
            """theory Any {} agent A { belief guess(n: Int) belief known(n: Int)
            prompt Q { text "?" answer guess(_) judged by Any }
            action a gives known(n) when guess(n)  action b requires known(1) }"""
        )


def test_the_new_words_are_still_names():
    agent = agent_of(
        """belief called(n: Int) belief gives belief about belief closes belief confirmation
        fact called(1), gives, about, closes, confirmation
        action a(result: Int) requires called(result) and gives and about and closes idempotent"""
    )
    assert agent.attempt("a", [1]).awaits == "result"


def test_why_the_viewer_and_the_graph_follow_a_guard(tmp_path):
    path = tmp_path / "run.db"
    with informed([], journal=path) as agent:
        agent.approve(agent.attempt("refund", [100, ["pen"]]).id)
        assert "from action:refund" in str(agent.why("called refund(_, _)"))
        assert "no such call was let through" in str(agent.why("called tip(_)"))
        agent.attempt("refund", [250, ["ink"]])
        agent.attempt("refund", ["x"])
        agent.attempt("no (such", [])
    said = command("why", str(path), "refund").out
    assert "at most 300 in all" in said
    assert "it needs confirmation" in said
    with Journal(path) as journal:
        relations = {r["name"]: r for r in record(journal, Explainer)["agents"][0]["relations"]}
    assert relations["called refund"]["spans"]["0"] == ["100.0"]
    (tmp_path / "shop.bdi").write_text(SHOP)
    assert "gives" in command("graph", str(tmp_path / "shop.bdi")).out


@pytest.mark.parametrize(
    ("marked", "kind"), [("called ‸tip", "action"), ("gives ‸customer", "belief")]
)
def test_an_editor_finds_what_called_and_gives_name(marked, kind):
    (symbol,) = definitions(*at(SHOP.replace(marked.replace("‸", ""), marked, 1)))
    assert (symbol.kind, symbol.name) == (kind, marked.partition("‸")[2])


def test_the_commands_leave_a_guard_waiting_and_take_the_confirmation(tmp_path):
    (tmp_path / "shop.bdi").write_text(SHOP)
    (tmp_path / "try.events").write_text("attempt refund(5)\n")
    program, events, path = (str(tmp_path / name) for name in ("shop.bdi", "try.events", "run.db"))
    said = command("run", program, "--events", events, "--journal", path, "--real-time").out
    assert "#1 needs confirmation" in said
    assert bdi.status(path).status == "awaiting a person"
    command("approve", path)
    with bdi.resume(path, actions={"refund": lambda amount, items: None}) as agent:
        assert agent.outcome(1).status == "done"
