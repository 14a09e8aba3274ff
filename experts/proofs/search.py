"""Chooses a derivation for each claim so that no claim rests on itself.

Every premise of a derivation is known to hold, but round a cycle facts would prove each other.
So a claim is proved only once all the premises of one of its derivations are. The search works
back from the claim, and each derivation waits on its first premise that is not yet proved. It
goes breadth first, which finds short proofs, and then depth first, which finds some proof soon.
Each derivation is looked at once in each phase, and nothing recurses.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from experts.proofs.derivations import Claim, Derivation, Derivations

_BREADTH_FIRST = 2_000  # derivations
_AVOIDING_MODELS = 50_000  # derivations, once a model's belief has been met


class ProofSearch:
    def __init__(self, derivations: Derivations, avoid_models: bool) -> None:
        self._derivations = derivations
        self._avoid_models = avoid_models
        self._proved: dict[Claim, Derivation] = {}
        self._untried: dict[Claim, Iterator[Derivation]] = {}
        self._waiting: dict[Claim, list[tuple[Claim, Derivation]]] = {}
        self._agenda: deque[Claim] = deque()
        self._tried = 0
        self._deep = False
        self._give_up_at = float("inf")

    def derivation(self, claim: Claim) -> Derivation | None:
        agenda = self._agenda
        if claim not in self._proved:
            agenda.append(claim)
        while claim not in self._proved and agenda and self._tried < self._give_up_at:
            if self._deep:
                self._try_next(agenda.pop())
            elif self._tried < _BREADTH_FIRST:
                self._try_all(agenda.popleft())
            else:
                self._go_deep(claim)
        return self._proved.get(claim)

    def _go_deep(self, claim: Claim) -> None:
        """Starts again from the claim: most of a broad frontier is no use to any one proof."""
        self._deep = True
        for unfinished in (self._untried, self._waiting, self._agenda):
            unfinished.clear()
        self._agenda.append(claim)

    def _try_all(self, claim: Claim) -> None:
        while self._tried < _BREADTH_FIRST:
            if (derivation := self._next_derivation(claim)) is None:
                return
            self._agenda += [
                premise for premise in derivation.premises if premise not in self._proved
            ]
            self._pursue(claim, derivation)
        self._agenda.append(claim)

    def _try_next(self, claim: Claim) -> None:
        if (derivation := self._next_derivation(claim)) is not None:
            self._agenda.append(claim)
            self._pursue(claim, derivation)

    def _next_derivation(self, claim: Claim) -> Derivation | None:
        if claim in self._proved:
            return None
        if claim not in self._untried:
            self._untried[claim] = self._derivations.of(claim)
        for derivation in self._untried[claim]:
            self._tried += 1
            if not (self._avoid_models and derivation.origin and derivation.origin.from_model):
                return derivation
            self._give_up_at = min(self._give_up_at, self._tried + _AVOIDING_MODELS)
        return None

    def _pursue(self, claim: Claim, derivation: Derivation) -> None:
        pending = [(claim, derivation)]
        for claim, derivation in pending:
            if claim in self._proved:
                continue
            missing = next((each for each in derivation.premises if each not in self._proved), None)
            if missing is None:
                self._proved[claim] = derivation
                self._untried.pop(claim, None)
                pending += self._waiting.pop(claim, ())
            else:
                self._waiting.setdefault(missing, []).append((claim, derivation))
                self._agenda.append(missing)
