import os
import signal

import pytest

import bdi
from tests.journal.support import (
    DESK,
    ECHO,
    desk_journal,
    echo_journal,
    folder_contents,
    load,
    one_plan,
    python,
    texts,
    trace,
)


class Crash(BaseException):
    pass


def crash_in_action(program, path, name):
    """Stop the way a killed process does: the call is on disk, and its result is not."""
    keys = []

    def act():
        keys.append(bdi.current_call().key)
        raise Crash

    agent = program.start(path, actions={name: act})
    with pytest.raises(Crash):
        agent.step()
    agent.detach()
    return keys[0]


def test_a_resumed_run_goes_on_and_shows_only_what_is_new(path):
    seen = []
    agent = bdi.resume(echo_journal(path, 3), on_record=seen.append)
    assert (seen, agent.now, agent.outputs) == ([], 2.0, {"count": 3})
    assert agent.step(send=[("parts", 1)]).outputs == [("count", 4)]
    agent.detach()
    with pytest.raises(bdi.InputError, match="detached"):
        agent.step(at=9)


def test_a_call_in_doubt_fails_and_is_not_run_again(path):
    crash_in_action(one_plan(":= do pay", "action pay"), path, "pay")
    with bdi.resume(path, actions={"pay": lambda: pytest.fail("paid twice")}) as agent:
        assert texts(agent.step().records, "fail") == ["fail P for G (in doubt)"]


def test_an_idempotent_call_is_sent_again_under_the_same_key(path):
    key = crash_in_action(one_plan(":= do look", "action look idempotent"), path, "look")
    calls = []
    bdi.resume(path, actions={"look": lambda: calls.append(bdi.current_call())}).close()
    assert [(call.key, call.resent) for call in calls] == [(key, True)]
    assert texts(trace(path), "call", "done") == ["call look", "done P for G"]


def test_a_call_that_no_host_had_is_not_in_doubt(path):
    agent = one_plan(":= do pay", "action pay").start(path)
    agent.step()
    agent.detach()
    bdi.resume(path).detach()
    paid = []
    bdi.resume(path, actions={"pay": lambda: paid.append(bdi.current_call().resent)}).close()
    assert paid == [False]


def test_two_processes_resume_one_journal_and_one_gets_it(path):
    desk_journal(path, "A")
    bdi.approve(path, "refund")
    code = """
        print("ready"); input()
        try:
            agent = bdi.resume(sys.argv[1], actions={"refund": lambda *_: print("refunded")})
            input()
        except bdi.JournalError as error:
            print(error.problem)
    """
    rivals = [python(code, path) for _ in range(2)]
    assert [rival.stdout.readline() for rival in rivals] == ["ready\n"] * 2
    for rival in rivals:
        print(file=rival.stdin, flush=True)
    assert sorted(rival.stdout.readline() for rival in rivals) == ["busy\n", "refunded\n"]
    assert bdi.status(path).live
    for rival in rivals:
        rival.kill()
        rival.communicate()
    assert not bdi.status(path).live
    bdi.resume(path).detach()


def test_the_lock_dies_with_its_process_though_a_forked_child_lives(path):
    code = """
        agent = load(ECHO).start(sys.argv[1])
        if os.fork() == 0:
            print("forked"); sys.stdin.read(); os._exit(0)
        os.kill(os.getpid(), 9)
    """
    parent = python(code, path)
    assert parent.stdout.readline() == "forked\n" and parent.wait() == -signal.SIGKILL
    bdi.resume(path).detach()
    parent.communicate()


def test_a_symbolic_link_does_not_get_round_the_lock(path):
    link = path.with_name("link.db")
    os.symlink(path, link)
    with load(ECHO).start(path), pytest.raises(bdi.JournalError, match=f"process {os.getpid()}"):
        bdi.resume(link)


def test_a_changed_program_is_not_resumed_silently(path):
    file = path.with_name("echo.bdi")
    file.write_text(ECHO)
    bdi.load(file).start(path).detach()

    file.write_text(
        "-- only a comment\n" + ECHO.replace(" ; ", "\n ; ").replace(":=", "≔"), "utf-8"
    )
    bdi.resume(path, on_warning=pytest.fail).detach()
    bdi.resume(path, program=file).detach()

    file.write_text(ECHO.replace("n + p", "n - p"))
    with pytest.raises(bdi.JournalError, match="program has changed"):
        bdi.resume(path, program=bdi.load(file))
    with pytest.warns(UserWarning, match="echo.bdi has changed"), bdi.resume(path) as agent:
        assert agent.step(send=[("parts", 1)]).outputs == [("count", 1)]


def test_an_ended_run_is_left_as_it_is(path):
    load(ECHO).start(path).close("finished")
    before = folder_contents(path.parent)
    with bdi.resume(path) as agent, pytest.raises(bdi.InputError, match=r"ended \(finished\)"):
        agent.step(at=1)
    assert folder_contents(path.parent) == before


def test_a_deadline_that_passed_while_down_fires_on_resume(path, let_pass):
    desk_journal(path, "A", clock="real")
    let_pass(3 * 3600)
    with pytest.raises(bdi.InputError, match="too late"):
        bdi.approve(path, "refund")
    with bdi.resume(path, clock="real") as agent:
        assert agent.holds('escalated("A", "timeout")')
    assert [round(r.at, -2) for r in trace(path) if r.kind == "decide"] == [3 * 3600]


def test_an_approval_in_time_is_carried_out_however_late_the_resume(path, let_pass):
    source = DESK.replace("within 2h", "within 2h timeout 5s")
    desk_journal(path, "A", source=source, clock="real")
    refunded = []
    let_pass(3600)
    bdi.approve(path, "refund")
    let_pass(5400)
    bdi.tell(path, ("claim", "B"))
    with bdi.resume(
        path, clock="real", actions={"refund": lambda o, _: refunded.append(o)}
    ) as agent:
        assert refunded == ["A"] and not agent.holds("escalated(_, _)")
    assert [round(r.at, -1) for r in trace(path) if r.kind == "decide"] == [3600]


def test_the_budget_spent_survives_a_resume(path):
    program = one_plan(":= do ping ; wait 1s ; P", "action ping  budget calls 3")
    pings = []
    host = {"actions": {"ping": lambda: pings.append(1)}}
    agent = program.start(path, **host)
    agent.step(at=1.5)
    agent.detach()
    assert bdi.status(path).spent["calls"] == 2
    assert bdi.resume(path, **host).step(at=60).ended and len(pings) == 3
    state = bdi.status(path)
    assert (state.status, state.fault) == ("ended", True) and "3 calls" in state.reason
    assert not list(bdi.export_feedback(path))[-1]["kept"]


def test_a_run_stopped_while_ending_ends_on_resume(path):
    program = one_plan("{ body := STOP  on abort := do park }", "action park  output v: Int safe 0")

    def park():
        raise KeyboardInterrupt

    agent = program.start(path, actions={"park": park})
    agent.step()
    with pytest.raises(KeyboardInterrupt):
        agent.close()
    assert not agent.ended and bdi.status(path).status != "ended"
    outputs = []
    assert bdi.resume(path, on_output=lambda *output: outputs.append(output)).ended
    assert outputs == [("v", 0)]
