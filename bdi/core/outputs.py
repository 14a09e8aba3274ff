"""Outputs, each guarded by the resource of its name."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from bdi.core.deliberation.options import Key
from bdi.core.deliberation.resources import Resources
from bdi.core.deliberation.table import PlanInstance, instance_of
from bdi.core.recorder import Recorder
from bdi.protocol.records import OutputRecord, RefuseRecord
from lang.coercion import coerce
from lang.ir.agents import Port
from lang.values import Value, show, show_term
from plans.compiling.code import PlanCode
from plans.running.tasks import Task


class Output:
    def __init__(
        self,
        port: Port,
        resources: Resources,
        plan_of: Callable[[Task], PlanCode],
        recorder: Recorder,
        last: dict[str, Value],
    ) -> None:
        self.port = port
        self._holders, self._plan_of = resources.holders, plan_of
        self._recorder, self._last = recorder, last
        self._qualified = recorder.qualified(port.name)
        self._resource: Key = (port.name, ())

    def send(self, task: Task, value: Value) -> Task:
        port, writer = self.port, instance_of(task.intention)
        if port.type.narrowed:
            coerce(value, port.type, port.name)
        source = "plan:" + self._plan_of(task).name
        holders = self._holders.get(self._resource)
        if holders is None or writer in holders or _borrows(writer, holders):
            self.write(value, source)
        else:
            holder = min(holders, key=lambda instance: instance.id)
            because = f"{show_term(*holder.key)} holds {port.name}"
            self._recorder.record(
                RefuseRecord, f"output {port.name} {show(value)}", source, because
            )
        return task

    def write(self, value: Value, source: str) -> None:
        self._last[self._qualified] = value
        self._recorder.record(OutputRecord, self.port.name, value, source)


def _borrows(writer: PlanInstance, holders: list[PlanInstance]) -> bool:
    lenders = list(writer.lenders)
    for lender in lenders:
        if lender in holders:
            return True
        lenders += [other for other in lender.lenders if other not in lenders]
    return False


class Outputs(dict[str, Output]):
    def make_safe(self, resources: Iterable[Key]) -> None:
        for name, args in resources:
            if not args and name in self and self[name].port.safe is not None:
                self[name].write(self[name].port.safe, "safe")

    def make_all_safe(self) -> None:
        self.make_safe((name, ()) for name in self)
