"""Loading a program, and resuming a run from its journal."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Unpack

from bdi.hosts.agent import Agent, Program
from bdi.hosts.driver import Driver
from bdi.hosts.host import Host, RunOptions
from bdi.hosts.recovery import take_up
from bdi.protocol.inputs import InputError
from bdi.storage.journal.errors import JournalError, PathArg
from bdi.support.callbacks import notifier
from lang import loader
from lang.diagnostics import ProgramError

if TYPE_CHECKING:
    from bdi.storage.journal.recovery import LockedRun


def load(path: PathArg, agent: str | None = None) -> Program:
    """Raises ProgramError with every diagnostic. `agent` picks among a file's agents."""
    return Program(loader.load(path), agent, os.path.abspath(path))


def loads(text: str, agent: str | None = None) -> Program:
    if not isinstance(text, str):
        raise TypeError(f"loads takes a program's text, not {type(text).__name__}; see bdi.load")
    return Program(loader.loads(text), agent)


def resume(
    journal: PathArg,
    *,
    program: Program | PathArg | None = None,
    on_warning: Callable[[str], object] | None = None,
    seed: int | None = None,
    **options: Unpack[RunOptions],
) -> Agent:
    """Go on with a stopped run, always under the program that its journal holds.

    Give `program` to insist that this is still the same one, comments and layout apart. A `seed`
    must likewise be the run's own.
    """
    from bdi.storage.journal.recovery import LockedRun, state_at

    host = Host.of(options)
    warn = _warn if on_warning is None else notifier("on_warning", on_warning, "text")
    try:
        locked = LockedRun.take(journal)
    except JournalError as error:
        if error.problem == "unwritable":
            run, _, header = state_at(journal)
            error.outputs = Driver(run, header, host).fail_safe(error.message)
        raise
    try:
        if program is not None:
            _require_same(locked, program)
        elif _file_has_changed(locked):
            warning = (
                f"{_file_of(locked)} has changed since {_since(locked)}; it goes on with "
                "the program in its journal (`bdi replay --against` compares the two)"
            )
            warn(warning)
        header = locked.journal.header
        if seed not in (None, header.seed):
            raise InputError(f"a run keeps its seed, and this one's is {header.seed}")
        own = Program(locked.journal.checked, header.agent, header.file)
        own.compiled = locked.rebuild.compiled
        driver = Driver(locked.run, header, host)
        take_up(
            driver, locked.writer(host.durability), locked.undelivered, bool(locked.journal.mail)
        )
    except BaseException:
        locked.lock.release()
        raise
    return Agent(own, driver, journal)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)


def _require_same(locked: LockedRun, program: Program | PathArg) -> None:
    given = program.checked if isinstance(program, Program) else loader.load(program)
    other_agent = isinstance(program, Program) and program.unit.name != locked.journal.header.agent
    if other_agent or given.fingerprint != _fingerprint(locked):
        message = (
            f"the program has changed since {_since(locked)}; `bdi replay --against` shows how"
        )
        raise JournalError(locked.path, "changed", message)


def _fingerprint(locked: LockedRun) -> str:
    return (locked.run.upgraded or locked.journal).checked.fingerprint


def _file_of(locked: LockedRun) -> str | None:
    upgraded = locked.run.upgraded
    return locked.journal.header.file if upgraded is None else upgraded.sources.file


def _since(locked: LockedRun) -> str:
    return "this run began" if locked.run.upgraded is None else "this run was upgraded"


def _file_has_changed(locked: LockedRun) -> bool:
    file = _file_of(locked)
    if file is None or not os.path.isfile(file):
        return False
    try:
        return loader.load(file).fingerprint != _fingerprint(locked)
    except ProgramError:
        return True
