"""A callback of any shape works, or is refused before anything is written."""

import enum
from functools import partial, wraps

import anyio
import pytest

import bdi
from tests.journal.support import load, one_plan

HEATER = one_plan(":= 80 -> burner ; STOP", "output burner: Int safe 0")
WAYS = ["start", "resume", "live start", "live resume"]


async def waits(name, value):
    pass


def yields(name, value):
    yield


class Waits:
    async def __call__(self, name, value):
        pass


def play(way, path, **options):
    if "resume" in way:
        agent = HEATER.start(path)
        agent.step()
        agent.detach()

    async def live():
        opener = bdi.live.resume if "resume" in way else partial(bdi.live.start, HEATER)
        async with opener(path, **options) as agent:
            await agent.until(lambda: bool(agent.outputs))

    if "live" in way:
        anyio.run(live)
    else:
        with (bdi.resume if "resume" in way else HEATER.start)(path, **options) as agent:
            agent.step()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["on_output", "on_record"])
@pytest.mark.parametrize(
    "wrong", [waits, partial(waits), Waits(), yields, lambda: 0, lambda a, b, c: 0, 3]
)
def test_a_wrong_shape_is_refused_at_the_start(tmp_path, way, name, wrong):
    path = tmp_path / "run.db"
    with pytest.raises(bdi.InputError, match=name):
        play(way, path, **{name: wrong})
    assert bdi.status(path).steps == 1 if "resume" in way else not path.exists()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", ["pair", "lambda", "decorator"])
def test_the_safe_output_reaches_a_callback_that_is_taken(tmp_path, way, shape):
    seen = []

    async def send(name, value):
        await anyio.sleep(0)
        seen.append((name, value))

    shapes = {
        "pair": seen.append,
        "lambda": lambda name, value: send(name, value),
        "decorator": wraps(send)(lambda *args: send(*args)),
    }
    play(way, tmp_path / "run.db", on_output=shapes[shape])
    assert seen == [("burner", 80), ("burner", 0)]["resume" in way :]


def test_subclasses_of_str_and_int_are_journaled_as_what_they_hold(tmp_path):
    class Tag(str):
        def __str__(self):
            return "wrong"

    class Count(int):
        pass

    mode, gear = enum.Enum("Mode", {"AUTO": "auto"}, type=str), enum.IntEnum("Gear", "LOW")
    path = tmp_path / "run.db"
    with load("agent A { belief mode(name: String, n: Int) }").start(path) as agent:
        agent.step(sense=[(Tag("mode"), Tag("hand"), Count(2)), ("mode", mode.AUTO, gear.LOW)])
    replayed = bdi.replay(path)
    assert replayed.ok and replayed.run.holds('mode("hand", 2) and mode("auto", 1)')
