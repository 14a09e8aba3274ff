"""`bdi audit`."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from bdi.commands.cli.errors import Status, UsageError
from bdi.commands.cli.terminal import counted, one_line, say, say_json, warn
from bdi.hosts.auditing import audited
from bdi.hosts.outcome import Outcome
from bdi.hosts.program import load
from bdi.protocol.inputs import InputError
from bdi.storage.events.text import read_lines
from bdi.storage.events.transcripts import RecordedCall, calls_in


def audit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The policy.")],
    transcripts: Annotated[
        Path, typer.Argument(metavar="TRANSCRIPTS.jsonl", help="A list of messages on each line.")
    ],
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Which agent.")] = None,
    json: Annotated[bool, typer.Option("--json", help="One object for each refusal.")] = False,
) -> None:
    """List the recorded tool calls that a policy would have refused. Exits 1 if there are any."""
    program = load(file, agent)
    for warning in program.warnings:
        warn(warning.render())
    counts: Counter[str] = Counter()
    with nullcontext(sys.stdin) if str(transcripts) == "-" else transcripts.open("rb") as source:
        for number, line in enumerate(read_lines(source.fileno()), 1):
            if not (line := line.lstrip("\ufeff").strip()):
                continue
            try:
                calls = calls_in(line)
            except InputError as error:
                warn(one_line(f"{transcripts}:{number}: error: {error}"))
                counts["unread"] += 1
                continue
            counts["transcripts"] += 1
            for call, outcome, assumed in audited(program, calls):
                counts.update({"calls": 1, outcome.status: 1, "assumed": int(assumed)})
                _show(transcripts, number, call, outcome, json)
    summary = (
        f"{counts['refused']:,} of {counted(counts['calls'], 'call')} in "
        f"{counted(counts['transcripts'], 'transcript')} would have been refused"
    )
    if counts["assumed"]:
        summary += f"; {counts['assumed']:,} would have waited for a person"
    (warn if json else say)(summary)
    if counts["unread"]:
        raise UsageError(f"{counted(counts['unread'], 'line')} could not be read")
    raise typer.Exit(Status.FAULT if counts["refused"] else Status.FINE)


def _show(path: Path, line: int, call: RecordedCall, outcome: Outcome, json: bool) -> None:
    place, reasons = f"{path}:{line}: message {call.message}", "; ".join(outcome.reasons)
    if outcome.status == "failed" and not call.is_error:
        warn(one_line(f"{place}: note: nothing is learned from {call.name}: {reasons}"))
    elif outcome.status == "refused" and json:
        about = {"line": line, "message": call.message, "id": call.id, "action": call.name}
        say_json(about | {"arguments": call.arguments, "reasons": outcome.reasons})
    elif outcome.status == "refused":
        given = call.arguments
        text = given if isinstance(given, str) else msgspec.json.encode(given).decode()
        say(one_line(f"{place}: {call.name[:80]} {text[:400]}: {reasons}"))
