"""All that the world may do to a run in one step, with the values that stand for the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product
from math import prod
from typing import NamedTuple

from msgspec.structs import astuple

from bdi.core import CallView, MemberView, Run
from bdi.protocol import inputs
from bdi.protocol.inputs import Fact, Input
from bdi.tools.prove.answers import answers
from bdi.tools.prove.canonical import sources_matter
from bdi.tools.prove.report import Property
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.domains import NAMES
from lang.ir.agents import CheckedAgent, RelationSchema
from lang.ir.logic import Const, Sourced
from lang.ir.walk import descendants
from lang.types import STRING, Type
from lang.values import Row, Value
from plans.proving.control_flow import notices_pause
from plans.proving.cross_reference import CrossReference

MAX_ROWS = 5000  # of one belief
MAX_MOVES = 20_000  # in one state
_TOO_MANY_MOVES = f"the world has more than {MAX_MOVES:,} moves in one state"
WORLD_KINDS = ("sensor", "human", "agent")


class Bounds(NamedTuple):
    batch: int  # readings and messages in one step
    # Messages waiting on one input. With 0, one comes only when a plan waits for it. With None
    # there may be any number: the world sends one at a time, and the chooser adds the rest.
    queue: int | None
    facts: int | None  # held at once of one sensed belief, with keys that the program does not name
    retries: bool = False  # a host may try an ask again, which spends the budget


class TooMany(Exception):
    """The world has more moves than can be tried; the text says of what."""


class Move(NamedTuple):
    """An input as a value that can be hashed."""

    kind: type[Input]
    fields: Row

    @staticmethod
    def of(given: Input) -> Move:
        return Move(type(given), astuple(given))

    def input(self) -> Input:
        return self.kind(*self.fields)


class Change(NamedTuple):
    sense: tuple[Fact, ...] = ()
    retract: tuple[Fact, ...] = ()
    send: tuple[tuple[str, Value], ...] = ()


class Reading(NamedTuple):
    """A sensed belief: for each key, with blanks in its `latest` columns, the rows it may have."""

    name: str
    rows: dict[Row, list[Row]]
    refreshes: bool  # the same reading again can make a difference
    open_keys: set[Row]  # those with a value that the program does not name
    member: str
    relation: RelationSchema

    def held(self, run: Run) -> dict[Row, Row]:
        rows = run.members[self.member].asserted(self.relation.name)
        return {_key(self.relation, row): row for row in rows}


class World:
    """Only a `never` is held against what an operator may do, so `nevers` says what that is."""

    def __init__(self, run: Run, abstraction: Abstraction, nevers: Sequence[Property]) -> None:
        self._abstraction = abstraction
        self.long_pauses = any(each.long_pauses for each in nevers)
        self.pauses = bool(nevers) and (
            self.long_pauses or any(map(notices_pause, abstraction.xrefs))
        )
        # A reset leads back to the start, but for the outputs and the budget that is spent.
        outlasting = (xref.sent or xref.agent.prompts for xref in abstraction.xrefs)
        self._resets = bool(nevers) and any(outlasting)
        self._at = abstraction.flow.at
        self.readings: list[Reading] = []
        self.messages: dict[str, list[Value]] = {}
        self.has_prompts = any(xref.agent.prompts for xref in abstraction.xrefs)
        sources = {"sensor": None}
        for member, xref in zip(run.members.values(), abstraction.xrefs, strict=True):
            agent, sourced = xref.agent, sources_matter(xref)
            for name in xref.sensed:
                if name in xref.read:
                    self.readings.append(self._reading(member, agent.relations[name], sourced))
            for name, port in agent.ports.items():
                if port.kind == "input":
                    domain = self._at((agent.name, "port", name))
                    self.messages[member.qualified(name)] = domain.arrivals(port.type)
            sources |= dict.fromkeys(self._sources(xref) if sourced else ())
        self.sources = list(sources)
        self.facts = max([NAMES, *(domain.together for domain in abstraction.domains)])

    def _reading(self, member: MemberView, relation: RelationSchema, sourced: bool) -> Reading:
        domains = self._abstraction.columns(member.agent, relation.name)
        columns = list(zip(relation.columns, domains, strict=True))
        values = [domain.offers(column.type) for column, domain in columns]
        if prod(map(len, values)) > MAX_ROWS:
            raise TooMany(f"{relation.name} can have more than {MAX_ROWS:,} different facts")
        rows: dict[Row, list[Row]] = {}
        for row in product(*values):
            rows.setdefault(_key(relation, row), []).append(row)
        changes_unseen = any(domain.abstract for domain in domains)
        refreshes = sourced or relation.expires is not None or changes_unseen
        keys = [(i, domain) for i, (column, domain) in enumerate(columns) if not column.latest]
        open_keys = set()
        if not any(domain.counted for _, domain in keys):
            open_keys = {key for key in rows if not all(d.is_exact(key[i]) for i, d in keys)}
        return Reading(
            member.qualified(relation.name), rows, refreshes, open_keys, member.agent.name, relation
        )

    def _sources(self, xref: CrossReference) -> Iterator[str]:
        """One source for each way in which trust or a condition can treat it."""
        agent, system = xref.agent, self._abstraction.original.system
        kinds = WORLD_KINDS[:2] if system else WORLD_KINDS
        yield from (name for name in agent.trusts if name.partition(":")[0] in kinds)
        yield from ["human"] * ("sensor" in agent.trusts)
        for part in (*xref.logic(), *(law.body for law in agent.laws)):
            for cond in descendants(part):
                if isinstance(cond, Sourced) and cond.atom.relation in xref.sensed:
                    kind = cond.kind if cond.kind and cond.kind in kinds else "sensor"
                    yield from ("human", kind)
                    if isinstance(cond.name, Const):
                        yield f"{kind}:{cond.name.value}"
                    elif cond.name is not None:
                        names = self._at((agent.name, "source")).offers(STRING)
                        yield from (f"{kind}:{name}" for name in names)

    def widest_batch(self, queue: int) -> int:
        """A fact of the program's may have keys that the world would not sense."""
        facts = Counter(
            (x.agent.name, n) for x in self._abstraction.xrefs for n, _ in x.agent.facts
        )
        keys = (
            len(r.rows) + facts[r.member, r.relation.name] * bool(r.open_keys)
            for r in self.readings
        )
        return sum(keys) + queue * len(self.messages)

    def size(self, bounds: Bounds) -> int:
        """About how many moves a state has."""
        counts = [[len(rows) + 1] for reading in self.readings for rows in reading.rows.values()]
        for values in self.messages.values():
            counts.append([len(values) ** n for n in range(1, (bounds.queue or 1) + 1)])
        by_size = [1] + [0] * bounds.batch
        for sizes in counts:
            for total in range(bounds.batch, 0, -1):
                by_size[total] += sum(
                    by_size[total - n] * c for n, c in enumerate(sizes[:total], 1)
                )
        return sum(by_size) * len(self.sources)

    def moves(self, run: Run, bounds: Bounds) -> list[Move]:
        if run.paused and not self.long_pauses:
            return [Move.of(inputs.Unpause(0))]
        found: list[Input] = []
        for call in run.calls.values():
            found += islice(self._responses(_owner(run, call.name).agent, call), MAX_MOVES)
        for ask in run.asks.values():
            found += islice(answers(_owner(run, ask.name), ask, self._abstraction), MAX_MOVES)
            found += [inputs.Answer(0, ask.id, retry=True)] * bounds.retries
        found += islice(self._observations(run, bounds), MAX_MOVES)
        if len(found) >= MAX_MOVES:
            raise TooMany(_TOO_MANY_MOVES)
        if self.pauses:
            found.append(inputs.Unpause(0) if run.paused else inputs.Pause(0))
        if self._resets and (bounds.retries or not self.has_prompts):
            found.append(inputs.Reset(0))
        return list(map(Move.of, found))

    def _observations(self, run: Run, bounds: Bounds) -> Iterator[inputs.Observe]:
        slots = [slot for slot in (*self._changes(run), *self._arrivals(run, bounds)) if slot]
        counts = range(min(bounds.batch, len(slots)) + 1)
        chosen = (some for count in counts for some in combinations(slots, count))
        for tried, changes in enumerate(each for some in chosen for each in product(*some)):
            if tried > 5 * MAX_MOVES:
                raise TooMany(_TOO_MANY_MOVES)
            sense, retract, send = (sum(x, ()) for x in zip(Change(), *changes, strict=True))
            size = len(sense) + len(retract) + len(send)
            if size <= bounds.batch and self._has_room(run, sense, retract, bounds.facts):
                for source in self.sources if sense or retract else ["sensor"]:
                    yield inputs.Observe(0, sense, retract, send, source)

    def _changes(self, run: Run) -> Iterator[list[Change]]:
        for reading in self.readings:
            name, rows_by_key, refreshes, *_ = reading
            held = reading.held(run)
            for key in {**rows_by_key, **held}:
                rows = [
                    row for row in rows_by_key.get(key, ()) if refreshes or row != held.get(key)
                ]
                changes = [Change(sense=((name, row),)) for row in rows]
                yield changes + [Change(retract=((name, key),))] * (key in held)

    def _arrivals(self, run: Run, bounds: Bounds) -> Iterator[list[Change]]:
        for name, values in self.messages.items():
            waiting, receivers = _owner(run, name).queued(name.rpartition(".")[2])
            room = (bool(receivers) if bounds.queue == 0 else bounds.queue or 1) - waiting
            counts = range(1, min(room, bounds.batch) + 1)
            messages = [(name, value) for value in values]
            sendings = (sent for n in counts for sent in product(messages, repeat=n))
            yield [Change(send=sent) for sent in islice(sendings, MAX_MOVES)]

    def _has_room(
        self, run: Run, sense: Sequence[Fact], retract: Sequence[Fact], most: int | None
    ) -> bool:
        for reading in self.readings if most and sense else ():
            if open_keys := reading.open_keys:
                name, keys = reading.name, set(reading.held(run))
                before = len(keys & open_keys)
                keys -= {key for each, key in retract if each == name}
                keys |= {_key(reading.relation, row) for each, row in sense if each == name}
                if len(keys & open_keys) > max(most or 0, before):
                    return False
        return True

    def _responses(self, agent: CheckedAgent, call: CallView) -> Iterator[Input]:
        action, reasons = call.action, self._at((agent.name, "failure")).offers(STRING)
        if not (self._at((agent.name, "failure")).identity or "failed" in reasons):
            reasons[-1] = "failed"  # stands for all other reasons, and reads better
        if not call.pending:
            result = self._at((agent.name, "result", action.name))
            for value in result.arrivals(action.result) if action.result else [None]:
                yield inputs.Reply(0, call.id, value)
            yield from (inputs.Reply(0, call.id, error=reason) for reason in reversed(reasons))
            return
        yield inputs.Decide(0, call.id, True)
        yield inputs.Decide(0, call.id, False)
        if self._at((agent.name, "failure")).observed:
            whys = (r.removeprefix("rejected: ") for r in reasons if r.startswith("rejected: "))
            yield from (inputs.Decide(0, call.id, False, why=why) for why in ("no", *whys))
        if action.requires is not None:  # a plan sees nothing of an edit but whether this holds
            types: list[Type] = [param.type for param in action.params]
            places = (self._at((agent.name, "action", action.name, i)) for i in range(len(types)))
            edits = product(*(place.offers(t) for place, t in zip(places, types, strict=True)))
            yield from (
                inputs.Decide(0, call.id, True, args) for args in edits if args != call.args
            )


def _owner(run: Run, qualified: str) -> MemberView:
    return run.members.get(qualified.rpartition(".")[0]) or next(iter(run.members.values()))


def _key(belief: RelationSchema, row: Row) -> Row:
    return tuple(None if c.latest else v for c, v in zip(belief.columns, row, strict=True))
