"""A run within one execution of its workflow: the core, and the trace since the last snapshot."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from bdi.connectors.temporal.messages import (
    Carried,
    Job,
    Page,
    Standing,
    Start,
    StatusReport,
    clipped,
)
from bdi.core import Run, format_date, list_beliefs, list_goals, restore, snapshot
from bdi.hosts.agent import Program
from bdi.hosts.player import Script
from bdi.hosts.serving.submitting import pending_calls
from bdi.protocol.encoding import encoder
from bdi.protocol.inputs import Calendar, Input
from bdi.protocol.record import Record, as_tuples, from_array
from bdi.storage.journal.format import Header
from bdi.tools.status import describe
from bdi.tools.telemetry.tracking import Tracker
from lang.loader import from_sources

PAGE_BYTES = 1_000_000
_MAIL_IDS_KEPT = 200
_encoder = encoder()
_IMAGE_BYTES = 8_000  # each receipt stays in the history


def program_of(header: Header) -> Program:
    """Runs of one program share its compiled code."""
    return _program(header.entry, tuple(header.sources.items()), header.agent)


@lru_cache(maxsize=128)
def _program(entry: str, sources: tuple[tuple[str, str], ...], agent: str) -> Program:
    return Program(from_sources(entry, dict(sources)), agent)


class WorkflowState:
    """`origin` is the Unix time, in microseconds, at which a new run begins."""

    def __init__(self, start: Start, origin: int) -> None:
        program, carried = program_of(start.header), start.carried
        self.header = replace(start.header, sources=program.checked.sources)
        self.start = replace(start, header=self.header, carried=None, calendar=None)
        self._calendar = start.calendar
        self.run = Run(program.compiled, self.header.seed, self.header.run_limits())
        self.origin = carried.origin if carried else origin
        self.base = carried.records if carried else 0
        self.mail_ids = carried.letters if carried else []  # the ids of the latest
        self.summaries = carried.summaries if carried else []  # of its latest tool loops
        # By idempotency key: the request's hash, the inputs taken, and the span of their records.
        self.answers = carried.answers if carried else {}
        self.spans = Tracker(self.run, carried.spans if carried else ())
        self.warnings: list[str] = []
        self.script = Script(self.run, self.warnings.append)
        self.work = 0
        self.deliberated = self.continued = False
        self.listeners: list[Callable[[Input, list[Record]], object]] = []
        self._trace = bytearray()
        self._starts = array("Q", [0])  # of each record in `_trace`, and then its end
        if carried:
            restore(self.run, as_tuples(carried.state))
            self.script.note(map(from_array, carried.recent))

    def set_date(self) -> None:
        """Of a new run. The real date is Temporal's, as its clock is."""
        if isinstance(given := self._calendar, Calendar):
            real = given.source == "clock"
            self.step(replace(given, date=format_date(self.origin)) if real else given)

    def step(self, admitted: Input) -> None:
        run, cycle = self.run, self.run.cycle
        records = run.step(admitted)
        self.work += 1 + len(records) + run.cycle - cycle
        self.deliberated |= run.deliberated
        self.script.note(records)
        for record in records:
            _encoder.encode_into(record, self._trace, -1)
            self._starts.append(len(self._trace))
        for listener in self.listeners:
            listener(admitted, records)

    def remember(self, given: str) -> None:
        self.mail_ids = [*self.mail_ids[-_MAIL_IDS_KEPT:], given]

    @property
    def records(self) -> int:
        return self.base + len(self._starts) - 1

    def standing(self) -> Standing:
        run = self.run
        place = run.now, run.cycle, run.status, run.next_wake
        ending = run.ending and (clipped(run.ending.because), run.ending.fault)
        upgrades = run.upgraded.sources.number if run.upgraded else 0
        return Standing(*place, ending, run.idle, run.only_people, self.records, upgrades)

    def page(self, first: int, previous: str | None) -> Page:
        starts = self._starts
        low = high = 0
        if self.base <= first < self.records:
            low = first - self.base
            high = bisect_right(starts, starts[low] + PAGE_BYTES) - 1
        as_list = b"\xdd" + (high - low).to_bytes(4) + self._trace[starts[low] : starts[high]]
        records = msgspec.Raw(as_list)
        return Page(first, records, self.base, previous, self.continued, self.standing())

    def image(self) -> bytes | None:
        safe, last = self.run.image()
        if len(safe) + len(last) > _IMAGE_BYTES:
            return None
        data = _encoder.encode([*{**safe, **last}.items()])
        return data if len(data) <= _IMAGE_BYTES else None

    def piece(self, record: int, offset: int) -> bytes:
        """A page's worth of one record's bytes, which is empty past its end."""
        start, end = self._starts[record - self.base : record - self.base + 2]
        return bytes(self._trace[start + offset : min(start + offset + PAGE_BYTES, end)])

    def report(self, beliefs: bool, *, live: bool, queued: int = 0) -> StatusReport:
        run = self.run
        live = live and not run.ended
        return StatusReport(
            describe(run, self.header, self.start.clock, live=live, queued=queued),
            list_goals(run),
            list_beliefs(run) if beliefs else [],
            pending_calls(run),
        )

    def successor(self, jobs: list[Job]) -> Start:
        # Only an events file asks what the last line did, and only its clock stands still.
        recent = self.script.recent[-1000:] if self.start.clock == "host" else []
        rest = jobs, recent, self.mail_ids, self.summaries, list(self.spans.open.values())
        carried = Carried(snapshot(self.run), self.origin, self.records, *rest, self.answers)
        return replace(self.start, carried=carried)
