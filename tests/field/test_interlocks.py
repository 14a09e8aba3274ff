"""Interlocks hold in the devices' own registers, after each single write."""

import itertools
from contextlib import asynccontextmanager

import pytest

import bdi
from benchmarks.field.device import Server, Unit
from tests.field.rig import running, scans, toml, until

PROGRAM = """
agent Vessels {
  belief link(device: String)
  belief wanted(name: String, latest amount: Int)
  output steam(vessel: String): Int safe 0
  output agitator(vessel: String): Int safe 0
  output drain(vessel: String): Int safe 0

  drive steam(v) = n while wanted("steam " + v, n) and vessel(v)
  drive agitator(v) = n while wanted("agitator " + v, n) and vessel(v)
  drive drain(v) = n while wanted("drain " + v, n) and vessel(v)
  belief vessel(name: String)
  fact vessel("a"), vessel("b")

  never sent steam(v, s) and s > 0 and sent agitator(v, 0) because "unstirred"
  never sent steam(v, s) and s > 0 and sent drain(v, d) and d > 0 because "hot discharge"
  never sent steam("a", x) and sent steam("b", y) and x + y > 100 because "the boiler's limit"
}
"""
NAMES = [f"{output} {vessel}" for vessel in "ab" for output in ("steam", "agitator", "drain")]


def allowed(image):
    steam_a, agitator_a, drain_a, steam_b, agitator_b, drain_b = image
    unsafe_a, unsafe_b = drain_a or not agitator_a, drain_b or not agitator_b
    return not (steam_a and unsafe_a) and not (steam_b and unsafe_b) and steam_a + steam_b <= 100


class Plant:
    """The outputs in `far` are on a second device. `states` has the registers after each write."""

    def __init__(self, far):
        self.units = {"plc": Unit(), "far": Unit()}
        self.devices = ["far" if name in far else "plc" for name in NAMES]
        self.tags = [
            {"output": '{}("{}")'.format(*name.split()), "address": f"hr:{n}", "device": device}
            for n, (name, device) in enumerate(zip(NAMES, self.devices, strict=True))
        ]
        self.states = []
        for unit in self.units.values():
            unit.on_write = lambda: self.states.append(self.image)

    @property
    def image(self):
        return tuple(self.units[device].hr[n] for n, device in enumerate(self.devices))

    async def want(self, *image):
        await self.agent.step(sense=[("wanted", *each) for each in zip(NAMES, image, strict=True)])

    async def reach(self, *image):
        await self.want(*image)
        await until(lambda: self.image == image)


@asynccontextmanager
async def plant_with(far=(), program=PROGRAM, **keys):
    plant = Plant(far)
    async with Server(*plant.units.values()) as server:
        devices = {d: {"url": server.url, "unit": n, **keys} for n, d in enumerate(plant.units, 1)}
        async with running(toml(devices, *plant.tags), program) as plant.agent:
            yield plant
    assert not any(plant.image) and all(map(allowed, plant.states))


@pytest.mark.parametrize("far", [(), ("steam a", "agitator b")], ids=["one device", "two"])
@pytest.mark.anyio
async def test_every_change_passes_only_through_allowed_states(far):
    images = [
        (60, 1, 0, 40, 1, 0), (40, 1, 0, 60, 1, 0), (0, 0, 1, 100, 2, 0), (100, 2, 0, 0, 0, 1),
        (0, 0, 0, 0, 0, 0),
    ]  # fmt: skip
    async with plant_with(far, refresh="30ms") as plant:
        for old, new in itertools.permutations(images, 2):
            await plant.reach(*old)
            await plant.reach(*new)


@pytest.mark.anyio
async def test_a_refused_write_holds_back_only_what_is_interlocked_with_it():
    async with plant_with(["steam a"], refresh="50ms") as plant:
        await plant.reach(50, 1, 0, 0, 0, 0)
        plant.units["far"].refuses = {("hr", 0)}
        await plant.want(0, 0, 1, 0, 1, 1)
        await until(lambda: plant.image == (50, 1, 0, 0, 1, 1))
        await scans(plant.agent, 5)
        assert plant.image == (50, 1, 0, 0, 1, 1)
        assert 'it waits for steam("a")' in plant.agent.tags[0].problem
        plant.units["far"].refuses = set()
        await until(lambda: plant.image == (0, 0, 1, 0, 1, 1))


@pytest.mark.anyio
async def test_a_device_that_was_cleared_unseen_is_refreshed_in_order():
    async with plant_with(refresh="50ms") as plant:
        await plant.reach(50, 1, 0, 50, 1, 0)
        await scans(plant.agent, 1)
        unit = plant.units["plc"]
        await until(lambda: unit.writes[-1][2] == 3)  # between two refreshes
        unit.blank()
        await until(lambda: plant.image == (50, 1, 0, 50, 1, 0))


@pytest.mark.parametrize(("old", "new"), [((80, 10), (10, 80)), ((10, 80), (80, 10))])
@pytest.mark.anyio
async def test_the_first_writes_after_a_crash_keep_a_limit_on_a_sum(old, new):
    program = PROGRAM.replace('wanted("steam " + v, n)', "asked(v, n)")
    program = program.replace("  fact", "  belief asked(vessel: String, latest n: Int)\n  fact")
    with bdi.loads(program).start("run.db") as crashed:
        stirred = [("wanted", f"agitator {vessel}", 1) for vessel in "ab"]
        crashed.step(sense=[*stirred, ("asked", "a", old[0]), ("asked", "b", old[1])])
        crashed.detach()
    plant = Plant(far=())
    unit = plant.units["plc"]
    for address, value in {0: old[0], 1: 1, 3: old[1], 4: 1, 10: new[0], 11: new[1]}.items():
        unit.hr[address] = value
    reads = [{"belief": f'asked("{v}")', "address": f"hr:{n}"} for n, v in enumerate("ab", 10)]
    async with Server(unit) as server:
        io = toml({"url": server.url}, *reads, *plant.tags)
        async with bdi.field.resume("run.db", io):
            await until(lambda: plant.image == (new[0], 1, 0, new[1], 1, 0))
    assert all(map(allowed, plant.states))


@pytest.mark.anyio
async def test_an_upgrade_brings_its_interlocks_and_must_fit_the_file():
    lax = "\n".join(line for line in PROGRAM.splitlines() if "never" not in line)
    async with plant_with(program=lax) as plant:
        wide = PROGRAM.replace("drain(vessel: String): Int", "drain(vessel: String): Int in -1..1")
        with pytest.raises(bdi.InputError, match=r"io\.toml:\d+: drain.*does not fit uint16"):
            await plant.agent.upgrade(bdi.loads(wide))
        await plant.agent.upgrade(bdi.loads(PROGRAM))
        await plant.reach(50, 1, 0, 0, 0, 0)
    assert bdi.replay("run.db").ok


@pytest.mark.parametrize(
    "unstirred",
    [
        "sent agitator(v, 0)",
        "sent agitator(v, n) and n < 0.5",
        "sent agitator(v, n) and not n > 0",
        "not (sent agitator(v, n) and n > 0)",
    ],
)
def test_the_order_does_not_depend_on_how_a_rule_is_put(unstirred):
    program = bdi.loads(PROGRAM.replace("sent agitator(v, 0)", unstirred))
    on = {("steam", "a"): 50, ("agitator", "a"): 1}
    off = dict.fromkeys(reversed(on), 0)
    assert program.write_order(on, off) == list(off) and program.write_order(off, on) == list(on)
