"""Programs that several of these tests share."""

import bdi

PLANT = """\
agent Plant {
  belief level(tank: String, latest metres: Float) expires 1min
  belief feeds(pump: String, tank: String)
  belief breached(tank: String)
  belief peak
  belief fire
  belief permit(tank: String)
  action prime(tank: String) requires permit(tank)
  law running_low = level(t, m) and m < 2 => low(t) cite "Manual 4.2"

  commit single_minded
  desire Filled(t: String) while low(t)
  intend Pump(t) for Filled(t) when feeds(p, t) uses power retry 1 after 10s
  achieved Filled(t) when level(t, m) and m >= 8
  impossible Filled(t) when breached(t) because "tank {t} is breached"
  suspend Filled(t) while peak because "power is dear"
  plan Pump(t: String) {
    body := do prime(t) ; STOP
    on abort := forget breached(t)
  }

  desire Doused while fire priority 9
  intend Spray for Doused when true uses power
  achieved Doused when not fire
  plan Spray := STOP
}
"""

ADVISED = """\
agent Advised {
  belief pressure(latest bar: Float)
  belief cause(name: String)
  belief inspected
  commit blind
  refute cause("leak") when pressure(p) and p > 3 because "a leaking line holds no pressure"
  law suspect = cause("leak") => leaking
  law seen = inspected => leaking
  law sound = not leaking => tight
  law drained = not tight => risky
  law quiet = not risky => calm
  law unsure = not tight and pressure(_) => watch
  prompt Diagnose { text "What is wrong?" answer cause judged by Anything }
  desire Known
  intend Ask for Known when true
  plan Ask := v <- ask Diagnose ; STOP
}
theory Anything {
  def cause(name: String)
  law empty = cause("") => gap("cause", "name it")
}
"""


def started(text, *readings, **options):
    agent = bdi.loads(text).start(**options)
    agent.step(at=0, sense=readings)
    return agent


def laws(text, *readings):
    return started(f"agent Laws {{\ncommit blind\n{text}\n}}", *readings)


def lines(explanation):
    """Its lines without their notes."""
    return [line.partition("  --")[0] for line in str(explanation).split("\n")]
