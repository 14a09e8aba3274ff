"""The yes-or-no facts about a state, out of which an invariant is made.

Any set of them is sound. They are guessed from the program: its comparisons, those that would
have to hold before an assignment for one of them to hold after it, and a few plain forms.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations

import z3

from bdi.tools.prove.induction.model import TransitionSystem
from bdi.tools.prove.induction.rounding import COMPARISONS
from bdi.tools.prove.induction.symbols import SURELY_FINITE, Term, simplified, subterms

MAX_PREDICATES = 250
MAX_VALUES = 40  # that are looked at, of those that one variable is given
_NOISE = min(2**52, SURELY_FINITE)  # a limit of a type, and no number of the program's


class Predicates:
    def __init__(self, system: TransitionSystem) -> None:
        self.found: dict[Hashable, Term] = {}
        self._choices = {term.get_id() for term in system.symbols.choices}
        self._state = {each.term.get_id(): each.term for each in system.symbols.state}
        self._symbols: dict[int, tuple[Term, frozenset[int]]] = {}
        step = system.step
        self._writes = [(v.term, value) for v, value in step.written.values() if v.kept]
        self._add([system.begun.term, system.bad])
        self._add([step.guard, *(value for _, value in self._writes if not z3.is_array(value))])
        self._add(
            self.after(each) for each in list(self.found.values()) if self._reads_a_table(each)
        )
        self._given = {
            variable.get_id(): list(_outcomes(value))
            for variable, value in self._writes
            if z3.is_arith(variable)
        }
        for variable, _ in self._writes:
            if variable.decl().name().startswith(("place#", "mode of")):
                self._add(variable == value for value in self._given.pop(variable.get_id()))

    def after(self, term: Term) -> Term:
        return simplified(z3.substitute(term, *self._writes))

    def widen(self) -> bool:
        """Whether there were more to add."""
        known, count = list(self.found.values()), len(self.found)
        read = {number for each in known for number in self._symbols_in(each)}
        for predicate in known:
            for number in sorted(self._symbols_in(predicate) & self._given.keys()):
                variable = self._state[number]
                self._add(z3.substitute(predicate, (variable, v)) for v in self._given[number])
        self._add(self.after(each) for each in known if self._reads_a_table(each))
        for number, values in self._given.items():
            variable = self._state[number]
            if number in read:
                self._add([variable >= 0])
                for value in values:
                    if number not in self._symbols_in(value):
                        self._add([variable <= value, variable >= value])
        for (one, these), (other, those) in combinations(self._given.items(), 2):
            shared = {value.get_id() for value in these} & {value.get_id() for value in those}
            if shared and {one, other} & read:
                self._add([self._state[one] == self._state[other]])
        return len(self.found) > count

    def _reads_a_table(self, term: Term) -> bool:
        return any(z3.is_array(self._state.get(number)) for number in self._symbols_in(term))

    def _add(self, formulas: Iterable[Term]) -> None:
        for term in subterms([simplified(each) for each in formulas], set()):
            if len(self.found) < MAX_PREDICATES and _is_atom(term):
                symbols = self._symbols_in(term)
                if symbols and symbols.isdisjoint(self._choices) and not _is_noise(term):
                    sides = term.children() if z3.is_eq(term) else [term]
                    self.found.setdefault(frozenset(side.get_id() for side in sides), term)

    def _symbols_in(self, term: Term) -> frozenset[int]:
        if (number := term.get_id()) not in self._symbols:
            own = z3.is_const(term) and term.decl().kind() == z3.Z3_OP_UNINTERPRETED
            inner = (self._symbols_in(child) for child in term.children())
            self._symbols[number] = term, frozenset([number] * own).union(*inner)
        return self._symbols[number][1]


def _is_atom(term: Term) -> bool:
    if isinstance(term, z3.QuantifierRef):
        return not term.is_lambda()
    if not z3.is_bool(term):
        return False
    kind = term.decl().kind()
    if kind in COMPARISONS:
        return z3.is_arith(term.arg(0)) and not _chooses_by_control(term)
    return bool(kind in (z3.Z3_OP_UNINTERPRETED, z3.Z3_OP_SELECT))


def _chooses_by_control(term: Term) -> bool:
    names = (each.decl().name() for each in subterms([term], set()) if z3.is_const(each))
    control = [name.startswith(("place#", "mode of", "due#")) for name in names]
    return any(control) and len(control) > 2


def _is_noise(term: Term) -> bool:
    for side in term.children() if z3.is_app(term) else ():
        if z3.is_int_value(side) and abs(side.as_long()) >= _NOISE:
            return True
        if z3.is_arith(side) and side.num_args() <= 2 and "greatest Float" in side.sexpr()[:40]:
            return True
    return False


def _outcomes(value: Term) -> Iterator[Term]:
    """The values among which a merge of paths chooses."""
    seen: set[int] = set()
    pending = [value]
    while pending and len(seen) < 50 * MAX_VALUES:
        term = pending.pop()
        if term.get_id() not in seen:
            seen.add(term.get_id())
            if z3.is_app_of(term, z3.Z3_OP_ITE):
                pending += term.children()[1:]
            else:
                yield term
