"""Linear recursion that carries some columns over unchanged, as `a` is in

    path(a, b) and edge(b, c) => path(a, c)

What follows from a row then depends only on its other columns, here called its node. So each
node is joined once, whatever the number of rows that have it, and the rest is a search of the
graph of nodes for each carried value. It finds each row once, and never looks in the relation.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from operator import itemgetter

from experts.rules.normalize import Rule
from lang.ir.logic import Atom, Var
from lang.ir.walk import atoms, conjuncts, free
from lang.values import Row

Derive = Callable[[Iterable[Row]], Collection[Row]]

_SHARERS = 16  # carried values, below which one join for each node is no saving


def carried_columns(rules: list[Rule]) -> tuple[int, ...]:
    """Those that every recursive rule copies to its head, and does not otherwise use."""
    head = rules[0].head
    if any(rule.head.relation != head.relation for rule in rules):
        return ()
    columns = set(range(len(head.args)))
    for rule in rules:
        if own := [atom for atom in atoms(rule.body) if atom.relation == head.relation]:
            columns &= _copied(rule, own[0]) if len(own) == 1 else set()
    return tuple(sorted(columns))


def _copied(rule: Rule, own: Atom) -> set[int]:
    parts = conjuncts(rule.body)
    if own not in parts:
        return set()
    rest, columns = [part for part in parts if part != own], set()
    for i, arg in enumerate(own.args):
        if isinstance(arg, Var) and arg == rule.head.args[i]:
            others = [a for atom in (own, rule.head) for j, a in enumerate(atom.args) if j != i]
            if arg.name not in free(*rest, *[a for a in others if a is not None]):
                columns.add(i)
    return columns


class NodeSearch:
    """For one filling of an empty relation, during which its inputs stay as they are."""

    def __init__(self, seeds: Collection[Row], carried: tuple[int, ...], rules: list[Derive]):
        self._rules = rules
        self._rest = [i for i in range(len(next(iter(seeds)))) if i not in carried]
        order = [*carried, *self._rest]
        places = [order.index(i) for i in range(len(order))]
        self._arrange = None if places == sorted(places) else itemgetter(*places)
        self._following: dict[Row, list[Row]] = {}
        self._starts: defaultdict[Row, list[Row]] = defaultdict(list)
        for row in seeds:
            self._starts[tuple([row[i] for i in carried])].append(self._node(row))

    @property
    def saves_work(self) -> bool:
        return len(self._starts) >= _SHARERS

    def rows(self, most: int) -> Iterator[list[Row] | None]:
        """Those of each carried value in turn, or None once they are more than `most` in all."""
        following = self._following
        for carried in sorted(self._starts):
            reached = self._starts[carried]
            seen = set(reached)
            for node in reached:  # which grows meanwhile
                if (successors := following.get(node)) is None:
                    if len(reached) > most:
                        break
                    successors = following[node] = self._follow(carried, node)
                for successor in successors:
                    if successor not in seen:
                        seen.add(successor)
                        reached.append(successor)
            most -= len(reached)
            yield None if most < 0 else self._rows(carried, reached)
            reached.clear()

    def _follow(self, carried: Row, node: Row) -> list[Row]:
        row = self._rows(carried, [node])
        return [self._node(found) for derive in self._rules for found in derive(row)]

    def _node(self, row: Row) -> Row:
        return tuple([row[i] for i in self._rest])

    def _rows(self, carried: Row, nodes: list[Row]) -> list[Row]:
        rows = [carried + node for node in nodes]
        return rows if self._arrange is None else list(map(self._arrange, rows))
