"""The records that only conversations make. They also make those of `model_records`."""

from __future__ import annotations

from bdi.protocol.model_records import PromptRecord
from bdi.protocol.record import Stamped, enrol
from lang.values import show


class HeardRecord(Stamped, tag="heard", frozen=True):
    """A user's message has come. It may have to wait for its turn."""

    message: str
    who: str
    when: str

    @property
    def text(self) -> str:
        return f"heard {show(self.message)}"


class HangUpRecord(Stamped, tag="hangup", frozen=True):
    """The user has left."""

    who: str
    when: str

    @property
    def text(self) -> str:
        return "hangup"


class SaidRecord(PromptRecord, tag="said", frozen=True):
    """A reply to show the user. Unless it is `final` it came with calls, and the turn goes on."""

    reply: str
    final: bool

    @property
    def text(self) -> str:
        return f"said {show(self.reply)}"


class RequestedRecord(PromptRecord, tag="requested", frozen=True):
    """The calls in a model's answer, before the gate: each an id, a name and JSON as written."""

    calls: tuple[tuple[str, str, str], ...]

    @property
    def text(self) -> str:
        names = (name if name.isidentifier() else show(name) for _, name, _ in self.calls)
        return f"{super().text} {', '.join(names)}"


enrol(globals())
