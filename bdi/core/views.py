"""What others may read of the core's own objects. Times are in microseconds.

A view is the live object under a narrower type, so it costs nothing and shows each change at once.
Keep an id or a key across steps, not the view. The type checker refuses any write to one.
"""

from __future__ import annotations

from collections.abc import Collection, ItemsView, Iterator, KeysView, Sequence, ValuesView
from typing import Protocol, TypeVar

from bdi.core.deliberation.options import Key, Option
from experts.judging.requests import Request
from lang.ir.agents import Action, GoalSchema
from lang.values import Row

T_co = TypeVar("T_co", covariant=True)


class ClockView(Protocol):
    @property
    def now(self) -> int: ...
    @property
    def down(self) -> bool: ...  # from one `Downtime` until one that is `over`


class SourceView(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def trust(self) -> float: ...


ProvenanceView = tuple[SourceView, int, int]  # with the time and the cycle of the last write


class CallView(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def name(self) -> str: ...  # qualified, in a system
    @property
    def agent(self) -> str: ...  # the label of its member
    @property
    def action(self) -> Action: ...
    @property
    def args(self) -> Row: ...
    @property
    def pending(self) -> bool: ...  # it waits for a person; otherwise it has been sent
    @property
    def confirming(self) -> bool: ...  # it is pending, and that person is the user
    @property
    def deadline(self) -> int | None: ...
    @property
    def plan_id(self) -> int: ...  # 0 for an attempt


class AskView(Protocol):
    """What a host must respond to: a `request`, or without one a recall of `count` memories."""

    @property
    def id(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def args(self) -> Row: ...
    @property
    def pending(self) -> bool: ...  # never
    @property
    def request(self) -> Request | None: ...
    @property
    def tries(self) -> int: ...
    @property
    def task(self) -> str: ...
    @property
    def count(self) -> int: ...
    @property
    def plan_id(self) -> int: ...


class OpenView(Protocol[T_co]):
    """The open calls or asks of a run, by id."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[int]: ...
    def __contains__(self, id: object, /) -> bool: ...
    def __getitem__(self, id: int, /) -> T_co: ...
    def get(self, id: int, /) -> T_co | None: ...
    def keys(self) -> KeysView[int]: ...
    def values(self) -> ValuesView[T_co]: ...
    def items(self) -> ItemsView[int, T_co]: ...

    def oldest(self, name: str, pattern: Row, pending: bool = False) -> T_co | None:
        """A None in the pattern matches any argument."""


class PlanView(Protocol):
    """A plan serving a goal, from its start until its last handler ends."""

    @property
    def id(self) -> int: ...
    @property
    def key(self) -> Key: ...  # its name and arguments
    @property
    def goal(self) -> GoalView: ...
    @property
    def rule(self) -> int: ...  # the goal's `intend` rule that licensed it
    @property
    def resources(self) -> tuple[Key, ...]: ...
    @property
    def kept(self) -> tuple[Key, ...]: ...  # those of them that it `keeps`
    @property
    def running(self) -> bool: ...
    @property
    def obeying(self) -> bool: ...  # the handlers of a command have yet to end


class GoalView(Protocol):
    """A goal that is desired, intended, or still cleaning up."""

    @property
    def name(self) -> str: ...
    @property
    def args(self) -> Row: ...
    @property
    def declared(self) -> GoalSchema: ...
    @property
    def status(self) -> str: ...  # as `bdi status` words it
    @property
    def desired(self) -> bool: ...  # as last deliberated
    @property
    def intended(self) -> bool: ...
    @property
    def achieved(self) -> bool: ...
    @property
    def fulfilled(self) -> bool: ...  # it has no `achieved` rule, and its plan is done
    @property
    def impossible(self) -> str | None: ...  # why, if it is
    @property
    def held(self) -> str | None: ...  # why, if it is
    @property
    def dormant(self) -> bool: ...  # only suspended plans want it
    @property
    def stuck(self) -> bool: ...  # no option is left
    @property
    def inherited_priority(self) -> float: ...  # the highest of its own and its askers'
    @property
    def asking(self) -> Sequence[PlanView]: ...  # the plans that wait for it
    @property
    def plan(self) -> PlanView | None: ...
    @property
    def leaving(self) -> PlanView | None: ...  # aborted, with handlers still running
    @property
    def proposal(self) -> Key | None: ...  # a model's
    @property
    def options(self) -> Sequence[Option]: ...  # as last deliberated, best first
    @property
    def licensed(self) -> Sequence[Option]: ...  # as the rules stand now
    @property
    def aside(self) -> Collection[Key]: ...  # the options that have failed for good
    @property
    def unmet(self) -> Collection[Key]: ...  # done in vain, with no change since
    @property
    def retry_times(self) -> dict[Key, int]: ...
