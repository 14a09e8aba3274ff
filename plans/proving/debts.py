"""Which debts of each explored node can still be paid.

The graph may have edges that no real run takes, so there are two answers. A debt is *lost* if
no path at all pays it. It is *doubtful* unless the world has a way to pay it whatever unknown
data and the order of timers do. Only a debt that is not doubtful is proved payable.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable

from plans.proving.explorer import Edge, Explorer, Vertex
from plans.proving.system import Elapse, Fresh, Pace

Owed = dict[Vertex, int]  # the debts not known to be payable; a node with none is left out
Choices = dict[Vertex, list[list[Edge]]]


def lost(explorer: Explorer) -> Owed:
    """What is not explored yet counts as a way out."""
    choices = {n: [[e] for edges in n.choices or () for e in edges] for n in _debtors(explorer)}
    owed = {node: node.standing.debts for node in choices}
    _pay(owed, choices, _sources(choices))
    return owed


def doubtful(explorer: Explorer) -> Owed:
    """Of a complete graph."""
    choices = {node: node.choices or [] for node in _debtors(explorer)}
    owed = {node: node.standing.debts for node in choices}
    sources = _sources(choices)
    _pay(owed, choices, sources)
    if not explorer.timed:
        for node in owed:
            choices[node] = [*choices[node], *_waiting_with_care(node)]
    while owed and _outwait(owed, choices, sources):
        _pay(owed, choices, sources)
    return owed


def _debtors(explorer: Explorer) -> Iterable[Vertex]:
    return (node for node in explorer.nodes if node.standing.debts)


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


def _unpaid(edge: Edge, owed: Owed) -> int:
    return 0 if edge.target is None else owed.get(edge.target, 0) & ~edge.outcome.paid


def _pay(owed: Owed, choices: Choices, sources: dict[Vertex, list[Vertex]]) -> None:
    def update(node: Vertex) -> bool:
        if node not in owed:
            return False
        left = owed[node]
        for edges in choices[node]:
            risked = 0
            for edge in edges:
                risked |= _unpaid(edge, owed)
            left &= risked
            if not left:
                del owed[node]
                return True
        changed, owed[node] = left != owed[node], left
        return changed

    _until_stable(owed, sources, update)


def _outwait(owed: Owed, choices: Choices, sources: dict[Vertex, list[Vertex]]) -> bool:
    """A timer that keeps running must ring in the end, however often others ring first."""
    payable = {
        node: [debts if runs else 0 for runs in node.standing.running]
        for node, debts in owed.items()
    }

    def by_waiting(timer: int, edges: list[Edge]) -> int:
        paid = -1
        for edge in edges:
            unpaid, timers = _unpaid(edge, owed), edge.outcome.timers
            if unpaid and edge.target is not None and timer in timers:
                unpaid &= ~payable[edge.target][timers.index(timer)]
            paid &= ~unpaid
        return paid

    def update(node: Vertex) -> bool:
        before = payable.get(node)
        if not before:
            return False
        waits = [edges for edges in choices[node] if isinstance(edges[0].move, Elapse)]
        after = []
        for timer, debts in enumerate(before):
            paid = 0
            for edges in waits if debts else ():
                if any(_rings(edge, timer) for edge in edges) or edges is waits[0]:
                    paid |= by_waiting(timer, edges)
            after.append(debts & paid)
        payable[node] = after
        return after != before

    _until_stable(payable, sources, update)
    progress = False
    for node, by_timer in payable.items():
        for debts in filter(None, by_timer):
            progress = True
            owed[node] &= ~debts
        if not owed[node]:
            del owed[node]
    return progress


def _rings(edge: Edge, timer: int) -> bool:
    return isinstance(edge.move, Elapse) and timer in edge.move.ringing


def _waiting_with_care(node: Vertex) -> list[list[Edge]]:
    """Waiting while putting off those timers that an input can restart to no other effect."""
    if node.standing.pace is not Pace.FREE or not node.choices:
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
