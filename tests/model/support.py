import functools
import json
from pathlib import Path

import bdi

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"

PUMPS = """
theory Ratings {
  def speed(pump: String, rpm: Int)
  def rating(pump: String, most: Int)
  law overspeed = speed(p, r) and rating(p, m) and r > m
    => gap("speed", "{p} is rated for {m} rpm") cite "Data sheet 2"
}
agent Planner {
  belief rating(pump: String, most: Int)
  belief speed(pump: String, latest rpm: Int in 0..3000)
  belief standby(pump: String)
  output verdict: String
  output why: String
  action run(pump: String)
  fact rating("P1", 1450), rating("P2", 960)
  prompt Duty {
    text "Choose a duty pump with its speed, and a standby."
    given rating answer speed, standby judged by Ratings attempts ATTEMPTS
  }
  BUDGET
  commit single_minded
  desire Planned
  intend Consult for Planned when true
  plan Consult := v, w <- ask Duty ; v -> verdict ; w -> why ; for speed(p, _) { do run(p) }
}
"""

CROWD = """
theory Any { def guess(n: Int, value: Int) }
agent Crowd {
  belief job(n: Int)
  belief guess(n: Int, value: Int)
  belief outcome(n: Int, verdict: String, why: String)
  prompt Guess(n: Int) { text "Guess {n}." answer guess(n, _) judged by Any }
  BUDGET
  commit open_minded
  desire Guessed(n: Int) while job(n)
  intend Try(n) for Guessed(n) when true
  plan Try(n: Int) := v, why <- ask Guess(n) ; believe outcome(n, v, why)
}
"""
GUESS = {"guess": [{"value": 1}]}

program = functools.cache(bdi.loads)


def pumps(attempts=1, budget=""):
    return program(PUMPS.replace("ATTEMPTS", str(attempts)).replace("BUDGET", budget))


def crowd(budget=""):
    return program(CROWD.replace("BUDGET", budget))


def jobs(*numbers):
    return [("job", n) for n in numbers]


def duty(rpm=1400, standby="P2"):
    return {"speed": [{"pump": "P1", "rpm": rpm}], "standby": [{"pump": standby}]}


class Session:
    """A started agent with all its records. With no model, the test gives the answers."""

    def __init__(self, loaded, sense=(), **host):
        self.records = []
        loaded = program(loaded) if isinstance(loaded, str) else loaded
        host.setdefault("wait_for_answers", "model" not in host)
        self.agent = loaded.start(on_record=self.records.append, **host)
        self.agent.step(at=0, sense=sense)
        self.agent.wait(timeout=30)

    def answer(self, *answers):
        """Gives each to the oldest open ask. Returns the corrections to the last."""
        for answer in answers:
            text = answer if answer is None or isinstance(answer, str) else json.dumps(answer)
            step = self.agent.answer(min(self.agent.run.asks), text)
        return [(r.correction, r.slot) for r in step.records if r.kind == "correction"]

    def all(self, kind):
        return [record for record in self.records if record.kind == kind]

    def last(self, kind):
        return self.all(kind)[-1]

    def texts(self, kind):
        return [record.text for record in self.all(kind)]

    @property
    def verdicts(self):
        return [record.verdict for record in self.all("verdict")]

    @property
    def outputs(self):
        return {record.output: record.value for record in self.all("output")}
