"""All that passes through Temporal, and so all that a history holds.

A payload is a version byte and compressed MessagePack. A change to these shapes, or to the
order of a workflow's commands, needs a new VERSION and a fixture. An execution keeps the rules
of the version that it began in. Version 2 added uploads and the rules in `sizes`.
"""

from __future__ import annotations

import zlib
from contextlib import suppress
from typing import Any, Literal, TypeVar, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bdi.connectors.temporal.result_types import ResultType
from bdi.protocol import encoding
from bdi.protocol.inputs import Input, InputError
from bdi.storage.events.entries import Entry
from bdi.storage.journal.format import Clock, Header
from bdi.storage.journal.packing import expand
from bdi.storage.journal.shared.layout import PendingCall, Role
from bdi.tools.status import RunState
from bdi.tools.telemetry.tracking import TrackedSpan
from experts.judging.requests import Request

VERSION = 2
WORKFLOW, POST, STATUS, TRACE = "bdi.run", "post", "status", "trace"
RESERVE, UPLOAD, RECORD = "reserve", "upload", "record"
PRESENT = -1  # as an input's time: whatever the run's clock reads when it is taken
BEGUN, NOT_BEGUN = "begun", "NotBegun"  # a heartbeat's detail, and the type of a failure
MAX_PAYLOAD = 1_800_000  # Temporal refuses 2 MB
MAX_ANSWER = 1_100_000  # to a query
MAX_SMALL = 40_000  # an update or its receipt; also a payload that any history has room for
HISTORY_OPEN = 30_000_000  # a larger history takes only small payloads from outside
NO_RECORDS = msgspec.Raw(b"\x90")

T = TypeVar("T")


class TooLarge(InputError):
    """A message that Temporal would refuse."""

    def __init__(self, what: str, why: str) -> None:
        super().__init__(f"{what} is too large for Temporal: {why}")


class Turnover(Struct, frozen=True):
    """A run continues as new at its first quiet moment after any one of these is reached.

    It never goes far past 3.5 times the first three, for which Temporal's limits are 2,000,
    51,200 and 50 MB. `work` counts inputs, cycles and records, and so bounds a replay.
    """

    updates: int = 500
    events: int = 4_000
    size: int = 8_000_000
    work: int = 20_000


class Job(Struct, array_like=True):
    """An effect that has yet to be sent. `data` is a summary's task and text, or outputs."""

    kind: Literal["call", "ask", "remember", "output"]
    id: int = 0
    pause: float = 0.0
    data: tuple[Any, ...] = ()
    resent: bool = False


class Carried(Struct):
    """What one execution leaves to the next. `origin` is the Unix time, in µs, of time 0."""

    state: Any
    origin: int
    records: int
    jobs: list[Job]
    recent: Any
    letters: list[str]  # the ids of the latest mail, under their stored name
    summaries: list[tuple[str, str]]
    spans: list[TrackedSpan]
    answers: dict[bytes, tuple[bytes, int, int, int]] = {}  # see WorkflowState


class Start(Struct):
    """Without `stay`, a run on the real clock ends when no plan is left."""

    header: Header
    clock: Clock
    stay: bool
    failover: float
    turnover: Turnover
    carried: Carried | None = None
    calendar: Input | None = None  # a new run's first input, since a workflow reads no zone data
    starter: tuple[str, Role] | None = None  # of a run that a server has started


class ServerRequest(Struct):
    """The hashes of an idempotency key and of its request, if there is one.

    A decision is taken only while its call's id and `needs` are those that were `permitted`.
    """

    key: bytes = b""
    digest: bytes = b""
    permitted: tuple[int, str] | None = None


class RequestOutcome(Struct):
    """The records are those after `preceding`, up to `last`. `kind` is that of the refusal."""

    taken: int = 0
    preceding: int = 0
    last: int = 0
    repeated: bool = False
    refusal: str | None = None
    kind: str = ""


class InputBatch(Struct):
    """Inputs; or, with `file` and `lines`, entries of an events file.

    A person's input has an `id`, and `sent` in Unix µs, since it may come again as a signal.
    A batch with `upload` stands for the one that was uploaded under that key.
    """

    entries: list[Entry]
    file: str = ""
    lines: list[int] = []
    id: str = ""
    sent: int | None = None
    upload: str = ""
    request: ServerRequest | None = None


