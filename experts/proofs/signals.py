"""Proofs about windowed signals and the calendar."""

from __future__ import annotations

from experts.proofs.nodes import ProofNode, place, place_parts
from experts.proofs.solving import Origin
from lang.ir.agents import CheckedAgent, RelationSchema
from lang.ir.signals import TimeZone, Window
from lang.values import Row


def source_pattern(agent: CheckedAgent, name: str, row: Row) -> Row:
    """Matches the reading behind a windowed signal's row."""
    own = agent.relations[name]
    assert isinstance(own.computed, Window)
    keys = iter([value for value, c in zip(row, own.columns, strict=True) if not c.latest])
    columns = agent.relations[own.computed.source].columns
    return tuple([None if column.latest else next(keys) for column in columns])


def computed_node(schema: RelationSchema, text: str, origin: Origin | None) -> ProofNode:
    """A window rests on a model for as long as a value of a model's is in it."""
    computed, where = schema.computed, place(schema.span)
    if isinstance(computed, TimeZone):
        note = f"by the calendar of {computed.name}, {where}"
    else:
        assert computed is not None
        note = f"the {computed.function} of {computed.source} over {computed.seconds:g}s, {where}"
    model = origin is not None and origin.from_model
    return ProofNode("signal", text, note, model=model, parts=place_parts(schema.span))
