"""Values as z3 terms, and the variables of a transition system.

An Int is an integer. A Float is a real, and each operation on Floats goes through `ROUND`, of
which only true things are said (see `rounding`). A String is a rational in the same order as the
strings. A structured value is a real too, and what is done to it is an uninterpreted function. Of
a record that is made the fields are known, and of a list its length and elements.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple

import z3

from lang.types import BOOL, FLOAT, INT, STRING, ListType, OptionalType, RecordType, Type
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN, NONE, Value

Term = Any  # z3 has no annotations
YES, NO = z3.BoolVal(True), z3.BoolVal(False)
FLOAT_MARK = "f:"  # begins the name of each symbol that holds Floats
# Smaller than the greatest Float, and much cheaper for the solver to work with.
SURELY_FINITE = 10**30
MAX_ELEMENTS = 32  # of a constant list that is described
_LARGEST = z3.Real("the greatest Float")


class Unmodelled(Exception):
    """The model has no form for this part of a program; the text says which."""


def all_of(*terms: Term) -> Term:
    kept = [term for term in terms if term is not YES]
    if any(term is NO for term in kept):
        return NO
    return z3.And(kept) if len(kept) > 1 else kept[0] if kept else YES


def any_of(*terms: Term) -> Term:
    kept = [term for term in terms if term is not NO]
    if any(term is YES for term in kept):
        return YES
    return z3.Or(kept) if len(kept) > 1 else kept[0] if kept else NO


def negated(term: Term) -> Term:
    return NO if term is YES else YES if term is NO else z3.Not(term)


def exists(
    variables: Sequence[Term], body: Term, listed: Sequence[tuple[Term, Sequence[Term]]] = ()
) -> Term:
    """A variable whose values are `listed` is tried with each, which spares a quantifier."""
    if body is NO or body is YES:
        return body
    rest = []
    for variable in variables:
        if values := next((values for term, values in listed if term is variable), None):
            body = any_of(*(z3.substitute(body, (variable, value)) for value in values))
        else:
            rest.append(variable)
    return z3.Exists(rest, body) if rest else body


def at(table: Term, keys: Sequence[Term]) -> Term:
    """A table with no keys is its one value."""
    return z3.Select(table, *keys) if keys else table


def sort_of(kind: Type) -> Term:
    base = kind.base
    return z3.BoolSort() if base == BOOL else z3.IntSort() if base == INT else z3.RealSort()


def real(number: float | Fraction) -> Term:
    return z3.RealVal(str(Fraction(number)))


class Variable(NamedTuple):
    """With `kept` it is a part of the state; otherwise it has any value in each transition."""

    name: str
    term: Term
    kept: bool


class Membership(NamedTuple):
    """The list `whole` has just the `elements`, and those of the lists in `parts`."""

    kind: Type
    whole: Term
    elements: Sequence[Term]
    parts: Sequence[Term]


class Symbols:
    def __init__(self) -> None:
        self.state: list[Variable] = []
        self.choices: list[Term] = []  # free in each transition
        self.facts: list[Term] = [_LARGEST >= SURELY_FINITE]  # true in every state
        # The choices that are messages, results and arguments, by name and place.
        self.arrivals: list[tuple[tuple[str, int], Term]] = []
        self.memberships: list[Membership] = []
        self._numbers = count()
        self._strings: list[tuple[str, Fraction]] = []
        self._structures: dict[tuple[str, Type], Term] = {}

    def _symbol(self, name: str, kind: Type, keys: Sequence[Term]) -> Term:
        sort = z3.ArraySort(*keys, sort_of(kind)) if keys else sort_of(kind)
        mark = FLOAT_MARK * (kind.base == FLOAT)
        return z3.Const(f"{mark}{name}#{next(self._numbers)}", sort)

    def variable(
        self, name: str, kind: Type, keys: Sequence[Term] = (), kept: bool = True
    ) -> Variable:
        """`keys` are sorts. Without any, it only ever holds values that fit `kind`."""
        term = self._symbol(name, kind, keys)
        variable = Variable(term.decl().name(), term, kept)
        if kept:
            self.state.append(variable)
        else:
            self.choices.append(term)
        if not keys:
            self.facts.append(self.fits(term, kind))
        return variable

    def choice(self, kind: Type = BOOL, over: Sequence[Term] = ()) -> Term:
        """Any value, which may differ with the values of `over`."""
        self.choices.append(table := self._symbol("any", kind, [key.sort() for key in over]))
        return at(table, over)

    def value(self, kind: Type) -> Term:
        """Any value that fits the type."""
        return self.variable("any", kind, kept=False).term

    def like(self, table: Variable) -> Term:
        """Any other table with such keys and values."""
        self.choices.append(other := z3.Const(f"any#{next(self._numbers)}", table.term.sort()))
        return other

    def rigid(self, kind: Type) -> Term:
        """Any value, the same throughout a run."""
        return self._symbol("some", kind, ())

    def constant(self, value: Value, kind: Type) -> Term:
        base = kind.base
        if base == BOOL:
            return YES if value else NO
        if base == INT:
            return z3.IntVal(value)
        if base == FLOAT:
            return real(value)
        if base == STRING:
            return real(self._code(value))
        if (repr(value), base) not in self._structures:
            self._structures[repr(value), base] = term = self.rigid(base)
            self._describe(term, value, base)
        return self._structures[repr(value), base]

    def _describe(self, term: Term, value: Value, kind: Type) -> None:
        if isinstance(kind, RecordType):
            pairs = zip(kind.fields, value.parts, strict=True)
            self.made_record(term, kind, [self.constant(part, f.type) for f, part in pairs])
        elif isinstance(kind, ListType) and len(value.parts) <= MAX_ELEMENTS:
            self.made_list(term, kind, [self.constant(part, kind.item) for part in value.parts], [])
        elif isinstance(kind, OptionalType) and value is not NONE:
            self.made_optional(term, kind, self.constant(value, kind.item))

    def made_record(self, term: Term, kind: RecordType, fields: Sequence[Term]) -> None:
        pairs = zip(kind.names, fields, strict=True)
        self.facts += [field_of(term, kind, name) == value for name, value in pairs]

    def made_list(
        self, term: Term, kind: Type, elements: Sequence[Term], parts: Sequence[Term]
    ) -> None:
        lengths = [length_of(part, kind) for part in parts]
        self.facts += [length_of(term, kind) == len(elements) + sum(lengths)]
        self.facts += [length >= 0 for length in lengths]
        self.memberships.append(Membership(kind, term, elements, parts))

    def made_optional(self, term: Term, kind: OptionalType, item: Term) -> None:
        self.facts += [term != self.constant(NONE, kind), item_of(term, kind) == item]

    def _code(self, text: str) -> Fraction:
        known = self._strings
        place = bisect_left(known, (text,))
        if place == len(known) or known[place][0] != text:
            below = known[place - 1][1] if place else known[0][1] - 2 if known else Fraction(0)
            above = known[place][1] if place < len(known) else below + 2
            known.insert(place, (text, (below + above) / 2))
        return known[place][1]

    def is_named(self, text: Term) -> Term:
        """Whether the String is one that the program has named so far."""
        return any_of(*(text == real(code) for _, code in self._strings))

    def fits(self, term: Term, kind: Type) -> Term:
        if kind.words is not None:
            return any_of(*(term == self.constant(word, STRING) for word in kind.words))
        if kind.base == INT:
            low, high = kind.bounds or (INT_MIN, INT_MAX)
            return z3.And(term >= int(low), term <= int(high))
        if kind.bounds and max(map(abs, kind.bounds)) < FLOAT_MAX:
            return z3.And(term >= real(kind.bounds[0]), term <= real(kind.bounds[1]))
        if kind.structured and kind.narrowed:
            return function(f"fits {kind}", [term], BOOL)
        return z3.And(term >= -_LARGEST, term <= _LARGEST) if kind.base == FLOAT else YES

    def narrowly_fits(self, terms: Iterable[Term], kinds: Iterable[Type]) -> Term:
        pairs = zip(terms, kinds, strict=True)
        return all_of(*(self.fits(term, kind) for term, kind in pairs if kind.narrowed))


def function(name: str, args: Sequence[Term], result: Type) -> Term:
    """Nothing is known of it, but that equal arguments give equal results."""
    return z3.Function(name, *(arg.sort() for arg in args), sort_of(result))(*args)


def field_of(record: Term, kind: RecordType, name: str) -> Term:
    field = kind.fields[kind.names.index(name)]
    return function(f"{name} of {kind}", [record], field.type)


def length_of(whole: Term, kind: Type) -> Term:
    return function(f"length of {kind.base}", [whole], INT)


def item_of(optional: Term, kind: OptionalType) -> Term:
    return function(f"value of {kind.base}", [optional], kind.item)


def is_in(element: Term, whole: Term, kind: Type) -> Term:
    return function(f"in {kind.base}", [element, whole], BOOL)


def membership_facts(terms: Iterable[Term], memberships: Sequence[Membership]) -> Iterator[Term]:
    """For each list that is made, and each element that the terms look for in such a list."""
    sought: dict[str, dict[int, Term]] = {}
    for term in subterms(terms if memberships else (), set()):
        if z3.is_app(term) and term.num_args() == 2 and (name := term.decl().name())[:3] == "in ":
            sought.setdefault(name, {})[term.arg(0).get_id()] = term.arg(0)
    for kind, whole, elements, parts in memberships:
        for x in sought.get(f"in {kind.base}", {}).values():
            found = (*(x == each for each in elements), *(is_in(x, each, kind) for each in parts))
            yield is_in(x, whole, kind) == any_of(*found)


def subterms(terms: Iterable[Term], seen: set[int]) -> Iterator[Term]:
    """Each part of the terms that is not in `seen`, nor under a quantifier."""
    pending = list(terms)
    while pending:
        term = pending.pop()
        if (number := term.get_id()) not in seen:
            seen.add(number)
            yield term
            if not isinstance(term, z3.QuantifierRef):
                pending += term.children()


def simplified(term: Term) -> Term:
    """With every look-up in a table that was written turned into one in the table before."""
    return z3.simplify(term, expand_select_ite=True, blast_select_store=True)
