"""Interlocks: the `never` rules that rest on `sent`. They are checked last in every cycle.

In a run that is going, a cycle that ends with one broken is taken back: the outputs of all members
return to what they were, their records give way to refusals, and the run ends in order. The safe
values among them are sent as the ending begins, or they would have to wait for its close.

A run that is stopping (ending, being reset or paused) must get to its safe values, so those are
never withheld. There, if an interlock is broken at the end of a cycle:

1. If the other writes of the cycle broke it, all of them are withheld, and the run ends.
   If not, only those are that put an output which it reads at a value that is not safe.
2. If it is broken still, each output that it reads goes to its safe value at once.
3. If it is broken even then, a pause cannot go on, and the run ends.
"""

from __future__ import annotations

from collections.abc import Sequence

from bdi.core.conclusions import INTERLOCK
from bdi.core.deliberation.options import Key
from bdi.core.interpreter import Interpreter
from bdi.core.outputs import Write
from bdi.core.shared import Shared
from bdi.protocol.output_names import show_output
from bdi.protocol.records import NeverRecord, RefuseRecord
from lang.ir.outputs import covers
from lang.values import show

Broken = list[tuple[Interpreter, int, str]]  # with the rule's number and its reason


class Interlocks:
    def __init__(self, members: Sequence[Interpreter], shared: Shared) -> None:
        self._members = {member.label: member for member in members}
        self._progress, self._records = shared.progress, shared.records
        self._watched = [
            (member, member.engine.relations[INTERLOCK].rows)
            for member in members
            if member.compiled.interlocks
        ]
        self._writes: list[Write] = []
        self._owed: list[Write] = []
        for member in members:
            for output in member.outputs.values():
                output.log_to(self._writes)

    def end_cycle(self) -> bool:
        """Returns whether it changed an output, so that another cycle must follow."""
        progress = self._progress
        if not any(rows for _, rows in self._watched):
            self._writes.clear()
            return False
        broken = self._broken()
        writes = [write for write in self._writes if write.record.cycle == progress.cycle]
        # A run that is neither halted nor deliberating is ending, or being reset.
        if progress.paused is not None or not (progress.deliberates or progress.halted):
            changed = self._while_stopping(broken, writes)
        else:
            self._trip(broken)
            self._withhold(writes, writes, broken)
            self._owed, changed = [write for write in writes if write.is_safe], True
        self._writes.clear()
        return changed

    def send_owed(self) -> None:
        """At the start of an ending."""
        owed, self._owed = self._owed, []
        for label, member in self._members.items() if owed else ():
            keys = [(w.output.port.name, w.keys) for w in owed if w.record.agent == label]
            member.outputs.make_safe(dict.fromkeys(keys), "the run is ending")

    def _while_stopping(self, broken: Broken, writes: list[Write]) -> bool:
        withheld = [write for write in writes if not write.is_safe]
        if withheld:
            self._apply(writes, withheld)
            anyway = self._broken()
            if caused := [each for each in broken if each not in anyway]:
                self._trip(caused)
            else:
                withheld = [write for write in withheld if _is_barred(write, broken)]
            self._withhold(writes, withheld, caused or broken)
        sent = len(self._writes)
        for member, number, because in self._broken():
            member.outputs.make_safe(_unsafe(member, number), f"an interlock is broken: {because}")
            member.settle()
        if self._progress.deliberates:
            self._trip(self._broken())
        return bool(withheld) or len(self._writes) > sent

    def _broken(self) -> Broken:
        return [(m, n, because) for m, rows in self._watched for n, because in sorted(rows)]

    def _trip(self, broken: Broken) -> None:
        for member, _, because in broken if self._progress.ending is None else ():
            member.recorder.record(NeverRecord, because)
            self._progress.halt(f"a never rule was broken: {because}")

    def _apply(self, writes: list[Write], but: list[Write]) -> None:
        """Makes the outputs what they would be after only the other writes."""
        left_out = set(map(id, but))
        for write in reversed(writes):
            write.output.put(write.keys, write.before, write.sender_before)
        for write in writes:
            if id(write) not in left_out:
                write.output.put(write.keys, write.record.value, write.sender)
        for label in dict.fromkeys(write.record.agent for write in writes):
            self._members[label].settle()

    def _withhold(self, writes: list[Write], withheld: list[Write], broken: Broken) -> None:
        self._apply(writes, withheld)
        gone, records = {id(write.record) for write in withheld}, self._records
        first = len(records)
        while first and records[first - 1].cycle == self._progress.cycle:
            first -= 1
        records[first:] = [record for record in records[first:] if id(record) not in gone]
        because = f"an interlock would be broken: {broken[0][2]}"
        for record in (write.record for write in withheld):
            member = self._members[record.agent]
            what = f"output {show_output(record.output)} {show(record.value)}"
            member.recorder.record(RefuseRecord, what, record.source, because)
            if member.drives is not None and self._progress.ending is not None:
                member.drives.forget_changes()


def _is_barred(write: Write, broken: Broken) -> bool:
    port = write.output.port
    return write.record.value != port.safe and any(
        read.output == port.name and covers(read.keys, write.keys)
        for member, number, _ in broken
        if member.label == write.record.agent
        for read in member.compiled.interlocks[number]
    )


def _unsafe(member: Interpreter, interlock: int) -> list[Key]:
    """What the interlock reads that is not at its safe value."""
    found = {
        (read.output, keys)
        for read in member.compiled.interlocks[interlock]
        for output in [member.outputs[read.output]]
        for keys in output.keys
        if covers(read.keys, keys) and output.value(keys) != output.port.safe
    }
    return sorted(found)
