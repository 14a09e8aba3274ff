"""Why a call is refused: a line for each `requires` that fails, for the journal and the model.

A line is replayed, so it holds only facts and conditions, never a place or a time, and its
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
from lang.ir.agents import Action, Requirement
from lang.ir.logic import And, Atom, Cond, Not, Or, Test
from lang.ir.outputs import sent_atom
from lang.ir.walk import free
from lang.values import Row

MAX_LAWS_DEEP, MAX_LAWS_FOLLOWED, MAX_LENGTH = 3, 12, 2000
MAX_JOINED = 10_000


class Refusals:
    def __init__(self, beliefs: Beliefs, engine: Engine) -> None:
        self._solver = Solver(beliefs.agent, engine, BeliefOrigins(beliefs, engine))
        self._prover = ProofBuilder(self._solver)
        self._why_not = WhyNot(self._prover)
        self._followed = 0
        self._joined: dict[tuple[str, int, tuple[int, ...]], Cond | None] = {}
        self._conds: dict[tuple[str, tuple[int, ...]], Cond] = {}  # each is compiled once

    def explain(self, action: Action, args: Row) -> tuple[str, ...]:
        """Each `requires` is tried with those that have held and share variables with it.

        One that needs a value from a failed one cannot be tried, and is not reported.
        """
        env = {param.name: value for param, value in zip(action.params, args, strict=True)}
        waiting, held, reasons = list(range(len(action.requirements))), list[int](), {}
        self._followed = 0
        while ready := next(
            ((i, cond) for i in waiting if (cond := self._with(action, i, tuple(held)))), None
        ):
            number, cond = ready
            waiting.remove(number)
            if self._solver.solve(cond, env):
                held.append(number)
            else:
                reasons[number] = self._reason(action.requirements[number], cond, env)
        if not reasons and action.requires is not None and waiting:  # they need each other's values
            lacking = self._lacking(self._why_not.attempt(action.requires, env), 0)
            return (clip(lacking, MAX_LENGTH),)
        return tuple(dict.fromkeys(reasons[number] for number in sorted(reasons)))

    def _with(self, action: Action, number: int, held: tuple[int, ...]) -> Cond | None:
        key = action.name, number, held
        if key not in self._joined:
            if len(self._joined) >= MAX_JOINED:
                self._joined.clear()
            conds, params = [r.cond for r in action.requirements], {p.name for p in action.params}
            linked, names = {number}, free(conds[number]).keys() - params
            while more := {i for i in held if i not in linked and names & free(conds[i]).keys()}:
                linked |= more
                names |= free(*(conds[i] for i in more)).keys() - params
            parts = tuple(sorted(linked))
            cond = self._conds.setdefault((action.name, parts), And(tuple(conds[i] for i in parts)))
            self._joined[key] = cond if self._solver.can_solve(cond, params) else None
        return self._joined[key]

    def _reason(self, requirement: Requirement, cond: Cond, env: Env) -> str:
        text = self._solver.value(requirement.because, env)
        text = text or self._lacking(self._why_not.attempt(cond, env), 0)
        cite = f" ({requirement.cite})" if requirement.cite else ""
        return clip(" ".join((text + cite).splitlines()), MAX_LENGTH)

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
        match sent_atom(part) or part:
            case Test() | Not(Test()):
                written = Phrases({}).condition(part)
                return f"{written} is false" + ("" if written == filled else f" ({filled})")
            case Not(inner):
                for witness in self._solver.solve(inner, env)[:1]:
                    return f"{self._prover.phrases(witness).condition(inner)} holds, and must not"
            case Or(sides):
                each = (self._lacking(self._why_not.attempt(side, env), depth) for side in sides)
                return f"no alternative holds ({'; '.join(each)})"
            case Atom() as atom if nearest := self._nearest_law(atom, env, depth):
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
