"""The calls that `called` reads, as numbers: how many there were, or the sum of an argument.

There is a table for each way in which the program asks. `called refund(id, _)` needs only a count
for each first argument, and so no quantifier.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import z3

from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.symbols import Symbols, Term, Variable, all_of, at, sort_of
from lang.ir.called import is_called
from lang.ir.logic import Aggregate, Atom, Const, Var
from lang.ir.walk import conjuncts, descendants, free
from lang.types import INT, UNKNOWN
from plans.proving.cross_reference import CrossReference

Arguments = Sequence[Term | None]


class Tally(NamedTuple):
    relation: str
    keys: tuple[int, ...]
    summed: int | None = None


def tally_of_atom(atom: Atom) -> Tally:
    return Tally(atom.relation, tuple(i for i, arg in enumerate(atom.args[:-1]) if arg is not None))


def tally_of_aggregate(expr: Aggregate) -> tuple[Tally, Atom] | None:
    """If it counts the calls that match one atom, or adds up one of their arguments."""
    atom, *others = conjuncts(expr.where) or [expr.where]
    if others or not (isinstance(atom, Atom) and is_called(atom.relation)):
        return None
    own = [arg for arg in atom.args if arg in expr.locals]
    keys = tuple(i for i, arg in enumerate(atom.args) if arg is not None and arg not in own)
    known = all(type(atom.args[i]) is Const or atom.args[i] in free(expr).values() for i in keys)
    if not known or len(set(own)) < len(own) or atom.args[-1] not in own:
        return None
    if expr.op == "count" and atom.args[-1] in expr.terms and set(expr.terms) <= set(own):
        return Tally(atom.relation, keys), atom
    if expr.op == "sum" and isinstance(term := expr.terms[0], Var) and term in own:
        return Tally(atom.relation, keys, atom.args.index(term)), atom
    return None


class Tallies:
    def __init__(self, xref: CrossReference, symbols: Symbols) -> None:
        agent, found = xref.agent, list[Tally]()
        logic = (*xref.logic(), *(part for law in agent.laws for part in (law.head, law.body)))
        for node in (inner for part in logic for inner in descendants(part)):
            if isinstance(node, Atom) and is_called(node.relation):
                found.append(tally_of_atom(node))
            elif isinstance(node, Aggregate) and (tallied := tally_of_aggregate(node)):
                found.append(tallied[0])
        self.tables: dict[Tally, Variable] = {}
        for tally in dict.fromkeys(found):
            columns = agent.relations[tally.relation].columns
            sorts = [sort_of(columns[i].type) for i in tally.keys] or [z3.IntSort()]
            whole = tally.summed is None or columns[tally.summed].type.base == INT
            # A sum of Floats is kept exact, so it is a real and no Float.
            self.tables[tally] = symbols.variable(tally.relation, INT if whole else UNKNOWN, sorts)

    @staticmethod
    def _keys(tally: Tally, args: Arguments) -> list[Term]:
        return [args[i] for i in tally.keys] or [z3.IntVal(0)]

    def read(self, path: Path, tally: Tally, args: Arguments) -> Term:
        return at(path.read(self.tables[tally]), self._keys(tally, args))

    def any_call(self, path: Path, tally: Tally, args: Arguments) -> Term:
        """A call that matches these arguments also matches fewer of them."""
        counts = (t for t in self.tables if t.relation == tally.relation and t.summed is None)
        wider = (each for each in counts if set(each.keys) <= set(tally.keys))
        return all_of(*(self.read(path, each, args) > 0 for each in wider))

    def add(self, path: Path, relation: str, args: Arguments) -> Path:
        for tally, table in self.tables.items():
            if tally.relation == relation:
                old = self.read(path, tally, args)
                new = (
                    z3.If(old > 0, old + 1, 1) if tally.summed is None else old + args[tally.summed]
                )
                path = path.write(table, z3.Store(path.read(table), *self._keys(tally, args), new))
        return path

    def start(self, path: Path) -> Path:
        for table in self.tables.values():
            sort = table.term.sort()
            count = z3.Z3_get_array_arity(sort.ctx_ref(), sort.ast)
            keys = [z3.Const(f"key {i}", sort.domain_n(i)) for i in range(count)]
            path = path.write(table, z3.Lambda(keys, sort.range().cast(0)))
        return path
