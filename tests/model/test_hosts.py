import json
import sys

import pytest

import bdi
from bdi.models import ModelError, export_exchanges, from_journal, resolve
from tests.model.server import fails, hangs, says
from tests.model.support import GUESS, Session, crowd, duty, jobs, program, pumps

BELT = """
theory Any { def guess(value: Int) }
agent Line {
  belief guess(value: Int) belief alarm
  output belt: Bool
  prompt Guess { text "Guess." answer guess judged by Any }
  commit single_minded
  desire Known  intend Think for Known when true
  desire Moving  intend Convey for Moving when true
  plan Think := _ <- ask Guess
  plan Convey := (true -> belt ; STOP) interrupt (await alarm ; false -> belt ; STOP)
}
"""


def test_an_interrupt_fires_in_its_step_while_the_model_keeps_another_plan_waiting(server):
    server.script[:] = [hangs]
    with program(BELT).start(model=resolve("small", server.url)) as agent:
        agent.step(at=0)
        server.wait_for(1)
        assert agent.step(at=30, sense=["alarm"]).outputs == [("belt", False)]
        assert [ask.name for ask in agent.run.asks.values()] == ["Guess"]


def test_an_answer_is_taken_by_a_later_step_without_waiting():
    with program(BELT).start(model=lambda question: GUESS) as agent:
        assert "verdict" not in [record.kind for record in agent.step(at=0).records]
        scan = 0
        while not agent.holds("guess(1)"):
            scan += 1
            agent.step(at=scan)
            assert scan < 1_000_000


def test_a_function_is_shown_the_question_as_text_and_in_parts():
    seen = []
    session = Session(crowd(), jobs(7), model=lambda question: seen.append(question) or GUESS)
    (question,) = seen
    assert "Guess 7." in question
    assert question.messages[-1] == {"role": "user", "content": "Guess 7."}
    assert (question.prompt, question.args, question.schema["required"]) == (
        "Guess",
        (7,),
        ["guess"],
    )
    assert session.verdicts == ["sound"]


def test_a_function_may_be_async():
    async def model(question):
        return json.dumps(duty())

    assert Session(pumps(), model=model).verdicts == ["sound"]


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (None, "no model is set"),
        (lambda question: 1 / 0, "division by zero"),
        (lambda question: sys.exit("bye"), "bye"),
        (lambda question: next(iter(())), "StopIteration"),
        (lambda question: None, "no answer"),
        (lambda question: 42, "a str or a dict"),
    ],
)
def test_no_model_or_a_failing_one_is_unavailable(model, why):
    session = Session(pumps(), model=model)
    assert session.verdicts == ["unavailable"]
    assert why in session.outputs["why"]


@pytest.fixture
def recorded(server, tmp_path):
    server.script[:] = says(duty(2000)), fails(503), says(duty())
    session = Session(pumps(3), model=resolve("small", server.url), journal=tmp_path / "run.db")
    session.agent.detach()
    return session


def test_replay_and_reuse_call_nothing(recorded, server):
    journal = recorded.agent.journal
    assert bdi.replay(journal).ok
    again = Session(pumps(3), model=from_journal(journal))
    assert [r.text for r in again.records] == [r.text for r in recorded.records]
    assert again.last("response").model == "recorded:small"
    assert len(server.requests) == 3


def test_reused_answers_are_judged_afresh_until_none_is_left(recorded):
    stricter = pumps(3).checked.sources["<text>"].replace("1450", "1000")
    again = Session(stricter, model=from_journal(recorded.agent.journal))
    assert again.verdicts == ["gaps", "gaps", "unavailable"]
    assert again.outputs["why"] == "no recorded answer is left for Duty"


def test_a_new_request_goes_to_the_fallback(recorded):
    model = from_journal(recorded.agent.journal, fallback=lambda question: GUESS)
    assert Session(pumps(3), model=model).last("response").model == "recorded:small"
    assert Session(crowd(), jobs(1), model=model).verdicts == ["sound"]


def test_a_journal_without_answers_is_refused(tmp_path):
    Session(crowd(), journal=tmp_path / "run.db").agent.close()
    with pytest.raises(ModelError, match="holds no answers"):
        from_journal(tmp_path / "run.db")


def test_exchanges_are_written_as_files(recorded, tmp_path):
    folder = tmp_path / "exchanges"
    assert export_exchanges(recorded.agent.journal, folder) == 2
    first, second = [json.loads(path.read_text()) for path in sorted(folder.iterdir())]
    assert first["corrections"][0]["cite"] == "Data sheet 2"
    assert second["messages"][-2] == {"role": "assistant", "content": json.dumps(duty(2000))}
    assert [response["tokens_in"] for response in second["responses"]] == [0, 70]
    assert second["verdicts"][0]["verdict"] == "sound"

    (folder / "0001-Duty.json").write_text("mine")
    with pytest.raises(bdi.InputError, match="there already"):
        export_exchanges(recorded.agent.journal, folder)
    assert (folder / "0001-Duty.json").read_text() == "mine"
