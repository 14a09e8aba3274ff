"""Ordering of dependency graphs."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter


def components(needs: Mapping[str, Collection[str]]) -> list[list[str]]:
    """The strongly connected components, each after those it needs, in a repeatable order."""
    ordered = {name: sorted(set(others) - {name}) for name, others in needs.items()}
    try:
        return [[name] for name in TopologicalSorter(ordered).static_order()]
    except CycleError:
        import networkx  # slow to import, and only mutual recursion needs it

    graph = networkx.DiGraph()
    graph.add_nodes_from(ordered)
    graph.add_edges_from((other, name) for name, others in ordered.items() for other in others)
    condensed = networkx.condensation(graph)
    members = {node: sorted(data["members"]) for node, data in condensed.nodes(data=True)}
    order = networkx.lexicographical_topological_sort(condensed, key=lambda n: members[n][0])
    return [members[node] for node in order]
