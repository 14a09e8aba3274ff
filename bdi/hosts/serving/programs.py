"""The programs of a server: those that it starts, and those that its stored runs began with."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from bdi.core import Run
from bdi.hosts.agent import Program
from bdi.hosts.serving.backend import NoSuchItem
from bdi.protocol.inputs import InputError
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.format import Header
from lang import loader
from lang.diagnostics import ProgramError


class ProgramCatalog:
    """Each is checked and compiled once, however many runs it has."""

    def __init__(self, programs: Sequence[Program]) -> None:
        self.offered: dict[str, Program] = {}
        for program in programs:
            other = self.offered.setdefault(program.unit.name, program)
            if other.checked.fingerprint != program.checked.fingerprint:
                files = f"{other.path} and {program.path}"
                raise InputError(f"{files} each have a {program.unit.name}: rename one")

    def compile(self) -> None:
        """Now, so that the first request for each does not wait for it. This blocks."""
        for program in self.offered.values():
            Run(program.compiled)

    def named(self, agent: str | None) -> Program:
        names = list(self.offered)
        if agent is None and len(names) == 1:
            agent = names[0]
        if agent in self.offered:
            return self.offered[agent]
        near = get_close_matches((agent or "")[:100], names, 1)
        problem = "name the agent" if agent is None else f"there is no agent {agent[:100]!r}"
        hint = f"did you mean {near[0]}?" if near else f"this server has {', '.join(names)}"
        raise InputError(f"{problem}; {hint}")

    def of(self, header: Header) -> Program:
        offered = self.offered.get(header.agent)
        stored = header.entry, header.sources
        if offered and (offered.checked.entry, offered.checked.sources) == stored:
            return offered
        try:
            return _stored(header.entry, tuple(header.sources.items()), header.agent, header.file)
        except ProgramError as error:
            message = f"this version of bdi does not accept the run's program:\n{error}"
            raise JournalError(f"run {header.run_id}", "changed", message) from None


@lru_cache(maxsize=64)
def _stored(
    entry: str, sources: tuple[tuple[str, str], ...], agent: str, file: str | None
) -> Program:
    return Program(loader.from_sources(entry, dict(sources)), agent, file)


def program_in(file: str | None, agent: str) -> tuple[str, dict[str, str], str | None]:
    """The entry, the sources and the file, as they are now. This blocks."""
    if file is None:
        raise NoSuchItem(f"this server has no file of {agent}: give the new `source`")
    checked = loader.load(file)
    return checked.entry, dict(checked.sources), file
