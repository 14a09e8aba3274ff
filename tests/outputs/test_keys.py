import anyio
import pytest

import bdi
import bdi.live
from bdi.protocol.inputs import BindOutputs
from bdi.storage.events.json_lines import format_json_line, parse_json_line
from tests.outputs.support import errors, start, texts

VALVES = """
  belief want(tag: String)   belief rogue
  output steam: Float safe 0
  output note: String
  output valve(tag: String): Bool safe false
  desire Open(t: String) while want(t)
  intend Hold(t) for Open(t) when true uses valve(t)
  plan Hold(t: String) := true -> valve(t) ; STOP
  desire Meddle while rogue
  intend Meddling for Meddle when true
  plan Meddling := false -> valve("inlet") ; true -> valve("vent") ; STOP
"""
INLET, DRAIN, VENT = ("valve", "inlet"), ("valve", "drain"), ("valve", "vent")


def test_a_key_is_named_in_records_steps_and_callbacks():
    seen = []
    agent = start(VALVES, on_output=lambda name, value: seen.append((name, value)))
    step = agent.step(at=0, sense=[("want", "inlet")])
    assert texts(step, "output") == ['output valve("inlet") true']
    assert step.outputs == seen == [(INLET, True)]
    assert agent.outputs == {INLET: True}


def test_each_key_has_its_own_guard_and_safe_value():
    agent = start(VALVES)
    agent.step(at=0, sense=[("want", "inlet"), ("want", "drain")])
    step = agent.step(at=1, sense=["rogue"])
    assert step.outputs == [(VENT, True)]
    assert 'Hold("inlet") holds valve("inlet")' in texts(step, "refuse")[0]
    assert agent.step(at=2, retract=[("want", "drain")]).outputs == [(DRAIN, False)]
    assert agent.close().image == {"steam": 0.0, INLET: False, DRAIN: False, VENT: False}


def test_the_image_of_a_step_stays_as_it_was():
    agent = start(VALVES, bound_outputs=[DRAIN, "steam"])
    first = agent.step(at=0)
    second = agent.step(at=1, sense=[("want", "inlet")])
    assert (DRAIN, False) in agent.close().outputs
    assert first.image == {"steam": 0.0, DRAIN: False}
    assert second.image == {"steam": 0.0, DRAIN: False, INLET: True}
    assert agent.image[INLET] is False


@pytest.mark.parametrize("keep_steps", [None, 0])
def test_bound_and_written_keys_outlast_a_resume(tmp_path, keep_steps):
    journal = tmp_path / "run.journal"
    agent = start(VALVES, journal=journal, bound_outputs=[DRAIN], keep_steps=keep_steps)
    agent.step(at=0, sense=[("want", "inlet")])
    agent.detach()
    agent = bdi.resume(journal, bound_outputs=[VENT, DRAIN])
    assert agent.image == {"steam": 0.0, INLET: True, DRAIN: False, VENT: False}
    assert agent.close().outputs[-3:] == [(DRAIN, False), (INLET, False), (VENT, False)]


def test_a_live_agent_has_an_image(tmp_path):
    async def main():
        program = bdi.loads(f"agent Unit {{ commit open_minded {VALVES} }}")
        async with bdi.live.start(program, tmp_path / "j", bound_outputs=[DRAIN]) as agent:
            step = await agent.step(sense=[("want", "inlet")])
            assert step.image == agent.image == {"steam": 0.0, INLET: True, DRAIN: False}

    anyio.run(main)


def test_a_binding_can_be_written_in_an_events_file():
    line = format_json_line(BindOutputs(0, (DRAIN,)))
    agent = start(VALVES)
    agent.feed(parse_json_line(line, 0))
    assert agent.image[DRAIN] is False


@pytest.mark.parametrize(
    ("name", "message"),
    [(("valv", "a"), "did you mean valve"), ("valve", "takes 1 value"), (("valve", 1), "tag of")],
)
def test_a_bad_binding_is_refused_before_a_journal_is_made(tmp_path, name, message):
    with pytest.raises(bdi.InputError, match=message):
        start(VALVES, journal=tmp_path / "j", bound_outputs=[name])
    assert not (tmp_path / "j").exists()


def test_a_key_past_the_limit_fails_the_plan():
    agent = start("""
      output lamp(n: Int): Bool safe false
      desire Lit   intend Light(0) for Lit when true
      plan Light(n: Int) := true -> lamp(n) ; Light(n + 1)
    """)
    assert "lamp has 10,000 keys" in texts(agent.step(at=0), "fail")[0]
    assert len(agent.image) == 10_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plan P := true -> valve", "`valve` takes 1 argument"),
        ("plan P := true -> valve(3)", "`tag` of `valve`"),
        ('plan P := 1 -> steam("a")', "write just `steam`"),
        ("plan P := Q(valve)  plan Q(c: chan Bool) := true -> c", "has keys"),
        ('intend Hold("a") for Meddle when true uses valve', "`valve` takes 1 argument"),
        ("output bank(k: [Int]): Int", "a key of `bank` cannot be"),
    ],
)
def test_misuse_of_keys_is_an_error(text, message):
    assert message in errors(VALVES + text)
