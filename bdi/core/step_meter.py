"""Bounds what one step piles up, since its records are held in memory until it returns.

Nothing here looks at real memory or time, so a replay meets a limit just where its run did.
"""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from bdi.core.limits import Limits, edition
from bdi.core.progress import RunProgress
from bdi.protocol.record import Record
from experts.rules.engine import DERIVATIONS
from lang.emit.metering import LONG, UNLIMITED, weight
from lang.emit.operations import Excess
from lang.values import Structured

RECORDS = 5_000_000  # of one step
TEXT = 500_000_000  # bytes of long strings: made in one cycle, or in the records of one step
ROUNDS = 20_000_000  # of all `for` loops in one cycle

_WEIGHINGS = 10  # the records are weighed whenever this part of the limit has been made


class StepMeter:
    def __init__(self, limits: Limits, progress: RunProgress, records: list[Record]) -> None:
        self._progress, self._records = progress, records
        scale = max(
            1,
            limits.derivations / DERIVATIONS,
            limits.cycles_per_instant / Limits().cycles_per_instant,
        )
        scale = scale if edition(limits) >= 2 else UNLIMITED
        self.most_records = int(RECORDS * scale)
        self._most_text, self._most_rounds = int(TEXT * scale), int(ROUNDS * scale)
        self._step = self._cycle = -1
        self._made = self._rounds = 0  # in this cycle
        self._unweighed = self._weighed = self._recorded = 0  # in this step

    @property
    def too_many_records(self) -> str:
        return f"one step made more than {self.most_records:,} records"

    def text(self, size: int) -> None:
        """Counts a long string that a plan or a rule has made."""
        self._keep_up()
        self._made += size
        self._unweighed += size
        if self._made > self._most_text:
            raise Excess(f"one cycle made more than {self._most_text:,} bytes of text")
        if self._unweighed > self._most_text // _WEIGHINGS:
            records = self._records
            self._recorded += sum(map(_text_in, records[self._weighed :]))
            self._weighed, self._unweighed = len(records), 0
            if self._recorded > self._most_text:
                raise Excess(f"one step recorded more than {self._most_text:,} bytes of text")

    def rounds(self, count: int) -> None:
        """Counts the rounds of a `for` that is about to begin."""
        self._keep_up()
        self._rounds += count
        if self._rounds > self._most_rounds:
            raise Excess(f"`for` loops went round more than {self._most_rounds:,} times in a cycle")
        spare = 0 if self._progress.ending is None else self.most_records // 10  # for the handlers
        if len(self._records) > self.most_records + spare:
            raise Excess(self.too_many_records)

    def _keep_up(self) -> None:
        progress = self._progress
        if self._cycle != progress.cycle or self._step != progress.steps:
            self._cycle, self._made, self._rounds = progress.cycle, 0, 0
            if self._step != progress.steps:
                self._step, self._unweighed, self._weighed, self._recorded = progress.steps, 0, 0, 0

    def clear(self) -> None:
        self._step = -1


def _text_in(part: Any) -> int:
    if type(part) is str:
        return weight(part) if len(part) > LONG else 0
    if isinstance(part, Structured):
        return part.size if part.size > LONG else 0
    if isinstance(part, Struct):
        part = astuple(part)
    return sum(map(_text_in, part)) if type(part) is tuple else 0
