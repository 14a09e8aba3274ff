"""`bdi lsp`."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import lang
from bdi.support.extras import MissingExtra


def lsp(
    textmate: Annotated[
        bool, typer.Option("--textmate", help="Print the folder of the TextMate grammar instead.")
    ] = False,
    # Many editors pass this to every language server.
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,
) -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    if textmate:
        print(Path(lang.__file__).parent / "highlight" / "textmate")
        return
    if find_spec("pygls") is None:
        advice = 'run pip install ".[lsp]" in a clone of the project'
        raise MissingExtra(f'the language server needs the "lsp" extra: {advice}')
    from bdi.commands.lsp.server import serve

    raise typer.Exit(serve())
