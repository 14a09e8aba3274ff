"""Which obligations of each explored node can still be met.

The graph may have edges that no real run takes, so there are two answers. An obligation is *lost*
if no path at all meets it. It is *doubtful* unless the world has a way to meet it whatever unknown
data and the order of timers do. Only one that is not doubtful is proved possible to meet.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable

from plans.proving.explorer import Edge, Explorer, Vertex
from plans.proving.system import Elapse, Fresh, Pace

Pending = dict[Vertex, int]  # those that may not be met; a node with none is left out
Choices = dict[Vertex, list[list[Edge]]]


def lost(explorer: Explorer) -> Pending:
    """What is not explored yet counts as a way out."""
    choices = {
        node: [[edge] for edges in (*(node.choices or ()), node.incidents) for edge in edges]
        for node in _obliged(explorer)
    }
    pending = {node: node.summary.obligations for node in choices}
    _discharge(pending, choices, _sources(choices))
    return pending


def doubtful(explorer: Explorer) -> Pending:
    """Of a complete graph."""
    choices = {node: node.choices or [] for node in _obliged(explorer)}
    pending = {node: node.summary.obligations for node in choices}
    sources = _sources(choices)
    _discharge(pending, choices, sources)
    if not explorer.timed:
        for node in pending:
            choices[node] = [*choices[node], *_waiting_with_care(node)]
    while pending and _outwait(pending, choices, sources):
        _discharge(pending, choices, sources)
    return pending


def _obliged(explorer: Explorer) -> Iterable[Vertex]:
    return (node for node in explorer.nodes if node.summary.obligations)


def _sources(choices: Choices) -> dict[Vertex, list[Vertex]]:
    sources: dict[Vertex, list[Vertex]] = {}
    for node, options in choices.items():
        for target in dict.fromkeys(edge.target for edges in options for edge in edges):
            if target is not None:
                sources.setdefault(target, []).append(node)
    return sources


def _until_stable(
    nodes: Iterable[Vertex], sources: dict[Vertex, list[Vertex]], update: Callable[[Vertex], bool]
) -> None:
    queue = deque(reversed(list(nodes)))
    queued = set(queue)
    while queue:
        node = queue.popleft()
        queued.remove(node)
        if update(node):
            fresh = [source for source in sources.get(node, ()) if source not in queued]
            queue += fresh
            queued.update(fresh)


def _unmet(edge: Edge, pending: Pending) -> int:
    if edge.outcome.excluded:
        return -1
    return 0 if edge.target is None else pending.get(edge.target, 0) & ~edge.outcome.met


def _discharge(pending: Pending, choices: Choices, sources: dict[Vertex, list[Vertex]]) -> None:
    def update(node: Vertex) -> bool:
        if node not in pending:
            return False
        left = pending[node]
        for edges in choices[node]:
            risked = 0
            for edge in edges:
                risked |= _unmet(edge, pending)
            left &= risked
            if not left:
                del pending[node]
                return True
        changed, pending[node] = left != pending[node], left
        return changed

    _until_stable(pending, sources, update)


def _outwait(pending: Pending, choices: Choices, sources: dict[Vertex, list[Vertex]]) -> bool:
    """A timer that keeps running must ring in the end, however often others ring first."""
    meetable = {
        node: [obligations if runs else 0 for runs in node.summary.running]
        for node, obligations in pending.items()
    }

    def by_waiting(timer: int, edges: list[Edge]) -> int:
        met = -1
        for edge in edges:
            unmet, timers = _unmet(edge, pending), edge.outcome.timers
            if unmet and edge.target is not None and timer in timers:
                unmet &= ~meetable[edge.target][timers.index(timer)]
            met &= ~unmet
        return met

    def update(node: Vertex) -> bool:
        before = meetable.get(node)
        if not before:
            return False
        waits = [edges for edges in choices[node] if isinstance(edges[0].move, Elapse)]
        after = []
        for timer, obligations in enumerate(before):
            met = 0
            for edges in waits if obligations else ():
                if any(_rings(edge, timer) for edge in edges) or edges is waits[0]:
                    met |= by_waiting(timer, edges)
            after.append(obligations & met)
        meetable[node] = after
        return after != before

    _until_stable(meetable, sources, update)
    progress = False
    for node, by_timer in meetable.items():
        for obligations in filter(None, by_timer):
            progress = True
            pending[node] &= ~obligations
        if not pending[node]:
            del pending[node]
    return progress


def _rings(edge: Edge, timer: int) -> bool:
    return isinstance(edge.move, Elapse) and timer in edge.move.ringing


def _waiting_with_care(node: Vertex) -> list[list[Edge]]:
    """Waiting while putting off those timers that an input can restart to no other effect."""
    if node.summary.pace is not Pace.FREE or not node.choices:
        return []
    restarted: set[int] = set()
    for edge, *others in node.choices:
        timers = list(enumerate(edge.outcome.timers))
        harmless = edge.target is node and all(isinstance(o, Fresh) or o == i for i, o in timers)
        if harmless and not others and not isinstance(edge.move, Elapse):
            restarted.update(i for i, origin in timers if isinstance(origin, Fresh))
    edges = [
        edge
        for edge in node.choices[0]
        if isinstance(edge.move, Elapse) and restarted.isdisjoint(edge.move.ringing)
    ]
    return [edges] if restarted and edges else []
