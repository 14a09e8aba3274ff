"""The program that an upgrade gave a run. A snapshot holds its `Sources`, to compile it again."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from bdi.core.compiled import Compiled
from bdi.core.upgrading.retiring import with_retired
from bdi.protocol.inputs import InputError, Upgrade
from lang import loader
from lang.diagnostics import ProgramError
from lang.ir.agents import Unit
from lang.loader import Checked

Files = tuple[tuple[str, str], ...]


class Sources(NamedTuple):
    entry: str
    files: Files
    file: str | None  # where it was loaded from
    number: int  # of upgrades so far
    retired: tuple[tuple[str, tuple[str, ...]], ...] = ()  # by member
    previous: Any = None  # the Sources that those plans are from; None for the run's first program


class Upgraded(Compiled):
    def __init__(self, unit: Unit, sources: Sources) -> None:
        super().__init__(unit)
        self.sources = sources
        self.checked = checked_from(sources.entry, sources.files)


@lru_cache(maxsize=16)
def checked_from(entry: str, files: Files) -> Checked:
    return loader.from_sources(entry, dict(files))


def unit_after(before: Unit, given: Upgrade) -> Unit:
    """What the run would be of. Raises InputError if the sources have no such agent or system."""
    try:
        unit = checked_from(given.entry, tuple(given.sources.items())).unit(before.name)
    except ProgramError as error:
        raise InputError(f"the run is of {before.name}, and cannot take this:\n{error}") from None
    if unit.system != before.system:
        raise InputError(f"an upgrade cannot turn {before.name} from or into a system")
    return unit


def compiled_from(sources: Sources, first: Compiled) -> Upgraded:
    """`first` is what the run began with."""
    return _compiled(sources, first.unit.name, first if sources.retired else None)


@lru_cache(maxsize=16)
def _compiled(sources: Sources, name: str, first: Compiled | None) -> Upgraded:
    unit = checked_from(sources.entry, sources.files).unit(name)
    if first is not None:
        before = compiled_from(Sources(*sources.previous), first) if sources.previous else first
        old, retired = {agent.name: agent for agent in before.unit.agents}, dict(sources.retired)
        agents = (
            with_retired(agent, old[agent.name], retired[agent.name])
            if agent.name in retired
            else agent
            for agent in unit.agents
        )
        unit = replace(unit, agents=tuple(agents))
    return Upgraded(unit, sources)
