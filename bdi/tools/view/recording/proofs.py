"""The proofs that a page holds. It cannot make its own, and a long run has too many for one file.

Each relation and each command has its own allowance, which refills as the run goes on. So what is
rare always has its proof, and what is frequent has some from all through the run. A proof
that takes much work counts for several, or a sum that grows in each step would cost n² in all.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Protocol

from bdi.core import MemberView, PlanView, Run
from bdi.protocol.record import Record
from bdi.tools.view.recording.sources import file_shown
from experts.proofs.nodes import ProofNode, breadth_first
from experts.proofs.solving import Solver
from lang.values import Row

PROOFS = 500
NODES = 200  # of one proof
WORK = 200  # of the solver, that one proof of the allowance pays for
_FEWEST = 10  # proofs that an allowance pays for, however much work they take
_SHOWN = ("kind", "text", "note", "holds", "model", "children", "more", "file", "line")

Made = dict[str, Any]  # a proof as the page has it


class Proof(Protocol):
    @property
    def root(self) -> ProofNode: ...
    def as_dict(self, *, most: int) -> dict[str, Any]: ...


class WriteCause(Protocol):
    @property
    def plan(self) -> PlanView | None: ...
    @property
    def because(self) -> str: ...
    @property
    def grounds(self) -> Made | None: ...


class ProofSource(Protocol):
    """What the page needs of `why`'s explainer."""

    def fact(self, relation: str, row: Row, agent: str | None) -> Proof: ...
    def goal(self, name: str, args: Row, agent: str | None) -> Proof: ...
    def solver(self, member: MemberView) -> Solver: ...
    def watch_all(self, watcher: Callable[[Record, Callable[[], Proof]], object]) -> None: ...
    def watch_writes(
        self,
        prove: Callable[[MemberView, Hashable, Callable[[], Proof]], Made | None],
        watcher: Callable[[Record, WriteCause], object],
    ) -> None: ...


class Proofs:
    def __init__(self, run: Run, explainer: ProofSource, allowance: int, steps: int) -> None:
        self.explainer, self.allowance = explainer, allowance
        self._kept: list[Made] = []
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

    def offer(
        self, member: MemberView, subject: Hashable, explain: Callable[[], Proof]
    ) -> Made | None:
        return self.make(subject, member, explain)[0] if self.afford(subject) else None

    def keep(self, proof: Made | None) -> int | None:
        """Its number in the part of the recording that is being made."""
        if proof is None:
            return None
        self._kept.append(proof)
        return len(self._kept) - 1

    def take(self) -> list[Made]:
        kept, self._kept = self._kept, []
        return kept

    def make(
        self, subject: Hashable, member: MemberView, explain: Callable[[], Proof]
    ) -> tuple[Made, list[tuple[str, Row]]]:
        """A proof that the subject has just afforded, and the facts in it."""
        solver = self.explainer.solver(member)
        before, explanation = solver.work, explain()
        left, then = self._left[subject]
        dearer = max(solver.work - before - WORK, 0) / WORK
        self._left[subject] = left - min(dearer, self.allowance / _FEWEST), then
        nodes = explanation.as_dict(most=NODES)["nodes"]
        for node in nodes if self._run.upgraded else ():
            node["file"] = node.get("file") and file_shown(self._run, node["file"])
        shown = [{name: node[name] for name in _SHOWN if node.get(name)} for node in nodes]
        for node, kept in zip(nodes, shown, strict=True):
            if node["kind"] == "fact" and node["source"].startswith(("plan:", "agent:")):
                kept["written"] = node["cycle"]
        parts = (node.parts for node in breadth_first(explanation.root)[:NODES])
        facts = [
            (p["relation"], tuple(p["args"])) for p in parts if "relation" in p and "args" in p
        ]
        return {"cycle": self._run.cycle, "agent": member.label, "nodes": shown}, facts
