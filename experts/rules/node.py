"""What the engine's kinds of node have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Protocol

from experts.rules.normalize import Rule
from experts.rules.relation import Relation
from lang.ir.logic import And, Atom, Cond
from lang.ir.walk import atoms, conjuncts

if TYPE_CHECKING:
    from experts.rules.engine import Engine


class RuleNode(Protocol):
    """Keeps some relations up to date from others."""

    @property
    def inputs(self) -> list[Relation]: ...

    def rebuild(self) -> None:
        """Derives everything afresh; the node's own relations are empty."""

    def update(self) -> None:
        """Follows the inputs' `added` and `removed`."""


Blueprint = Callable[["Engine"], RuleNode]


def readings(rule: Rule) -> Iterator[tuple[Atom, Cond | None]]:
    """Each atom that the rule reads: with the rest of the body if it is a plain conjunct."""
    parts = conjuncts(rule.body)
    for i, part in enumerate(parts):
        if isinstance(part, Atom):
            yield part, And((*parts[:i], *parts[i + 1 :]))
        else:
            yield from ((atom, None) for atom in atoms(part))
