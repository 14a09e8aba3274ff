"""What an upgrade finds as it carries a run's state over, and what its sender has allowed."""

from __future__ import annotations

from bdi.protocol.inputs import InputError, Upgrade
from bdi.protocol.record import Record
from lang.ir.agents import Unit

_MOST_SHOWN = 200


class UpgradeRefused(InputError):
    """`problems` has every reason. Nothing has changed."""

    def __init__(self, problems: list[str]) -> None:
        lines = problems[:_MOST_SHOWN]
        if more := len(problems) - len(lines):
            lines.append(f"and {more:,} more")
        super().__init__("\n  ".join(["the upgrade is refused, and nothing has changed:", *lines]))
        self.problems = problems


class Findings:
    def __init__(self, given: Upgrade, before: Unit) -> None:
        self._given = given
        self.problems: dict[str, None] = {}
        self.notes: dict[str, None] = {}  # what differs afterwards, though nothing is lost
        self.records: list[Record] = []  # of the beliefs that come and go
        plans: set[str] = set()
        others: set[str] = set()
        for agent in before.agents:
            for prefix in ("", f"{agent.name}.")[: 1 + before.system]:
                plans.update(prefix + name for name in agent.plans)
                others.update(prefix + n for n in (*agent.relations, *agent.ports, *agent.goals))
        for name in sorted(set(given.restart) - plans):
            self.refuse(f"--restart {name}: the running program has no such plan")
        for name in sorted(set(given.drop) - others):
            self.refuse(f"--drop {name}: the running program has no such belief, port or goal")

    def refuse(self, problem: str) -> None:
        self.problems[problem] = None

    def note(self, text: str) -> None:
        self.notes[text] = None

    def restarts(self, plan: str) -> bool:
        """`plan` is qualified. In a system, a bare name that was given is for every member."""
        return _among(plan, self._given.restart)

    def drops(self, name: str) -> bool:
        return _among(name, self._given.drop)

    def lose(self, name: str, what: str) -> None:
        """Something of that qualified name cannot be carried over."""
        if self.drops(name):
            self.note(f"dropped: {what}")
        else:
            self.refuse(f"{what}; `--drop {name}` lets that go")

    def check(self) -> None:
        if self.problems:
            raise UpgradeRefused(list(self.problems))


def _among(qualified: str, names: tuple[str, ...]) -> bool:
    return qualified in names or qualified.rpartition(".")[2] in names
