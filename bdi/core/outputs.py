"""Outputs, each guarded by the resource of its name and keys."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from bdi.core.deliberation.options import Key
from bdi.core.deliberation.resources import Resources
from bdi.core.deliberation.table import PlanInstance, instance_of
from bdi.core.image import OutputImage
from bdi.core.recorder import Recorder
from bdi.core.write_order import OutputChange, WriteOrder
from bdi.protocol.inputs import InputError
from bdi.protocol.output_names import MAX_KEYS, OutputName, output_name, output_parts
from bdi.protocol.records import OutputRecord, RefuseRecord
from experts.rules.relation import Relation, Relations
from lang.coercion import coerce
from lang.emit.fitting import fitter
from lang.ir.agents import Port
from lang.ir.logic import Cond
from lang.ir.outputs import covers, output_read_by, sent_relation
from lang.ir.walk import atoms
from lang.values import Fault, Row, Value, show, show_term, to_python
from plans.compiling.code import PlanCode
from plans.running.tasks import Task

# The last write to a key: its record, the plan that made it or lost the output, and for a safe
# value the reason. It is only for explaining, and is in no snapshot.
Sender = tuple[OutputRecord, PlanInstance | None, str]


class Write(NamedTuple):
    """What it takes to undo one."""

    output: Output
    keys: Row
    sender: Sender
    before: Value | None
    sender_before: Sender | None

    @property
    def record(self) -> OutputRecord:
        return self.sender[0]

    @property
    def is_safe(self) -> bool:
        return self.record.source == "safe"


class Output:
    """One declared output, with all its keys. One that has none has the single key `()`."""

    def __init__(
        self,
        port: Port,
        resources: Resources,
        plan_of: Callable[[Task], PlanCode],
        recorder: Recorder,
        image: OutputImage,
        sent: Relation | None,
        driven: list[Row],
    ) -> None:
        """`sent` is given if the program reads it. `driven` has the keys of `drive` rules."""
        self.port, self._narrowed = port, port.type.narrowed
        self._holders, self._plan_of = resources.holders, plan_of
        self._recorder, self._progress, self._image = recorder, recorder.progress, image
        self._sent, self.is_read = sent, sent is not None
        self._driven_keys = {keys for keys in driven if None not in keys}
        self._driven_patterns = {keys for keys in driven if None in keys}
        self._log: list[Write] | None = None
        self._is_plain = not (port.keys or self.is_read)
        self.qualified = recorder.qualified(port.name)
        self.keys: set[Row] = set() if port.keys else {()}  # those written or bound
        self.senders: dict[Row, Sender] = {}
        if port.safe is not None and not port.keys:
            image.add_safe({self.qualified: port.safe})

    def log_to(self, log: list[Write]) -> None:
        self._log, self._is_plain = log, False

    def is_driven(self, keys: Row) -> bool:
        return keys in self._driven_keys or any(covers(p, keys) for p in self._driven_patterns)

    def send(self, task: Task, value: Value, keys: Row = ()) -> Task:
        port, writer = self.port, instance_of(task.intention)
        if self._narrowed:
            coerce(value, port.type, port.name)
        if keys:
            if self.is_driven(keys):
                raise Fault(f"{show_term(port.name, keys)} is driven, so no plan can write it")
            if keys not in self.keys:
                self.check_new(keys)
        source = "plan:" + self._plan_of(task).name
        holders = self._holders.get((port.name, keys))
        if holders is None or writer in holders or _borrows(writer, holders):
            self.write(value, source, keys, writer)
            if port.restore and holders and writer.running:
                self.credit_holders(keys, value)
        else:
            holder, name = min(holders, key=lambda plan: plan.id), show_term(port.name, keys)
            because = f"{show_term(*holder.key)} holds {name}"
            self._recorder.record(RefuseRecord, f"output {name} {show(value)}", source, because)
        return task

    def credit_holders(self, keys: Row, value: Value) -> None:
        """Makes it the value that the running holders would restore."""
        resource = self.port.name, keys
        for holder in self._holders.get(resource, ()):
            if holder.running:
                holder.restores = holder.restores or {}
                holder.restores[resource] = value

    def check_new(self, keys: Row) -> None:
        """Raises a Fault unless the output can have this key as well."""
        port = self.port
        fitter(port.name, port.keys).row(keys)
        if len(self.keys) >= MAX_KEYS:
            raise Fault(f"limit passed: the output {port.name} has {MAX_KEYS:,} keys already")

    def write(
        self,
        value: Value,
        source: str,
        keys: Row = (),
        plan: PlanInstance | None = None,
        because: str = "",
    ) -> None:
        recorder, progress = self._recorder, self._progress
        name = (self.port.name, *keys) if keys else self.port.name
        record = OutputRecord(
            progress.clock.now, progress.cycle, recorder.label, name, value, source
        )
        sender = record, plan, because
        if self._is_plain:
            self._image.last[self.qualified], self._image.copy = value, None
            self.senders[keys] = sender
        else:
            if self._log is not None:
                self._log.append(Write(self, keys, sender, self.last(keys), self.senders.get(keys)))
            self.put(keys, value, sender)
        recorder.log(record)

    def put(self, keys: Row, value: Value | None, sender: Sender | None) -> None:
        """With no record. None makes it unwritten."""
        image, name = self._image, output_name(self.qualified, keys)
        before, image.copy = self._shown(keys), None
        if value is not None:
            image.last[name] = value
            self.keys.add(keys)
        else:
            image.last.pop(name, None)
            if keys and name not in image.bound:
                self.keys.discard(keys)
        if sender is not None:
            self.senders[keys] = sender
        else:
            self.senders.pop(keys, None)
        if self._sent is not None and before != (after := self._shown(keys)):
            if before is not None:
                self._sent.remove((*keys, before))
            if after is not None:
                self._sent.add((*keys, after))

    def _shown(self, keys: Row) -> Value | None:
        return self.last(keys) if keys else self.value(keys)

    def show_in(self, relation: Relation) -> None:
        """Adds the rows of its `sent` to an empty relation."""
        for keys in sorted(self.keys):
            if (value := self._shown(keys)) is not None:
                relation.add((*keys, value))

    def last(self, keys: Row) -> Value | None:
        """None if nothing has been sent."""
        return self._image.last.get(output_name(self.qualified, keys))

    def value(self, keys: Row) -> Value | None:
        """As `last`, but the safe value before the first write."""
        return self._image.last.get(output_name(self.qualified, keys), self.port.safe)


def _borrows(writer: PlanInstance, holders: list[PlanInstance]) -> bool:
    lenders = list(writer.lenders)
    for lender in lenders:
        if lender in holders:
            return True
        lenders += [other for other in lender.lenders if other not in lenders]
    return False


class Outputs(dict[str, Output]):
    """Those of one member. `order` is given if it has interlocks."""

    def __init__(self, resources: Resources, relations: Relations, order: WriteOrder | None):
        self._holders, self._relations, self._order = resources.holders, relations, order

    def show_sent(self) -> None:
        """After the engine has been cleared, which outputs outlast."""
        for name, output in self.items():
            if output.is_read:
                output.show_in(self._relations[sent_relation(name)])

    def fill_for(self, cond: Cond) -> None:
        """Makes right, for a question from outside, each `sent` that the program does not read."""
        for relation in {atom.relation for atom in atoms(cond)}:
            if (name := output_read_by(relation)) and not self[name].is_read:
                self._relations[relation].empty()
                self[name].show_in(self._relations[relation])

    def _guarded(self, resources: Iterable[Key]) -> list[Key]:
        return [r for r in resources if r[0] in self and len(r[1]) == len(self[r[0]].port.keys)]

    def holder_stopped(self, holder: PlanInstance, how: str, because: str) -> None:
        held = [r for r in self._guarded(holder.resources) if not self[r[0]].is_driven(r[1])]
        for resource in held:
            # Where a subgoal and its askers all hold it, the innermost is the one to restore it.
            for other in self._holders.get(resource, ()) if self[resource[0]].port.restore else ():
                if other.id < holder.id and other.restores and resource in other.restores:
                    holder.restores = {resource: other.restores.pop(resource)} | (
                        holder.restores or {}
                    )
        if held:
            self.make_safe(held, f"{how}: {because}", holder)

    def holder_resumed(self, holder: PlanInstance) -> None:
        values = holder.restores or {}
        wanted = [(r, values[r]) for r in self._guarded(holder.resources) if r in values]
        for (name, keys), value in self._in_order(wanted):
            if self[name].port.restore:
                self[name].write(value, "plan:" + holder.plan.name, keys, holder, "it resumed")
                self[name].credit_holders(keys, value)

    def make_safe(
        self, resources: Iterable[Key], because: str, holder: PlanInstance | None = None
    ) -> None:
        wanted = [(resource, self[resource[0]].port.safe) for resource in resources]
        for (name, keys), safe in self._in_order([each for each in wanted if each[1] is not None]):
            if keys not in self[name].keys:
                try:
                    self[name].check_new(keys)
                except Fault:  # nothing can have been sent to a key that cannot exist
                    continue
            self[name].write(safe, "safe", keys, holder, because)

    def _in_order(self, wanted: list[tuple[Key, Value]]) -> list[tuple[Key, Value]]:
        """So that a host that delivers them one by one breaks no interlock."""
        if self._order is None or len(wanted) < 2:
            return wanted
        changes = [
            OutputChange(name, keys, *to_python((output.value(keys), value, output.port.safe)))
            for (name, keys), value in wanted
            for output in [self[name]]
        ]
        return [wanted[place] for place in self._order.places(changes)]

    def make_all_safe(self, because: str) -> None:
        self.make_safe(self._with_safe_values(), because)

    def _with_safe_values(self) -> list[Key]:
        safe = (output for output in self.values() if output.port.safe is not None)
        return [(output.port.name, keys) for output in safe for keys in sorted(output.keys)]

    def safe_values(self) -> list[tuple[OutputName, Value]]:
        safe = self._in_order([(key, self[key[0]].port.safe) for key in self._with_safe_values()])
        return [(output_name(self[name].qualified, keys), value) for (name, keys), value in safe]


class RunOutputs:
    """The outputs of all members, by the names that a host knows."""

    def __init__(self, members: Iterable[Outputs], image: OutputImage) -> None:
        self._members, self._image = tuple(members), image
        self.by_name = {o.qualified: o for outputs in self._members for o in outputs.values()}

    def check_room(self, names: Iterable[OutputName]) -> None:
        parts = set(map(output_parts, names))
        new = Counter(name for name, keys in parts if keys not in self.by_name[name].keys)
        for name, count in sorted(new.items()):
            if len(self.by_name[name].keys) + count > MAX_KEYS:
                raise InputError(f"{name} would have more keys than the limit of {MAX_KEYS:,}")

    def bind(self, names: Iterable[OutputName]) -> None:
        safe = {}
        for name in names:
            qualified, keys = output_parts(name)
            output = self.by_name[qualified]
            output.keys.add(keys)
            self._image.bound.add(name)
            if output.port.safe is not None:
                safe[name] = output.port.safe
        self._image.add_safe(safe)

    def safe_values(self) -> list[tuple[OutputName, Value]]:
        return [each for outputs in self._members for each in outputs.safe_values()]

    def snapshot(self) -> tuple[Row, Row]:
        """The last values, and the bound keys."""
        image = self._image
        last = sorted(image.last.items(), key=lambda item: output_parts(item[0]))
        return tuple(last), tuple(sorted(image.bound, key=output_parts))

    def restore(self, last: Row, bound: Row) -> None:
        image = self._image
        image.last.clear()
        image.last.update(last)
        if image.bound:
            image.safe = {n: v for n, v in image.safe.items() if isinstance(n, str)}
            image.bound.clear()
        for output in self.by_name.values():
            output.keys &= {()}
            output.senders.clear()
        for name in image.last:
            if not isinstance(name, str):
                self.by_name[name[0]].keys.add(name[1:])
        self.bind(bound)
