"""Takes a user's message or hang-up to the conversation that it is for.

That is the oldest open conversation that it names, and one that is running before one that is
suspended. If none is open a message waits here, for the next such conversation to begin.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Protocol

from bdi.core.recorder import Recorder
from bdi.protocol.conversation_records import HangUpRecord, HeardRecord
from bdi.protocol.inputs import Addressee, HangUp, Say
from bdi.protocol.records import UnmatchedRecord
from lang.values import Row

MAX_WAITING = 1000  # messages, in one run


class OpenConversation(Protocol):
    name: str  # qualified, in a system
    args: Row
    suspended: bool
    hung_up: bool
    waiting: deque[Say]

    def hear(self, message: Say) -> None: ...
    def hang_up(self) -> None: ...


def means(to: Addressee, name: str, args: Row) -> bool:
    if to is None:
        return True
    return to[0] == name and all(a in (None, b) for a, b in zip(to[1] or (), args, strict=False))


class Messages:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.listeners: dict[int, OpenConversation] = {}  # by id, which is their order of age
        self.waiting: list[Say] = []
        # Told of a hang-up that no open conversation takes. Each says whether it closed one.
        self.closers: list[Callable[[Addressee], bool]] = []

    @property
    def full(self) -> bool:
        held = sum(len(listener.waiting) for listener in self.listeners.values())
        return held + len(self.waiting) >= MAX_WAITING

    def _listener(self, to: Addressee) -> OpenConversation | None:
        meant = [
            (each.suspended, id)
            for id, each in self.listeners.items()
            if means(to, each.name, each.args) and not each.hung_up
        ]
        return self.listeners[min(meant)[1]] if meant else None

    def say(self, given: Say) -> None:
        self._recorder.record(HeardRecord, given.text, given.who, given.when)
        if (listener := self._listener(given.to)) is None:
            self.waiting.append(given)
        else:
            listener.hear(given)

    def hang_up(self, given: HangUp) -> None:
        self._recorder.record(HangUpRecord, given.who, given.when)
        if (listener := self._listener(given.to)) is not None:
            listener.hang_up()
            return
        # What this user left behind must not reach the next one.
        kept = [m for m in self.waiting if given.to and m.to and m.to != given.to]
        closed = [close(given.to) for close in self.closers]
        if len(kept) == len(self.waiting) and not any(closed):
            self._recorder.record(UnmatchedRecord, "no conversation is open")
        self.waiting = kept

    def claim(self, name: str, args: Row) -> list[Say]:
        """The messages that have waited for a conversation that now begins."""
        claimed = [message for message in self.waiting if means(message.to, name, args)]
        self.waiting = [message for message in self.waiting if not means(message.to, name, args)]
        return claimed

    def give_back(self, messages: Iterable[Say]) -> None:
        self.waiting[:0] = messages

    def clear(self) -> None:
        self.listeners.clear()
        self.waiting = []
