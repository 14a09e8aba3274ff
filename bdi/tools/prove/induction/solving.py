"""A solver whose limits count work, so that its answers do not depend on the machine's load."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import z3

from bdi.tools.prove.induction.symbols import Term

# In z3's own units of work; a million are a fraction of a second.
WORK_FOR_A_QUESTION = 4_000_000


class Undecided(Exception):
    """The solver has no answer; the text says why."""


class Effort:
    """What is left for one property. `pulse` is called for each question, and may raise."""

    def __init__(self, questions: int, work: int, pulse: Callable[[], None]) -> None:
        self.questions, self.work, self.pulse = questions, work, pulse


class CountedSolver:
    def __init__(self, effort: Effort, formulas: Sequence[Term] = ()) -> None:
        self._effort = effort
        self._solver = z3.SimpleSolver()
        self._solver.set("rlimit", WORK_FOR_A_QUESTION)
        self.add = self._solver.add
        self.model, self.core = self._solver.model, self._solver.unsat_core
        self.add(*formulas)

    def possible(self, *assumed: Term) -> bool:
        effort = self._effort
        effort.pulse()
        effort.questions -= 1
        if effort.questions < 0 or effort.work < 0:
            raise Undecided("the solver's share of work was spent")
        before = self._spent()
        answer = self._solver.check(*assumed)
        effort.work -= self._spent() - before
        if answer == z3.unknown:
            if "interrupted" in self._solver.reason_unknown():  # z3 catches Ctrl-C itself
                raise KeyboardInterrupt
            raise Undecided("the solver could not decide a step")
        return bool(answer == z3.sat)

    def _spent(self) -> int:
        return int(getattr(self._solver.statistics(), "rlimit_count", 0))
