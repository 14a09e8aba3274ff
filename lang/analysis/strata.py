"""Stratification: nothing may rest on its own absence, its own total or its own age."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from lang.analysis.reach import reach, way_to
from lang.diagnostics import Reporter, quote
from lang.graphs import components
from lang.ir import logic
from lang.ir.agents import CheckedAgent, Clause, Law
from lang.ir.logic import Atom
from lang.ir.walk import Logic, children, descendants

_REFUTE = "a refute rule"
_ADVICE = "conclude a new relation instead, so that the circle {} is broken"


def check_strata(
    laws: Sequence[Law], refutes: Mapping[str, Sequence[Clause]], report: Reporter
) -> None:
    edges = [
        (law.head.relation, atom, through)
        for law in laws
        for part in (law.body, *(arg for arg in law.head.args if arg is not None))
        for atom, through in _reads(part, None)
    ]
    for name, clauses in refutes.items():
        edges += [(name, atom, _REFUTE) for c in clauses for atom, _ in _reads(c.when, None)]
    if not any(through for _, _, through in edges):
        return
    needs: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for head, atom, _ in edges:
        needs[head][atom.relation] = None
    groups = {name: group for group in components(needs) for name in group}
    reported = set()
    for head, atom, through in edges:
        group = groups[head]
        if through and group is groups[atom.relation] and group[0] not in reported:
            reported.add(group[0])
            inside = {name: [n for n in needs[name] if groups[n] is group] for name in group}
            way = [head, *way_to(head, reach([atom.relation], inside))]
            circle = " <- ".join(way if len(way) < 9 else [*way[:4], "…", *way[-3:]])
            advice = _ADVICE.format(circle)
            if through == _REFUTE:
                advice = f"break the circle {circle}, for instance by reading it `from sensor`"
            message = f"{quote(head)} depends on itself through {through}, so it is not stratified"
            report.error(atom.span, message, advice)


def _reads(node: Logic, through: str | None) -> Iterator[tuple[Atom, str | None]]:
    """Each atom, with the outermost form around it that is not monotonic."""
    pending = [(node, through)]
    while pending:
        node, through = pending.pop()
        if isinstance(node, logic.Sourced) and node.kind not in (None, "model"):
            pending += [(arg, through) for arg in children(node.atom)]  # no rule changes these
            continue
        if isinstance(node, Atom):
            yield node, through
        elif isinstance(node, logic.Not):
            through = through or "negation (`not`)"
        elif isinstance(node, logic.Held):
            through = through or "`held`"
        elif isinstance(node, logic.Aggregate):
            through = through or f"the aggregate `{node.op}`"
        pending += [(child, through) for child in reversed(children(node))]


def check_attending(agent: CheckedAgent, report: Reporter) -> None:
    """The focus follows from beliefs, so neither they nor the choice of a focus may read it."""
    rules = [("a law", logic.And((law.head, law.body)), law.span) for law in agent.laws]
    for attend in agent.attends:
        rules.append(("an `attend` rule", logic.And((attend.when,)), attend.span))
    for what, cond, span in rules:
        if any(isinstance(node, logic.Attending) for node in descendants(cond)):
            advice = "test the focus in a desire, an intend rule or a plan"
            report.error(span, f"`attending` cannot be used in {what}", advice)
