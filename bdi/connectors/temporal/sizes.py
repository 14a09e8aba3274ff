"""Keeping a run within Temporal's limits of size. This is workflow code.

The server terminates a workflow, with no further step, if one task's answer passes 4 MiB or its
history 50 MB. A task's answer is shared out so that the parts cannot add up to that:

    1.9 MB   the activities that it starts, or the state that it carries on
    0.8 MB   ten updates, each echoed with its receipt; a larger batch comes as an upload
    1.1 MB   the answer to the one query that can wait for a task

Two builds of zlib compress alike only by chance. So what a workflow decides from a size, it
decides from the size before compression, or writes into the history.
"""

from __future__ import annotations

import asyncio

from temporalio import workflow

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.messages import MAX_SMALL, Start, TooLarge, compress, encode, pack

TASK_BYTES = 1_900_000
_COMMAND_BYTES = 1_000  # more than a command takes besides its payload
_UPLOADING_BYTES = 4_000_000
_FULL_BYTES, _FULL_EVENTS = 38_000_000, 40_000


class Outbox:
    """Packs what the workflow sends, and spreads it over as many tasks as it needs.

    An execution that began in format 1 has to go on deciding by its compressed sizes.
    """

    def __init__(self, version: int) -> None:
        self.legacy = version == 1
        self.paused = False  # until a timer has brought a new task
        self._task = self._spent = self._judged = 0

    def pack(self, message: object, what: str) -> tuple[bytes, int]:
        """The payload, and a bound on its size that is the same in every replay."""
        if self.legacy:
            payload = pack(message, what)
            return payload, len(payload)
        data = encode(message, what)
        payload, most = compress(data), messages.MAX_PAYLOAD
        bound = len(data) + len(data) // 4 + 64  # no deflate expands its input so much
        if bound > most:
            self._judged += 1
            # `patched` leaves a marker, and in a replay tells whether there is one.
            asked = workflow.unsafe.is_replaying() or len(payload) > most
            if asked and workflow.patched(f"too-large-{self._judged}"):
                raise TooLarge(what, f"{len(data):,} bytes, which do not compress to {most:,}")
        if bound > MAX_SMALL and self.history_full and not isinstance(message, Start):
            raise TooLarge(what, "the run's history is full")
        return payload, min(bound, most)

    @property
    def history_full(self) -> bool:
        """Only a run that cannot continue as new gets so far. The rest is for its ending."""
        info = workflow.info()
        size, events = info.get_current_history_size(), info.get_current_history_length()
        return not self.legacy and (size > _FULL_BYTES or events > _FULL_EVENTS)

    def has_room(self, size: int) -> bool:
        """Whether this task can take that much more. If not, there is a pause until the next."""
        if self.legacy:
            return True
        if (task := workflow.info().get_current_history_length()) != self._task:
            self._task, self._spent = task, 0
        if self._spent + size + _COMMAND_BYTES <= TASK_BYTES:
            return True
        if not self.paused:
            self.paused, self._timer = True, asyncio.create_task(self._resume())
        return False

    def spend(self, size: int) -> None:
        self._spent += size + _COMMAND_BYTES

    async def _resume(self) -> None:
        await workflow.sleep(0.001)
        self.paused = False


class Uploads:
    """Posts too large for an update, which a task's answer would echo. A signal is not echoed.

    A client reserves room, signals the batch, and then names it in an update. Room is given to
    a few at a time, so that no number of clients can fill the history.
    """

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._reserved: dict[str, tuple[int, float]] = {}  # the size, and until when
        self._arrived: dict[str, bytes] = {}

    def __bool__(self) -> bool:
        return bool(self._reserved)

    def reserve(self, key: str, size: int) -> bool:
        reserved = sum(each for each, _ in self._reserved.values())
        held = workflow.info().get_current_history_size()
        if reserved + size > _UPLOADING_BYTES or held > messages.HISTORY_OPEN:
            return False
        self._reserved[key] = size, workflow.time() + self._patience
        return True

    def put(self, key: str, payload: bytes) -> None:
        if key in self._reserved:
            self._arrived[key] = payload

    def get(self, key: str) -> bytes | None:
        return self._arrived.get(key)

    def release(self, key: str = "") -> None:
        """Also frees the room of clients that went away."""
        for each, (_, until) in list(self._reserved.items()):
            if each == key or until < workflow.time():
                del self._reserved[each]
                self._arrived.pop(each, None)
