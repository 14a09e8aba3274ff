"""Which relations a condition depends on, and in which direction."""

from __future__ import annotations

from collections.abc import Mapping

from lang.ir.agents import Law
from lang.ir.logic import Aggregate, Atom, Cond, Not, Sourced
from lang.ir.walk import Logic, children


def able_to_falsify(cond: Cond, laws: Mapping[str, list[Law]]) -> list[str]:
    """The relations in which a model's row can take a solution away from the condition."""
    seen: set[tuple[str, bool]] = set()
    pending: list[tuple[Logic, bool]] = [(cond, True)]
    while pending:
        node, helps = pending.pop()
        if isinstance(node, Sourced) and node.kind not in (None, "model"):
            continue
        if isinstance(node, Atom) and (node.relation, helps) not in seen:
            seen.add((node.relation, helps))
            for law in laws.get(node.relation, ()):
                pending += [(part, helps) for part in (law.body, *children(law.head))]
        signs = (True, False) if isinstance(node, Aggregate) else (helps != isinstance(node, Not),)
        pending += [(child, sign) for child in children(node) for sign in signs]
    return sorted(relation for relation, helps in seen if not helps)
