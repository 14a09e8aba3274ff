"""The Temperature Control Lab's model, scanned once a second. It only reads and writes."""

import contextlib
import io
import random

import bdi

tclab = bdi.adapters.require("tclab", extra="tclab")


def simulate(agent, seed=0, seconds=1200, silent_from=None):
    """Each second's (true temperature, heater power). The sensor can be made to fall silent."""
    random.seed(seed)  # the model draws its noise from the global generator
    with contextlib.redirect_stdout(io.StringIO()):  # it prints a banner
        lab = tclab.TCLabModel(synced=False)
    lab.tlast = 0
    history = []
    for now in range(seconds):
        lab.update(now)
        silent = silent_from is not None and now >= silent_from
        step = agent.step(at=now, sense=[] if silent else [("temperature", round(lab.T1, 2))])
        for name, value in step.outputs:
            if name == "heater":
                lab.Q1(value)
        history.append((lab._T1, lab.Q1()))
        if agent.ended:
            break
    return history


def main(agent):
    history = simulate(agent, seed=agent.run.seed, seconds=600, silent_from=540)
    agent.close()
    last_heat = max(now for now, (_, power) in enumerate(history) if power)
    print(f"\nTrue peak: {max(celsius for celsius, _ in history):.1f} °C")
    print(f"The sensor last reported at 539 s, and the heater was off from {last_heat + 1} s")
