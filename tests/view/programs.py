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


KILN = """agent Kiln {
  belief temperature(latest celsius: Float)
  belief door_open
  output burner: Float in 0..100 safe 0
  action vent(minutes: Int) needs approval if minutes > 5 within 1h
  trust sensor "spare" 0.8
  budget calls 10
  law overheating = temperature(c) and c > 1300 => too_hot cite "Kiln book 7"
  commit single_minded
  attention Firing initially
  attention Emergency
  when too_hot attend Emergency
  desire Fired
  desire Cooled while too_hot priority 9
  intend Fire for Fired when temperature(_) uses burner
  suspend Fired while door_open because "heat is escaping"
  impossible Fired when too_hot because "the ware would slump"
  intend Cool for Cooled when true uses burner
  plan Fire := 80 -> burner ;
    await temperature(c) and c >= 1200 ;
    wait 20min
  plan Cool := do vent(30)
}
"""


def fired(path):
    agent = bdi.loads(KILN).start(journal=path)
    agent.step(at=0, sense=[("temperature", 20)], source="sensor:spare")
    agent.step(at=20, sense=[("door_open",)])
    agent.step(at=40, retract=[("door_open",)])
    agent.step(at=60, sense=[("temperature", 1250)])
    agent.step(at=80, sense=[("temperature", 1350)])
    agent.step(at=100)
    agent.detach()
    return path


SHOP = """agent Shop {
  belief known(id: String)
  action look_up(id: String) : String about "Look an order up." gives known(id)
  action cancel(id: String) about "Cancel an order."
    requires known(id) because "look it up first"
    needs confirmation
  conversation Support { text "You help the shop's customers." tools look_up, cancel steps 8 }
  commit blind
  desire Served
  intend Serve for Served when true
  plan Serve := v <- converse Support
}
"""
