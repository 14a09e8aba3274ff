"""Everything that can come into a run. A journal is a list of these.

`at` is in whole microseconds from the start of the run. In a system, names are qualified,
as in `north.level`. An input must have passed `bdi.core.admission` before it is stepped.
"""

from __future__ import annotations

from typing import Any, Literal, TypeVar, cast

from msgspec import Struct

T = TypeVar("T")
Fact = tuple[str, tuple[Any, ...]]
DateSource = Literal["clock", "log", "given"]
Offsets = tuple[tuple[int, int], ...]  # from each Unix second on, so many seconds ahead of UTC
BadReading = tuple[str, tuple[Any, ...] | None, str]  # a name, what to retract, and why


class InputError(ValueError):
    """An input or a query that the agent cannot take. Nothing has changed."""


def plain(value: T) -> T:
    """A subclass of str, such as an enum's member or NumPy's, as the text that it holds."""
    return cast(T, str.__str__(value)) if isinstance(value, str) else value


class Timed(Struct, frozen=True, array_like=True, gc=False):
    at: int


class Observe(Timed, tag=0, frozen=True):
    """Readings and messages, all at once; with none, it only moves the clock.

    Retractions come first, and None in one matches anything.
    """

    sense: tuple[Fact, ...] = ()
    retract: tuple[Fact, ...] = ()
    send: tuple[tuple[str, Any], ...] = ()
    source: str = "sensor"
    when: str = ""  # the calendar time of a person's word


class Scan(Observe, tag=11, frozen=True):
    """Readings that are taken one by one: admission moves those that do not fit to `bad`.

    With `steady`, all else that `source` has asserted is read again, unchanged.
    """

    bad: tuple[BadReading, ...] = ()
    steady: bool = False


class Bad(Struct, frozen=True):
    """In the `sense` of a partial step: the device has no good reading of this belief.

    `fact` is its name and keys, such as `("level", "north")` or `"temperature"`.
    """

    fact: Any
    because: str = "the reading is bad"


class Tick(Timed, tag=1, frozen=True):
    """A host waking the run for its timers. `reconsider every` does not count it."""


# A response names its call or ask by id, or means the oldest open one with a name and,
# unless they are None, arguments.
Target = int | tuple[str, tuple[Any, ...] | None]


class Reply(Timed, tag=2, frozen=True):
    """An action's result, or with `error` its failure."""

    to: Target
    value: Any = None
    error: str | None = None


class Answer(Timed, tag=3, frozen=True):
    """A model's raw text; None if it was unavailable, for the reason in `error`.

    With `retry` this try failed and the host wishes to make another under the same ask.
    """

    to: Target
    text: str | None = None
    error: str = ""
    truncated: bool = False
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0.0
    seconds: float = 0.0
    model: str = ""
    retry: bool = False


class CallingAnswer(Answer, tag=50, frozen=True):
    """A model's answer in a conversation, with tool calls: each an id, a name and JSON.

    `reasoning` holds the signed blocks that a provider wants back with the results.
    """

    calls: tuple[tuple[str, str, str], ...] = ()
    reasoning: str = ""


# A conversation's name and, unless they are None, its arguments. None means any conversation.
Addressee = tuple[str, tuple[Any, ...] | None] | None


class Say(Timed, tag=51, frozen=True):
    """A user's message to a conversation."""

    text: str
    to: Addressee = None
    who: str = ""
    when: str = ""


class HangUp(Timed, tag=52, frozen=True):
    """The user leaves a conversation."""

    to: Addressee = None
    who: str = ""
    when: str = ""


class Decide(Timed, tag=4, frozen=True):
    """A person's decision on a pending call; an approval may bring other arguments."""

    to: Target
    approve: bool
    args: tuple[Any, ...] | None = None
    why: str = ""
    who: str = ""
    when: str = ""


class Cancel(Timed, tag=5, frozen=True):
    """End the run in order. `fault` marks an end that nobody asked for."""

    reason: str = "cancelled"
    fault: bool = False
    who: str = ""
    when: str = ""


class Reset(Timed, tag=6, frozen=True):
    """Start a new episode: all is forgotten but credit, budgets spent and the clock."""


class Credit(Timed, tag=7, frozen=True):
    """Learned credit from an earlier run: each plan's average reward and their number."""

    plans: dict[str, tuple[float, int]]


class Recall(Timed, tag=8, frozen=True):
    """What long-term memory holds for an ask that waits for it."""

    to: Target
    memories: tuple[str, ...] = ()


class Feedback(Timed, tag=9, frozen=True):
    """A person's rating. It changes nothing, and is taken even after the end."""

    rating: float
    comment: str = ""
    who: str = ""
    when: str = ""
    about: int | None = None


class Downtime(Timed, tag=10, frozen=True):
    """From now no host runs the run; or, with `over`, one does again. See `bdi.core.downtime`.

    The calls in `resent` are about to be sent, so their timeouts begin again.
    """

    over: bool = False
    resent: tuple[int, ...] = ()


class RefusedWrite(Timed, tag=30, frozen=True):
    """A device has not taken a write. This is only recorded: `what` names the output and value."""

    what: str
    device: str = ""
    because: str = ""


class Pause(Timed, tag=12, frozen=True):
    """Suspend every plan and go safe. A resume lifts a pause that a `signal` made."""

    who: str = ""
    when: str = ""
    signal: bool = False


class Unpause(Timed, tag=13, frozen=True):
    """Let the goals go on. To a run that is not paused it does nothing."""

    who: str = ""
    when: str = ""


class Upgrade(Timed, tag=14, frozen=True):
    """Go on under another program: `sources` has each of its files, and `entry` names the first.

    `restart` names plans to abort, and `drop` what may be lost. `file` is where it was loaded from.
    If it has a calendar, `offsets` are as in `Calendar`, and `date` is for a run that has none yet.
    """

    entry: str
    sources: dict[str, str]
    file: str | None = None
    restart: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    who: str = ""
    when: str = ""
    date: str = ""
    offsets: dict[str, Offsets] = {}


class BindOutputs(Timed, tag=20, frozen=True):
    """Keys of outputs that devices stand behind, each as `("valve", "inlet")`.

    From now on they are in the image, and get their safe values though nothing wrote them.
    """

    outputs: tuple[Any, ...]


Note = Credit | Feedback | BindOutputs  # these start no cycle and do not move the clock


class Calendar(Timed, tag=21, frozen=True):
    """The date and time now, in ISO 8601, and the time zones. What is empty stays as it was.

    A date with no offset is in the first calendar's zone. A log's yields to one that was given.
    """

    date: str = ""
    source: DateSource = "given"
    offsets: dict[str, Offsets] = {}


class CallAttempt(Timed, tag=40, frozen=True):
    """A call offered from outside. `args` are by name, in order, or JSON text of either.

    Admission puts them in order; or, if the name or they do not fit, says why in `malformed`.
    """

    action: str
    args: Any = ()
    malformed: str = ""


Response = Reply | Answer | Decide | Recall
Operation = Pause | Unpause | Upgrade
Input = (
    Observe | Scan | Tick | Response | Cancel | Reset | Note | Downtime | RefusedWrite | Operation
    | Calendar | CallAttempt | CallingAnswer | Say | HangUp
)  # fmt: skip
