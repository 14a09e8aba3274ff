"""A task's wait for the host: for an action's result, or a model's verdict."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.core.calls import Call
from lang.values import Row, Value
from plans.running.scheduler import Scheduler
from plans.running.tasks import FROZEN, Task, Waiting

if TYPE_CHECKING:
    from bdi.core.consulting import Consultation


class CallWait(Waiting):
    __slots__ = ("_scheduler", "call", "task")

    def __init__(self, scheduler: Scheduler, task: Task) -> None:
        self._scheduler = scheduler
        self.task = task
        self.call: Call

    @property
    def suspended(self) -> bool:
        return self.task.due == FROZEN

    def take_turn(self) -> None:
        self.call.send_if_kept()

    def settle(self, value: Value, error: str | None) -> None:
        self._scheduler.resume(self.task, value, error)

    def cancel(self, task: Task) -> None:
        self.call.cancel()

    def snapshot(self) -> Row:
        return "call", self.call.snapshot()


class AskWait(Waiting):
    __slots__ = ("consultation",)

    def __init__(self, consultation: Consultation) -> None:
        self.consultation = consultation

    def cancel(self, task: Task) -> None:
        self.consultation.cancel()

    def suspend(self) -> None:
        self.consultation.suspend()

    def resume(self) -> None:
        self.consultation.resume()

    def take_turn(self) -> None:
        if self.consultation.call is not None:
            self.consultation.call.send_if_kept()

    def snapshot(self) -> Row:
        return "ask", self.consultation.snapshot()
