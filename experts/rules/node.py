"""What the engine's kinds of node have in common."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any, NamedTuple, Protocol

from experts.rules.normalize import Rule
from experts.rules.relation import Relation
from lang.emit.planning import PARTIAL
from lang.ir.logic import And, Apply, Atom, Cond
from lang.ir.walk import atoms, conjuncts, descendants, free


class RuleNode(Protocol):
    """Keeps some relations up to date from others."""

    @property
    def inputs(self) -> list[Relation]: ...

    def rebuild(self) -> None:
        """Derives everything afresh; the node's own relations are empty."""

    def update(self) -> None:
        """Follows the inputs' `added` and `removed`."""


_LONG, _MOST_COMMON = 24, 3


Functions = Mapping[str, Callable[..., Any]]  # the generated code, by name


class AtomUse(NamedTuple):
    """A new row is joined to `rest`. With none, the solutions that share `fixed` are redone."""

    atom: Atom
    fixed: list[str]
    rest: Cond | None


def atom_uses(rule: Rule, own: Set[str] = frozenset()) -> Iterator[AtomUse]:
    """Each atom that the rule reads. The atoms of `own` relations are joined, however many."""
    parts = conjuncts(rule.body)
    common = _common_variables(rule)
    names = free(*parts)
    for i, part in enumerate(parts):
        if isinstance(part, Atom) and (common is None or part.relation in own):
            yield AtomUse(part, list(free(part)), And((*parts[:i], *parts[i + 1 :])))
        elif common is None:
            yield from (AtomUse(a, [n for n in free(a) if n in names], None) for a in atoms(part))
        else:
            yield from (AtomUse(a, [n for n in common if n in free(a)], None) for a in atoms(part))


def _common_variables(rule: Rule) -> list[str] | None:
    """For a long rule, the few variables that most of its atoms share.

    A join for each of n atoms would be n² code. So a change has all the solutions that agree
    with it on these worked out again, by code that the atoms share. A rule that divides is left
    as it is, since its errors would then be reported again.
    """
    read = atoms(rule.body)
    if len(read) <= _LONG:
        return None
    if any(isinstance(e, Apply) and e.op in PARTIAL for e in descendants(rule.body)):
        return None
    names = free(*conjuncts(rule.body))
    uses = Counter(name for atom in read for name in free(atom) if name in names)
    return [name for name, count in uses.most_common(_MOST_COMMON) if count > 1]
