"""Tells the recursive rules that plainly have no end from those that may only be long."""

from __future__ import annotations

from collections import Counter

from experts.rules.normalize import Rule
from lang.ir.logic import Aggregate, Apply, Atom, Const, Expr, Test, Var
from lang.ir.walk import conjuncts, descendants, free

_GROWING = ("+", "-", "*", "text", "float")


def is_endless(rule: Rule) -> bool:
    """Whether it computes a column of its head from that same column, and tests nothing."""
    atoms: list[Atom] = []
    values: dict[str, Expr] = {}
    uses: Counter[str] = Counter()
    for part in conjuncts(rule.body):
        match part:
            case Atom() if not any(isinstance(arg, Const) for arg in part.args):
                atoms.append(part)
                uses.update(arg.name for arg in part.args if isinstance(arg, Var))
            case Test(Apply("=", (Var(name), value))) if _only_grows(value):
                values[name] = value
                uses[name] += 1
            case _:
                return False
    return max(uses.values(), default=0) == 1 and any(
        isinstance(old, Var)
        and isinstance(new, Var)
        and new.name in values
        and old.name in free(values[new.name])
        for atom in atoms
        if atom.relation == rule.head.relation
        for old, new in zip(atom.args, rule.head.args, strict=True)
    )


def _only_grows(value: Expr) -> bool:
    return isinstance(value, Apply) and not any(
        isinstance(node, Aggregate) or (isinstance(node, Apply) and node.op not in _GROWING)
        for node in descendants(value)
    )
