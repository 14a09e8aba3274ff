"""`bdi test`."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from bdi.commands.cli.driving.host_file import load_host
from bdi.commands.cli.errors import RunFault, Status, UsageError
from bdi.commands.cli.options import AsJson
from bdi.commands.cli.terminal import counted, one_line, quoted, say, say_json, takes_colour
from bdi.hosts.agent import Agent, Program
from bdi.hosts.player import Player
from bdi.hosts.program import load
from bdi.protocol.inputs import InputError
from bdi.storage.events.entries import Expect, ExpectFailed
from bdi.storage.events.reader import EventsFile
from bdi.storage.journal.errors import JournalError
from bdi.tools.testing.cases import Case, Recipe, find_cases, program_for, recipe_of
from bdi.tools.testing.coverage import Coverage, Item
from lang.diagnostics import ProgramError

_WORDS = {"passed": "ok", "failed": "FAIL", "broken": "ERROR", "skipped": "skip"}
_COLOURS = {"passed": "green", "failed": "red", "broken": "red", "skipped": "yellow"}
_WHY_LINES = 30


@dataclass
class Result:
    test: str
    outcome: str = "passed"
    expects: int = 0
    message: str = ""
    why: str = ""
    command: str = ""  # that runs it alone, and shows its trace
    warnings: list[str] = field(default_factory=list)


def test(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Folders, programs or events files; by default ."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 if a rule or plan is never exercised.")
    ] = False,
    json: AsJson = False,
) -> None:
    """Run the events files that have `expect` lines, and list what they never exercise."""
    cases = find_cases(paths or [Path()])
    if not any(case.expects for case in cases):
        places = ", ".join(map(str, paths or ())) or "this folder"
        raise UsageError(f"no test in {places}: a test is an .events file with an `expect` line")
    coverages: dict[tuple[Path, str], Coverage] = {}
    outcomes: Counter[str] = Counter()
    for case in cases:
        result = _run(case, coverages)
        outcomes[result.outcome] += 1
        say_json({"kind": "test", **asdict(result)}) if json else _report(result)
    total, missed = _unexercised(coverages)
    if json:
        for item in missed:
            say_json({"kind": "unexercised", **item._asdict()})
        counts = {outcome: outcomes[outcome] for outcome in _WORDS}
        say_json(
            {"kind": "summary", **counts, "rules_and_plans": total, "unexercised": len(missed)}
        )
    else:
        _summarise(outcomes, total, missed)
    if outcomes["broken"] or outcomes["failed"] or (strict and missed):
        raise typer.Exit(Status.BAD_INPUT if outcomes["broken"] else Status.FAULT)


def _run(case: Case, coverages: dict[tuple[Path, str], Coverage]) -> Result:
    result = Result(str(case.path), expects=case.expects)
    if case.skipped:
        result.outcome, result.message = "skipped", case.skipped
        return result
    try:
        recipe = recipe_of(case)
        path = program_for(case, recipe)
        program = load(path, recipe.flags.get("--agent"))
        coverage = coverages.setdefault((path, program.unit.name), Coverage(program.unit))
        result.command = _command(case, recipe, path)
        with _apart(case, recipe):
            _play(case, recipe, program, coverage, result)
    except (ExpectFailed, RunFault) as error:
        result.outcome, result.message = "failed", str(error)
    except (InputError, ProgramError, UsageError, JournalError) as error:
        result.outcome, result.message = "broken", str(error)
    except OSError as error:
        result.outcome, result.message = "broken", f"{error.filename}: error: {error.strerror}"
    return result


@contextmanager
def _apart(case: Case, recipe: Recipe) -> Iterator[None]:
    """A host's prints are no part of the report, nor its neighbouring modules of the next test."""
    path, known = sys.path[:], set(sys.modules)
    folder = (case.path.parent / recipe.flags.get("--host", "")).resolve().parent
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.path[:] = path
        for name in sys.modules.keys() - known if "--host" in recipe.flags else ():
            if Path(getattr(sys.modules[name], "__file__", None) or "/").parent == folder:
                del sys.modules[name]


def _play(case: Case, recipe: Recipe, program: Program, coverage: Coverage, result: Result) -> None:
    folder, flags = case.path.parent, recipe.flags
    events = EventsFile(case.path, program.unit, guess_log=False)
    events.check(result.warnings.append)
    host = load_host(folder / flags["--host"] if "--host" in flags else None, program.unit)
    model = host.model
    if "--answers" in flags:
        from bdi.services.models.recorded import from_journal

        model = from_journal(folder / flags["--answers"])
    agent = program.start(
        seed=int(flags.get("--seed", 0)),
        actions=host.blocking_actions(),
        model=model,
        wait_for_answers=True,
        on_output=host.on_output,
        on_record=coverage.note,
    )
    coverage.follow(agent.run)
    try:
        _play_lines(agent, events, result, result.warnings.append)
    except Exception as error:
        raise host.blamed(error) from None
    finally:
        agent.detach()
    if agent.ending is not None and agent.ending.fault:
        raise RunFault(f"{case.path}: error: the run ended on a fault: {agent.ending.because}")


def _play_lines(
    agent: Agent, events: EventsFile, result: Result, warn: Callable[[str], None]
) -> None:
    player = Player(agent, warn)
    for number, entry in events:
        try:
            player.play(entry, events.name, number)
        except ExpectFailed:
            assert isinstance(entry, Expect)
            result.why = _why(agent, entry.text)
            raise


def _why(agent: Agent, expectation: str) -> str:
    """Nothing, for a claim that is neither a condition nor about one goal."""
    if expectation.startswith("goal "):
        expectation = expectation.rpartition(" ")[0].removesuffix(" is")
    with suppress(InputError):
        return "\n".join(str(agent.why(expectation)).split("\n")[:_WHY_LINES])
    return ""


def _command(case: Case, recipe: Recipe, program: Path) -> str:
    words: list[object] = ["bdi", "run", program, "--events", case.path]
    for flag, value in recipe.flags.items():
        words += [flag, case.path.parent / value if flag in ("--host", "--answers") else value]
    return " ".join(map(quoted, words))


def _report(result: Result) -> None:
    word = f"{_WORDS[result.outcome]:<5}"
    if takes_colour(sys.stdout):
        word = typer.style(word, fg=_COLOURS[result.outcome])
    skipped = result.outcome == "skipped"
    note = result.message if skipped else counted(result.expects, "expectation")
    sys.stdout.write(f"{word} {one_line(f'{result.test}  ({note})')}\n")
    details = [*result.warnings, "" if skipped else result.message, result.why]
    if result.outcome == "failed":
        details.append(f"see its trace with: {result.command}")
    for detail in filter(None, details):
        say(indent(detail, " " * 6))
    sys.stdout.flush()


def _unexercised(coverages: dict[tuple[Path, str], Coverage]) -> tuple[int, list[Item]]:
    """A rule in a file that several programs import is exercised if any of them does so."""
    items: set[Item] = set()
    exercised: set[Item] = set()
    for (path, _), coverage in coverages.items():
        for gathered, own in ((items, coverage.items), (exercised, coverage.exercised)):
            gathered.update(i._replace(file=os.path.normpath(path.parent / i.file)) for i in own)
    return len(items), sorted(items - exercised)


def _summarise(outcomes: Counter[str], total: int, missed: list[Item]) -> None:
    if missed:
        say("\nnever exercised:")
    for item in missed:
        say(one_line(f"  {item.file}:{item.line}: {item.text}"))
    counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in _WORDS if outcomes[outcome])
    share = f"; {total - len(missed)} of {total} rules and plans exercised" if total else ""
    say(f"\n{counts}{share}")
