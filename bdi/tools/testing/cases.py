"""Finds the events files that are tests, and the program that each is about."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bdi.protocol.inputs import InputError
from bdi.storage.events.entries import Expect
from bdi.storage.events.lines import parse_line
from bdi.storage.events.reader import EventsFile
from bdi.storage.events.text import read_lines
from lang.diagnostics import ProgramError
from lang.loader import load

_SETTINGS = re.compile(r"\s*--\s*test:(.*)")
_FLAGS = ("--host", "--agent", "--seed", "--answers")
_NOT_SEARCHED = ("node_modules", "__pycache__")


@dataclass
class Case:
    """`settings` is the file's `-- test:` line, which is line `line`."""

    path: Path
    expects: int = 0
    settings: str = ""
    line: int = 0

    @property
    def skipped(self) -> str | None:
        """Why, if it is."""
        word, _, reason = self.settings.partition(" ")
        if word == "skip":
            return reason.strip() or "its `-- test:` line says so"
        return None if self.expects else "it has no `expect` line"


@dataclass
class Recipe:
    """What a case is run with. Paths are from the folder of its file."""

    program: Path | None = None
    flags: dict[str, str] = field(default_factory=dict)


def find_cases(paths: list[Path]) -> list[Case]:
    """A folder gives the tests beneath it, a program those beside it, another file itself."""
    cases: dict[str, Case] = {}
    for path in paths:
        path.stat()
        if path.is_dir():
            found = [case for file in _events_under(path) if (case := _read(file)).expects]
        elif path.suffix == ".bdi":
            beside = [_read(file) for file in sorted(path.parent.glob("*.events"))]
            found = [case for case in beside if case.expects and _is_about(case, path)]
        else:
            found = [_read(path)]
        cases |= {os.path.realpath(case.path): case for case in found}
    return list(cases.values())


def _events_under(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in sorted(folders) if _is_searched(Path(parent, name))]
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        yield from (path for path in paths if path.suffix == ".events" and path.is_file())


def _is_searched(folder: Path) -> bool:
    hidden = folder.name.startswith(".") or folder.name in _NOT_SEARCHED
    return not hidden and not os.path.exists(folder / "pyvenv.cfg")


def _read(path: Path) -> Case:
    case = Case(path)
    with path.open("rb", buffering=0) as file:
        for number, line in enumerate(read_lines(file.fileno()), 1):
            if not case.line and (settings := _SETTINGS.match(line.lstrip("\ufeff"))):
                case.settings, case.line = settings[1].strip(), number
            elif (more := _SETTINGS.match(line)) and more[1].lstrip().startswith(_FLAGS):
                case.settings += f" {more[1].strip()}"
            elif "expect" in line:
                try:
                    case.expects += isinstance(parse_line(line.lstrip("\ufeff")), Expect)
                except InputError:
                    case.expects += 1  # a mistyped test must fail, not vanish
    return case


def _is_about(case: Case, program: Path) -> bool:
    try:
        return program_for(case, recipe_of(case)).samefile(program)
    except (InputError, OSError):
        return True  # running it says what is wrong


def recipe_of(case: Case) -> Recipe:
    def refuse(problem: str) -> InputError:
        form = "[FILE.bdi] [--host FILE.py] [--agent NAME] [--seed N] [--answers JOURNAL]"
        return InputError(f"{case.path}:{case.line}: error: {problem}; write `-- test: {form}`")

    recipe = Recipe()
    try:
        words = iter(shlex.split("" if case.skipped else case.settings))
    except ValueError:
        raise refuse("a quote is not closed") from None
    for word in words:
        flag, _, value = word.partition("=")
        if flag in _FLAGS and (value := value or next(words, "")):
            if recipe.flags.setdefault(flag, value) != value:
                raise refuse(f"{flag} is given twice, and takes one value")
        elif flag in _FLAGS:
            raise refuse(f"{flag} needs a value")
        elif word.startswith("-") or recipe.program is not None:
            raise refuse(f"`{word[:40]}` is not understood")
        else:
            recipe.program = case.path.parent / word
    if not re.fullmatch(r"-?[0-9]{1,18}", recipe.flags.get("--seed", "0")):
        raise refuse("--seed takes a whole number")
    return recipe


def program_for(case: Case, recipe: Recipe) -> Path:
    """The one named, else by its name, else the only one nearby that can take its lines."""
    if recipe.program is not None:
        return recipe.program
    folder, stem = case.path.parent, case.path.stem
    programs = sorted(folder.glob("*.bdi"))
    programs = programs or sorted(Path(os.path.normpath(folder / os.pardir)).glob("*.bdi"))
    if alike := [p for p in programs if re.match(rf"{re.escape(p.stem)}($|[-_.])", stem)]:
        return max(alike, key=lambda program: len(program.stem))
    for keep in (_is_runnable, lambda program: _takes(program, case, recipe)):
        if len(programs) > 1:
            programs = list(filter(keep, programs)) or programs
    if len(programs) == 1:
        return programs[0]
    problem = f"it could be about {' or '.join(p.name for p in programs[:5])}"
    raise InputError(
        f"{case.path}: error: {problem if programs else 'there is no .bdi file beside it'}; "
        "name its program in a line `-- test: FILE.bdi`"
    )


def _is_runnable(program: Path) -> bool:
    try:
        return bool(load(program).runnable)
    except ProgramError:
        return True  # it may be the one meant


def _takes(program: Path, case: Case, recipe: Recipe) -> bool:
    with suppress(InputError, ProgramError):
        EventsFile(case.path, load(program).unit(recipe.flags.get("--agent"))).check()
        return True
    return False
