"""Joins through the parts of a structured value.

In `order(id, o) and i in o.items and stock(i.item_id, n)`, a change of stock could find its
orders only by going through them all. So the atom and the parts taken from it become a helper
relation, which has a column, and so an index, for each part.
"""

from __future__ import annotations

from lang.emit.planning import binds_itself
from lang.ir.logic import And, Apply, Atom, Cond, Const, Test, Var
from lang.ir.walk import atoms, descendants, free

_READING = ("=", "in", "field", "present", "optional", "widen", "float")  # none can be an error


def projection(atom: Atom, parts: list[Cond]) -> list[Cond]:
    """The tests among `parts` that take the atom's values apart, if another atom needs a result.

    At most one is an `in`, so the helper has no more rows than the values have elements.
    """
    own = free(atom)
    if not any(var.base.structured for var in own.values()):
        return []
    known, taken, loops = set(own), list[Cond](), 0
    waiting = [part for part in parts if isinstance(part, Test) and _only_reads(part)]
    while found := next((part for part in waiting if _extends(part, known, loops)), None):
        waiting.remove(found)
        taken.append(found)
        loops += _is_loop(found)
        known |= free(found).keys()
    others = free(*(each for part in parts if part is not atom for each in atoms(part)))
    return taken if (known - own.keys()) & others.keys() else []


def _only_reads(test: Test) -> bool:
    return all(
        isinstance(node, (Var, Const)) or (isinstance(node, Apply) and node.op in _READING)
        for node in descendants(test.expr)
    )


def _is_loop(test: Test) -> bool:
    return isinstance(test.expr, Apply) and test.expr.op == "in"


def _extends(test: Test, known: set[str], loops: int) -> bool:
    names = free(test).keys()
    is_linked = bool(names & known) and not names <= known
    return is_linked and not (loops and _is_loop(test)) and binds_itself(And((test,)), known, names)
