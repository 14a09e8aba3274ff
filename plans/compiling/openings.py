"""The events with which a process can begin, and the way in to each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from lang.ir import processes as p

Event = p.Receive | p.Await | p.Wait
Way = tuple[p.PlanCall | p.Interrupt, ...]  # the plans entered and interrupts armed on the way


def openings(process: p.Process, plans: Mapping[str, p.Plan]) -> Iterator[tuple[Way, Event]]:
    """In the order in which they win a tie. The checker has made sure that there are some."""
    pending: list[tuple[Way, p.Process]] = [((), process)]
    while pending:
        way, process = pending.pop()
        match process:
            case p.Receive() | p.Await() | p.Wait():
                yield way, process
            case p.Sequence(steps=steps):
                pending.append((way, steps[0]))
            case p.Try(body=body):
                pending.append((way, body))
            case p.PlanCall(plan=name):
                pending.append(((*way, process), plans[name].body))
            case p.Choice(sides=sides):
                pending += [(way, side) for side in reversed(sides)]
            case p.Interrupt(body=body, by=by):
                pending += [((*way, process), body), (way, by)]
            case _:
                raise AssertionError(f"a {type(process).__name__} is not an event")
