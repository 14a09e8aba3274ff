"""Outputs as state, and signals, in a workflow that turns over after every step."""

import pytest

import bdi
from bdi.temporal import Turnover

pytestmark = pytest.mark.anyio

PLANT = """
agent Reactor {
  calendar "Europe/Berlin"
  belief heat(latest c: Float in 0..200)   belief mean_heat(latest c: Float) = mean of heat over 4s
  belief go   belief hold   belief leak
  output steam: Int safe 0 restore
  output valve(tag: String): Bool safe false
  output shown: [Float] safe []
  drive valve("vent") = true while mean_heat(c) and c > 50 and sent steam(50)
  drive valve("drain") = true while leak
  drive shown = [c] while mean_heat(c)
  never sent steam(s) and s > 0 and sent valve("drain", true) because "blow-through"
  commit open_minded
  desire Hot while go and clock(_, 12, _)   suspend Hot while hold because "held"
  intend Heat for Hot uses steam keeps feed
  plan Heat := 50 -> steam ; every 2s { log "round" }
}
system Plant { shared feed  a = Reactor  b = Reactor }
"""
NOON = "2026-07-01T12:00:00+02:00"


async def test_steps_and_images_are_those_of_a_local_run(fleet):
    scans = [
        {"sense": ["b.go", ("b.heat", 40)]},
        {"sense": ["a.go", ("b.heat", 100)]},
        {"sense": [("b.heat", 100)]},
        {"sense": ["b.hold"]},
        {"retract": ["b.hold"]},
        {"sense": [("b.heat", 999)], "partial": True},
        {"retract": ["b.go"]},
        {"sense": ["a.leak"]},
    ]
    program, sent, expected = bdi.loads(PLANT), [], []
    local = program.start(start=NOON)
    async with fleet.worker(on_output=lambda *each: sent.append(each)):
        run = await fleet.start(program, clock="host", start=NOON, turnover=Turnover(updates=1))
        for at, scan in enumerate(scans):
            there, here = await run.step(at, **scan), local.step(at, **scan)
            assert (there.records, there.image) == (here.records, here.image)
            expected += here.outputs
    assert here.ended and (("b.valve", "vent"), True) in expected
    assert sent == expected


async def test_an_image_too_large_for_a_receipt_is_whole(fleet):
    program = bdi.loads("""agent Lamps { belief lit(n: Int)  output lamp(n: Int): Bool safe false
      drive lamp(n) = true while lit(n) }""")
    async with fleet.worker():
        run = await fleet.start(program, clock="host")
        step = await run.step(0, [("lit", n) for n in range(1000)])
    assert step.image == {("lamp", n): True for n in range(1000)}
