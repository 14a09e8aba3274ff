"""Rewards, the credit that plans earn by them, and the draw of `choose softmax`."""

from __future__ import annotations

import math
from hashlib import blake2b

from bdi.core.conclusions import REWARD
from bdi.core.recorder import Recorder
from bdi.protocol.records import RewardRecord
from experts.rules.engine import Engine
from lang.ir.agents import CheckedAgent
from lang.values import Row, show


class Learning:
    def __init__(self, agent: CheckedAgent, engine: Engine, recorder: Recorder, seed: int) -> None:
        self.softmax = agent.softmax
        self._rewards, self._recorder, self._seed = agent.rewards, recorder, seed
        self._due = engine.relations[REWARD].rows
        self.given: frozenset[Row] = frozenset()  # the rewards whose conditions held last cycle
        self.credit: dict[str, tuple[float, int]] = {}  # a plan's average reward, and of how many

    def reward(self) -> list[str]:
        """Returns the plans whose credit has changed."""
        plans: list[str] = []
        if self.given != self._due.keys():
            for rule, amount in sorted(self._due.keys() - self.given):
                plans.append(plan := self._rewards[rule].plan)
                average, count = self.credit.get(plan, (0.0, 0))
                average += amount / (count + 1) - average / (count + 1)
                self.credit[plan] = (average, count + 1)
                self._recorder.record(RewardRecord, plan, amount, average)
            self.given = frozenset(self._due)
        return plans

    def luck(self, *facts: object) -> float:
        """Gumbel noise fixed by the seed, the member and `facts`.

        Taking the option with the most worth plus temperature times this noise is a softmax draw.
        Unlike a generator's next number, it does not depend on how often deliberation asks.
        """
        text = show((self._seed, self._recorder.label, *facts))
        digest = blake2b(text.encode(), digest_size=6).digest()
        uniform = (int.from_bytes(digest, "big") + 0.5) / 2**48
        return round(-math.log(-math.log(uniform)), 9)  # libms differ in the last digit
