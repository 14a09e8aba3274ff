"""What a call leaves among the beliefs: that it was `called`, and what its action `gives`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from bdi.core.beliefs import Beliefs
from bdi.protocol.records import ErrorRecord
from lang.emit.fitting import fit
from lang.ir.agents import Action
from lang.ir.called import called_relation
from lang.values import Fault, Row, Value


class Consequences:
    def __init__(
        self,
        beliefs: Beliefs,
        givers: Mapping[tuple[str, int], Callable[..., Any]],
        settle: Callable[[], None],
    ) -> None:
        """A giver takes the arguments and the result, and finds the rows of one `gives`."""
        self._beliefs, self._givers, self._settle = beliefs, givers, settle

    def note_call(self, action: Action, args: Row, id: int) -> None:
        beliefs = self._beliefs
        if (store := beliefs.stores.get(called_relation(action.name))) is not None:
            progress, source = beliefs.recorder.progress, beliefs.source(f"action:{action.name}")
            store.put((*args, id), (source, progress.clock.now, progress.cycle), None)
            beliefs.recorder.changes += 1

    def give(self, action: Action, args: Row, result: Value) -> None:
        """Every `when` reads the beliefs as they were before any of these facts."""
        beliefs, facts = self._beliefs, []
        self._settle()
        for number, given in enumerate(action.gives):
            store = beliefs.stores[given.atom.relation]
            try:
                rows = sorted(self._givers[action.name, number](*args, result))
                if any(column.type.narrowed for column in store.columns):
                    rows = [fit(store.name, store.columns, row) for row in rows]
            except Fault as fault:
                place = f"gives {store.name} of {action.name}"
                beliefs.recorder.record(ErrorRecord, place, str(fault))
            else:
                facts += [(store, row) for row in rows]
        source = beliefs.source(f"action:{action.name}")
        for store, row in facts:
            store.believe(row, source)
