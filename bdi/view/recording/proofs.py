"""The proofs that a page holds. It cannot make its own, and a long run has too many for one file.

Each relation and each command has its own allowance, which refills as the run goes on. So what is
rare always has its proof, and what is frequent has some from all through the run.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from bdi.core.run import Run
from bdi.explain import Explainer, Explanation
from lang.values import Row

PROOFS = 500
NODES = 200  # of one proof


class Proofs:
    def __init__(self, run: Run, explainer: Explainer, allowance: int, steps: int) -> None:
        self.explainer, self.allowance = explainer, allowance
        self.kept: list[dict[str, Any]] = []
        self._run = run
        self._refill = allowance / max(steps, 1)
        self._left: dict[Hashable, tuple[float, int]] = {}  # with the step at which that was so

    def afford(self, subject: Hashable, reserve: float = 0) -> bool:
        """Takes one from the subject's allowance, unless that would leave less than `reserve`."""
        now = self._run.steps
        left, then = self._left.get(subject, (self.allowance, now))
        left = min(self.allowance, left + (now - then) * self._refill)
        if left - 1 < reserve:
            return False
        self._left[subject] = left - 1, now
        return True

    def keep(self, explanation: Explanation) -> tuple[int, list[tuple[str, Row]]]:
        """The proof's number, and the facts in it."""
        nodes = explanation.as_dict(most=NODES)["nodes"]
        shown = ("kind", "text", "note", "holds", "model", "children", "more", "file", "line")
        self.kept.append(
            {
                "cycle": self._run.cycle,
                "nodes": [{name: node[name] for name in shown if node.get(name)} for node in nodes],
            }
        )
        facts = [
            (n["relation"], tuple(n["args"])) for n in nodes if "relation" in n and "args" in n
        ]
        return len(self.kept) - 1, facts
