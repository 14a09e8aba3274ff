"""Compiles rules, once, into the queries and the order of work that an `Engine` follows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from experts.rules.counting import CountedRules, compile_counted
from experts.rules.held import HeldColumns
from experts.rules.normalize import Aggregation, Normalizer, Rule
from experts.rules.recursion import RecursiveRules, compile_recursion
from lang.emit.lowering import Lowering, aged_by
from lang.emit.source import ModuleSource
from lang.graphs import components
from lang.ir.walk import atoms

__all__ = ["Rule", "RuleSet"]

Stratum = CountedRules | RecursiveRules | Aggregation | HeldColumns


class RuleSet:
    """`read` names relations that queries will read, so that their ages are kept too."""

    def __init__(
        self, rules: Iterable[Rule], read: Iterable[str] = (), lowering: Lowering | None = None
    ) -> None:
        lowering = lowering or Lowering()
        normalizer = Normalizer(lowering)
        for rule in rules:
            normalizer.add(rule)

        by_head: dict[str, list[Rule]] = defaultdict(list)
        needs: dict[str, set[str]] = {name: set() for name in read}
        for rule in normalizer.rules:
            by_head[rule.head.relation].append(rule)
            reads = (atom.relation for atom in atoms(rule.body))
            needs.setdefault(rule.head.relation, set()).update(reads)

        ready: dict[str, Stratum] = {}
        for aggregation in normalizer.aggregations:
            needs[aggregation.result] = {aggregation.members}
            ready[aggregation.result] = aggregation
        for name in sorted(set(needs).union(*needs.values())):
            if aged := aged_by(name):
                needs[name] = {aged[0]}
                ready[name] = HeldColumns(name, *aged)

        # A law may give a belief several values for one key.
        keys = {name: key for name, key in lowering.keys().items() if name not in by_head}
        source = ModuleSource()
        self.strata: list[Stratum] = []
        for names in components(needs):
            own = [rule for name in names for rule in by_head.get(name, ())]
            if len(names) > 1 or names[0] in needs.get(names[0], ()):
                self.strata.append(compile_recursion(source, own))
            elif own:
                self.strata.append(compile_counted(source, own, keys))
            elif names[0] in ready:
                self.strata.append(ready[names[0]])
        self.module = source.compile()
