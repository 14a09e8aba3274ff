"""Outputs, each guarded by the resource of its name and keys."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from bdi.core.deliberation.options import Key
from bdi.core.deliberation.resources import Resources
from bdi.core.deliberation.table import PlanInstance, instance_of
from bdi.core.image import OutputImage
from bdi.core.recorder import Recorder
from bdi.protocol.inputs import InputError
from bdi.protocol.output_names import MAX_KEYS, OutputName, output_name, output_parts
from bdi.protocol.records import OutputRecord, RefuseRecord
from lang.coercion import coerce
from lang.emit.fitting import fitter
from lang.ir.agents import Port
from lang.values import Fault, Row, Value, show, show_term
from plans.compiling.code import PlanCode
from plans.running.tasks import Task


class Output:
    """One declared output, with all its keys. One that has none has the single key `()`."""

    def __init__(
        self,
        port: Port,
        resources: Resources,
        plan_of: Callable[[Task], PlanCode],
        recorder: Recorder,
        image: OutputImage,
    ) -> None:
        self.port = port
        self._holders, self._plan_of = resources.holders, plan_of
        self._recorder, self._image = recorder, image
        self.qualified = recorder.qualified(port.name)
        self.keys: set[Row] = set() if port.keys else {()}  # those written or bound
        if port.safe is not None and not port.keys:
            image.add_safe({self.qualified: port.safe})

    def send(self, task: Task, value: Value, keys: Row = ()) -> Task:
        port, writer = self.port, instance_of(task.intention)
        if port.type.narrowed:
            coerce(value, port.type, port.name)
        if keys and keys not in self.keys:
            self.check_new(keys)
        source = "plan:" + self._plan_of(task).name
        holders = self._holders.get((port.name, keys))
        if holders is None or writer in holders or _borrows(writer, holders):
            self.write(value, source, keys)
        else:
            holder, name = min(holders, key=lambda plan: plan.id), show_term(port.name, keys)
            because = f"{show_term(*holder.key)} holds {name}"
            self._recorder.record(RefuseRecord, f"output {name} {show(value)}", source, because)
        return task

    def check_new(self, keys: Row) -> None:
        """Raises a Fault unless the output can have this key as well."""
        port = self.port
        fitter(port.name, port.keys)(keys)
        if len(self.keys) >= MAX_KEYS:
            raise Fault(f"limit passed: the output {port.name} has {MAX_KEYS:,} keys already")

    def write(self, value: Value, source: str, keys: Row = ()) -> None:
        image = self._image
        image.copy = None
        if keys:
            self.keys.add(keys)
            image.last[self.qualified, *keys] = value
            self._recorder.record(OutputRecord, (self.port.name, *keys), value, source)
        else:
            image.last[self.qualified] = value
            self._recorder.record(OutputRecord, self.port.name, value, source)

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
    """Those of one member."""

    def make_safe(self, resources: Iterable[Key]) -> None:
        for name, keys in resources:
            output = self.get(name)
            if output is None or output.port.safe is None or len(keys) != len(output.port.keys):
                continue
            with suppress(Fault):  # nothing can have been sent to a key that cannot exist
                if keys not in output.keys:
                    output.check_new(keys)
                output.write(output.port.safe, "safe", keys)

    def make_all_safe(self) -> None:
        self.make_safe(list(self.with_safe_values()))

    def with_safe_values(self) -> Iterator[Key]:
        for name, output in self.items():
            if output.port.safe is not None:
                yield from ((name, keys) for keys in sorted(output.keys))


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
        return [
            (output_name(outputs[name].qualified, keys), outputs[name].port.safe)
            for outputs in self._members
            for name, keys in outputs.with_safe_values()
        ]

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
        for name in image.last:
            if not isinstance(name, str):
                self.by_name[name[0]].keys.add(name[1:])
        self.bind(bound)
