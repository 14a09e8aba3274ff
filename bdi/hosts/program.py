"""Loading a program, and starting or resuming a run of it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bdi.core.admission import admit
from bdi.core.compiled import Compiled
from bdi.core.run import Limits, Run
from bdi.hosts.agent import Agent
from bdi.hosts.host import Host
from bdi.protocol.inputs import Credit, Input, InputError
from bdi.storage.journal.errors import JournalError, PathArg
from bdi.storage.journal.format import new_header
from bdi.support.callbacks import notifier
from lang import loader
from lang.diagnostics import ProgramError
from lang.loader import Checked

if TYPE_CHECKING:
    from bdi.storage.journal.recovery import Claim


class Program:
    """A checked agent or system. It is compiled once, however many runs it starts."""

    def __init__(self, checked: Checked, agent: str | None = None, path: str | None = None) -> None:
        self.checked = checked
        self.unit = checked.unit(agent)
        self.warnings = checked.warnings
        self.path = path

    @cached_property
    def compiled(self) -> Compiled:
        return Compiled(self.unit)

    def start(
        self,
        journal: PathArg | None = None,
        *,
        seed: int = 0,
        limits: Limits | None = None,
        tenant: str = "",
        **options: Any,
    ) -> Agent:
        """A new run, which waits for its first input. The `options` are the fields of `Host`."""
        host = Host.of(options)
        header = new_header(
            self.checked, self.unit.name, seed=seed, limits=limits, tenant=tenant, file=self.path
        )
        run = Run(self.compiled, seed=header.seed, limits=header.run_limits())
        credit = _earlier_credit(run, host)
        agent = Agent(self, run, header, host, journal)
        agent._begin(journal, credit)
        return agent

    def __repr__(self) -> str:
        return f"<Program {self.unit.name}>"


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
    **options: Any,
) -> Agent:
    """Go on with a stopped run, always under the program that its journal holds.

    Give `program` to insist that this is still the same one, comments and layout apart. A `seed`
    must likewise be the run's own.
    """
    from bdi.storage.journal.recovery import Claim, state_at

    host = Host.of(options)
    warn = _warn if on_warning is None else notifier("on_warning", on_warning, "text")
    try:
        claim = Claim.take(journal)
    except JournalError as error:
        if error.problem == "unwritable":
            run, checked, header = state_at(journal)
            stopped = Agent(Program(checked, header.agent), run, header, host, journal)
            error.outputs = stopped._fail_safe(error.message)
        raise
    try:
        if program is not None:
            _require_same(claim, program)
        elif _file_has_changed(claim):
            warning = (
                f"{claim.journal.header.file} has changed since this run began; it goes on with "
                "the program in its journal (`bdi replay --against` compares the two)"
            )
            warn(warning)
        header = claim.journal.header
        if seed not in (None, header.seed):
            raise InputError(f"a run keeps its seed, and this one's is {header.seed}")
        own = Program(claim.journal.checked, header.agent, header.file)
        own.compiled = claim.rebuild.compiled
        agent = Agent(own, claim.run, header, host, journal)
        agent._take_up(claim)
    except BaseException:
        claim.lock.release()
        raise
    return agent


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)


def _require_same(claim: Claim, program: Program | PathArg) -> None:
    given = program.checked if isinstance(program, Program) else loader.load(program)
    other_agent = isinstance(program, Program) and program.unit.name != claim.journal.header.agent
    if other_agent or given.fingerprint != claim.journal.checked.fingerprint:
        message = "the program has changed since this run began; `bdi replay --against` shows how"
        raise JournalError(claim.path, "changed", message)


def _file_has_changed(claim: Claim) -> bool:
    file = claim.journal.header.file
    if file is None or not os.path.isfile(file):
        return False
    try:
        return loader.load(file).fingerprint != claim.journal.checked.fingerprint
    except ProgramError:
        return True


def _earlier_credit(run: Run, host: Host) -> Input | None:
    credit = host.credit
    if isinstance(credit, (str, os.PathLike)):
        from bdi.hosts.credit import load_credit

        credit = load_credit(credit) if os.path.exists(credit) else None
    if not (credit is None or isinstance(credit, Mapping)):
        raise InputError("credit is a path, or the `credit` of an earlier agent")
    return admit(run, Credit(0, dict(credit))) if credit else None
