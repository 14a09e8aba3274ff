"""The gate as a framework uses it: from any thread, and with the framework running the tool.

A framework that waits for a person drops the call, and makes it again later, perhaps in another
process. So an open attempt is found again: by the framework's id of the call while this process
lives, and after a resume by its action and arguments.

The framework's answer decides a confirmation and never an approval, which only `agent.approve`
gives. Otherwise whoever may confirm could also approve.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from bdi.core import CallView, read_call
from bdi.hosts.agent import Agent
from bdi.hosts.outcome import Outcome, call_text, outcome_text
from bdi.protocol.inputs import InputError
from bdi.services.actions import IN_DOUBT, result_of, value_in
from bdi.support.redaction import reason_for
from bdi.support.tool_types import name_for
from lang.ir.agents import Action
from lang.values import Fault, Row, to_python

MAX_OFFERS = 1_000  # that wait, for each run; past that the oldest is withdrawn
_USER = "the user"
_UNCONFIRMED = "the user did not confirm it"


@dataclass
class Offer:
    """One tool call of a framework's. `answers` counts those that have been taken."""

    key: str
    name: str
    args: Mapping[str, Any]
    outcome: Outcome
    answers: int = 0
    running: bool = False
    shown: Mapping[str, Any] | None = None  # the arguments in the last question

    @property
    def waits(self) -> bool:
        return self.outcome.awaits in ("confirmation", "approval", "unpause")

    @property
    def may_run(self) -> bool:
        return self.outcome.awaits == "result"

    @property
    def complaint(self) -> str:
        return outcome_text(self.name, self.outcome)


@dataclass
class _Shared:
    lock: threading.RLock = field(default_factory=threading.RLock)
    offers: dict[str, Offer] = field(default_factory=dict)


_SHARED: WeakKeyDictionary[Agent, _Shared] = WeakKeyDictionary()


def finder(agent: Agent | Callable[[Any], Agent]) -> Callable[[Any], Agent]:
    """A function from a framework's context to the run."""
    if callable(agent):
        return agent
    Gatekeeper(agent)  # which refuses what is no run, before any model is asked
    return lambda context: agent


