"""Builds the graph of a system's states, those with the fewest inputs before them first."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from plans.proving.system import DRIFT, Elapse, Pace, StateSummary, Successor, System
from plans.proving.zones import ANY_ORDER, NO_TIMERS, Zone

# Waiting takes no line of a counterexample, but must cost something, or inputs would starve.
INPUT_COST, WAIT_COST, GUESS_COST = 64, 1, 2
WITNESSES = 40  # kept for each fault, since the first may not be real

Tried = tuple[Hashable, Sequence[Successor], Zone]


class Vertex:
    __slots__ = (
        "choices",
        "cost",
        "incidents",
        "parent",
        "state",
        "summary",
        "waiting",
        "way",
        "zone",
    )

    def __init__(self, state: int, summary: StateSummary, zone: Zone) -> None:
        self.state = state
        self.summary = summary
        self.zone = zone
        self.cost = 0
        self.parent: Vertex | None = None
        self.way: Edge | None = None  # from the parent
        self.waiting: list[Edge] | None = None
        self.incidents: list[Edge] = []  # no choice of the world's rests on these
        # What the world can choose, each with all that may come of it. None until explored.
        self.choices: list[list[Edge]] | None = None


class Edge(NamedTuple):
    move: Hashable
    outcome: Successor
    target: Vertex | None
    certain: bool  # the move has no other outcome


def path_to(node: Vertex) -> list[Edge]:
    """Begins with the edge into the first state."""
    path = []
    at: Vertex | None = node
    while at is not None and at.way is not None:
        path.append(at.way)
        at = at.parent
    return path[::-1]


def _cost(node: Vertex, move: Hashable) -> int:
    if isinstance(move, Elapse) and move.given is None:
        return WAIT_COST
    # An input at the very instant of a timer needs a line before it, to ring that timer.
    waited = node.way is not None and isinstance(node.way.move, Elapse)
    return INPUT_COST * (1 + (waited and node.summary.pace is Pace.NOTICED))


class Explorer:
    """Without `timed`, timers may ring in any order, which covers more with fewer nodes."""

    def __init__(self, system: System, timed: bool) -> None:
        self.system = system
        self.timed = timed
        self.nodes: list[Vertex] = []  # those explored, cheapest first
        self.edges = 0
        self.found = 0  # nodes, explored or not
        self.faults: dict[Hashable, list[tuple[Vertex, Edge]]] = {}
        self._widest: dict[int, list[Vertex]] = {}
        self._queue: list[tuple[int, int, Vertex]] = []
        self._pushed = 0
        start = system.start()
        first, _ = self._reach(start, NO_TIMERS if timed else ANY_ORDER, 0)
        first.way = Edge(None, start, first, True)

    @property
    def complete(self) -> bool:
        while self._queue and self._queue[0][2].choices is not None:
            heappop(self._queue)
        return not self._queue

    def advance(self) -> None:
        """Tries a node's waits, or, once all cheaper nodes have been seen, its inputs.

        Call it only while the graph is not `complete`. If the system raises, nothing is lost.
        """
        node = self._queue[0][2]
        if node.waiting is None:
            waits = self._tried(node, self._waits(node))
            heappop(self._queue)
            node.waiting = [edge for each in waits for edge in self._edges(node, *each)]
            self._push(node, node.cost + INPUT_COST * node.summary.hears)
            return
        moves = self.system.moves(node.state) if node.summary.hears else ()
        tried = self._tried(node, ((move, node.zone) for move in moves))
        rings = list(self._waits(node)) if self.system.ties else []
        ties = [(Elapse(w.ringing, m), zone) for w, zone in rings if w.ringing for m in moves]
        tied = self._tried(node, ties)
        # The world may wait, but not pick the timer, so all the waits are one choice.
        node.choices = [node.waiting] * bool(node.waiting)
        node.choices += filter(None, [self._edges(node, *each) for each in tried])
        node.incidents.extend([edge for each in tied for edge in self._edges(node, *each)])
        self.nodes.append(node)

    def _tried(self, node: Vertex, moves: Iterable[tuple[Hashable, Zone]]) -> list[Tried]:
        tried = [(move, self.system.outcomes(node.state, move), zone) for move, zone in moves]
        self.edges += sum(len(outcomes) for _, outcomes, _ in tried)
        return tried

    @staticmethod
    def _waits(node: Vertex) -> Iterator[tuple[Elapse, Zone]]:
        running, pace = node.summary.running, node.summary.pace
        if pace is Pace.NOTICED and (later := node.zone.delayed(running, strictly=True)):
            yield DRIFT, later
        if pace is Pace.STOPPED:
            yield DRIFT, node.zone
        elif pace is not Pace.HELD:
            for ringing, zone in node.zone.rings(running):
                yield Elapse(ringing), zone

    def _edges(
        self, node: Vertex, move: Hashable, outcomes: Sequence[Successor], zone: Zone
    ) -> list[Edge]:
        plain = [each for each in outcomes if not each.incidental]
        edges = [self._edge(node, move, each, zone, len(plain) == 1) for each in plain]
        rest = (each for each in outcomes if each.incidental)
        node.incidents.extend([self._edge(node, move, each, zone, False) for each in rest])
        return edges

    def _push(self, node: Vertex, cost: int) -> None:
        self._pushed += 1
        heappush(self._queue, (cost, self._pushed, node))

    def _edge(
        self, node: Vertex, move: Hashable, outcome: Successor, zone: Zone, certain: bool
    ) -> Edge:
        if outcome.state is None:
            edge = Edge(move, outcome, None, certain)
            for fault in outcome.faults:
                if len(found := self.faults.setdefault(fault, [])) < WITNESSES:
                    found.append((node, edge))
            return edge
        cost = node.cost + _cost(node, move) + (0 if certain else GUESS_COST)
        target, cheapest = self._reach(outcome, zone, cost)
        edge = Edge(move, outcome, target, certain)
        if cheapest:
            target.parent, target.way = node, edge
        return edge

    def _reach(self, outcome: Successor, before: Zone, cost: int) -> tuple[Vertex, bool]:
        """A node that covers the outcome, and whether this is the cheapest way to it."""
        assert outcome.state is not None
        summary = self.system.summary(outcome.state)
        zone = before.after(outcome.timers)
        if summary.pace is Pace.FREE:
            zone = zone.delayed(summary.running) or zone
        known = self._widest.setdefault(outcome.state, [])
        for node in known:
            if node.zone.includes(zone):
                if node.cost <= cost:
                    return node, False
                if zone.includes(node.zone):
                    break
        else:
            node = Vertex(outcome.state, summary, zone)
            self.found += 1
            known[:] = [*(other for other in known if not zone.includes(other.zone)), node]
        node.cost = cost
        self._push(node, cost)
        return node, True
