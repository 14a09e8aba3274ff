"""The Tennessee Eastman plant under Ricker's PI loops, losing feed A from hour 1 to hour 7."""

from dataclasses import dataclass, replace

import bdi

tep = bdi.adapters.require("tep_studio", extra="tep")

HOURS, STEPS_AN_HOUR = 20, 2000
STEPS_A_SCAN = 40  # the loops act every 1.8 s, and the agent looks every 72 s
FEED_A_LOST = 5  # disturbance 6, counting from 1
READINGS = {"feed_a": 0, "reactor_pressure": 6, "stripper_level": 14}
PRODUCT_FLOW, VALVE_A = 16, 2


@dataclass
class Outcome:
    hours: float
    cubic_metres: float
    shutdown: str


def simulate(agent=None, seed=1):
    """Run the plant to its end or its shutdown. With no agent, it has only its own controls."""
    plant, loops = tep.TennesseeEastmanProcess(), tep.RickerMultiLoopController()
    measured, _ = plant.reset(seed=seed)
    loops.reset(measured)
    normal, made, disturbances = loops.setpoints, 0.0, [0.0] * 28
    label = "With the agent" if agent else "Its own controls"
    for tick in bdi.adapters.track(range(HOURS * STEPS_AN_HOUR), label):
        valves, _ = loops.compute_action(measured, time=plant.time)
        if agent and not agent.ended and tick % STEPS_A_SCAN == 0:
            for name, value in _scan(agent, tick * 3600 / STEPS_AN_HOUR, measured, valves):
                if name == "composition_loops":
                    loops.enable_composition = value == "auto"
                elif name == "production":
                    rate = normal.production_rate * value / 100
                    loops.setpoints = replace(normal, production_rate=rate)
        disturbances[FEED_A_LOST] = 1 <= tick / STEPS_AN_HOUR < 7
        result = plant.advance(
            valves, control_interval=1 / STEPS_AN_HOUR, disturbances=disturbances
        )
        measured = result.measurements
        made += measured[PRODUCT_FLOW] / STEPS_AN_HOUR
        if result.shutdown_status["terminated"]:
            return Outcome(plant.time, made, result.shutdown_status["message"])
    return Outcome(HOURS, made, "")


def _scan(agent, seconds, measured, valves):
    readings = [(name, round(measured[index], 2)) for name, index in READINGS.items()]
    step = agent.step(at=seconds, sense=[*readings, ("valve_a", round(valves[VALVE_A], 1))])
    # The simulation outruns any model, so it stands still while one is thinking.
    return step.outputs + ([] if agent.ended else agent.wait().outputs)


def main(agent):
    seed = agent.run.seed + 1  # the documented seeds are 1 to 3
    supervised = simulate(agent, seed)
    agent.close()
    outcomes = {"With the agent": supervised, "Its own controls": simulate(None, seed)}
    print()
    for name, outcome in outcomes.items():
        end = "shut down at" if outcome.shutdown else "still running after"
        print(f"{name}: {end} {outcome.hours:.1f} h, {outcome.cubic_metres:.0f} m³ made")
