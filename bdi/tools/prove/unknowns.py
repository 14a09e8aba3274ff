"""Has the oracle decide what a run would decide from data that the search has left out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bdi.core import Option
from bdi.core.deliberation.table import Goal, GoalKind
from bdi.core.interpreter import Interpreter
from bdi.core.stores import Source, Store
from bdi.tools.prove.canonical import learns_to_choose
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.domains import Domain, Precision
from lang.values import Row
from plans.proving.cross_reference import CrossReference

Write = Callable[[Row, Source], None]


class Unknowns:
    """`orders` holds the orders of options drawn so far; it may be cleared at any time."""

    def __init__(
        self, interpreter: Interpreter, xref: CrossReference, abstraction: Abstraction
    ) -> None:
        self._interpreter = interpreter
        self._oracle = abstraction.oracle
        self.orders: dict[Row, list[Option]] = {}
        agent = xref.agent
        for name, store in interpreter.beliefs.stores.items():
            domains = abstraction.columns(agent, name)
            if vague := [(i, d) for i, d in enumerate(domains) if d.merges]:
                self._blur(store, vague)
        interpreter.scheduler.link()
        if self._oracle.precision is Precision.CONCRETE:
            if agent.softmax:
                self._oracle.give_up("what `softmax` draws depends on the seed")
        elif agent.softmax or learns_to_choose(xref):
            rewarded = None if agent.softmax else {reward.plan for reward in agent.rewards}
            for kind in interpreter.goals.kinds.values():
                if rewarded is None or any(i.plan in rewarded for i in kind.declared.intends):
                    self._shuffle(kind, rewarded)

    def _blur(self, store: Store, vague: list[tuple[int, Domain]]) -> None:
        """Two values of one region may be the same value, or not."""
        believe, forget, forget_all = store.believe, store.forget, store.forget_all

        def is_vague(row: Row) -> bool:
            return any(row[i] is not None and not domain.is_exact(row[i]) for i, domain in vague)

        def believing(row: Row, source: Source) -> None:
            if row in store.rows and is_vague(row):
                self._maybe_change()
            believe(row, source)

        def forgetting(remove: Write) -> Write:
            def maybe(row: Row, source: Source) -> None:
                if store.rows and is_vague(row) and self._oracle.choose((False, True)):
                    self._maybe_change()
                else:
                    remove(row, source)

            return maybe

        # `forget_all` calls `forget` with the rows that it has found, and they go for certain.
        def forgetting_all(pattern: Row, source: Source) -> None:
            patched.forget = forget
            forget_all(pattern, source)
            patched.forget = maybe_forget

        patched: Any = store
        patched.believe, patched.forget_all = believing, forgetting(forgetting_all)
        patched.forget = maybe_forget = forgetting(forget)

    def _maybe_change(self) -> None:
        goals = self._interpreter.goals
        stamp = goals.stamp()
        noticed = (goals.unmet and goals.unmet_since == stamp) or any(
            each.stamp == stamp and each.goal.kind.declared.achieved
            for each in goals.instances.values()
        )
        if noticed and self._oracle.choose((False, True)):
            self._interpreter.recorder.changes += 1

    def _shuffle(self, kind: GoalKind, rewarded: set[str] | None) -> None:
        """Luck or credit may put any option first; those without credit keep their order."""
        options = kind.options

        def in_any_order(goal: Goal) -> list[Option]:
            left = list(options(goal))
            if len(left) < 2 or (goal.plan and kind.declared.commitment != "open_minded"):
                return left
            key = (kind.name, goal.args, goal.draw, tuple(left))
            if key not in self.orders:
                order: list[Option] = []
                while left:
                    moved = [o for o in left if rewarded is None or o.plan[0] in rewarded]
                    free = [*moved, *[o for o in left if o not in moved][:1]]
                    left.remove(
                        best := self._oracle.choose(free) if left[0].unproposed else left[0]
                    )
                    order.append(best._replace(loss=float(len(order))))
                self.orders[key] = order
            return self.orders[key]

        patched: Any = kind
        patched.options = in_any_order
