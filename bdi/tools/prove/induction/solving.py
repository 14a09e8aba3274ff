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


def _array(terms: Sequence[Term]) -> Term:
    return (z3.Ast * len(terms))(*[term.ast for term in terms])


class CountedSolver:
    """It goes to z3's C interface where the Python one would take longer than the solving."""

    def __init__(self, effort: Effort, formulas: Sequence[Term] = ()) -> None:
        self._effort = effort
        self._solver = z3.SimpleSolver()
        self._solver.set("rlimit", WORK_FOR_A_QUESTION)
        self._context = self._solver.ctx.ref()
        self.add, self.model = self._solver.add, self._solver.model
        self.add(*formulas)
        self._spent = self._work_so_far()

    def add_clause(self, *literals: Term) -> None:
        clause = z3.Z3_mk_or(self._context, len(literals), _array(literals))
        kept = z3.BoolRef(clause)  # which holds a reference to it
        z3.Z3_solver_assert(self._context, self._solver.solver, kept.ast)

    def possible(self, *assumed: Term) -> bool:
        effort, solver = self._effort, self._solver.solver
        effort.pulse()
        effort.questions -= 1
        if effort.questions < 0 or effort.work < 0:
            raise Undecided("the solver's share of work was spent (--max-steps)")
        answer = z3.Z3_solver_check_assumptions(
            self._context, solver, len(assumed), _array(assumed)
        )
        before, self._spent = self._spent, self._work_so_far()
        effort.work -= self._spent - before
        if answer == z3.Z3_L_UNDEF:
            if "interrupted" in self._solver.reason_unknown():  # z3 catches Ctrl-C itself
                raise KeyboardInterrupt
            raise Undecided("the solver could not decide a step")
        return bool(answer == z3.Z3_L_TRUE)

    def core(self) -> list[int]:
        """The ids of assumptions that cannot all hold."""
        context, core = self._context, self._solver.unsat_core()
        terms = (z3.Z3_ast_vector_get(context, core.vector, i) for i in range(len(core)))
        return [z3.Z3_get_ast_id(context, term) for term in terms]

    def values(self, declarations: Sequence[Term]) -> list[bool | None]:
        """Of Bool constants, in the last model; None for one that may be either."""
        context, model = self._context, self._solver.model()
        found = (z3.Z3_model_get_const_interp(context, model.model, d.ast) for d in declarations)
        return [z3.Z3_get_bool_value(context, v) == z3.Z3_L_TRUE if v else None for v in found]

    def _work_so_far(self) -> int:
        statistics = self._solver.statistics()
        context, table = self._context, statistics.stats
        for i in reversed(range(len(statistics))):
            if z3.Z3_stats_get_key(context, table, i) == "rlimit count":
                return int(statistics[i][1])
        return 0
