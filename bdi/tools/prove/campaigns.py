"""The worlds in which a program is searched, from the narrowest to the widest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bdi.tools.prove.machine import Machine
from bdi.tools.prove.report import Finding, Property
from bdi.tools.prove.search import Search
from bdi.tools.prove.values.domains import Precision
from bdi.tools.prove.watchdog import Settings
from bdi.tools.prove.world import Bounds, World

WIDE_MOVES = 300  # about the most that a state of the widest world may have
WIDE_QUEUE, WIDE_BATCH = 2, 16
MANY_INPUTS = 5  # with so many, even queues of one multiply the states by 32


def widening_bounds(world: World, settings: Settings) -> Iterator[Bounds]:
    facts = world.facts if any(reading.open_keys for reading in world.readings) else None
    if len(world.messages) >= MANY_INPUTS and settings.queue is None:
        yield Bounds(settings.batch or 1, 0, facts)
    yield Bounds(settings.batch or 1, settings.queue or 1, facts)
    queue = settings.queue or (WIDE_QUEUE if world.messages else 1)
    batch, most = 1, min(world.widest_batch + queue * len(world.messages), WIDE_BATCH)
    while batch < most and world.size(Bounds(batch + 1, queue, None)) <= WIDE_MOVES:
        batch += 1
    yield Bounds(settings.batch or batch, queue, None)


class Campaign:
    """The searches in one world, and what they have shown."""

    def __init__(self, bounds: Bounds, wanted: Sequence[Property], size: int) -> None:
        self.bounds = bounds
        self.size = size  # about how many moves a state has
        self.wanted = wanted
        self.searches: dict[tuple[Precision, bool], Search] = {}
        self.decided: dict[Property, Finding] = {}
        self.doubts: dict[Property, str] = {}
        self.provers: list[Machine] = []
        self.obstacle: str | None = None  # what has cut a search short for good
        self.spent = False  # no search has more to explore

    @property
    def undecided(self) -> list[Property]:
        return [each for each in self.wanted if each not in self.decided]

    @property
    def settled(self) -> bool:
        return not self.undecided or self.spent

    @property
    def conclusive(self) -> bool:
        """Whether it has been taken to its end."""
        return not self.undecided or (self.spent and not self.obstacle)

    @property
    def edges(self) -> int:
        return max((search.explorer.edges for search in self.searches.values()), default=0)
