"""Compiles rules, once, into the queries and the order of work that an `Engine` follows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from experts.rules.ages import Ages
from experts.rules.folding import Folding
from experts.rules.node import Blueprint
from experts.rules.normalize import Normalizer, Rule
from experts.rules.recursion import compile_recursion
from experts.rules.table import compile_table
from lang.emit.lowering import Lowering, aged_by
from lang.emit.source import ModuleSource
from lang.graphs import components
from lang.ir.walk import atoms

__all__ = ["Rule", "Rulebook"]


class Rulebook:
    """`read` names relations that queries will read, so that their ages are kept too."""

    def __init__(
        self, rules: Iterable[Rule], read: Iterable[str] = (), lowering: Lowering | None = None
    ) -> None:
        normalizer = Normalizer(lowering or Lowering())
        for rule in rules:
            normalizer.add(rule)

        by_head: dict[str, list[Rule]] = defaultdict(list)
        needs: dict[str, set[str]] = {name: set() for name in read}
        for rule in normalizer.rules:
            by_head[rule.head.relation].append(rule)
            reads = (atom.relation for atom in atoms(rule.body))
            needs.setdefault(rule.head.relation, set()).update(reads)

        ready: dict[str, Blueprint] = {}
        for fold in normalizer.folds:
            needs[fold.result] = {fold.members}
            ready[fold.result] = partial(Folding, fold)
        for name in sorted(set(needs).union(*needs.values())):
            if aged := aged_by(name):
                needs[name] = {aged[0]}
                ready[name] = partial(Ages, name, *aged)

        source = ModuleSource()
        self.blueprints: list[Blueprint] = []
        for names in components(needs):
            own = [rule for name in names for rule in by_head.get(name, ())]
            if len(names) > 1 or names[0] in needs.get(names[0], ()):
                self.blueprints.append(compile_recursion(source, own))
            elif own:
                self.blueprints.append(compile_table(source, own))
            elif names[0] in ready:
                self.blueprints.append(ready[names[0]])
        self.module = source.compile()
