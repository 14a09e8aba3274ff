"""Outputs, each guarded by the resource of its name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from bdi.core.deliberation.table import Key, PlanInstance
from bdi.protocol.records import OutputRecord, RefuseRecord
from lang.coercion import coerce
from lang.ir.agents import Port
from lang.values import Value, show, show_term
from plans.running.tasks import Task

if TYPE_CHECKING:
    from bdi.core.interpreter import Interpreter


class Output:
    def __init__(self, interpreter: Interpreter, port: Port) -> None:
        self.port = port
        self._interpreter = interpreter
        self._qualified = interpreter.qualified(port.name)
        self._resource: Key = (port.name, ())

    def send(self, task: Task, value: Value) -> Task:
        interpreter, port, writer = self._interpreter, self.port, task.intention
        if port.type.narrowed:
            coerce(value, port.type, port.name)
        source = "plan:" + interpreter.scheduler.plan_of(task).name
        holders = interpreter.goals.resources.holders.get(self._resource)
        assert isinstance(writer, PlanInstance)
        if holders is None or writer in holders or _borrows(writer, holders):
            self.write(value, source)
        else:
            holder = min(holders, key=lambda instance: instance.id)
            because = f"{show_term(*holder.key)} holds {port.name}"
            interpreter.record(RefuseRecord, f"output {port.name} {show(value)}", source, because)
        return task

    def write(self, value: Value, source: str) -> None:
        self._interpreter.run.outputs[self._qualified] = value
        self._interpreter.record(OutputRecord, self.port.name, value, source)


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
