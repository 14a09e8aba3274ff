"""What an agent may still spend."""

from __future__ import annotations

import math

DEFAULT_ASKS = 100


class Budget:
    def __init__(self, declared: dict[str, float]) -> None:
        self.limits = {"asks": DEFAULT_ASKS} | declared
        self.asks_declared = "asks" in declared
        self.spent: dict[str, float] = dict.fromkeys(("asks", "tokens", "cost", "calls"), 0)

    def left(self, name: str) -> float:
        return self.limits.get(name, math.inf) - self.spent[name]

    def spend(self, name: str, amount: float) -> None:
        """A negative amount gives back part of a reservation."""
        self.spent[name] += amount
