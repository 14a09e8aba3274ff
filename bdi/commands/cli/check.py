"""`bdi check`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.errors import Status, UsageError
from bdi.commands.cli.terminal import counted, say, say_json, warn
from bdi.tools.prove.quick import quick_warnings
from lang.diagnostics import Diagnostic, ProgramError
from lang.ir.agents import Unit
from lang.loader import load


def check(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Programs, or folders of them.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on a warning.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, one finding a line.")] = False,
    io: Annotated[
        Path | None,
        typer.Option("--io", metavar="FILE.toml", help="Check these devices too, unconnected."),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which agent or system --io is for.")
    ] = None,
) -> None:
    """Report every error and warning in programs."""
    programs = [found for path in files for found in programs_in(path)]
    if io is not None and len(programs) != 1:
        raise UsageError("--io is checked against one program: name one file")
    if io is None and agent is not None:
        raise UsageError("--agent needs --io FILE.toml: without it, every agent is checked")
    reported: set[str] = set()
    errors = warnings = 0
    for path in programs:
        for finding in _findings(path, io, agent):
            if (text := finding.render()) in reported:  # in a file that several import
                continue
            reported.add(text)
            errors += finding.severity == "error"
            warnings += finding.severity != "error"
            if json:
                say_json(_as_dict(finding))
            else:
                warn(text)
    if not json:
        found = [counted(n, noun) for n, noun in ((errors, "error"), (warnings, "warning")) if n]
        say(f"{counted(len(programs), 'file')} checked: {', '.join(found) or 'ok'}")
    if errors or (strict and warnings):
        raise typer.Exit(Status.BAD_INPUT if errors else Status.FAULT)


def programs_in(path: Path) -> list[Path]:
    inside = sorted(filter(Path.is_file, path.rglob("*.bdi"))) if path.is_dir() else []
    return inside or [path]


def _findings(path: Path, io: Path | None, agent: str | None) -> list[Diagnostic]:
    try:
        checked = load(path)
    except ProgramError as error:
        return list(error.diagnostics)
    found = [*checked.warnings, *quick_warnings(checked, os.path.dirname(path))]
    return found if io is None else found + _wiring_findings(io, checked.unit(agent))


def _wiring_findings(io: Path, unit: Unit) -> list[Diagnostic]:
    from bdi.connectors.field.binding import read_bound

    try:
        read_bound(io, unit)
    except ProgramError as error:
        return error.diagnostics
    return []


def _as_dict(finding: Diagnostic) -> dict[str, object]:
    span = finding.span
    return {
        "file": span.file,
        "line": span.line,
        "column": span.column,
        "severity": finding.severity,
        "message": finding.message,
        "suggestion": finding.suggestion,
    }
