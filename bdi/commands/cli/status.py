"""`bdi status`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.layout import clock
from bdi.commands.cli.options import AsJson, ClusterOptions, grouped
from bdi.commands.cli.places import RUNS
from bdi.commands.cli.terminal import counted, how_to_decide, one_line, quoted, say, say_json, warn
from bdi.core import Item, list_beliefs, list_goals
from bdi.storage.journal.errors import JournalError
from bdi.tools.status import OpenCall, RunState, status_and_run
from bdi.tools.status import status as status_of
from lang.values import SECOND


@grouped
def status(
    journal: Annotated[
        Path | None,
        typer.Argument(metavar="[JOURNAL]", help=f"A run, or a folder of runs; {RUNS} by default."),
    ] = None,
    beliefs: Annotated[bool, typer.Option("--beliefs", help="List the beliefs too.")] = False,
    json: AsJson = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """Show where a live or a stopped run stands, and what it waits for."""
    if cluster.temporal is not None:
        _on_cluster(journal, beliefs, json, cluster)
    elif journal is None or journal.is_dir():
        _list_runs(journal or RUNS, json)
    else:
        state, run = status_and_run(journal)
        held = list_beliefs(run) if beliefs else None
        _show(state, list_goals(run), held, json, quoted(journal))


def _on_cluster(name: Path | None, beliefs: bool, as_json: bool, cluster: ClusterOptions) -> None:
    from bdi.commands.cli.cluster import ClusterSession

    session = ClusterSession(cluster)
    if name is not None:
        report = session.do(session.find(name).report(beliefs))
        held = report.beliefs if beliefs else None
        _show(report.state, report.goals, held, as_json, session.place_of(name))
        return
    runs = session.fleet.runs()
    while run := session.do(anext(runs, None)):
        if as_json:
            say_json(run._asdict())
        else:
            say(one_line("  ".join(run)))


def _show(
    state: RunState, goals: list[Item], beliefs: list[Item] | None, as_json: bool, place: str
) -> None:
    if as_json:
        held = {} if beliefs is None else {"beliefs": beliefs}
        say_json(state.as_dict() | {"goals": goals} | held)
        return
    for line in (*summary(state), *_goals(goals), *_beliefs(beliefs or [])):
        say(one_line(line))
    if state.pending:
        say(how_to_decide(place, state.pending[0].id))


def _list_runs(folder: Path, as_json: bool) -> None:
    journals = sorted(folder.glob("*.db"))
    if not journals:
        raise UsageError(f"there are no runs in {folder}; name a journal")
    for path in journals:
        try:
            state = status_of(path)
        except JournalError as error:
            warn(f"warning: {error}")
            continue
        if as_json:
            say_json({"journal": str(path)} | state.as_dict())
        else:
            say(one_line(f"{path}  {state.agent}  {_standing(state)}"))


def _standing(state: RunState) -> str:
    if state.status == "ended":
        return f"ended ({state.reason})"
    ending = f", ending ({state.reason})" if state.reason else ""
    by = f" by {state.paused_by}" if state.paused_by else ""
    return f"{state.status}{by}{ending}, {'live' if state.live else 'stopped'}"


def _time(seconds: float) -> str:
    return clock(round(seconds * SECOND))


def _row(label: str, text: object) -> str:
    return f"{label:<9}{text}"


def _waiting(call: OpenCall) -> str:
    return f"#{call.id} {call.text}" + (f", until {_time(call.deadline)}" if call.deadline else "")


def summary(state: RunState) -> Iterator[str]:
    yield _row("status", _standing(state))
    yield _row("run", f"{state.id} of {state.agent}, begun {state.created}")
    if state.upgrades:
        yield _row(
            "program", f"{state.program or 'new'}, after {counted(state.upgrades, 'upgrade')}"
        )
    for label in ("parent", "tenant"):
        if value := getattr(state, label):
            yield _row(label, value)
    timer = "" if state.next_wake is None else f"; next timer at {_time(state.next_wake)}"
    yield _row("clock", f"{_time(state.at)} after {counted(state.steps, 'step')}{timer}")
    spent = (f"{name} {amount:,.10g}" for name, amount in state.spent.items() if name != "time")
    yield _row("spent", ", ".join(spent))
    for label, calls in (("pending", state.pending), ("call", state.calls), ("ask", state.asks)):
        yield from (_row(label, _waiting(call)) for call in calls)
    if state.queued:
        yield _row("queued", f"{counted(state.queued, 'message')} that the run has yet to take")


def _named(item: Item) -> str:
    return f"{item['agent']}.{item['text']}".removeprefix(".")


def _goals(goals: list[Item]) -> Iterator[str]:
    for goal in goals:
        detail = goal["because"] or goal["plan"]
        yield _row("goal", f"{_named(goal)} {goal['status']}" + (f" ({detail})" if detail else ""))


def _beliefs(beliefs: list[Item]) -> Iterator[str]:
    for belief in beliefs:
        yield _row("belief", f"{_named(belief)}  -- {belief['source']}, {_time(belief['at'])}")
