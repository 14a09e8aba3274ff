import json

import anyio
import pytest

import bdi
from bdi import live
from tests.conversations.support import Talk, calls, shop, source

PENDING = 'say "cancel W1"', 'answer Support calls look("W1"), cancel("W1")', 'reply look "pending"'


def test_a_turn_with_a_confirmed_call():
    talk = Talk()('sense customer("Ann")', *PENDING)
    assert talk.statuses == ["done", "pending"]
    talk('say "yes, I confirm"')
    assert talk.texts("call") == ['call look("W1")']
    assert talk.agent.conversations[0]["waiting"] == ["yes, I confirm"]
    talk("approve cancel", "reply cancel 30")
    assert talk.results == ["pending", "30"]
    assert 'customer(name="Ann")' in talk.request.messages[0][1]
    talk('answer Support "Done."')
    assert talk.texts("said") == ['said "Done."']
    assert talk.sent[-2:] == [("assistant", "Done."), ("user", "yes, I confirm")]
    talk("hang up")
    assert talk.ended == ["closed"]
    assert not talk.agent.run.asks


def test_every_call_gets_one_result_whatever_comes_of_it():
    talk = Talk()(*PENDING, 'reject cancel "no"')
    talk('answer Support calls cancel("W2"), fly(1), look(1, 2), poll, note("a"), note("a")')
    talk("at 6s", "reply note")
    assert talk.statuses == ["done", *["refused"] * 4, "failed", "done", "refused"]
    rejected, unmet, unknown, _, late, _, repeat = talk.results[1:]
    assert rejected == "rejected: no"
    assert "only a pending order" in unmet and "Policy 3" in unmet
    assert "no such tool" in unknown and late.startswith("failed: timeout") and "repeats" in repeat


def test_a_call_may_be_repeated_in_a_later_turn_or_if_it_polls():
    talk = Talk(actions={"look": lambda id: "new", "poll": lambda: 1})
    for _ in range(2):
        talk('say "well?"', 'answer Support calls look("W1"), poll, poll', 'answer Support "No."')
    assert talk.statuses == ["done"] * 6


@pytest.mark.parametrize("arguments", [{}, "{}", '"{}"', "", " ", "null", []])
def test_arguments_in_any_form_give_the_same_call(arguments):
    talk = Talk()('say "hi"').answer(calls=[{"name": "poll", "arguments": arguments}])
    assert talk.texts("call") == ["call poll"]


@pytest.mark.parametrize("arguments", ['{"id": "W', "[" * 5000, '{"id": NaN}', "7", '{"x": 1}'])
def test_broken_arguments_go_back_as_an_object(arguments):
    talk = Talk()('say "hi"').answer(calls=[{"name": "look", "arguments": arguments}])
    assert talk.results[0].startswith("refused: ")
    written = talk.request.chat.messages[1].calls[0][2]
    assert isinstance(json.loads(written, parse_constant=pytest.fail), dict)


def test_equal_missing_and_unfit_ids_become_distinct():
    talk = Talk(actions={"poll": lambda: 1})('say "hi"')
    for _ in range(2):
        talk.answer(calls=[[id, "poll", ""] for id in ("a", "a", "", "no good", "x" * 41)])
    ids = [call[0] for m in talk.request.chat.messages if m.role == "tool" for call in m.calls]
    assert ids[0] == "a" and len(set(ids)) == 10
    assert all(len(id) <= 40 and id.isidentifier() for id in ids)


def test_a_refused_reply_goes_back_and_is_never_shown():
    talk = Talk(shop("judged by Manners"))('say "hi"', 'answer Support "I guarantee it."')
    assert "promise nothing (Style 2)" in talk.sent[-1][1]
    talk('answer Support "W1 is cancelled."')
    assert [text for role, text in talk.sent if role == "assistant"] == ["W1 is cancelled."]
    talk('answer Support "I guarantee" calls look("W1"), cancel("W1")', 'reply look "pending"')
    talk("approve cancel", "reply cancel 30", 'answer Support "W1 is cancelled."', 'say "ok"')
    assert talk.said == ["W1 is cancelled."]
    assert "guarantee" not in str(talk.sent)
    shown = [m["shown"] for m in talk.agent.conversations[0]["messages"] if "shown" in m]
    assert shown == [False, False, False, True]


def test_reasoning_and_what_was_cut_short_are_neither_shown_nor_run():
    talk = Talk()('say "hi"').answer("<think>never closed")
    talk.answer("Half a", truncated=True, calls=[["a", "poll", ""]])
    talk.answer("<think>hm</think> Hello.")
    assert talk.said == ["Hello."] and not talk.all("call")


def test_steps_count_within_one_turn():
    talk = Talk(shop("steps 2"), actions={"poll": lambda: 1})
    talk(*['say "hi"', "answer Support calls poll", 'answer Support "Yes."'] * 2)
    assert talk.ended == []
    talk('say "hi"', "answer Support calls poll", "answer Support calls poll")
    assert talk.ended == ["gaps"]


def test_a_tool_that_closes_ends_it_only_if_it_succeeds():
    talk = Talk()('say "hi"', "answer Support calls transfer", "reply transfer fails")
    talk("answer Support calls transfer, poll", "reply transfer")
    assert talk.ended == ["closed"]
    assert talk.statuses == ["failed", "done", "cancelled"]


