"""Has the oracle decide what a run would decide from data that the search has left out."""

from __future__ import annotations

from msgspec.structs import replace

from bdi.core import Chooser, GoalView, Option
from bdi.tools.prove.canonical import SOME_MICROS, learns_to_choose
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.domains import Domain, Precision
from lang.values import Row, Value


class OracleChooser(Chooser):
    """`orders` holds the orders of options drawn so far; it may be cleared at any time.

    With `long_queues`, a queue's last message may have any other behind it. So a queue of one
    stands for all that are not empty, and one message in a batch for any number.
    """

    def __init__(self, abstraction: Abstraction) -> None:
        self._oracle = abstraction.oracle
        self.orders: dict[Row, list[Option]] = {}
        self.long_queues = False
        self.refills = 0  # in this step
        self.shared_input: str | None = None  # one at which several tasks have waited
        self._vague: dict[tuple[str, str], list[tuple[int, Domain]]] = {}
        self._messages: dict[tuple[str, str], list[tuple[Value, int] | None]] = {}
        self._movable: dict[str, set[str]] = {}  # the plans that luck or credit may put first
        for xref in abstraction.xrefs:
            agent = xref.agent
            label = agent.name if abstraction.original.system else ""
            for name in agent.relations:
                domains = enumerate(abstraction.columns(agent, name))
                self._vague[label, name] = [(i, domain) for i, domain in domains if domain.merges]
            for name, port in agent.ports.items():
                if port.kind == "input":
                    values = abstraction.flow.at((agent.name, "port", name)).arrivals(port.type)
                    lives = (SOME_MICROS,) if port.expires is None else (SOME_MICROS, 0)
                    self._messages[label, name] = [None, *((v, t) for v in values for t in lives)]
            if self._oracle.precision is Precision.CONCRETE:
                if agent.softmax:
                    self._oracle.give_up("what `softmax` draws depends on the seed")
                if learns_to_choose(xref):
                    self._oracle.give_up("which option is taken depends on the credit at the start")
            elif agent.softmax or learns_to_choose(xref):
                rewarded = {reward.plan for reward in agent.rewards}
                self._movable[label] = set(agent.plans) if agent.softmax else rewarded

    def _is_vague(self, agent: str, belief: str, row: Row) -> bool:
        """Two values of one region may be the same value, or not."""
        columns = self._vague[agent, belief]
        return any(row[i] is not None and not domain.is_exact(row[i]) for i, domain in columns)

    def spares(self, agent: str, belief: str, pattern: Row) -> bool:
        return self._is_vague(agent, belief, pattern) and self._oracle.choose((False, True))

    def changes(self, agent: str, belief: str, row: Row) -> bool:
        return self.spares(agent, belief, row)

    def next_message(self, agent: str, input: str, rivals: int) -> tuple[Value, int] | None:
        if rivals:
            self.shared_input = input
        found = self._oracle.choose(self._messages[agent, input]) if self.long_queues else None
        self.refills += found is not None
        return found

    def order_options(self, agent: str, goal: GoalView, options: list[Option]) -> list[Option]:
        """Those that are not movable keep their order."""
        movable, left = self._movable.get(agent, set()), options[:]
        settled = goal.plan is not None and goal.declared.commitment != "open_minded"
        if len(left) < 2 or settled or not any(option.plan[0] in movable for option in left):
            return options
        key = (agent, goal.name, goal.args, tuple(left))
        if key not in self.orders:
            order: list[Option] = []
            while left:
                moved = [option for option in left if option.plan[0] in movable]
                free = [*moved, *[option for option in left if option not in moved][:1]]
                left.remove(best := self._oracle.choose(free) if left[0].unproposed else left[0])
                order.append(replace(best, loss=float(len(order))))
            self.orders[key] = order
        return self.orders[key]
