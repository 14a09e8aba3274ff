import pytest

import bdi
from tests.journal.support import one_plan, texts


def weighing():
    return one_plan(
        ':= w <- do weigh("c1") ; w -> got', "action weigh(c: String) : Float  output got: Float"
    )


def raising(error):
    def act(*_):
        raise error

    return act


def test_a_result_is_fed_back_before_the_step_returns():
    assert weighing().start(actions={"weigh": len}).step(at=0).outputs == [("got", 2.0)]


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (raising(OSError("jammed")), "jammed"),
        (raising(TimeoutError()), "TimeoutError"),
        (raising(KeyError("c1")), "KeyError: 'c1'"),
        (raising(ValueError("half \ud800")), "half ?"),
        (lambda _: "heavy", 'the result of weigh must be Float, not "heavy"'),
        (lambda _: None, "the result of weigh must be Float, not nothing"),
        (lambda _: float("nan"), "the result of weigh must be Float, not nan"),
    ],
)
def test_a_bad_action_fails_its_plan_and_not_the_agent(tmp_path, action, reason):
    with weighing().start(tmp_path / "run.db", actions={"weigh": action}) as agent:
        assert [r.reason for r in agent.step().records if r.kind == "fail"] == [reason]
        assert not agent.step(at=1).ended
    assert bdi.replay(agent.journal).ok


def test_secrets_of_the_environment_never_reach_the_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("SCALE_API_KEY", "sk-12/34-abcdef")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:hunter2x@db/x")
    leak = "sk-12/34-abcdef sk-12%2F34-abcdef hunter2x https://u:open-sesame@h/ " + "." * 60
    for n, action in enumerate([raising(OSError(leak)), lambda _: leak]):
        seen = []
        host = {"actions": {"weigh": action}, "on_record": seen.append}
        with pytest.raises(OSError), weighing().start(tmp_path / f"{n}.db", **host) as agent:
            agent.step()
            raise OSError(leak)
        with bdi.Journal(agent.journal) as journal:
            stored = repr(list(journal.steps()))
        assert "[redacted]" in stored
        assert not any(secret in stored for secret in ("abcdef", "hunter2x", "sesame"))


def test_results_come_at_the_time_of_their_calls():
    program = one_plan(":= wait 1s ; do ping ; P", "action ping timeout 500ms")
    step = program.start(actions={"ping": lambda: "ignored"}).step(at=3.5)
    assert [(r.at, r.error) for r in step.records if r.kind == "result"] == [
        (1, None), (2, None), (3, None)
    ]  # fmt: skip


def test_each_call_has_a_key_of_its_own():
    keys = []
    program = one_plan(":= do ping ; do ping", "action ping")
    for _ in range(2):
        program.start(actions={"ping": lambda: keys.append(bdi.current_call().key)}).step()
    assert len(set(keys)) == 4
    with pytest.raises(RuntimeError, match="only inside an action"):
        bdi.current_call()


def test_an_action_may_look_at_its_agent_but_not_step_it():
    def weigh(_):
        assert agent.status == "running"
        agent.step(at=5)

    agent = weighing().start(actions={"weigh": weigh})
    assert "in the middle of a step" in texts(agent.step().records, "fail")[0]
    assert agent.now == 0


def test_a_call_with_no_function_waits_for_a_reply():
    agent = weighing().start()
    agent.step()
    with pytest.raises(bdi.InputError):
        agent.reply("weigh", "heavy")
    assert agent.reply(("weigh", ["c1"]), 12.5).outputs == [("got", 12.5)]


async def slow(_):
    return 1.0


@pytest.mark.parametrize(
    ("actions", "words"),
    [({"wiegh": len}, "no action 'wiegh'"), ({"weigh": 3}, "must be a function"),
     ({"weigh": slow}, "async"), ([len], "must be a dict")],
)  # fmt: skip
def test_mistakes_in_the_actions_are_named_at_the_start(actions, words):
    with pytest.raises(bdi.InputError, match=words):
        weighing().start(actions=actions)
