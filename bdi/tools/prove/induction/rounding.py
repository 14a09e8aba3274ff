"""What is known of rounding a real to the nearest Float.

Only three things are said, each true of IEEE arithmetic: the error is tiny beside the number,
rounding keeps order, and a Float rounds to itself. A proof that needs more is not found.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import permutations

import z3

from bdi.tools.prove.induction.symbols import FLOAT_MARK, Term, real, subterms

ROUND = z3.Function("round to a Float", z3.RealSort(), z3.RealSort())
_RELATIVE, _ABSOLUTE = real(Fraction(1, 2**53)), real(Fraction(1, 2**70))
_ZERO = real(0)
COMPARISONS = (z3.Z3_OP_LE, z3.Z3_OP_GE, z3.Z3_OP_LT, z3.Z3_OP_GT, z3.Z3_OP_EQ)


def roundings(terms: Iterable[Term]) -> list[Term]:
    return [term for term in subterms(terms, set()) if _is_rounded(term)]


def rounding_facts(terms: list[Term]) -> Iterator[Term]:
    """For each rounding in the terms, beside the Floats that it is made from or compared with."""
    parts = [part for part in subterms(terms, set()) if z3.is_app(part)]
    rounded = [part for part in parts if _is_rounded(part)]
    pairs: dict[tuple[int, int], tuple[Term, Term]] = {}
    for result in rounded:
        exact = result.arg(0)
        slack = z3.If(exact >= 0, exact, -exact) * _RELATIVE + _ABSOLUTE
        yield z3.And(result >= exact - slack, result <= exact + slack)
        for other in (_ZERO, *_floats_in([exact])):
            pairs[result.get_id(), other.get_id()] = result, other
    for part in parts if rounded else ():
        if part.decl().kind() in COMPARISONS and z3.is_real(part.arg(0)):
            for result, other in permutations(_floats_in(part.children()), 2):
                if _is_rounded(result):
                    pairs[result.get_id(), other.get_id()] = result, other
    for result, other in pairs.values():
        exact = result.arg(0)
        for mark in (other, other.arg(0)) if _is_rounded(other) else (other,):
            yield z3.Implies(exact <= mark, result <= other)
            yield z3.Implies(exact >= mark, result >= other)


def _is_rounded(term: Term) -> bool:
    return bool(z3.is_app(term) and term.num_args() == 1 and term.decl().eq(ROUND))


def _floats_in(terms: list[Term]) -> list[Term]:
    """The outermost parts of sums and choices that are sure to be Floats."""
    found: dict[int, Term] = {}
    seen, pending = set(), list(terms)
    while pending:
        term = pending.pop()
        if term.get_id() in seen or not (z3.is_app(term) and z3.is_real(term)):
            continue
        seen.add(term.get_id())
        holder = term.arg(0) if z3.is_select(term) else term
        if z3.is_rational_value(term):
            number = term.as_fraction()
            if abs(number) < 2**1000 and Fraction(float(number)) == number:
                found[term.get_id()] = term
        elif _is_rounded(term) or (
            z3.is_const(holder) and holder.decl().name().startswith(FLOAT_MARK)
        ):
            found[term.get_id()] = term
        else:
            pending += term.children()
    return list(found.values())
