"""`bdi new`."""

from __future__ import annotations

import re
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.terminal import quoted, say
from lang.diagnostics import ProgramError
from lang.loader import loads

_FILES = {
    "agent.bdi.txt": "{}.bdi",
    "agent.events.txt": "{}.events",
    "host.py.txt": "host.py",
    "README.md.txt": "README.md",
}


def new(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The folder to make, or `.`.")],
) -> None:
    """Make a small working agent, with a test and a host."""
    stem = name.resolve().name.removesuffix(".bdi")
    if not re.fullmatch(r"[^\W_][\w .-]*", stem):
        raise UsageError(
            f"{stem!r} will not do as a name: begin with a letter or a digit, and go on with "
            "those, spaces, `_`, `-` or `.`"
        )
    folder = name.with_suffix("") if name.suffix == ".bdi" else name
    stem = stem.replace(" ", "_")
    targets = {folder / form.format(stem): template for template, form in _FILES.items()}
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is already there, and is not a folder")
    if taken := [path for path in targets if path.exists() or path.is_symlink()]:
        raise UsageError(f"{taken[0]} is already there; nothing was written")
    values = {"name": stem, "Agent": _agent_name(stem)}
    folder.mkdir(parents=True, exist_ok=True)
    for path, template in targets.items():
        with path.open("x", encoding="utf-8") as file:
            file.write(_filled(template, values))
    say(f"made {', '.join(map(str, targets))}\n\ntry:")
    if folder != Path():
        say(f"  cd {quoted(folder)}")
    for line in _filled("README.md.txt", values).splitlines():
        if line.startswith("bdi "):
            say(f"  {line}")


def _filled(template: str, values: dict[str, str]) -> str:
    text = files("bdi.commands.cli").joinpath("templates", template).read_text(encoding="utf-8")
    return Template(text).substitute(values)


def _agent_name(stem: str) -> str:
    """`water-tank` gives `WaterTank`, unless the language or the template has a use for it."""
    name = "".join(word[:1].upper() + word[1:] for word in re.split(r"[\W_]+", stem))
    try:
        loads(_filled("agent.bdi.txt", {"name": stem, "Agent": name}))
    except ProgramError:
        return "Tank"
    return name
