"""What the agents of a system tell each other, until the next cycle delivers it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from bdi.protocol.records import TellRecord
from lang.emit.fitting import fit
from lang.values import Fault, Row, show

if TYPE_CHECKING:
    from bdi.core.interpreter import Interpreter


class PendingTells(list[Callable[[], None]]):
    def post(self, sender: Interpreter, to: str, belief: str, row: Row, retract: bool) -> None:
        receiver = sender.run.interpreters.get(to)
        if receiver is None:
            row = _for_absent(sender, to, belief, row, retract)
            sender.record(TellRecord, to, belief, row, retract)
            return
        store = receiver.beliefs.stores.get(belief)
        if store is None:
            raise Fault(f"{to} has no belief {belief}")
        row = fit(belief, store.columns, row, blanks=retract)
        write = store.forget_all if retract else store.believe
        self.append(partial(write, row, receiver.beliefs.source(f"agent:{sender.agent.name}")))
        receiver.changes += 1
        sender.record(TellRecord, to, belief, row, retract)

    def post_to_all(self, sender: Interpreter, belief: str, row: Row, retract: bool) -> None:
        """If one receiver cannot take the values, none is told."""
        unit, receivers = sender.run.compiled.unit, []
        for agent in (*unit.agents, *unit.absent):
            relation = agent.relations.get(belief)
            if agent is not sender.agent and relation is not None and relation.declared:
                fit(belief, relation.columns, row, blanks=retract)
                receivers.append(agent.name)
        for name in receivers:
            self.post(sender, name, belief, row, retract)

    def deliver(self) -> None:
        for write in self:
            write()
        self.clear()


def _for_absent(sender: Interpreter, to: str, belief: str, row: Row, retract: bool) -> Row:
    """The row as a member that is not being run would take it."""
    agent = next((each for each in sender.run.compiled.unit.absent if each.name == to), None)
    if agent is None:
        raise Fault(f"there is no agent named {show(to)}")
    relation = agent.relations.get(belief)
    if relation is None or not relation.declared:
        raise Fault(f"{to} has no belief {belief}")
    return fit(belief, relation.columns, row, blanks=retract)
