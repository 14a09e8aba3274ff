"""What a verdict rests on, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bdi.tools.prove.report import Property, listed
from bdi.tools.prove.settings import Settings
from lang.diagnostics import counted
from lang.ir.logic import Const
from plans.proving.control_flow import services
from plans.proving.cross_reference import CrossReference


def assumptions(
    xrefs: Sequence[CrossReference], settings: Settings, brief: Sequence[Property]
) -> Iterator[str]:
    """`brief` has the rules that are proved only for pauses which are lifted at once."""
    unit = xrefs[0].unit
    sensed = [
        f"{xref.agent.name}.{name}" if unit.system else name
        for xref in xrefs
        for name in xref.sensed
    ]
    yield f"the world senses and retracts {f'only {listed(sensed)}' if sensed else 'no belief'}"
    for agent in unit.agents:
        for rule in agent.assumptions:
            because = f": {rule.because.value}" if isinstance(rule.because, Const) else ""
            where = f" in {agent.name}" if unit.system else ""
            yield f"the `assume` at line {rule.span.line}{where} holds{because}"
    if settings.queue is not None:
        yield f"each input has at most {counted(settings.queue, 'message')} waiting"
    if settings.batch is not None:
        yield f"one step brings at most {settings.batch} of the readings and messages"
    if exempt := sorted({name for xref in xrefs for name in services(xref)}):
        yield f"these goals are services, which need not be achieved: {listed(exempt)}"
    if lines := [str(each.span.line) for each in brief if each.span]:
        yield (
            f"for the `never` at line {listed(lines)}, nothing comes in and no time passes "
            "in a pause (`--long-pauses` lifts that)"
        )
    yield "the run is not upgraded, and is never without a host"
