"""The budget of asks in a snapshot, of a program in which one member has prompts."""

from __future__ import annotations

from bdi.core import Run, RunSnapshot, spent_by
from lang.ir.agents import Unit

USUAL, SMALL = 100, 10


class AskBudget:
    def __init__(self, unit: Unit) -> None:
        places = [i for i, agent in enumerate(unit.agents) if agent.prompts]
        self._place = places[0] if places else 0
        self._limit = unit.agents[self._place].budget.get("asks", USUAL)
        self.is_large = len(places) == 1 and self._limit > SMALL

    def spent(self, state: RunSnapshot) -> float:
        return float(dict(state.interpreters[self._place].spent).get("asks", 0))

    def made(self, run: Run) -> int:
        """How many asks the run has spent."""
        return int(spent_by(run)["asks"]) if self.is_large else 0

    def leaving(self, state: RunSnapshot, left: float) -> RunSnapshot:
        members = list(state.interpreters)
        member = members[self._place]
        spent = dict(member.spent) | {"asks": self._limit - left}
        members[self._place] = member._replace(spent=tuple(spent.items()))
        return state._replace(interpreters=tuple(members))

    def uncounted(self, state: RunSnapshot) -> RunSnapshot:
        """With all of the budget left, or none."""
        return self.leaving(state, 0 if self._limit - self.spent(state) < 1 else self._limit)
