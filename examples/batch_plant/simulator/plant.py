"""Two jacketed reactors, a feed line, and an operator who orders batches. It knows no protocol.

`values` has every tag by name. The plant sets the sensors and the panel; a server passes the
agent's writes to `write`. The plant enforces no interlock, so that its log shows any breach.
"""

import json
import math
import time

REACTORS = ("r1", "r2")
RECIPES = ("none", "resin", "syrup")
PHASES = ("off", "idle", "wait", "charge", "react", "cool", "discharge", "complete")


def _of_each(**tags):
    return {f"{reactor}.{name}": value for reactor in REACTORS for name, value in tags.items()}


# Each with its value at power-up. A recipe or a phase is its place in the lists above.
SENSORS = _of_each(level=0.0, temperature=20.0, conversion=0.0, inlet_open=False, order=0)
SENSORS["emergency_stop"] = False
BUTTONS = _of_each(hold=False, restart=False)
OUTPUTS = _of_each(inlet=False, drain=False, steam=0, agitator=0, display=0)
OUTPUTS |= {"pump": False, "horn": False, "heartbeat": 0}

WATCHDOG, PRESS = 3.0, 0.5  # real seconds: without a heartbeat, and that a button stays down
FEED, DISCHARGE = 15 / 60, 25 / 60  # percent a second
AMBIENT, JACKET_LAG = 20.0, 400.0  # °C; seconds
BROKEN = -999.0  # what a failed sensor reads


class Plant:
    """`log` is a text file for the writes. `batches` is how many to order, or None for no end."""

    def __init__(self, log, batches=None):
        self.values = SENSORS | BUTTONS | OUTPUTS
        self.broken = set()
        self.ordered = self.made = 0
        self._log, self._batches = log, batches
        self._released = {}
        self._beaten = -math.inf
        self.blank()

    def blank(self):
        """The controller starts up. What is in the reactors stays there."""
        self.values |= OUTPUTS
        self._note(event="start")

    def write(self, tag, value):
        value = type(OUTPUTS[tag])(value)
        if tag != "heartbeat":
            self._note(tag=tag, value=value)
        elif value != self.values[tag]:
            self._beaten = time.monotonic()
        self.values[tag] = value

    def _note(self, **entry):
        print(json.dumps({"at": round(time.time(), 3), **entry}), file=self._log, flush=True)

    def read(self, tag):
        value = BROKEN if tag in self.broken else self.values[tag]
        return round(value, 1) if isinstance(value, float) else value

    def press(self, button):
        self.values[button], self._released[button] = True, time.monotonic() + PRESS

    @property
    def finished(self):
        orders = (self.values[f"{reactor}.order"] for reactor in REACTORS)
        return self.ordered == self._batches and not any(orders)

    def advance(self, seconds):
        """Returns what the operator has to tell."""
        now = time.monotonic()
        for button, until in self._released.items():
            self.values[button] = now < until
        # The watchdog and the emergency stop cut the power to the actuators.
        powered = now - self._beaten < WATCHDOG and not self.values["emergency_stop"]
        acting = self.values if powered else OUTPUTS
        for reactor in REACTORS:
            self._react(reactor, acting, seconds)
        return list(filter(None, map(self._operate, REACTORS)))

    def _react(self, reactor, acting, seconds):
        names = [f"{reactor}.{name}" for name in ("level", "temperature", "conversion")]
        level, celsius, conversion = (self.values[name] for name in names)
        inlet, drain, steam, rpm = (
            acting[f"{reactor}.{name}"] for name in ("inlet", "drain", "steam", "agitator")
        )
        if fed := min(FEED * seconds * (inlet and acting["pump"]), 100 - level):
            celsius = (celsius * level + AMBIENT * fed) / (level + fed)
            conversion *= level / (level + fed)
        level = max(level + fed - DISCHARGE * seconds * drain, 0.0)
        celsius += (AMBIENT + 1.2 * steam - celsius) * -math.expm1(-seconds / JACKET_LAG)
        if rpm and level:
            rate = 2 ** ((celsius - 65) / 15) / 200
            conversion += (100 - conversion) * -math.expm1(-rate * seconds)
        self.values.update(zip(names, (level, celsius, conversion), strict=True))
        self.values[f"{reactor}.inlet_open"] = inlet

    def _operate(self, reactor):
        order, phase = f"{reactor}.order", self.values[f"{reactor}.display"]
        recipe = self.values[order]
        if recipe and phase == PHASES.index("complete"):
            self.values[order], self.made = 0, self.made + 1
            conversion = self.values[f"{reactor}.conversion"]
            return f"{reactor} has made a batch of {RECIPES[recipe]}, {conversion:.0f}% converted"
        if not recipe and phase == PHASES.index("idle") and self.ordered != self._batches:
            self.values[order] = 1 + self.ordered % (len(RECIPES) - 1)
            self.ordered += 1
        return None

    def state(self):
        """What outlasts a restart of the controller."""
        return [self.ordered, self.made, {tag: self.values[tag] for tag in SENSORS}]

    def restore(self, state):
        self.ordered, self.made, sensors = state
        self.values |= sensors
