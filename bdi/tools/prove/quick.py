"""The quick proof that `bdi check` runs. It warns only of faults that a real run has shown."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from lang.diagnostics import Diagnostic
from lang.ir.agents import Unit
from lang.loader import Checked
from plans.proving.control_flow import free_of_deadlock
from plans.proving.cross_reference import CrossReference
from plans.proving.unfollowed import unfollowed

if TYPE_CHECKING:
    from bdi.tools.prove.report import Kind

# A search is allowed this much work for the whole file, in steps times the size of the program.
WORK, FEWEST_STEPS = 200_000, 50
MOST_SECONDS = 10.0  # for the rare program whose every step is slow
STEPS_WITH_CHANNELS, STEPS_WITHOUT = 2_000, 200


def quick_warnings(checked: Checked, folder: str = "") -> list[Diagnostic]:
    """`folder` is the program's, to name files by."""
    found: list[Diagnostic] = []
    work = WORK
    for name in checked.runnable:
        unit = checked.unit(name)
        if unfollowed(unit).by_search:
            continue
        xrefs = [CrossReference(agent, unit) for agent in unit.agents]
        size = 1 + sum(map(_size, xrefs))
        kinds_of_port = {port.kind for agent in unit.agents for port in agent.ports.values()}
        steps = STEPS_WITH_CHANNELS if "channel" in kinds_of_port else STEPS_WITHOUT
        steps = min(steps, work // size)
        if steps >= FEWEST_STEPS and (kinds := _in_doubt(xrefs)):
            work -= size * steps // 2
            found += _search(unit, kinds, steps)
    return [
        replace(
            each,
            span=replace(each.span, file=os.path.join(folder, each.span.file)),
            source=checked.sources[each.span.file].split("\n")[each.span.line - 1],
        )
        for each in found
    ]


def _size(xref: CrossReference) -> int:
    agent = xref.agent
    rules = len(agent.facts) + len(agent.laws) + len(agent.relations) + len(agent.goals)
    return rules + sum(map(len, xref.steps.values()))


def _in_doubt(xrefs: list[CrossReference]) -> list[Kind]:
    """A goal that the world can achieve, or that a failing call can strand, is left to a proof."""
    kinds: list[Kind] = [] if all(map(free_of_deadlock, xrefs)) else ["deadlock"]
    closed = not any(s.agent.actions or s.agent.prompts or s.sensed for s in xrefs)
    if closed and any(goal.achieved for s in xrefs for goal in s.agent.goals.values()):
        kinds.append("goals")
    return kinds


def _search(unit: Unit, kinds: list[Kind], steps: int) -> Iterator[Diagnostic]:
    from bdi.tools.prove.prover import Prover
    from bdi.tools.prove.settings import Settings

    for finding in Prover(unit, Settings(steps=steps, seconds=MOST_SECONDS)).prove(kinds).findings:
        if (example := finding.counterexample) and example.span and not example.relapse:
            what = "deadlock" if finding.property.kind == "deadlock" else "unreachable goal"
            told = [line.strip() for line in example.story]
            message = "; ".join(told[1:7]) if what == "deadlock" else " ".join(told)
            advice = "`bdi prove --counterexample fault.events` writes the inputs that lead here"
            yield Diagnostic("warning", example.span, f"{what}: {message}", advice)
            return
