"""Rewards, the credit that plans earn by them, and the draw of `choose softmax`."""

from __future__ import annotations

import math
from hashlib import blake2b
from typing import TYPE_CHECKING

from bdi.core.conclusions import REWARD
from bdi.protocol.records import RewardRecord
from lang.values import Row, show

if TYPE_CHECKING:
    from bdi.core.interpreter import Interpreter


class Learning:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._due = interpreter.engine.relations[REWARD].rows
        self.given: frozenset[Row] = frozenset()  # the rewards whose conditions held last cycle
        self.credit: dict[str, tuple[float, int]] = {}  # a plan's average reward, and of how many

    def reward(self) -> None:
        if self.given == self._due.keys():
            return
        for rule, amount in sorted(self._due.keys() - self.given):
            plan = self._interpreter.agent.rewards[rule].plan
            average, count = self.credit.get(plan, (0.0, 0))
            self.set_credit(
                plan, average + (amount / (count + 1) - average / (count + 1)), count + 1
            )
            self._interpreter.record(RewardRecord, plan, amount, self.credit[plan][0])
        self.given = frozenset(self._due)

    def set_credit(self, plan: str, average: float, count: int) -> None:
        self.credit[plan] = (average, count)
        self._interpreter.goals.touch_users_of(plan)


def luck(*facts: object) -> float:
    """Gumbel noise fixed by `facts`.

    Taking the option with the most worth plus temperature times this noise is a softmax draw.
    Unlike a generator's next number, it does not depend on how often deliberation asks.
    """
    digest = blake2b(show(facts).encode(), digest_size=6).digest()
    uniform = (int.from_bytes(digest, "big") + 0.5) / 2**48
    return round(-math.log(-math.log(uniform)), 9)  # libms differ in the last digit