def test_hanging_up_cancels_a_pending_call_and_waits_for_a_sent_one():
    talk = Talk()(*PENDING, "hang up")
    assert talk.ended == ["closed"] and not talk.agent.pending
    talk = Talk()(*PENDING[:2], "hang up")
    assert talk.ended == []
    talk(PENDING[2])
    assert talk.ended == ["closed"] and talk.statuses == ["done", "cancelled"]


def test_begun_again_it_keeps_its_transcript_unless_it_was_closed():
    talk = Talk(shop(after="Serve"))('say "one"', 'say "two"', "answer Support unavailable")
    assert talk.sent == [("user", "one"), ("user", "two")]
    talk('say "unheard"', "hang up", 'say "three"')
    assert talk.ended == ["unavailable", "closed"]
    assert talk.sent == [("user", "three")]


def test_an_abort_gives_each_call_its_result_and_loses_no_message():
    talk = Talk()(*PENDING[:2], 'say "hello?"', "sense gone", 'say "anyone?"', "retract gone")
    doubt, unrun = talk.results
    assert "may or may not" in doubt and unrun.startswith("not run")
    assert talk.sent[-1] == ("user", "hello?")
    assert talk.agent.conversations[0]["waiting"] == ["anyone?"]


def test_a_hang_up_between_conversations_keeps_the_next_user_apart():
    talk = Talk()('say "mine"', "sense gone", 'say "too"', "hang up", "retract gone", 'say "new"')
    assert talk.sent == [("user", "new")]


def test_nothing_is_said_asked_or_called_while_suspended():
    talk = Talk()('say "hi"', "sense busy", 'answer Support "Hello." calls poll', 'say "and"')
    assert talk.said == [] and not talk.all("call")
    talk("retract busy")
    assert talk.said == ["Hello."] and talk.texts("call") == ["call poll"]


def test_what_one_call_gives_can_stop_the_plan_before_the_next():
    stops = shop(more='suspend Served while status(_, "stolen") because "fraud"')
    talk = Talk(stops)('say "hi"', 'answer Support calls look("W1"), poll', 'reply look "stolen"')
    assert talk.texts("call") == ['call look("W1")']


def test_the_oldest_whole_turns_leave_the_window():
    talk = Talk(shop("window 60"), actions={"look": lambda id: "x" * 40})
    for n in range(9):
        talk(f'say "turn {n}"', f'answer Support calls look("W{n}")', 'answer Support "Fine."')
    talk('say "last"')
    assert talk.sent[0] == ("user", "turn 6") and len(talk.results) == 3
    assert talk.agent.conversations[0]["messages"][0]["in_window"] is False
    talk('answer Support "Yes."', f'say "{"long " * 99}"')
    assert len(talk.sent) == 1


def test_a_large_result_is_cut_and_can_be_read_on():
    talk = Talk(actions={"look": lambda id: "a" * 500_000 + "the end"})('say "hi"')
    assert "read_result" not in str(talk.request.chat.tools)
    talk.answer(calls=[["big", "look", '["W1"]']])
    assert len(talk.results[0]) < 17_000 and talk.request.chat.tools[-1].name == "read_result"
    talk('answer Support calls read_result("big", 500000), read_result("other", 0)')
    assert talk.results[1:] == ["the end", "refused: no result has that reference"]


def test_only_a_declared_budget_of_asks_ends_a_conversation():
    for budget, replies in (("", 120), ("budget asks 3", 3)):
        talk = Talk(shop(more=budget))
        while len(talk.said) < 120 and not talk('say "hi"').ended:
            talk('answer Support "Hello."')
        assert len(talk.said) == replies


def test_a_message_names_one_of_several_conversations():
    talk = Talk(
        bdi.loads("""agent Desk {
          conversation Chat(user: String) { text "Talk to {user}." }
          commit blind desire Open intend Both for Open when true
          plan Both := converse Chat("ann") || converse Chat("bo")
        }""")
    )
    talk('say Chat("bo") "hi"')
    assert talk.request.messages == (("system", "Talk to bo."),)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ('say " "', "must not be empty"),
        ("say hello there", "double quotes"),
        ('say Other "hi"', "is not a conversation"),
        ("hang", "expected `up`"),
        ('answer Support calls look("W1"', "expected `,` or `\\)`"),
    ],
)
def test_bad_lines(line, error):
    with pytest.raises(bdi.InputError, match=error):
        Talk()(line)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("converse Support", "ask Support", "is a conversation, not a prompt"),
        ("converse Support", "converse Suport", "Support"),
        ("given customer", "given customer answer busy", "cannot have `answer`"),
        ("given customer", "given customer window 0", "`window`"),
        ("given customer", 'given customer example "a" => "b"', "cannot have `example`"),
        ("words: String", "wörter: String", "providers refuse"),
    ],
)
def test_the_checker(old, new, error):
    with pytest.raises(bdi.ProgramError, match=error):
        bdi.loads(source().replace(old, new))


def test_a_model_on_the_live_host():
    def model(question):
        assert question.tools[0]["description"] == "Look an order up."
        last = question.messages[-1]
        return f"It is {last['content']}." if last["role"] == "tool" else calls(("look", ["W1"]))

    async def main():
        async with live.start(shop(), model=model, actions={"look": lambda id: "sent"}) as agent:
            records = agent.records()
            await agent.say("Where is W1?")
            with anyio.fail_after(30):
                return await anext(r.reply async for r in records if r.kind == "said")

    assert anyio.run(main) == "It is sent."
