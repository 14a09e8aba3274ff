"""`sent` in proofs. It is a leaf: what was sent stays so, whatever has become of its grounds."""

from __future__ import annotations

from experts.proofs.nodes import ProofNode
from experts.proofs.solving import Solver
from lang.ir.outputs import output_read_by
from lang.values import Row, show_term


def sent_rows(solver: Solver, relation: str, pattern: Row) -> list[Row]:
    """As `matches`, but one whole key that was never written has its safe value."""
    *keys, value = pattern
    if None in keys or solver.matches(relation, (*keys, None)):
        return solver.matches(relation, pattern)
    safe = solver.agent.ports[output_read_by(relation) or ""].safe
    return [(*keys, safe)] if safe is not None and value in (None, safe) else []


def sent_node(relation: str, row: Row) -> ProofNode:
    parts = {"output": output_read_by(relation), "relation": relation, "args": list(row)}
    return ProofNode("sent", show_term(relation, row), parts=parts)
