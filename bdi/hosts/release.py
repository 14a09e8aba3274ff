"""Journal first, effect second: no record of a step gets out before the step is committed."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any

from bdi.core import Run
from bdi.hosts.host import Host
from bdi.hosts.interrupts import Interrupts
from bdi.hosts.step import Step, output_of
from bdi.protocol.inputs import Input, Upgrade
from bdi.protocol.output_names import FrozenImage, output_name, output_parts
from bdi.protocol.plain import plain_record
from bdi.protocol.record import Record
from bdi.protocol.records import OutputRecord
from bdi.storage.journal.errors import JournalError

if TYPE_CHECKING:
    from bdi.storage.journal.writer import Writer

_WAITS = frozenset({"call", "pending", "ask", "retry"})  # these are never left in a batch


class Releaser:
    """`take` steps and journals, `commit` gives the records that may go out, `show` sends them."""

    def __init__(self, run: Run, host: Host) -> None:
        self.writer: Writer | None = None
        self.interrupts = Interrupts()
        self.closing = False  # the end in order has begun, and nothing may interrupt it
        self.deferred = False  # the face writes the commits, so records wait for its word
        self.cut_short: BaseException | None = None  # what left a step half taken
        self.host_error: Exception | None = None  # the first that a callback raised
        self.unreturned: list[list[Record]] = []  # for the next Step, input by input
        self.unreleased: list[list[Record]] = []
        self.structured = run.compiled.structured
        self._run, self._on_output, self._on_record = run, host.on_output, host.on_record
        self._deliberated = self._stopped = False
        self._released = run.image()  # from before the steps that are not released
        # Given an upgrade, each raises InputError or returns what to do once it has been stepped.
        self.before_upgrade: list[Callable[[Upgrade], Callable[[], None]]] = []
        self.is_ready_for: Callable[[Upgrade], bool] = lambda _: True  # if not, the mail waits

    @property
    def image(self) -> FrozenImage:
        """As of the last step whose outputs may go out."""
        return self._released if self.unreleased or self._stopped else self._run.image()

    def take(self, input: Input) -> list[Record]:
        if type(input) is not Upgrade:
            return self._take(input)
        afterwards = [prepare(input) for prepare in self.before_upgrade]
        records = self._take(input)
        self.structured |= self._run.compiled.structured
        for follow in afterwards:
            follow()
        return records

    def _take(self, input: Input) -> list[Record]:
        if not self.unreleased:
            self._released = self._run.image()
        try:
            records = self._run.step(input)
            if self.writer is not None:
                self.writer.add(input, records)
        except BaseException as error:
            self.cut_short = error
            raise
        self.add(records)
        return records

    def add(self, records: list[Record], *, shown: bool = False) -> None:
        """Count in the records of a step that needs no journaling."""
        self.unreturned.append(records)
        self._deliberated |= self._run.deliberated
        if not shown:
            self.unreleased.append(records)

    def commit(self) -> list[Record] | None:
        """The records of the steps taken since the last time, or None if none was."""
        run, fresh = self._run, self.unreleased
        records = fresh[0] if len(fresh) == 1 else list(chain.from_iterable(fresh))
        if self.writer is not None:
            urgent = run.ending is not None
            if run.calls or run.asks:
                urgent = urgent or any(record.kind in _WAITS for record in records)
            try:
                self.writer.flush(force=urgent)
            except JournalError:
                raise
            except BaseException as error:
                self.cut_short = error
                raise
        self.unreleased = []
        return records if fresh else None

    def show(self, records: list[Record]) -> None:
        on_output, on_record = self._on_output, self._on_record
        if on_output is None and on_record is None:
            return
        for record in records:
            if on_record is not None:
                self.tell_host(on_record, plain_record(record) if self.structured else record)
            if on_output is not None and type(record) is OutputRecord:
                self.tell_host(on_output, *output_of(record))

    def tell_host(self, callback: Callable[..., object], *args: Any) -> None:
        """One failing callback must not keep the other outputs, safe ones above all, from going."""
        try:
            callback(*args)
        except Exception as error:
            self.host_error = self.host_error or error

    def raise_held(self) -> None:
        """Raise the error or the signal that had to wait for a step to be whole."""
        if not self.closing:
            if self.host_error is not None:
                raise self.host_error
            if self.interrupts.held is not None:
                self.interrupts.raise_held()

    def step(self) -> Step:
        """All that has happened since the last one."""
        taken, run = self.unreturned, self._run
        records = taken[0] if len(taken) == 1 else list(chain.from_iterable(taken))
        step = Step(
            records,
            run.clock.now,
            run.next_wake,
            self._deliberated,
            run.ended,
            self.structured,
            run.image(),
        )
        self.unreturned, self._deliberated = [], False
        return step

    def show_safe_outputs(self) -> None:
        """Forget what was not released, and send the safe values with no step."""
        run = self._run
        safe, last = self._released if self.unreleased else run.image()
        self.unreturned, self.unreleased = [], []
        self._released, self._stopped = (safe, {**last, **dict(run.safe_outputs)}), True
        records: list[Record] = []
        for name, value in run.safe_outputs:
            qualified, keys = output_parts(name)
            agent, _, output = qualified.rpartition(".")
            own = output_name(output, keys)
            records.append(OutputRecord(run.now, run.cycle, agent, own, value, "safe"))
        self.show(records)
