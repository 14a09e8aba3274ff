"""What the agents of a system tell each other, until the next cycle delivers it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from bdi.core.beliefs import Beliefs
from lang.emit.fitting import fit
from lang.ir.agents import CheckedAgent
from lang.values import Fault, Row, show


class PendingTells:
    def __init__(self, absent: Iterable[CheckedAgent]) -> None:
        self.receivers: dict[str, Beliefs] = {}  # by the name of the member
        self.writes: list[Callable[[], None]] = []
        self._absent = {agent.name: agent for agent in absent}

    def post(self, sender: str, to: str, belief: str, row: Row, retract: bool) -> Row:
        """Returns the row as the receiver takes it, or would if it were being run."""
        receiver = self.receivers.get(to)
        agent = self._absent.get(to) if receiver is None else receiver.agent
        if agent is None:
            raise Fault(f"there is no agent named {show(to)}")
        relation = agent.relations.get(belief)
        if relation is None or not relation.declared:
            raise Fault(f"{to} has no belief {belief}")
        row = fit(belief, relation.columns, row, blanks=retract)
        if receiver is not None:
            store = receiver.stores[belief]
            write = store.forget_all if retract else store.believe
            self.writes.append(partial(write, row, receiver.source(f"agent:{sender}")))
            receiver.recorder.changes += 1
        return row

    def all_receivers(self, sender: str, belief: str, row: Row, retract: bool) -> list[str]:
        """Raises Fault if one of them cannot take the values, so that none is told."""
        names = []
        for agent in (*(each.agent for each in self.receivers.values()), *self._absent.values()):
            relation = agent.relations.get(belief)
            if agent.name != sender and relation is not None and relation.declared:
                fit(belief, relation.columns, row, blanks=retract)
                names.append(agent.name)
        return names

    def deliver(self) -> None:
        for write in self.writes:
            write()
        self.clear()

    def clear(self) -> None:
        self.writes.clear()
