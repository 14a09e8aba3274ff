"""A tank that fills at 0.1 m/s while its valve is open, and drains at `leak`."""

from pythonfmu import Boolean, Fmi2Causality, Fmi2Slave, Fmi2Variability, Integer, Real


class Tank(Fmi2Slave):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.level, self.leak, self.valve, self.spilling, self.steps = 5.0, 0.05, True, False, 0
        discrete = {"variability": Fmi2Variability.discrete}
        self.register_variable(Real("level", causality=Fmi2Causality.output))
        self.register_variable(Boolean("spilling", causality=Fmi2Causality.output, **discrete))
        self.register_variable(Integer("steps", causality=Fmi2Causality.output, **discrete))
        self.register_variable(Boolean("valve", causality=Fmi2Causality.input, **discrete))
        self.register_variable(
            Real("leak", causality=Fmi2Causality.parameter, variability=Fmi2Variability.fixed)
        )

    def do_step(self, current_time, step_size):
        if self.level <= 0:
            return False  # pythonfmu reports a discarded step and a wish to terminate
        self.level += (0.1 * self.valve - self.leak) * step_size
        self.spilling = self.level > 5.5
        self.steps += 1
        return True
