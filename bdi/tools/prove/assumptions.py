"""What a verdict rests on, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bdi.tools.prove.answers import MAX_FACTS
from bdi.tools.prove.canonical import learns_to_choose
from bdi.tools.prove.machine import Machine
from bdi.tools.prove.values.domains import Precision
from bdi.tools.prove.world import Bounds
from lang.diagnostics import counted, either
from lang.values import show
from plans.proving.control_flow import services
from plans.proving.cross_reference import CrossReference

MAX_LISTED = 12


def _listed(names: Sequence[str]) -> str:
    more = [f"{len(names) - MAX_LISTED:,} more"] if len(names) > MAX_LISTED else []
    return either([*names[:MAX_LISTED], *more], "and")


def always_assumed(xrefs: Sequence[CrossReference]) -> Iterator[str]:
    agents = [xref.agent for xref in xrefs]
    if exempt := sorted({name for xref in xrefs for name in services(xref)}):
        yield f"these goals are services, which need not be achieved: {_listed(exempt)}"
    if any(agent.actions for agent in agents):
        yield "a call may get any result of its type, or fail; a result counts as input"
    budgets = {name for agent in agents for name in agent.budget if name != "asks"}
    if any(agent.prompts and "asks" not in agent.budget for agent in agents):
        budgets.add("asks")
    if budgets:
        yield f"the budget of {either(sorted(budgets))} is not spent"
    yield "no arithmetic overflows, and the run is neither cancelled nor reset"


def assumed_of_the_world(machines: Sequence[Machine], bounds: Bounds) -> list[str]:
    return list(dict.fromkeys(line for machine in machines for line in _world(machine, bounds)))


def _world(machine: Machine, bounds: Bounds) -> Iterator[str]:
    world, abstraction = machine.world, machine.abstraction
    system = abstraction.original.system
    sensed = [
        f"{xref.agent.name}.{name}" if system else name
        for xref in abstraction.xrefs
        for name in xref.sensed
    ]
    if sensed:
        sources = "the default sensor" if len(world.sources) == 1 else either(world.sources)
        yield f"the world senses and retracts only {_listed(sensed)}, at any time, from {sources}"
    else:
        yield "the world senses and retracts no belief"
    if world.messages and not bounds.queue:
        yield "a message comes only when a plan waits for it"
    elif world.messages:
        yield f"each input has at most {counted(bounds.queue, 'message')} waiting"
    if bounds.batch < world.widest_batch + (bounds.queue or 1) * len(world.messages):
        yield f"one step brings at most {bounds.batch} of the readings and messages"
    crowded = [reading.name for reading in world.readings if reading.open_keys]
    if bounds.facts is not None and crowded:
        yield f"of {_listed(crowded)}, at most {bounds.facts} facts with unnamed keys hold at once"
    yield from _values(machine)
    for xref in abstraction.xrefs:
        if xref.agent.prompts:
            yield (
                "a model may be down, talk nonsense, or give any answer that its experts accept, "
                "whatever its earlier drafts; a slot with keys of a wide type gets up to "
                f"{MAX_FACTS} facts, or one for each key that the program names"
            )
        if abstraction.oracle.precision is Precision.CONCRETE and learns_to_choose(xref):
            yield "the run starts with no credit"


def _values(machine: Machine) -> Iterator[str]:
    for domain in machine.abstraction.domains:
        if domain.wide and domain.observed and domain.names:
            names = _listed(list(dict.fromkeys(domain.names)))
            offered = dict.fromkeys(v for source in domain.sources for v in domain.offers(source))
            values = _listed([show(value) for value in offered if value != domain.huge])
            if domain.identity or machine.oracle.doubt:
                yield f"for {names}, the world uses only {values}"
            else:
                yield f"for {names}, one value stands for each region: {values}"
