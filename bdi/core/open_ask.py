"""An ask as its host sees it. It is kept out of `consulting`, which few programs need to load."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from bdi.protocol.inputs import Answer, Recall
from experts.judging.requests import Request
from lang.values import Row


@dataclass(eq=False, slots=True)
class OpenAsk:
    """See `AskView`."""

    id: int
    name: str
    args: Row
    plan_id: int  # of the plan that waits for it
    task: str  # what memories are recalled for
    count: int
    receive: Callable[[Answer | Recall], None]
    request: Request | None
    held: int  # tokens
    tries: int
    pending: bool = False  # unlike a call, it never waits for a person
