"""Upgrading to the same program, written another way, changes nothing in what follows."""

import re

import pytest

import bdi
from bdi.core import snapshot
from bdi.core.upgrading.moving import unknown_parts
from bdi.events import parse_line
from bdi.hosts.player import Player
from tests.traces.test_traces import cases

IDLE = "belief never_sensed  law never_sensed => never_derived  plan NeverRun := wait 1s"


def reformatted(text):
    spread = re.sub(r"(?m)^( *)(?=\S)", r"-- moved\n\n\1\1", text)
    return "-- the same\n" + spread.replace(" := ", " ≔ ")


def with_more(text):
    """The upgrade then takes its long way, and every number in the compiled code moves."""
    return re.sub(r"(?m)^(agent [^{]*\{)", rf"\1 {IDLE}\n", text)


def trace(program, events, upgrade=None, before=()):
    seen = []
    agent = bdi.loads(program).start(wait_for_answers=True, on_record=seen.append)
    player = Player(agent, pytest.fail)
    for number, line in enumerate(events.splitlines()):
        if number in before and agent.ending is None:
            agent.upgrade(upgrade)
        player.play(parse_line(line, agent.run.now), "events", number)
    assert list(unknown_parts(snapshot(agent.run))) == [], "say how an upgrade carries this"
    return [(r.micros, r.agent, r.text) for r in seen if r.kind != "upgrade"]


@pytest.mark.parametrize(("program", "events", "_"), list(cases()))
def test_an_upgrade_to_the_same_program_changes_nothing(program, events, _):
    expected, places = trace(program, events), range(len(events.splitlines()))
    same = bdi.loads(reformatted(program))
    for before in (*([place] for place in places), places):
        assert trace(program, events, same, before) == expected, before
    if not re.search(r"reconsider (bold|every)|budget .*cycles", program):  # these look up afresh
        assert trace(program, events, bdi.loads(with_more(program)), places) == expected
