"""Runs to look at."""

import math

import bdi

TANKS = """
agent Farm {
  belief level(tank: String, latest metres: Float) expires 30s
  belief wind(latest speed: Float)
  output pump: Float in 0..100 safe 0

  law dry = level(t, m) and m < 2 => low(t) cite "Manual 4.2"
  law sum = s = sum(m | level(_, m)) => stored(s)
  law gale = wind(w) and w > 25 => storm

  commit single_minded
  attention Normal initially
  attention Storm
  when storm attend Storm
  desire Filled(t: String) while low(t)
  intend Fill(t) for Filled(t) when true uses pump
  achieved Filled(t) when level(t, m) and m >= 8
  suspend Filled(_) while storm because "the mast sways"
  impossible Filled(t) when not level(t, _) because "the gauge of {t} is silent"

  plan Fill(t: String) :=
    40 -> pump ;
    wait 5s ;
    90 -> pump ;
    STOP
}
"""


def farm(path, steps):
    """Three readings a step, and one gust in the last hundredth of the run."""
    with bdi.loads(TANKS).start(journal=path, durability="batch") as agent:
        for step in range(steps):
            north, south = (round(5 + 4 * math.sin(step / n), 3) for n in (97, 211))
            wind = 60.0 if step == steps * 99 // 100 else step * 7919 % 200 / 10
            readings = [("level", "north", north), ("level", "south", south), ("wind", wind)]
            agent.step(at=step, sense=readings)
    return path
