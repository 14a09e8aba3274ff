"""The worlds in which a program's states are searched, and what each leaves out.

A narrow world finds most faults soonest. Only one that leaves nothing out can prove: it has every
batch, and queues of any length, unless the user has bounded those.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bdi.tools.prove.machine import AbstractMachine
from bdi.tools.prove.report import Finding, Property, listed
from bdi.tools.prove.settings import Settings
from bdi.tools.prove.state_search import StateSearch
from bdi.tools.prove.values.coverage import few_stand_for_all
from bdi.tools.prove.values.domains import Precision
from bdi.tools.prove.world import Bounds, World
from lang.diagnostics import counted

WIDE_MOVES = 300  # about the most that a state of the wide world may have
WIDE_QUEUE, WIDE_BATCH = 2, 16
MANY_INPUTS = 5  # with so many, even queues of one multiply the states by 32


def whole_world(world: World, settings: Settings) -> Bounds:
    queue = settings.queue if world.messages else 1
    most = max(world.widest_batch(queue or 1), 1)
    return Bounds(min(settings.batch or most, most), queue, None, world.has_prompts)


def narrower_worlds(world: World, settings: Settings) -> Iterator[Bounds]:
    facts = world.facts if any(reading.open_keys for reading in world.readings) else None
    whole = whole_world(world, settings)
    if len(world.messages) >= MANY_INPUTS:
        yield Bounds(1, 0, facts)
    yield Bounds(1, 1, facts)
    queue = whole.queue or WIDE_QUEUE
    batch, most = 1, min(settings.batch or WIDE_BATCH, world.widest_batch(queue))
    while batch < most and world.size(Bounds(batch + 1, queue, None)) <= WIDE_MOVES:
        batch += 1
    yield Bounds(batch, queue, None)


def own_bounds(
    machine: AbstractMachine, bounds: Bounds, settings: Settings, wanted: Property
) -> list[str]:
    """What a search leaves out that the user has not, each with a way to assume it."""
    world, found = machine.world, []
    whole = whole_world(world, settings)
    if bounds.batch < whole.batch:
        found.append(f"batches of {bounds.batch} (`--batch {bounds.batch}` assumes that)")
    if bounds.queue == 0:
        found.append("no message unless a plan waits for it (`--queue 1` comes nearest)")
    elif bounds.queue is not None and bounds.queue != whole.queue:
        waiting = counted(bounds.queue, "message")
        found.append(f"{waiting} waiting on an input (`--queue {bounds.queue}` assumes that)")
    elif bounds.queue is None and (name := machine.chooser.shared_input):
        found.append(f"one message at a time for the tasks that share {name} (`--queue 1`)")
    if bounds.retries != whole.retries:
        found.append("no try of an ask made again, and no reset")
    return found + list(_left_out_of_any(machine, settings, wanted))


def _left_out_of_any(
    machine: AbstractMachine, settings: Settings, wanted: Property
) -> Iterator[str]:
    any_batch = settings.batch is None
    for domain in machine.abstraction.domains:
        if (
            domain.wide
            and domain.identity
            and not few_stand_for_all(domain, machine.abstraction, any_batch)
        ):
            names = listed(list(dict.fromkeys(domain.names)))
            advice = 'a type that lists them, such as `"a" | "b"` or `Int in 0..9`, has no more'
            yield f"{domain.together} values of each kind for {names} ({advice})"
    for agent in machine.abstraction.original.agents:
        for prompt in agent.prompts.values():
            for slot in prompt.slots:
                columns = agent.relations[slot.atom.relation].columns
                if any(not c.latest and c.name == "position" for c in columns) or any(
                    machine.abstraction.flow.at((agent.name, slot.atom.relation, i)).wide
                    for i, column in enumerate(columns)
                    if not column.latest and slot.atom.args[i] is None
                ):
                    yield f"a few facts of {slot.atom.relation} in an answer (list their keys)"
            locks = len(prompt.slots) + bool(prompt.proposes) > 1 and not prompt.revise_all
            if locks and wanted.kind in ("goals", "deadlock"):
                yield f"no slot of {prompt.name} held to an earlier draft (`revise all`)"
        if agent.prompts and agent.budget.keys() & {"tokens", "cost"}:
            yield "no budget of tokens or cost spent (a `budget` of `asks` alone is followed)"


class BoundedSearch:
    """The searches in one world, and what they have shown. A `proved` here is within its bounds."""

    def __init__(self, bounds: Bounds, wanted: Sequence[Property], size: int) -> None:
        self.bounds = bounds
        self.size = size  # about how many moves a state has
        self.wanted = list(wanted)
        self.searches: dict[tuple[Precision, bool], StateSearch] = {}
        self.decided: dict[Property, Finding] = {}
        self.left_out: dict[Property, list[str]] = {}  # by the search that found no fault
        self.doubts: dict[Property, str] = {}
        self.obstacle: str | None = None  # what has cut a search short for good
        self.spent = False  # no search has more to explore

    @property
    def undecided(self) -> list[Property]:
        return [each for each in self.wanted if each not in self.decided]

    @property
    def settled(self) -> bool:
        return not self.undecided or self.spent

    @property
    def explored(self) -> bool:
        """Whether some search has come to its end."""
        return any(search.explorer.complete for search in self.searches.values())

    @property
    def edges(self) -> int:
        return max((search.explorer.edges for search in self.searches.values()), default=0)
