"""Reading a log that a test has written."""

from bdi.storage.events.csv import LogOptions, read_log
from lang.loader import loads
from lang.values import show, show_term

UNIT = loads(
    """
    agent Site {
      belief temperature(latest celsius: Float)
      belief level(tank: String, latest metres: Float)
      belief flow(tank: String, pump: Int, latest rate: Float)
      belief valve(latest percent: Float in 0..100)
      belief made(latest n: Int)
      belief mode(latest name: "auto" | "manual")
      belief note(latest text: String)
      belief running(latest on: Bool)
      belief alarm
      belief door_open(room: String)
      input parts: Int
      law shallow = level("north", m) and m < 1 => low
      commit blind
    }
    """
).unit()


class Logs:
    def __init__(self, folder):
        self.path = folder / "log.csv"
        self.warnings = []

    def steps(self, content, start=0, unit=UNIT, **options):
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.warnings.clear()
        found = read_log(
            self.path, unit, LogOptions(**options), start=start, warn=self.warnings.append
        )
        return [step for _, step in found]

    def read(self, content, **options):
        """Each step as one line of text."""
        return [
            " ".join(
                [f"{step.at / 1e6:g}"]
                + [show_term(*fact) for fact in step.sense]
                + ["-" + show_term(*fact) for fact in step.retract]
                + [f"{name}<-{show(value)}" for name, value in step.send]
            )
            for step in self.steps(content, **options)
        ]

    def times(self, *stamps, header="time", **options):
        rows = "".join(f'"{stamp}",1\n' for stamp in stamps)
        return [step.at / 1e6 for step in self.steps(f"{header},temperature\n{rows}", **options)]

    def values(self, column, *cells, **options):
        rows = "".join(f'{i},"{cell}"\n' for i, cell in enumerate(cells))
        steps = self.steps(f"time,{column}\n{rows}", **options)
        return [step.sense[0][1][-1] if step.sense else None for step in steps]