class Standing(Struct):
    """Where a run is, in the words of the core's Run. `records` is the length of its trace."""

    now: int
    cycle: int
    status: str
    next_wake: int | None
    ending: tuple[str, bool] | None
    idle: bool
    only_people: bool
    records: int
    upgrades: int = 0

    @property
    def ended(self) -> bool:
        return self.status == "ended"


class Page(Struct):
    """The trace from record `first`, as far as one execution has it and one message holds it.

    The execution's records begin at `base`. It follows `previous`, and is `continued` by another.
    """

    first: int
    raws: msgspec.Raw
    base: int
    previous: str | None
    continued: bool
    standing: Standing


class BatchReceipt(Struct):
    """The entries after the first `taken` are to be posted again, unless one was at fault.

    If it is not `settled`, the calls of the last one are served in the next execution.
    """

    page: Page
    taken: int
    settled: bool
    deliberated: bool = False
    warnings: list[str] = []
    refusal: str | None = None
    failed_expectation: str | None = None
    image: bytes | None = None  # every output's name and value, if that is small
    outcome: RequestOutcome | None = None


class StatusReport(Struct):
    state: RunState
    goals: list[dict[str, Any]]
    beliefs: list[dict[str, Any]]
    pending: list[PendingCall] = []


class CallOrder(Struct, tag="call"):
    run_id: str
    id: int
    name: str
    args: tuple[Any, ...]
    result: ResultType | None
    idempotent: bool
    resent: bool


class AskOrder(Struct, tag="ask"):
    """With `by_hand`, a worker that has no model leaves the ask open."""

    id: int
    request: Request
    tries: int
    pause: float
    by_hand: bool


class RecallOrder(Struct, tag="recall", omit_defaults=True):
    """A worker that has no memory searches the run's `own` tasks and summaries."""

    id: int
    task: str
    count: int
    own: list[tuple[str, str]]
    tenant: str = ""


class RememberOrder(Struct, tag="remember", omit_defaults=True):
    task: str
    summary: str
    tenant: str = ""


class OutputOrder(Struct, tag="output", omit_defaults=True):
    """`unsent` says why an output that belongs here could not be sent."""

    outputs: tuple[tuple[str | tuple[Any, ...], Any], ...]
    unsent: str = ""


Order = CallOrder | AskOrder | RecallOrder | RememberOrder | OutputOrder


def activity_for(kind: type[Order]) -> str:
    return f"bdi.{kind.__struct_config__.tag}"


class JobOutcome(Struct):
    """`input` lacks its time. `served` is false if the worker has nothing to do the job with."""

    input: Input | None = None
    pause: float = 0.0
    served: bool = True


def clipped(text: str, most: int = 4_000) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def encode(message: object, what: str) -> bytes:
    try:
        return encoding.encode(message)
    except (TypeError, OverflowError, UnicodeError) as error:
        raise InputError(f"{what} cannot be sent: {error}") from None


def compress(data: bytes) -> bytes:
    return bytes([VERSION]) + zlib.compress(data, 1)


def pack(message: object, what: str, most: int | None = None) -> bytes:
    data, most = compress(encode(message, what)), most or MAX_PAYLOAD
    if len(data) > most:
        raise TooLarge(what, f"{len(data):,} bytes compressed, and the limit is {most:,}")
    return data


def pack_receipt(receipt: BatchReceipt) -> bytes:
    """A large one goes without its records, which the client then fetches."""
    with suppress(TooLarge):
        return pack(receipt, "the receipt", MAX_SMALL)
    receipt = replace(receipt, page=replace(receipt.page, raws=NO_RECORDS))
    with suppress(TooLarge):
        return pack(receipt, "the receipt", MAX_SMALL)
    warnings = [clipped(warning, 200) for warning in receipt.warnings[:10]]
    if more := len(receipt.warnings) - len(warnings):
        warnings.append(f"warning: {more:,} more warnings are not shown")
    return pack(replace(receipt, warnings=warnings), "the receipt")


def unpack(data: bytes, kind: type[T]) -> T:
    if not isinstance(data, bytes) or not data:
        raise InputError("the message is not one of bdi's")
    if not 1 <= data[0] <= VERSION:
        raise InputError(f"the message has format {data[0]}, and this bdi reads up to {VERSION}")
    try:
        return cast("T", encoding.decode(expand(data[1:]), kind))
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"the message cannot be read ({error})") from None
