"""Running a journal's inputs again, calling nothing, and finding the first record that differs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import zip_longest
from os import PathLike
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from bdi.core import Compiled, Run, admit
from bdi.protocol.inputs import Input, InputError, Tick, Upgrade
from bdi.protocol.model_records import AskRecord
from bdi.protocol.plain import plain_record
from bdi.protocol.record import Record
from bdi.storage.journal.errors import JournalError, PathArg
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import Rebuild, same_records
from bdi.storage.journal.steering import to_micros
from bdi.support.callbacks import notifier
from lang import loader
from lang.ir.agents import Unit
from lang.loader import Checked


class LoadedProgram(Protocol):
    """What a replay needs of a `bdi.Program`."""

    checked: Checked
    unit: Unit


class Divergence(Struct, frozen=True):
    """Where a replay first differs. `step` and `index`, the record's place, count from 1."""

    step: int
    index: int
    expected: Record | None
    got: Record | None
    because: str = ""  # why the input was refused, if that is the difference

    def __str__(self) -> str:
        place = f"the replay differs at record {self.index} (step {self.step})"
        expected, got = _shown(self.expected, self.got), _shown(self.got, self.expected)
        if self.because:
            got = f"the input is refused: {self.because}"
        return f"{place}\n  journal: {expected}\n  replay:  {got}"


def _shown(record: Record | None, other: Record | None) -> str:
    if record is None:
        return "nothing"
    text = f"at {record.at:g} s, {record.text}"
    if other is None or _outwardly(record)[:3] != _outwardly(other)[:3]:
        return text
    for line, rival in zip_longest(_request(record), _request(other)):
        if line != rival:
            return f"{text}, whose request to the model " + (
                "ends sooner" if line is None else f"says {line!r}"
            )
    ours, theirs = record.as_dict(), other.as_dict()
    parts = (
        f"{name} {value!r}" for name, value in ours.items() if repr(value) != repr(theirs[name])
    )
    return f"{text} ({', '.join(parts)})"


class Replay(Struct):
    """`steps` and `count` are the inputs and records that matched; `run` is where it stopped."""

    run: Run
    checked: Checked
    steps: int = 0
    count: int = 0
    divergence: Divergence | None = None

    @property
    def ok(self) -> bool:
        return self.divergence is None


def replay(
    path: PathArg,
    until: float | None = None,
    against: LoadedProgram | PathArg | None = None,
    on_record: Callable[[Record], object] | None = None,
) -> Replay:
    """Verify the journal's hashes and run it again, up to `until` seconds.

    With `against`, another program takes the inputs. Its records are compared by time and
    text alone, since cycle counts and line numbers may shift with no change in what it does.
    An ask is compared by its request too. In an upgraded run it stands for the last program.
    """
    if on_record is not None:
        on_record = notifier("on_record", on_record, "record")
    end = None if until is None else to_micros(until)
    with Journal(path) as journal:
        journal.verify()
        checked, compiled = _program(journal, against)
        instead = None if compiled is None else _last_upgrade(journal, checked)
        compiled = None if instead else compiled
        if compiled is not None and journal.head.base:
            message = "a compacted journal has lost the first inputs, which another program needs"
            raise JournalError(path, "compacted", message)
        rebuild = Rebuild(journal, compiled, step=0, at=end)
        result = Replay(rebuild.run, journal.checked if instead else checked)
        key = _outwardly if compiled or instead else repr
        _Replayer(journal, result, key, on_record, instead or {}).play(end)
        result.checked = (result.run.upgraded or result).checked
        return result


def _program(
    journal: Journal, against: LoadedProgram | PathArg | None
) -> tuple[Checked, Compiled | None]:
    """The program to replay; it is compiled here only if it is not the journal's own."""
    if against is None:
        return journal.checked, None
    name: str | None = journal.header.agent
    if isinstance(against, (str, PathLike)):
        checked = loader.load(against)
        name = name if name in checked.runnable else None
    else:
        checked, name = against.checked, against.unit.name
    if checked.fingerprint == journal.checked.fingerprint and name == journal.header.agent:
        return journal.checked, None
    return checked, Compiled(checked.unit(name))


def _last_upgrade(journal: Journal, against: Checked) -> Mapping[int, Input] | None:
    """By its step, with the other program in its place."""
    found = None
    for step, input in enumerate(journal.inputs(), journal.head.base + 1):
        if isinstance(input, Upgrade):
            found = {step: replace(input, entry=against.entry, sources=against.sources)}
    return found


def _outwardly(record: Record) -> tuple[object, ...]:
    return record.micros, record.agent, record.text, _request(record)


def _request(record: Record) -> list[str]:
    """The lines that an ask sends. A recorded answer is no answer to any others."""
    if not isinstance(record, AskRecord):
        return []
    return [line for _, text in record.messages for line in text.split("\n")] + [record.schema]


class _Replayer:
    def __init__(
        self,
        journal: Journal,
        result: Replay,
        key: Callable[[Record], object],
        on_record: Callable[[Record], Any] | None,
        instead: Mapping[int, Input],
    ) -> None:
        self._instead = instead
        self._journal, self._result, self._key, self._on_record = journal, result, key, on_record

    def play(self, end: int | None) -> None:
        journal, result = self._journal, self._result
        step = journal.head.base
        for _, commit in journal.commits():
            for input, stored in commit:
                step += 1
                if end is not None and input.at > end:
                    # The timers up to the end fired within this step.
                    early = [
                        record for record in journal.decode(stored, step) if record.micros <= end
                    ]
                    if not result.run.ended:
                        self._compare(step, early, result.run.step(Tick(end)))
                    return
                if not self._take(step, self._instead.get(step, input), stored):
                    return
                result.steps += 1

    def _take(self, step: int, input: Input, stored: Any) -> bool:
        result = self._result
        try:
            records = result.run.step(admit(result.run, input))
        except InputError as error:
            first = next(map(Record, self._journal.decode(stored, step)), None)
            result.divergence = Divergence(step, result.count + 1, first, None, str(error))
            return False
        if same_records(records, stored):
            self._show(records)
            return True
        return self._compare(step, self._journal.decode(stored, step), records)

    def _compare(self, step: int, expected: list[Record], got: list[Record]) -> bool:
        result = self._result
        for old, new in zip_longest(expected, got):
            if old is None or new is None or self._key(old) != self._key(new):
                before, after = old, new
                result.divergence = Divergence(step, result.count + 1, before, after)
                return False
            self._show([new])
        return True

    def _show(self, records: list[Record]) -> None:
        self._result.count += len(records)
        if self._on_record is not None:
            for record in records:
                self._on_record(plain_record(record))
