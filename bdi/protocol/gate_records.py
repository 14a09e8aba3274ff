"""The records of confirmations, and of calls from outside. See `record` for their forms."""

from __future__ import annotations

from bdi.protocol.record import Stamped, enrol
from bdi.protocol.records import ActionRecord
from lang.values import Row, Value, show_term


class ConfirmRecord(ActionRecord, tag="confirm", frozen=True):
    """The call, whose `pending` record comes next, waits for the user, not an approver."""

    @property
    def text(self) -> str:
        return f"ask the user to confirm {show_term(self.action, self.args)}"


class AttemptRecord(Stamped, tag="attempt", frozen=True):
    """A call is offered from outside. It has no `args` if they do not fit the action."""

    action: str
    args: Row

    @property
    def text(self) -> str:
        return f"attempt {show_term(self.action, self.args)}"


class OutcomeRecord(Stamped, tag="outcome", frozen=True):
    """An attempt is over: `done`, `refused` or `failed`. One refused at once has no `id`."""

    id: int | None
    action: str
    args: Row
    status: str
    value: Value
    reasons: tuple[str, ...]

    @property
    def text(self) -> str:
        return f"outcome {show_term(self.action, self.args)} ({self.status})"


enrol(globals())
