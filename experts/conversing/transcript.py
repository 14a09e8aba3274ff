"""What has been said in a conversation. It is the one copy, from which every request is made.

A turn is a user's message and all that the model did about it. Each call is stored with its
result, so no request can hold one without the other.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from experts.judging.corrections import Correction
from lang.values import Row

MAX_OLD_TURNS = 1000  # kept beyond the window, for readers and experts

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")  # what both OpenAI and Anthropic take

UseStatus = Literal["waiting", "pending", "sent", "done", "refused", "failed", "cancelled"]


class ToolUse(Struct, array_like=True):
    """A call that the model asked for. `arguments` is a JSON object, and `result` its whole
    result or why it has none. `call` is the id of the run's call, or 0 if none was made.
    """

    id: str
    name: str
    arguments: str
    status: UseStatus = "waiting"
    result: str = ""
    call: int = 0
    args: Row = ()  # as the action takes them
    is_json: bool = False  # the result is a value's JSON, and not plain text
    edited: bool = False  # by a person, so `args` differ from `arguments`
    in_doubt: bool = False  # it did not succeed, yet may have taken effect

    @property
    def open(self) -> bool:
        return self.status in ("waiting", "pending", "sent")


class ModelMessage(Struct, array_like=True):
    """One answer of the model's. With `corrections`, its text was refused and never shown."""

    at: int
    text: str
    uses: list[ToolUse] = []
    corrections: tuple[Correction, ...] = ()
    reasoning: str = ""  # signed blocks that the provider wants back, as JSON


class Turn(Struct, array_like=True):
    at: int
    text: str
    who: str
    answers: list[ModelMessage] = []

    def uses(self) -> Iterator[ToolUse]:
        return (use for answer in self.answers for use in answer.uses)


class Transcript(Struct, array_like=True):
    """`verdict` is how the last `converse` ended: empty while one runs, or if it was aborted."""

    turns: list[Turn] = []
    start: int = 0  # the first turn inside the window
    verdict: str = ""

    def uses(self, start: int = 0) -> Iterator[ToolUse]:
        return (use for turn in self.turns[start:] for use in turn.uses())

    def distinct_ids(self, given: list[str], ask: int) -> list[str]:
        """The model's ids for its calls, with a new one for each that is unfit or taken."""
        taken, ids = {use.id for use in self.uses(self.start)}, []
        for place, id in enumerate(given):
            while id in taken or not _PORTABLE_ID.fullmatch(id):
                id, place = f"call_{ask}_{place}", place + len(given)
            taken.add(id)
            ids.append(id)
        return ids

    def move_window(self, start: int) -> None:
        forgotten = max(start - MAX_OLD_TURNS, 0)
        del self.turns[:forgotten]
        self.start = start - forgotten
