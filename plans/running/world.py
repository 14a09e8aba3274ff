"""What the scheduler needs of the agent around it."""

from __future__ import annotations

from typing import Any, Protocol

from lang.values import Row
from plans.running.guards import Keys
from plans.running.tasks import Intention, Task, Waiting


class PlanOwner(Protocol):
    def link(self, kind: str, *what: Any) -> Any:
        """Supplies those needs of the plans' module that are not the scheduler's."""

    def watched(self, watch: int) -> tuple[Keys, Keys]:
        """For an `await`: where to put the keys waited with, and where the met ones appear."""

    def settle(self) -> None: ...

    def finished(self, intention: Intention, failure: str | None) -> None:
        """The plan has ended by itself, exit handlers and all."""

    def obeyed(self, intention: Intention) -> None:
        """The handlers of the commands given to it have ended, and its state says so."""

    def interrupted(self, intention: Intention, event: str) -> None: ...

    def handler_failed(self, place: str, reason: str) -> None: ...

    def exceeded(self, reason: str) -> None:
        """A limit has been passed, and the run must end."""

    def restore_wait(self, task: Task, data: Row) -> Waiting:
        """The inverse of `snapshot` for what the world has blocked a task on."""
