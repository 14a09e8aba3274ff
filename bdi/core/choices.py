"""How a search decides what a run would decide from data that the search has left out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from bdi.core.deliberation.goals import Goals
from bdi.core.deliberation.options import Option
from bdi.core.recorder import Recorder
from bdi.core.stores import Source, Store
from bdi.core.views import GoalView
from lang.values import Row, Value

Forget = Callable[[Row, Source], None]


class Chooser:
    """Given to a `Run` when it is made, and asked in the middle of a step when a choice is due.

    With the answers here the run is the usual one. With others it is no real run, so it must not
    be journaled. `agent` is a member's label.
    """

    def order_options(self, agent: str, goal: GoalView, options: list[Option]) -> list[Option]:
        """The goal's licensed options, best first."""
        return options

    def spares(self, agent: str, belief: str, pattern: Row) -> bool:
        """Whether a plan's `forget` misses the facts that it seems to match."""
        return False

    def changes(self, agent: str, belief: str, row: Row) -> bool:
        """Whether a write that left the facts as they were is a change, now that one would tell."""
        return False

    def next_message(self, agent: str, input: str, rivals: int) -> tuple[Value, int] | None:
        """A message that was waiting behind the last, which has just been taken or dropped.

        It comes with the microseconds that it has left, if the input `expires`. `rivals` is how
        many other tasks wait at the input.
        """
        return None


class Choices:
    """Puts one member's choices to the chooser."""

    def __init__(self, chooser: Chooser, goals: Goals, recorder: Recorder) -> None:
        self._chooser, self._goals, self._recorder = chooser, goals, recorder
        self.next_message = partial(chooser.next_message, recorder.label)
        for kind in goals.kinds.values():
            kind.reorder = partial(chooser.order_options, recorder.label)

    def watch(self, store: Store) -> None:
        store.on_refresh.append(partial(self._unchanged, store.name))

    def forgetting(self, store: Store, forget: Forget) -> Forget:
        def perhaps(pattern: Row, source: Source) -> None:
            if store.rows and self._chooser.spares(self._recorder.label, store.name, pattern):
                self._unchanged(store.name, pattern)
            else:
                forget(pattern, source)

        return perhaps

    def _unchanged(self, belief: str, row: Row) -> None:
        goals = self._goals
        stamp = goals.stamp()
        noticed = (goals.unmet and goals.unmet_since == stamp) or any(
            each.stamp == stamp and each.goal.declared.achieved for each in goals.instances.values()
        )
        if noticed and self._chooser.changes(self._recorder.label, belief, row):
            self._recorder.changes += 1
