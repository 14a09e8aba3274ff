"""The parts of a state that an agent's conditions can read."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from bdi.tools.prove.induction.beliefs import BeliefTable
from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.symbols import YES, Symbols, Term, Variable, at
from bdi.tools.prove.induction.tallies import Tallies
from lang.emit.lowering import Lowering
from lang.ir.agents import Law
from lang.ir.called import is_called
from lang.ir.logic import Atom, Const, DefinedFunction, Span, Var
from lang.types import STRING, Type
from plans.proving.cross_reference import CrossReference, recursive_relations


class Unexplained(NamedTuple):
    """A part of the state of which it is known only when it may change."""

    variable: Variable
    kind: Type
    sorts: Sequence[Term]


class Theory:
    def __init__(self, xref: CrossReference, symbols: Symbols) -> None:
        agent = xref.agent
        self.xref, self.symbols = xref, symbols
        self.relations = {n: each for n, each in agent.relations.items() if not is_called(n)}
        self.lowering = Lowering(agent.relations)
        self._unsteady = xref.written | set(filter(is_called, agent.relations))
        computed = {name for name, each in self.relations.items() if each.computed}
        self.opaque = recursive_relations(agent.laws) | (xref.answered & agent.refutes.keys())
        self.opaque |= {name for name in computed if not self.is_steady(name)}
        self.tables = {
            name: BeliefTable(relation, xref, symbols)
            for name, relation in self.relations.items()
            if relation.declared or name in xref.sent or name in computed - self.opaque
        }
        self.laws: dict[str, list[Law]] = {}
        for law in agent.laws:
            self.laws.setdefault(law.head.relation, []).append(law)
        self.tallies = Tallies(xref, symbols)
        self.focus = symbols.variable("focus", STRING) if agent.foci else None
        self.steady: dict[Hashable, Unexplained] = {}  # ages and totals, which the world changes
        self.parts = 0

    def is_steady(self, relation: str) -> bool:
        """Whether only an input or a timer can change it."""
        name = relation.partition("@")[0]
        return name in self.relations and self._unsteady.isdisjoint(
            self.xref.beneath([Atom(name, ())])
        )

    def unexplained(
        self,
        group: dict[Hashable, Unexplained],
        name: Hashable,
        kind: Type,
        keys: Sequence[Term],
        path: Path,
    ) -> Term:
        if name not in group:
            sorts = [key.sort() for key in keys]
            group[name] = Unexplained(self.symbols.variable("derived", kind, sorts), kind, sorts)
        return at(path.read(group[name].variable), keys)

    def change(self, group: dict[Hashable, Unexplained], path: Path, when: Term) -> Path:
        for variable, kind, sorts in group.values():
            new = self.symbols.variable("any", kind, sorts, kept=False)
            path = path.write_if(when, variable, new.term)
        return path

    def anything(self, path: Path, names: Sequence[str]) -> Path:
        """A path on which nothing is known of these relations."""
        symbols = self.symbols
        for name in names:
            if name in self.tables:
                path = self.tables[name].change(path, YES)
        for tally, table in self.tallies.tables.items():
            if tally.relation in names:
                path = path.write(table, symbols.like(table))
        return path


def shape(node: object, names: dict[str, int] | None = None) -> Hashable:
    """The same for two expressions that differ only in their variables' names and their places."""
    names = {} if names is None else names
    match node:
        case Var():
            return names.setdefault(node.name, len(names)), str(node.base)
        case Const(value):
            return id(value) if isinstance(value, DefinedFunction) else repr(value), str(node.base)
        case Span():
            return None
        case Type():
            return str(node)
        case Struct():
            return type(node).__name__, shape(astuple(node), names)
        case tuple():
            return tuple(shape(part, names) for part in node)
    return node
