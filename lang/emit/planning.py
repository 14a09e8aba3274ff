"""Chooses the order of a join, so that the order of conjuncts in a program never matters."""

from __future__ import annotations

from collections.abc import Set
from enum import IntEnum

from msgspec import Struct

from lang.ir.logic import Aggregate, Apply, Atom, Cond, Const, Expr, Or, Test, Var
from lang.ir.walk import Logic, conjuncts, descendants, free


class Risk(IntEnum):
    NONE = 0
    RARE = 1  # overflow, or a least of nothing
    LIKELY = 2  # a division, which another conjunct may guard; or a `held`, which sets a timer


DIVISIONS = ("/", "//", "%")
_RISKS = dict.fromkeys(("+", "-", "*", "neg", "abs", "round", "text", "outside"), Risk.RARE)
_RISKS |= dict.fromkeys((*DIVISIONS, "elapsed"), Risk.LIKELY)


def risk(node: Logic) -> Risk:
    worst = Risk.NONE
    for inner in descendants(node):
        if isinstance(inner, Apply):
            worst = max(worst, _RISKS.get(inner.op, Risk.NONE))
        elif isinstance(inner, Aggregate) and inner.op != "count":
            worst = max(worst, Risk.RARE)
    return worst


class Filter(Struct):
    cond: Cond


class Bind(Struct):
    target: Var
    value: Expr


class Generate(Struct):
    """An atom or a disjunction that yields values for `names`."""

    cond: Atom | Or
    names: list[str]


Step = Filter | Bind | Generate


class Unbound(Exception):
    """The condition needs a variable that nothing binds."""


def plan(cond: Cond, bound: Set[str]) -> list[Step]:
    parts = [(part, free(part).keys(), risk(part)) for part in conjuncts(cond)]
    keys = {name for part, names, _ in parts if isinstance(part, Atom) for name in names}
    known = set(bound)
    order: list[Step] = []
    while True:
        safe = [names <= known and danger is Risk.NONE for _, names, danger in parts]
        order += [Filter(part[0]) for part, ready in zip(parts, safe, strict=True) if ready]
        parts = [part for part, ready in zip(parts, safe, strict=True) if not ready]
        if not parts:
            return order
        offers = [
            (offer[0], i, offer[1])
            for i, (part, names, danger) in enumerate(parts)
            if (offer := _offer(part, [n for n in names if n not in known], danger, known, keys))
        ]
        if not offers:
            raise Unbound
        _, chosen, step = min(offers)
        order.append(step)
        known.update(parts.pop(chosen)[1])


def binds_itself(cond: Cond, bound: Set[str], wanted: Set[str]) -> bool:
    """Whether the condition, given only `bound`, finds values for all of `wanted`."""
    try:
        plan(cond, bound)
    except Unbound:
        return False
    return wanted <= bound | free(*conjuncts(cond)).keys()


def _offer(
    part: Cond, unbound: list[str], danger: Risk, known: Set[str], keys: Set[str]
) -> tuple[tuple[int, int], Step] | None:
    """How the part could be joined next, and a cost: narrow early, and take risks late."""
    if not unbound:
        return (2 if danger is Risk.RARE else 7, 0), Filter(part)
    if isinstance(part, Atom):
        joined = sum(isinstance(arg, Var) and arg.name in known for arg in part.args)
        fixed = sum(isinstance(arg, Const) for arg in part.args)
        return ((1, -joined) if joined else (5, -fixed)), Generate(part, unbound)
    if isinstance(part, Test) and len(unbound) == 1 and (bind := _solve(part.expr, unbound[0])):
        return (0 if danger is Risk.NONE else 3 if unbound[0] in keys else 6, 0), bind
    if isinstance(part, Or) and all(binds_itself(p, known, set(unbound)) for p in part.parts):
        return (4 if len(unbound) < len(free(part)) else 5, 1), Generate(part, unbound)
    return None


def _solve(expr: Expr, name: str) -> Bind | None:
    if not (isinstance(expr, Apply) and expr.op == "=" and len(expr.args) == 2):
        return None
    for side, other in (expr.args, expr.args[::-1]):
        if name in free(other):
            continue
        match side:
            case Var():
                return Bind(side, other)
            # Solving `x + 1 = y` for x turns a scan into a lookup.
            case Apply("+" | "-" as op, (Var() as target, Const() as offset), "Int"):
                return Bind(target, Apply("-" if op == "+" else "+", (other, offset), "Int"))
    return None
