"""The budgets for asks, tokens and cost, reserved before they are spent.

A request takes one ask at once, and holds its own tokens and those its answer may take until
the answer says what was used. Cost is held as tokens, at the highest price seen so far.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from bdi.core.budget import DEFAULT_ASKS, Budget
from bdi.protocol.inputs import Answer
from experts.judging.requests import estimate_tokens
from plans.clock import DEADLINE, Clock

SHORTEST_ANSWER, SHORT_ANSWER, LONG_ANSWER = 16, 512, 4096
# Until a first answer tells the price, this one only limits how many requests go out together.
ASSUMED_PRICE = 20 / 1_000_000


class BudgetSpent(Exception):
    """A budget does not cover another request."""

    def __init__(self, budget: str) -> None:
        super().__init__(f"the budget of {budget} is spent")


class TokenBudget:
    def __init__(self, budget: Budget, clock: Clock) -> None:
        self._budget, self._clock = budget, clock
        self.queue: dict[int, Callable[[], None]] = {}  # by id, the sends that wait for room
        self.held = 0
        self.turns = 0  # requests of conversations, which the default budget of asks leaves out
        self._price: float | None = None
        self._longest = LONG_ANSWER

    def reserve(self, needed: int) -> int | None:
        """How many tokens are now held for a request of `needed`; 0 if nothing limits them.

        None means that it must wait for other requests to give back what they hold.
        """
        room = self._room(needed)
        hold = 0
        if room < math.inf:
            answer = min(self._longest, max(SHORT_ANSWER, int(room) // 4))
            hold = min(needed + answer, int(room))
        if self._price is None and (cost := self._budget.left("cost")) < math.inf:
            hold = hold or needed + self._longest
            room = min(room, cost / ASSUMED_PRICE)
        if self.held and self.held + hold > room:
            return None
        self._budget.spend("asks", 1)
        self.held += hold
        return hold

    def reserve_for_a_turn(self, needed: int) -> int | None:
        """As `reserve`. Its user and its `steps` bound a conversation, not the default."""
        held = None
        self.allow_turns(self.turns + 1)
        try:
            held = self.reserve(needed)
        finally:
            if held is None:
                self.allow_turns(self.turns - 1)
        return held

    def allow_turns(self, turns: int) -> None:
        self.turns = turns
        if not self._budget.asks_declared:
            self._budget.limits["asks"] = DEFAULT_ASKS + turns

    def try_again(self, needed: int, of_a_turn: bool) -> None:
        """Count another try of a request that still holds its tokens."""
        self.allow_turns(self.turns + of_a_turn)
        self._room(needed)
        self._budget.spend("asks", 1)

    def _room(self, needed: int) -> float:
        """The tokens that the budgets still pay for. Raises BudgetSpent."""
        tokens, cost = self._budget.left("tokens"), self._budget.left("cost")
        affordable = cost / self._price if self._price else math.inf
        if self._budget.left("asks") < 1:
            raise BudgetSpent("asks")
        if tokens < needed + SHORTEST_ANSWER:
            raise BudgetSpent("tokens")
        if cost <= 0 or affordable < needed + SHORTEST_ANSWER:
            raise BudgetSpent("cost")
        return min(tokens, affordable)

    def pay(self, answer: Answer, needed: int) -> tuple[int, int]:
        """Spend what a try used, and give its tokens in and out; estimated, if not reported."""
        used = answer.tokens_in, answer.tokens_out
        if answer.text is not None:
            used = used if any(used) else (needed, estimate_tokens(answer.text))
            self._price = max(self._price or 0.0, answer.cost / sum(used))
        if answer.truncated and answer.tokens_out >= self._longest:
            self._longest *= 2
        self._budget.spend("tokens", sum(used))
        self._budget.spend("cost", answer.cost)
        return used

    def forfeit(self, needed: int) -> None:
        """A request was sent and its answer will never be seen: its own tokens are gone."""
        self._budget.spend("tokens", needed)
        self._budget.spend("cost", needed * (self._price or 0.0))

    def serve_queue(self) -> None:
        while self.queue:
            first = min(self.queue)
            self.queue.pop(first)()
            if first in self.queue:
                return

    def serve_queue_soon(self) -> None:
        """Later in this instant, since those that wait may be about to be cancelled too."""
        if self.queue:
            self._clock.set(self._clock.now, self.serve_queue, (DEADLINE, min(self.queue)))

    def snapshot(self) -> tuple[Any, ...]:
        return self.held, self._price, self._longest

    def restore(self, data: tuple[Any, ...]) -> None:
        self.queue.clear()
        self.held, self._price, self._longest = data
