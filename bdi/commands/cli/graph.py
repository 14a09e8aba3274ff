"""`bdi graph`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.saving import save
from bdi.support.escapes import printable
from bdi.tools.graph import formats
from bdi.tools.graph.graph import Graph
from lang.loader import load

_ENDINGS = {".dot": "dot", ".gv": "dot"}
_PICTURES = (".svg", ".png", ".pdf", ".jpg")


def graph(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The program.")],
    format: Annotated[
        Literal["mermaid", "dot"] | None,
        typer.Option("--format", "-f", help="By default Mermaid, or DOT for -o FILE.dot."),
    ] = None,
    dot: Annotated[bool, typer.Option("--dot", help="The same as --format dot.")] = False,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="As --format mermaid.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it here.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which agent, system or member of one.")
    ] = None,
) -> None:
    """Draw goals, plans, beliefs and rules, and mark what a model can influence."""
    asked = set(filter(None, (format, "dot" * dot, "mermaid" * mermaid)))
    ending = output.suffix.lower() if output else ""
    if len(asked) > 1:
        raise UsageError("choose Mermaid or DOT, not both")
    if ending in _PICTURES:
        raise UsageError(
            f"this writes text; for a picture: bdi graph FILE --dot | dot -T{ending[1:]}"
        )
    unit = load(file).unit(agent)
    if output is not None and (ending == ".bdi" or (output.exists() and output.samefile(file))):
        raise UsageError(f"{output} is a program; write the graph to another file")
    as_dot = min(asked, default=_ENDINGS.get(ending)) == "dot"
    text = "\n".join((formats.dot if as_dot else formats.mermaid)(Graph(unit))) + "\n"
    if ending == ".md":
        text = f"```{'dot' if as_dot else 'mermaid'}\n{text}```\n"
    data = printable(text).encode()
    if output is None:
        sys.stdout.buffer.write(data)
    else:
        save(output, data)
