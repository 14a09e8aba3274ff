"""The trace laid out for a person: a time, the record's text, and what the text leaves out."""

from __future__ import annotations

from collections.abc import Iterator

from typer import style

from bdi.commands.cli.terminal import counted, one_line
from bdi.protocol.gate_records import OutcomeRecord
from bdi.protocol.model_records import CorrectionRecord
from bdi.protocol.operation_records import UpgradeRecord
from bdi.protocol.record import Record
from bdi.protocol.records import (
    BelieveRecord,
    FeedbackRecord,
    ForgetRecord,
    OutputRecord,
    PendingRecord,
)
from lang.values import SECOND

SHOWN_READINGS = 200
SHOWN_INSTANTS = 12
_KEPT_READINGS = 12
_TIME_WIDTH = 11
_TOLD = ("refuse", "result", "decide")  # an outcome after one of these adds nothing
_COLOURS = {
    kind: colour
    for colour, kinds in {
        "green": "start resume done unpause",
        "yellow": "abort suspend release pending confirm refuse bad correction drop interrupt"
        " cancel ending pause",
        "red": "fail error never breach stuck unmatched",
        "cyan": "output call result decide",
        "magenta": "upgrade attend ask verdict proposal thought observation",
    }.items()
    for kind in kinds.split()
}


def clock(at: int) -> str:
    """Microseconds as `2d 03:04:05.678`, without the parts that are zero."""
    seconds, fraction = divmod(at, SECOND)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    text = f"{days}d {hours:02d}" if days else str(hours)
    return f"{text}:{minutes:02d}:{seconds:02d}" + (f".{fraction // 1000:03d}" if fraction else "")


def is_reading(record: Record) -> bool:
    """A sensor's belief coming or going; one that expires is news."""
    if isinstance(record, ForgetRecord):
        return record.because != "expired" and record.source.startswith("sensor")
    return isinstance(record, BelieveRecord) and record.source.startswith("sensor")


def _notes(record: Record, text: str, before: str) -> Iterator[str]:
    fields = record.fields
    match record:
        case BelieveRecord():
            if record.source != "sensor":
                yield record.source
            if record.trust != 1:
                yield f"trust {record.trust:g}"
        case OutputRecord() if record.source == "safe":
            yield "safe value"
        case PendingRecord():
            yield f"#{record.id} needs {'confirmation' if before == 'confirm' else 'approval'}"
            if record.deadline is not None:
                yield f"until {clock(round(record.deadline * SECOND))}"
        case OutcomeRecord():
            yield from record.reasons
        case CorrectionRecord():
            yield record.reason + (f" [{record.cite}]" if record.cite else "")
        case UpgradeRecord():
            yield f"to {record.entry}"
            yield from (f"restarts {plan}" for plan in record.restarted)
            yield from record.notes
        case FeedbackRecord() if record.comment:
            yield record.comment
    because = "" if fields.get("reason") == "Achieved" else fields.get("because")
    if because and because not in text:
        yield because
    if who := fields.get("who"):
        yield f"by {who}"


class Layout:
    """Gives the lines for each record in turn.

    A replaced value is not shown going. A stretch of readings is folded down to its last
    instant, which is what the next decision rests on, once it has lasted `SHOWN_INSTANTS` or
    the run has had `SHOWN_READINGS`.
    """

    def __init__(self, colour: bool, full: bool) -> None:
        self._colour, self._full = colour, full
        self._readings = self._instants = 0
        self._last_instant = -1
        self._held: list[Record] = []
        self._folded = 0
        self._before = self._kind = ""  # of the last two records

    def lines(self, record: Record) -> str:
        self._before, self._kind = self._kind, record.kind
        if not self._full:
            if record.kind == "confirm":
                return ""
            if isinstance(record, OutcomeRecord) and (
                record.status == "done" or self._before in _TOLD
            ):
                return ""
            if isinstance(record, ForgetRecord) and record.because == "replaced":
                return ""
            if is_reading(record):
                self._readings += 1
                self._instants += record.micros != self._last_instant
                self._last_instant = record.micros
                if self._readings > SHOWN_READINGS or self._instants > SHOWN_INSTANTS:
                    self._hold(record)
                    return ""
            else:
                self._instants = 0
        return self.rest() + self._line(record)

    def _hold(self, record: Record) -> None:
        held = self._held
        if held and held[-1].micros != record.micros:
            self._folded += len(held)
            held.clear()
        if len(held) < _KEPT_READINGS:
            held.append(record)
        else:
            self._folded += 1

    def rest(self) -> str:
        """The readings that are being held back."""
        if not self._held:
            return ""
        text = "".join(map(self._line, self._held))
        if self._folded:
            note = f"{'':{_TIME_WIDTH}}  ... {counted(self._folded, 'reading')}"
            text = self._dim(note) + "\n" + text
        self._held, self._folded = [], 0
        return text

    def _line(self, record: Record) -> str:
        text = record.text
        notes = one_line(", ".join(_notes(record, text, self._before)))
        text = one_line(text)
        if self._colour and record.kind in _COLOURS:
            text = style(text, fg=_COLOURS[record.kind])
        if record.agent:
            text = f"{record.agent}: {text}"
        if notes:
            text += self._dim(f"  -- {notes}")
        return f"{self._dim(f'{clock(record.micros):>{_TIME_WIDTH}}')}  {text}\n"

    def _dim(self, text: str) -> str:
        return style(text, dim=True) if self._colour else text
