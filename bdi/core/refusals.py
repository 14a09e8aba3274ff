"""Why a call is refused: a line for each `requires` that fails, for the journal and the model.

A line is replayed, so it holds only facts and conditions, never a place or a time, and its
wording changes only with a new edition.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bdi.core.beliefs import Beliefs
from bdi.core.origins import BeliefOrigins
from bdi.core.requirements import RequirementTest, RequirementTests
from experts.judging.columns import clip
from experts.proofs.phrases import Phrases
from experts.proofs.proving import ProofBuilder
from experts.proofs.solving import Env, Solver
from experts.proofs.why_not import NearMiss, WhyNot
from experts.rules.engine import Engine
from lang.emit.source import Module
from lang.ir.agents import Action, Requirement
from lang.ir.logic import Atom, Cond, Not, Or, Span, Test
from lang.ir.outputs import sent_atom
from lang.ir.walk import free
from lang.values import Row

MAX_LAWS_DEEP, MAX_LAWS_FOLLOWED, MAX_LENGTH = 3, 12, 2000
OnUnmet = Callable[[str, Span, str], None]


class Refusals:
    def __init__(
        self, beliefs: Beliefs, engine: Engine, tests: RequirementTests, listeners: list[OnUnmet]
    ) -> None:
        self._listeners = listeners
        self._solver = Solver(beliefs.agent, engine, BeliefOrigins(beliefs, engine))
        self._prover = ProofBuilder(self._solver)
        self._why_not = WhyNot(self._prover)
        self._followed = 0
        self._engine, self._tests = engine, tests
        self._linked: dict[Module, Callable[..., Any]] = {}
        self._faults: set[tuple[str, str]] = set()

    def explain(self, action: Action, args: Row) -> tuple[str, ...]:
        """One that needs a value from a failed one cannot be tried, and is not reported."""
        env = {param.name: value for param, value in zip(action.params, args, strict=True)}
        waiting, held, reasons = list(range(len(action.requirements))), list[int](), {}
        self._followed = 0
        while ready := next(
            ((i, test) for i in waiting if (test := self._tests.test(action, i, tuple(held)))), None
        ):
            number, test = ready
            waiting.remove(number)
            if self._holds(test, args):
                held.append(number)
            else:
                reasons[number] = self._reason(action.requirements[number], test.cond, env)
        for listener in self._listeners:
            for number, reason in reasons.items():
                listener(action.name, action.requirements[number].span, reason)
        if not reasons and action.requires is not None and waiting:  # they need each other's values
            lacking = self._lacking(self._why_not.attempt(action.requires, env), 0)
            return (clip(lacking, MAX_LENGTH),)
        return tuple(dict.fromkeys(reasons[number] for number in sorted(reasons)))

    def _holds(self, test: RequirementTest, args: Row) -> bool:
        if test.module not in self._linked:
            self._linked[test.module] = test.module.link(self._link)[test.function]
        self._faults.clear()
        return bool(self._linked[test.module](*args))

    def _link(self, kind: str, *what: Any) -> Any:
        return self._faults if kind == "faults" else self._engine.link_query(kind, *what)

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
