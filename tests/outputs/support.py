import pytest

import bdi
from bdi.core import restore, snapshot
from bdi.protocol.encoding import decode, encode
from bdi.protocol.record import as_tuples
from tests.stamps import one_second


def texts(step, *kinds):
    return [record.text for record in step.records if not kinds or record.kind in kinds]


def start(body, **options):
    return bdi.loads(f"agent Unit {{ commit open_minded\n{body}\n}}").start(**options)


def errors(body):
    with pytest.raises(bdi.ProgramError) as caught:
        start(body)
    return str(caught.value)


@one_second
def play(text, *moves):
    """The steps of the moves. A run that is restored from a snapshot before each must agree."""
    program = bdi.loads(text if "agent " in text else f"agent Unit {{ commit open_minded {text} }}")
    plain, restored, steps = program.start(), program.start(), []
    for at, move in enumerate(moves):
        if plain.ended:
            break
        state, restored = snapshot(restored.run), program.start()
        restore(restored.run, as_tuples(decode(encode(state))))
        step, other = (_move(agent, at, move) for agent in (plain, restored))
        assert [r.raw for r in step.raw] == [r.raw for r in other.raw]
        assert step.image == other.image
        steps.append(step)
    return steps


def _move(agent, at, move):
    """`+fact -fact`, or the name of a method."""
    if move in ("pause", "unpause", "reset", "close"):
        return getattr(agent, move)()
    facts = {"+": [], "-": []}
    for word in move.split():
        name, *args = word[1:].split(":")
        facts[word[0]].append((name, *(int(a) if a.isdigit() else a for a in args)))
    return agent.step(at=at, sense=facts["+"], retract=facts["-"])
