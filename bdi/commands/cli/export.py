"""`bdi export`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import ClusterOptions, grouped
from bdi.commands.cli.saving import refuse_journal
from bdi.commands.cli.terminal import counted, json_line, say, warn
from bdi.storage.journal.reader import Journal
from bdi.tools.feedback import export_feedback

_OUTPUT_SUFFIXES = (".jsonl", ".json", ".events")


@grouped
def export(
    journals: Annotated[
        list[Path],
        typer.Argument(metavar="JOURNAL...", help="The runs; with --temporal, one by its name."),
    ],
    feedback: Annotated[
        bool, typer.Option("--feedback", help="Ratings and implicit signals, as JSON Lines.")
    ] = False,
    tenant: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tag the feedback with this tenant.")
    ] = None,
    exchanges: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Each model request and response, as files.")
    ] = None,
    events: Annotated[
        bool, typer.Option("--events", help="The run's inputs, as an events file.")
    ] = False,
    case: Annotated[
        bool, typer.Option("--case", help="The run and its feedback, as a case for `bdi eval`.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", "--journal", metavar="FILE", help="Write to this file."),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Write --events as JSON Lines.")] = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """Write out a run's feedback, model exchanges or inputs; with --temporal, its journal."""
    if cluster.temporal is not None:
        if feedback or events or case or exchanges is not None or len(journals) > 1:
            raise UsageError("--temporal writes one run's journal; export the rest from that")
        from bdi.commands.cli.cluster import ClusterSession

        session = ClusterSession(cluster)
        run = session.find(journals[0])
        say(session.export(run, output or Path(f"{journals[0].name}.db")))
        return
    if feedback + events + case + (exchanges is not None) != 1:
        raise UsageError("choose one of --feedback, --exchanges DIR, --events and --case")
    if output is None and len(journals) > 1 and journals[-1].suffix in _OUTPUT_SUFFIXES:
        *journals, output = journals
    if len(journals) > 1 and not feedback:
        raise UsageError("only --feedback takes several journals")
    if exchanges is not None:
        from bdi.services.models.exchanges import export_exchanges

        written = export_exchanges(journals[0], exchanges)
        (warn if json else say)(f"{counted(written, 'exchange')} written to {exchanges}")
        return
    for journal in journals:
        Journal(journal).close()  # a bad one is refused before the output is touched
    lines = _feedback(journals, tenant) if feedback else _events(journals[0], json)
    if case:
        lines = _case(journals[0])
    if output is None or str(output) == "-":
        sys.stdout.buffer.writelines(lines)
        return
    refuse_journal(output)
    if output.suffix.lower() == ".bdi":
        raise UsageError(f"{output} is a program's name; export to another file")
    with output.open("wb") as file:
        file.writelines(lines)


def _feedback(journals: list[Path], tenant: str | None) -> Iterator[bytes]:
    for journal in journals:
        yield from map(json_line, export_feedback(journal, tenant))


def _case(path: Path) -> Iterator[bytes]:
    from bdi.tools.evaluation.exporting import case_of

    case = case_of(path, [line for line in export_feedback(path) if line["signal"] == "rating"])
    if not case.expects:
        warn(f"{path}: warning: the case has no `expect` line; write what should have happened")
    return (f"{line}\n".encode() for line in case.lines)


def _events(path: Path, as_json: bool) -> Iterator[bytes]:
    from bdi.storage.events.json_lines import format_json_line
    from bdi.storage.events.writer import format_entry

    before = 0
    with Journal(path) as journal:
        for entry in journal.inputs():
            line = format_json_line(entry) if as_json else format_entry(entry, before)
            yield f"{line}\n".encode()
            before = entry.at