class Gatekeeper:
    """Those of one agent share a lock and their open offers."""

    def __init__(self, agent: Agent) -> None:
        if not isinstance(agent, Agent):
            raise TypeError(
                "a guard needs a started run, as from bdi.load(FILE).start(), "
                f"not a {type(agent).__name__}"
            )
        if agent.program.unit.system:
            raise InputError("a guard is one agent, not a system")
        self._agent = agent
        self._shared = _SHARED.setdefault(agent, _Shared())

    def action(self, name: str) -> Action | None:
        return self._agent.program.unit.agents[0].actions.get(name_for(name))

    def offer(self, key: str, name: str, args: Mapping[str, Any]) -> Offer:
        agent, offers = self._agent, self._shared.offers
        with self._shared.lock:
            if agent.run.started:
                agent.poll()
            while (earlier := offers.get(key)) is not None and earlier.running:
                key += "'"  # another call with the same id
            if earlier is not None and (earlier.name, earlier.args) == (name, args):
                return self._refreshed(earlier)
            self.withdraw(key, "the call was changed")
            if len(offers) >= MAX_OFFERS:
                self.withdraw(next(iter(offers)), "it was never decided")
            ours = {name_for(param): value for param, value in args.items()}
            outcome = self._left_open(name, ours) or self._attempt(name, ours)
            offer = Offer(key, name, args, outcome)
            if outcome.status == "pending":
                offers[key] = offer
            return offer

    def _attempt(self, name: str, args: Mapping[str, Any]) -> Outcome:
        try:
            return self._agent.attempt(name_for(name) if self.action(name) else name, args)
        except InputError as error:
            return Outcome("refused", reasons=[str(error)])

    def _left_open(self, name: str, args: Mapping[str, Any]) -> Outcome | None:
        """The same call, if an earlier process left it open."""
        agent, action = self._agent, self.action(name)
        known = {offer.outcome.id for offer in self._shared.offers.values()}
        left = [
            call
            for call in agent.run.calls.values()
            if call.action is action and not call.plan_id and call.id not in known
        ]
        if action is None or not left:
            return None
        try:
            row: Row = read_call(action, args)
        except Fault:
            return None
        for call in left:
            if call.args == row:
                if not (call.pending or action.idempotent):
                    agent.reply(call.id, error=IN_DOUBT)
                return agent.outcome(call.id)
        return None

    def _refreshed(self, offer: Offer) -> Offer:
        assert offer.outcome.id is not None
        try:
            offer.outcome = self._agent.outcome(offer.outcome.id)
        except InputError as error:  # it was settled too long ago
            offer.outcome = Outcome("refused", reasons=[str(error)])
        if offer.outcome.status != "pending":
            self._shared.offers.pop(offer.key, None)
        return offer

    def _call(self, offer: Offer) -> CallView | None:
        return self._agent.run.calls.get(offer.outcome.id or 0)

    def question(self, offer: Offer) -> dict[str, Any]:
        """What the framework shows of a call that waits."""
        with self._shared.lock:
            call, offer.shown = self._call(offer), self.arguments(offer)
            return {
                "id": offer.outcome.id,
                "awaits": offer.outcome.awaits,
                "action": offer.name,
                "args": offer.shown,
                "text": offer.name if call is None else call_text(call),
            }

    def answer(
        self, offer: Offer, yes: bool, shown: Mapping[str, Any] | None, why: str = ""
    ) -> None:
        """A yes holds only for the arguments that were `shown`, or else for the offer's own."""
        with self._shared.lock:
            self._agent.poll()
            offer.answers += 1
            if (call := self._call(offer)) is not None and call.pending:
                if not yes:
                    self._agent.reject(call.id, why or _UNCONFIRMED, _USER)
                elif call.confirming and self.arguments(offer) == (shown or offer.args):
                    self._agent.approve(call.id, who=_USER)
            self._refreshed(offer)

    def withdraw(self, key: str, why: str) -> None:
        with self._shared.lock:
            offer = self._shared.offers.pop(key, None)
            if offer is None or (call := self._call(offer)) is None:
                return
            if call.pending:
                self._agent.reject(call.id, why, _USER)
            else:
                self._agent.reply(call.id, error=why)

    def deny(self, key: str, name: str, args: Mapping[str, Any]) -> None:
        """For a call that the framework has dropped on the user's word."""
        with self._shared.lock:
            if key not in self._shared.offers:
                ours = {name_for(param): value for param, value in args.items()}
                if (outcome := self._left_open(name, ours)) is not None:
                    self._shared.offers[key] = Offer(key, name, args, outcome)
            self.withdraw(key, _UNCONFIRMED)

    def arguments(self, offer: Offer) -> dict[str, Any]:
        """The offer's own, but for those that an approver has changed."""
        given = dict(offer.args)
        with self._shared.lock:
            if (call := self._call(offer)) is None:
                return given
            theirs = {name_for(param): param for param in given}
            before = read_call(call.action, {ours: given[p] for ours, p in theirs.items()})
            for param, old, new in zip(call.action.params, before, call.args, strict=True):
                if new != old:
                    given[theirs.get(param.name, param.name)] = to_python(new)
        return given

    def succeed(self, offer: Offer, value: object) -> bool:
        """False if the result is of the wrong type, or late."""
        agent = self._agent
        with self._shared.lock:
            agent.poll()
            if (call := self._call(offer)) is not None:
                expected = call.action.result
                value = value_in(value, expected) if isinstance(value, str) else value
                agent.feed(result_of(call.name, expected, agent.present(), call.id, value))
            return self._refreshed(offer).outcome.status == "done"

    def fail(self, offer: Offer, why: str) -> None:
        with self._shared.lock:
            if (call := self._call(offer)) is not None:
                self._agent.reply(call.id, error=why)
            self._refreshed(offer)

    @contextmanager
    def running(self, offer: Offer, *comes_again: type[BaseException]) -> Iterator[None]:
        """An exception fails the call, unless it is one by which the tool itself waits."""
        with self._shared.lock:
            if offer.running or not self._refreshed(offer).may_run:
                raise RuntimeError(f"two calls of {offer.name} with one id were made at once")
            offer.running = True
        try:
            yield
        except comes_again:
            offer.running = False
            raise
        except BaseException as error:
            self.fail(offer, reason_for(error))
            raise
