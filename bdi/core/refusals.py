"""What a refused call lacks, in one line for the journal and the model.

The line is replayed, so it holds only facts and conditions, never a place or a time, and its
wording changes only with a new edition.
"""

from __future__ import annotations

from bdi.core.beliefs import Beliefs
from bdi.core.origins import BeliefOrigins
from experts.judging.columns import clip
from experts.proofs.phrases import Phrases
from experts.proofs.proving import ProofBuilder
from experts.proofs.solving import Env, Solver
from experts.proofs.why_not import NearMiss, WhyNot
from experts.rules.engine import Engine
from lang.ir.logic import Atom, Cond, Not, Or, Test
from lang.ir.walk import free
from lang.values import Row

MAX_LAWS_DEEP, MAX_LAWS_FOLLOWED, MAX_LENGTH = 3, 12, 2000


class Refusals:
    def __init__(self, beliefs: Beliefs, engine: Engine) -> None:
        self._solver = Solver(beliefs.agent, engine, BeliefOrigins(beliefs, engine))
        self._prover = ProofBuilder(self._solver)
        self._why_not = WhyNot(self._prover)
        self._followed = 0

    def explain(self, name: str, args: Row) -> str:
        action = self._solver.agent.actions[name]
        assert action.requires is not None
        env = {param.name: value for param, value in zip(action.params, args, strict=True)}
        self._followed = 0
        return clip(self._lacking(self._why_not.attempt(action.requires, env), 0), MAX_LENGTH)

    def _lacking(self, attempt: NearMiss, depth: int) -> str:
        """Each part that fails, then the facts that its values came from."""
        text = "; ".join(self._part(part, attempt.env, depth) for part in attempt.lacking)
        names = free(*attempt.lacking)
        facts = [
            self._prover.phrases(attempt.env).condition(part)
            for part, holds in attempt.verdicts
            if holds and isinstance(part, Atom) and any(name in names for name in free(part))
        ]
        text = text or "what it requires does not hold"
        return f"{text}, given {' and '.join(dict.fromkeys(facts))}" if facts else text

    def _part(self, part: Cond, env: Env, depth: int) -> str:
        filled = self._prover.phrases(env).condition(part)
        match part:
            case Test() | Not(Test()):
                written = Phrases({}).condition(part)
                return f"{written} is false" + ("" if written == filled else f" ({filled})")
            case Not(inner):
                for witness in self._solver.solve(inner, env)[:1]:
                    return f"{self._prover.phrases(witness).condition(inner)} holds, and must not"
            case Or(sides):
                each = (self._lacking(self._why_not.attempt(side, env), depth) for side in sides)
                return f"no alternative holds ({'; '.join(each)})"
            case Atom() if nearest := self._nearest_law(part, env, depth):
                return f"{filled} does not hold ({self._lacking(nearest, depth + 1)})"
        return f"{filled} does not hold"

    def _nearest_law(self, atom: Atom, env: Env, depth: int) -> NearMiss | None:
        if depth >= MAX_LAWS_DEEP or self._followed >= MAX_LAWS_FOLLOWED:
            return None
        self._followed += 1
        pattern = self._solver.pattern(atom.args, env)
        attempts = [
            attempt
            for law in self._prover.derivations.laws.get(atom.relation, ())
            if (attempt := self._why_not.attempt_rule(law.head.args, law.body, pattern))
            if attempt.lacking
        ]
        return min(attempts, key=lambda attempt: attempt.distance, default=None)
