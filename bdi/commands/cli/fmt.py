"""`bdi fmt`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.check import programs_in
from bdi.commands.cli.errors import Status, UsageError, report
from bdi.commands.cli.saving import save
from bdi.commands.cli.terminal import counted, say, say_bytes
from lang.diagnostics import ProgramError
from lang.formatting import Spelling, format_text
from lang.formatting.files import encode_like
from lang.loader import MAX_FILE_BYTES
from lang.text import TextError, decode


def fmt(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Programs or folders; - for standard input."),
    ],
    ascii: Annotated[bool, typer.Option("--ascii", help="Spell symbols as := <- and.")] = False,
    unicode: Annotated[bool, typer.Option("--unicode", help="Spell symbols as ≔ ← ∧.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if a file would change.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="As --check, showing the changes.")] = False,
) -> None:
    """Lay programs out in place, keeping comments and line breaks."""
    if ascii and unicode:
        raise UsageError("choose one of --ascii and --unicode")
    spelling: Spelling | None = "ascii" if ascii else "unicode" if unicode else None
    paths = list(dict.fromkeys(found for path in files for found in programs_in(path)))
    writes = not (check or diff)
    changed = failed = 0
    for path in paths:
        try:
            changed += _format(path, spelling, writes, diff)
        except BrokenPipeError:
            raise
        except (ProgramError, UsageError, OSError) as error:
            report(error)
            failed += 1
    if Path("-") not in paths and not diff:
        outcome = f"{changed or 'none'} {'changed' if writes else 'would change'}"
        skipped = f", {failed} left alone because of errors" if failed else ""
        say(f"{counted(len(paths), 'file')}: {outcome}{skipped}")
    if failed or (changed and not writes):
        raise typer.Exit(Status.BAD_INPUT if failed else Status.FAULT)


def _format(path: Path, spelling: Spelling | None, writes: bool, diff: bool) -> bool:
    """Whether the file differs from its formatted self."""
    is_pipe = path == Path("-")
    name = "<stdin>" if is_pipe else str(path)
    with open(0 if is_pipe else path, "rb") as file:
        before = file.read(MAX_FILE_BYTES + 1)
    try:
        text = decode(before, MAX_FILE_BYTES)
    except TextError as error:
        raise UsageError(f"{name}:{error.line}:{error.column}: error: {error}") from None
    formatted = format_text(text, name, spelling)
    after = encode_like(before, formatted)
    if len(after) > MAX_FILE_BYTES:
        raise UsageError(f"{name}: laid out, it would be too large to load; split it first")
    if is_pipe and writes:
        say_bytes(after)
    elif after != before and diff:
        _show_changes(name, text, formatted)
    elif after != before:
        if writes:
            save(path, after)
        say(f"{'formatted' if writes else 'would format'} {name}")
    return after != before


def _show_changes(name: str, old: str, new: str) -> None:
    from difflib import unified_diff

    say(f"--- {name}\n+++ {name}")
    for line in list(unified_diff(old.split("\n"), new.split("\n"), lineterm=""))[2:]:
        say(line)
