"""A relation that does not depend on itself.

Every solution of every rule is stored, and a row of the relation counts the solutions that
give it. A row that goes takes its solutions with it, and one that comes is joined to the rest
of the body. A change under a negation or aggregate has the solutions that it could affect
worked out again. So no step needs the state of before the change.
"""

from __future__ import annotations

from collections.abc import Collection

from msgspec import Struct

from experts.rules.node import Functions, atom_uses
from experts.rules.normalize import Rule
from experts.rules.relation import Relation, Relations
from lang.emit.expressions import Emitter
from lang.emit.lowering import Keys
from lang.emit.metering import Meter
from lang.emit.source import ModuleSource, set_body, tuple_of
from lang.ir.walk import conjuncts, free
from lang.values import Row


class CompiledAtom(Struct):
    """One atom of a rule. `keys` and `solve` name generated functions."""

    relation: str
    columns: tuple[int, ...]  # of a solution, that a row of the atom fixes
    keys: str  # rows -> values of those columns
    solve: str  # plain: rows -> solutions; otherwise: key -> solutions
    plain: bool


class CountedRule(Struct):
    label: str
    width: int
    everything: str
    head: str
    atom_uses: list[CompiledAtom]


class CountedRules(Struct):
    relation: str
    rules: list[CountedRule]


def compile_counted(source: ModuleSource, rules: list[Rule], keys: Keys) -> CountedRules:
    compiled = [_compile(Emitter(source, rule.label, keys=keys), rule) for rule in rules]
    return CountedRules(rules[0].head.relation, compiled)


def _compile(emit: Emitter, rule: Rule) -> CountedRule:
    source = emit.source
    names = list(free(*conjuncts(rule.body)))
    solution = tuple_of(source.variables(names))
    rechecks: dict[str, str] = {}
    compiled = []
    places = {name: i for i, name in enumerate(names)}
    for atom, fixes, rest in atom_uses(rule):
        fixed, columns = set(fixes), tuple(sorted(places[name] for name in fixes))
        key = tuple_of(source.variable(names[i]) for i in columns)
        match = emit.match(atom, "rows")
        keys = source.define(["rows"], set_body(key, match))
        if rest is not None:
            solve = source.define(["rows"], emit.join_body(solution, rest, fixed, match))
        elif not (solve := rechecks.get(key, "")):
            body = [f"{key} = key", f"return {emit.solutions(solution, rule.body, fixed)}"]
            solve = rechecks[key] = source.define(["key"], body)
        compiled.append(CompiledAtom(atom.relation, columns, keys, solve, rest is not None))
    everything = source.define([], [f"return {emit.solutions(solution, rule.body, set())}"])
    head = source.define(["row"], [f"{solution} = row", f"return {emit.row(rule.head.args)}"])
    return CountedRule(rule.label, len(names), everything, head, compiled)


class Solutions:
    """The solutions of one rule, each with the row that it supports."""

    def __init__(self, rule: CountedRule, result: Relation, code: Functions, meter: Meter) -> None:
        self.result = result
        self.stored = Relation()
        self.everything = code[rule.everything]
        self.head = code[rule.head]
        self._label, self._meter = rule.label, meter
        self._joins = len(rule.atom_uses) > 1  # else it has no more solutions than there are facts

    def add(self, solutions: set[Row]) -> None:
        stored, counts = self.stored, self.result.rows
        if self._joins and len(stored.rows) + len(solutions) > self._meter.solutions:
            self._check_room(solutions)
        for solution in solutions:
            if solution not in stored.rows:
                row = self.head(solution)
                stored.add(solution, row)
                if row in counts:
                    counts[row] += 1
                else:
                    self.result.add(row, 1)

    def _check_room(self, solutions: set[Row]) -> None:
        stored = self.stored.rows
        if len(stored) + len(solutions.difference(stored)) > self._meter.solutions:
            raise self._meter.too_many(self._label)

    def drop(self, solutions: Collection[Row]) -> None:
        stored, counts = self.stored, self.result.rows
        for solution in tuple(solutions):
            row = stored.rows[solution]
            stored.remove(solution)
            if counts[row] > 1:
                counts[row] -= 1
            else:
                self.result.remove(row)


class LinkedAtom:
    """A `CompiledAtom` with the relation and the functions that it names."""

    def __init__(
        self, atom: CompiledAtom, read: Relation, solutions: Solutions, width: int, code: Functions
    ) -> None:
        self.relation, self.solutions, self.plain = read, solutions, atom.plain
        self.find = solutions.stored.finder(atom.columns, width)
        self.keys, self.solve = code[atom.keys], code[atom.solve]


class CountedRelation:
    def __init__(
        self, compiled: CountedRules, relations: Relations, code: Functions, meter: Meter
    ) -> None:
        name, rules = compiled.relation, compiled.rules
        self._rules = [Solutions(rule, relations[name], code, meter) for rule in rules]
        self._atoms = [
            LinkedAtom(atom, relations[atom.relation], solutions, rule.width, code)
            for rule, solutions in zip(rules, self._rules, strict=True)
            for atom in rule.atom_uses
        ]
        self.inputs = [atom.relation for atom in self._atoms]

    def rebuild(self) -> None:
        for solutions in self._rules:
            solutions.stored.empty()
            solutions.add(solutions.everything())

    def update(self) -> None:
        redone: set[tuple[object, Row]] | None = None
        for atom in self._atoms:
            if not atom.relation.noted:
                continue
            relation, solutions, solve = atom.relation, atom.solutions, atom.solve
            if atom.plain:
                if relation.removed and solutions.stored.rows:
                    for key in atom.keys(relation.removed):
                        if lost := atom.find(key):
                            solutions.drop(lost)
                if relation.added and (found := solve(relation.added)):
                    solutions.add(found)
            else:
                redone = redone or set()
                for key in atom.keys(relation.added | relation.removed):
                    if (solve, key) in redone:
                        continue
                    redone.add((solve, key))
                    found = solve(key)
                    solutions.drop([old for old in atom.find(key) if old not in found])
                    solutions.add(found)
