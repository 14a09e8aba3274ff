"""Finds an inductive invariant over given predicates, by property-directed reachability (IC3).

A *cube* is a conjunction of predicates and their negations. `frames[k]` has cubes that no state
lies in within k transitions. A bad state in the last frame is traced backwards: either it comes
from the start, or some cube on the way has no predecessor, and is widened and blocked. When a
frame has become equal to the next, what it blocks can never be reached.

A state is known only by its predicates, so a path from the start may not be a real one. An
invariant is checked once more, by a new solver, before it is believed.
"""

from __future__ import annotations

from heapq import heappop, heappush
from itertools import count

import z3

from bdi.tools.prove.induction.model import TransitionSystem
from bdi.tools.prove.induction.predicates import Predicates
from bdi.tools.prove.induction.rounding import rounding_facts
from bdi.tools.prove.induction.solving import CountedSolver, Effort, Undecided
from bdi.tools.prove.induction.symbols import Term, any_of, membership_facts, simplified

Cube = frozenset[
    int
]  # n for the nth predicate, -n for its negation; only of states that have begun
MAX_FAILED_DROPS = 4


class InvariantSearch:
    def __init__(self, system: TransitionSystem, predicates: Predicates, effort: Effort) -> None:
        self._effort = effort
        begun = system.begun.term
        terms = [begun, *(each for each in predicates.found.values() if not each.eq(begun))]
        self._now, self._next = _literals("now", len(terms)), _literals("next", len(terms))
        self._declarations = [self._now[n].decl() for n in range(2, len(terms) + 1)]
        self._steps, self._bad = z3.Bool("a step is taken"), z3.Bool("the state is bad")
        self._numbers = {term.get_id(): n for n, term in self._next.items()}
        self._model = [
            z3.Implies(self._steps, simplified(system.step.guard)),
            z3.Implies(self._bad, simplified(system.bad)),
            *(self._now[n] == term for n, term in enumerate(terms, 1)),
            *(self._next[n] == predicates.after(term) for n, term in enumerate(terms, 1)),
        ]
        self._model += [*rounding_facts(self._model), *system.symbols.facts]
        self._model += list(membership_facts(self._model, system.symbols.memberships))
        self._solver = CountedSolver(effort, self._model)
        self._frames: list[list[Cube]] = [[]]
        self._levels = [self._now[-1]]
        self._marks = count()

    def run(self) -> int | None:
        """The number of clauses in the invariant, or None if a bad state may be reachable."""
        while True:
            self._frames.append([])
            self._levels.append(z3.Bool(f"frame {len(self._levels)}"))
            top = len(self._frames) - 1
            if (cubes := self._propagate()) is not None:
                self._confirm(cubes)
                return len(cubes)
            while self._solver.possible(self._bad, self._levels[top]):
                if not self._block(self._cube(), top):
                    return None

    def _cube(self) -> Cube:
        values = enumerate(self._solver.values(self._declarations), 2)
        return frozenset(n if value else -n for n, value in values if value is not None)

    def _outside(self, cube: Cube, literals: dict[int, Term]) -> Term:
        return z3.Or([literals[-n] for n in (1, *sorted(cube))])

    def _core(self, cube: Cube, level: int, traced: bool = False) -> Cube | None:
        """The part of the cube that no step enters from the frame below; None if one does.

        If it is `traced`, `_before` then has the state that the step comes from.
        """
        mark = z3.Bool(f"outside {next(self._marks)}")
        self._solver.add_clause(
            unmarked := z3.Not(mark), *(self._now[-n] for n in (1, *sorted(cube)))
        )
        frame = self._levels[level - 1 :] if level > 1 else self._levels[:1]
        entered = self._solver.possible(
            self._steps, mark, *frame, *(self._next[n] for n in sorted(cube, key=abs))
        )
        if entered:
            self._before = self._cube() if traced else cube
            found = None
        else:
            found = cube & {self._numbers.get(each) for each in self._solver.core()}
        self._solver.add_clause(unmarked)
        return found

    def _block(self, bad: Cube, top: int) -> bool:
        order = count()
        pending = [(top, -next(order), bad)]
        while pending:
            level, _, cube = heappop(pending)
            if any(known <= cube for frame in self._frames[level:] for known in frame):
                continue
            core = self._core(cube, level, traced=True)
            if core is None and level == 1:
                return False
            if core is None:
                heappush(pending, (level, -next(order), cube))
                heappush(pending, (level - 1, -next(order), self._before))
                continue
            core = self._widened(core, level)
            while level < top and self._core(core, level + 1) is not None:
                level += 1
            self._learn(core, level)
            if level < top:
                heappush(pending, (level + 1, -next(order), cube))
        return True

    def _widened(self, cube: Cube, level: int) -> Cube:
        failures = 0
        for literal in sorted(cube, key=abs, reverse=True):
            if literal in cube and failures < MAX_FAILED_DROPS:
                smaller = self._core(cube - {literal}, level)
                cube, failures = (cube, failures + 1) if smaller is None else (smaller, 0)
        return cube

    def _learn(self, cube: Cube, level: int) -> None:
        for frame in self._frames[: level + 1]:
            frame[:] = [known for known in frame if not cube <= known]
        self._frames[level].append(cube)
        self._solver.add(z3.Implies(self._levels[level], self._outside(cube, self._now)))

    def _propagate(self) -> list[Cube] | None:
        for level in range(1, len(self._frames) - 1):
            for cube in self._frames[level][:]:
                if cube in self._frames[level] and self._core(cube, level + 1) is not None:
                    self._learn(cube, level + 1)
            if not self._frames[level]:
                return [cube for frame in self._frames[level:] for cube in frame]
        return None

    def _confirm(self, cubes: list[Cube]) -> None:
        effort = Effort(2, self._effort.work + 1, self._effort.pulse)
        solver = CountedSolver(
            effort, [*self._model, *(self._outside(c, self._now) for c in cubes)]
        )
        left = any_of(*(z3.Not(self._outside(cube, self._next)) for cube in cubes))
        solver.add(z3.Or(self._bad, z3.And(self._steps, left)))
        if solver.possible():
            raise Undecided("an invariant failed its check")


def _literals(name: str, size: int) -> dict[int, Term]:
    found = {n: z3.Bool(f"{name} {n}") for n in range(1, size + 1)}
    return found | {-n: z3.Not(term) for n, term in found.items()}
