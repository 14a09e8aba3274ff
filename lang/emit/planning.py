"""Chooses the order of a join, so that the order of conjuncts in a program never matters."""

from __future__ import annotations

from collections.abc import Collection, Set
from enum import IntEnum
from heapq import heappop, heappush

from msgspec import Struct

from lang.ir.logic import Aggregate, Apply, Atom, Cond, Const, Expr, Or, Test, Var
from lang.ir.walk import Logic, conjuncts, descendants, free
from lang.library.table import LIBRARY
from lang.types import INT, UNKNOWN, IntType, MapType


class Risk(IntEnum):
    NONE = 0
    RARE = 1  # overflow, or a least of nothing
    LIKELY = 2  # a division, which another conjunct may guard; or a `held`, which sets a timer


# Operations that have no value for some operands.
PARTIAL = ("/", "//", "%", "index", "partial_call", *(n for n, f in LIBRARY.items() if f.partial))
_MAKING = ("list", "map", "record", "with", "concatenate", "convert", "present", "call")
_RISKS = dict.fromkeys(("+", "-", "*", "neg", "abs", "round", "text", "outside"), Risk.RARE)
_RISKS |= dict.fromkeys((*LIBRARY, *_MAKING), Risk.RARE)
_RISKS |= dict.fromkeys((*PARTIAL, "elapsed"), Risk.LIKELY)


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


class Unpack(Struct):
    """An `in` that yields values for `targets`, from the Python sequence that `found` gives."""

    targets: tuple[Var, ...]
    found: Expr


Step = Filter | Bind | Generate | Unpack
Cost = tuple[int, int]


class Unbound(Exception):
    """The condition needs a variable that nothing binds."""


def plan(cond: Cond, bound: Set[str]) -> list[Step]:
    """Takes the cheapest offer each time. A part makes a new one only when it learns a value."""
    parts = {i: (part, free(part).keys(), risk(part)) for i, part in enumerate(conjuncts(cond))}
    keys = {name for part, names, _ in parts.values() if isinstance(part, Atom) for name in names}
    known = {name for _, names, _ in parts.values() for name in names if name in bound}
    unbound = {i: {n: None for n in names if n not in known} for i, (_, names, _) in parts.items()}
    waiting: dict[str, list[int]] = {}
    for i, names in unbound.items():
        for name in names:
            waiting.setdefault(name, []).append(i)
    order: list[Step] = []
    offers: dict[int, tuple[Cost, Step] | None] = {}
    costs: list[tuple[Cost, int]] = []  # a heap, in which withdrawn offers linger
    informed = set(parts)
    while True:
        for i in sorted(informed):
            part, _, danger = parts[i]
            if danger is Risk.NONE and not unbound[i]:
                order.append(Filter(parts.pop(i)[0]))
                offers.pop(i, None)
                continue
            offers[i] = offer = _offer(part, unbound[i], danger, known, keys)
            if offer is not None:
                heappush(costs, (offer[0], i))
        if not parts:
            return order
        chosen, step = _cheapest(costs, offers)
        order.append(step)
        del parts[chosen]
        informed = set()
        for name in unbound[chosen]:
            known.add(name)
            for i in waiting[name]:
                if i in parts:
                    del unbound[i][name]
                    informed.add(i)


def _cheapest(
    costs: list[tuple[Cost, int]], offers: dict[int, tuple[Cost, Step] | None]
) -> tuple[int, Step]:
    while costs:
        cost, i = heappop(costs)
        if (offer := offers.get(i)) is not None and offer[0] == cost:
            del offers[i]
            return i, offer[1]
    raise Unbound


def binds_itself(cond: Cond, bound: Set[str], wanted: Collection[str]) -> bool:
    """Whether the condition, given only `bound`, finds values for all of `wanted`."""
    try:
        plan(cond, bound)
    except Unbound:
        return False
    found = free(*conjuncts(cond))
    return all(name in found or name in bound for name in wanted)


def _offer(
    part: Cond, unbound: Collection[str], danger: Risk, known: Set[str], keys: Set[str]
) -> tuple[Cost, Step] | None:
    """How the part could be joined next, and a cost: narrow early, and take risks late."""
    if not unbound:
        return (2 if danger is Risk.RARE else 7, 0), Filter(part)
    if isinstance(part, Atom):
        joined = sum(isinstance(arg, Var) and arg.name in known for arg in part.args)
        fixed = sum(isinstance(arg, Const) for arg in part.args)
        return ((1, -joined) if joined else (5, -fixed)), Generate(part, [*unbound])
    if isinstance(part, Test) and len(unbound) == 1 and (bind := _solve(part.expr, *unbound)):
        return (0 if danger is Risk.NONE else 3 if keys >= {*unbound} else 6, 0), bind
    if isinstance(part, Test) and (unpack := _unpack(part.expr, unbound)):
        return (6 if danger is Risk.LIKELY else 1, 1), unpack
    if isinstance(part, Or) and all(binds_itself(p, known, unbound) for p in part.parts):
        return (4 if len(unbound) < len(free(part)) else 5, 1), Generate(part, [*unbound])
    return None


def _unpack(expr: Expr, unbound: Collection[str]) -> Unpack | None:
    if not (isinstance(expr, Apply) and expr.op == "in"):
        return None
    *sides, whole = expr.args
    targets = tuple(side for side in sides if isinstance(side, Var) and side.name in unbound)
    given = [side for side in sides if side not in targets]
    if len(targets) != len(unbound) or any(name in unbound for name in free(whole, *given)):
        return None
    if given:
        op = "parts_at" if given[0] is sides[0] else "keys_with"
    elif len(sides) == 2:
        op = "entries_of"
    else:
        op = "keys_of" if isinstance(whole.base, MapType) else "parts_of"
    return Unpack(targets, Apply(op, (whole, *given), UNKNOWN))


def _solve(expr: Expr, name: str) -> Bind | None:
    if not (isinstance(expr, Apply) and expr.op == "=" and len(expr.args) == 2):
        return None
    for side, other in (expr.args, expr.args[::-1]):
        if name in free(other):
            continue
        match side:
            case Var():
                return Bind(side, other)
            case Apply("optional", (Var() as target,)):
                return Bind(target, Apply("present", (other,), target.base))
            case Apply("present", (Var() as target,)):
                return Bind(target, other)
            # Solving `x + 1 = y` for x turns a scan into a lookup.
            case Apply("+" | "-" as op, (Var() as target, Const() as offset), IntType()):
                return Bind(target, Apply("-" if op == "+" else "+", (other, offset), INT))
    return None
