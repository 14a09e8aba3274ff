"""`expect` lines: conditions on beliefs and claims about the run, joined by `and`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from bdi.core import Run
from bdi.protocol.inputs import InputError
from bdi.protocol.record import Record
from bdi.storage.events.claims import SUBJECTS, Claim, ClaimResult, Claims, listed
from bdi.storage.events.scanner import STRING, members_in, unqualified
from lang.diagnostics import ProgramError
from lang.ir.agents import CheckedAgent, Unit
from lang.ir.logic import Query
from lang.ir.walk import atoms
from lang.queries import check_query
from lang.values import Fault, show_term

_CLAIM = re.compile(
    rf"(?:(?:not?\s|¬)\s*)?(?:{'|'.join(SUBJECTS)})\s+(?!(?:and|or|from|trust)\b)[^\W\d]"
    r'|(?:(?:not?\s|¬)\s*)?said\s*"'
)
_STRUCTURE = re.compile(rf"{STRING}|[()∧∨]|\b(?:and|or)\b")


class Expectations:
    def __init__(self, unit: Unit) -> None:
        self._agents = {agent.name: agent for agent in unit.agents}
        self._unit = unit
        self._claims = Claims(unit)
        self._parse = lru_cache(maxsize=512)(self._parse_anew)

    def check(self, text: str) -> None:
        """Raises InputError unless it makes sense for the program."""
        self._parse(text)

    def failures(self, text: str, run: Run, recent: Sequence[Record]) -> list[str]:
        """What is so instead, for each part that does not hold. `recent` is the last step."""
        findings = [claim(run, recent) for claim in self._parse(text)]
        return [seen for holds, seen in findings if not holds]

    def _parse_anew(self, text: str) -> list[Claim]:
        claims: list[Claim] = []
        conditions: dict[str | None, list[str]] = {}
        member = None
        for part in _conjuncts(text):
            if _CLAIM.match(part):
                try:
                    claims.append(self._claims.parse(part))
                except (InputError, Fault) as error:
                    raise InputError(str(error)) from None
                continue
            # A variable may be bound in another part.
            qualifiers = members_in(part, self._unit) & members_in(text, self._unit)
            named = self._member(qualifiers)
            if named and None in conditions:
                conditions[named] = conditions.pop(None)
            member = named or member
            bare = unqualified(part, qualifiers)
            conditions.setdefault(member, []).append(bare)
        for member, parts in conditions.items():
            claims.append(self._condition(" and ".join(parts), member))
        return claims

    def _member(self, qualifiers: set[str]) -> str | None:
        """The member of a system that the names are qualified by."""
        named = sorted(qualifiers)
        if strangers := [name for name in named if name not in self._agents]:
            raise InputError(f"there is no agent {strangers[0]}; there are: {listed(self._agents)}")
        if len(named) > 1:
            raise InputError("conditions on different agents can only be joined by `and`")
        return named[0] if named else None

    def _condition(self, text: str, member: str | None) -> Claim:
        """With no member named, it is about the only one for which it makes sense."""
        fitting: list[tuple[CheckedAgent, Query]] = []
        problems = []
        for agent in [self._agents[member]] if member else self._agents.values():
            try:
                fitting.append((agent, check_query(agent, text)))
            except ProgramError as error:
                problems.append(next(d for d in error.diagnostics if d.severity == "error"))
        if not fitting:
            raise InputError("; ".join(filter(None, (problems[0].message, problems[0].suggestion))))
        agent, query = fitting[0]
        if len(fitting) > 1 and (about := atoms(query.cond)):
            name = about[0].relation
            raise InputError(f"several agents have {name}: say which, as in {agent.name}.{name}")

        def claim(run: Run, recent: Sequence[Record]) -> ClaimResult:
            holds = run.holds(text, agent.name)
            return ClaimResult(holds, "" if holds else _believed(run, agent, query))

        return claim


def _believed(run: Run, agent: CheckedAgent, query: Query) -> str:
    member = run.members[agent.name]
    lines = []
    for name in dict.fromkeys(atom.relation for atom in atoms(query.cond)):
        shown = member.qualified(name)
        facts = listed(show_term(shown, row) for row in sorted(member.rows(name)))
        lines.append(f"believed: {facts}" if facts else f"nothing is believed of {shown}")
    return "\n    ".join(lines) or "it is false"


def _conjuncts(text: str) -> list[str]:
    """The parts between the outermost `and`s; an outermost `or` makes it all one part."""
    parts, depth, start = [], 0, 0
    for match in _STRUCTURE.finditer(text):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth == 0 and match[0] in ("or", "∨"):
            return [text]
        if depth == 0 and match[0] in ("and", "∧"):
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]
