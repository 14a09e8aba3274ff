"""An agent on the real clock, as its host's tasks and threads see it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import anyio

from bdi.hosts.agent import Program
from bdi.hosts.live.streams import RecordStream
from bdi.hosts.program import load
from bdi.protocol.output_names import OutputName
from bdi.storage.journal.errors import PathArg
from bdi.support.callbacks import check

if TYPE_CHECKING:
    from bdi.core import Ending
    from bdi.hosts.live.host import LiveHost
    from bdi.hosts.outcome import Outcome
    from bdi.hosts.step import Step
    from bdi.storage.journal.steering import Address
    from bdi.tools.status import OpenCall

T = TypeVar("T")


class LiveAgent:
    """`bdi.live.start` and `bdi.live.resume` make it. Only `submit` is for other threads.

    An input is stamped with the present and taken at once. Its Step holds the reaction; the
    results of the calls that it makes come in later steps.
    """

    def __init__(self, host: LiveHost) -> None:
        self._host = host
        self._agent = agent = host.agent
        self.id: str = agent.id
        self.journal: Path | None = agent.journal
        self.run = agent.run
        self.query, self.holds, self.truth = agent.query, agent.holds, agent.truth
        self.why, self.state = agent.why, agent.state

    # Inputs

    async def step(
        self,
        *,
        sense: Iterable[Any] = (),
        retract: Iterable[Any] = (),
        send: Iterable[Any] = (),
        source: str = "sensor",
        partial: bool = False,
    ) -> Step:
        """Bring readings and messages. Bad input raises InputError and changes nothing."""
        return await self._take(self._agent.step, None, sense, retract, send, source, partial)

    def submit(
        self,
        *,
        sense: Iterable[Any] = (),
        retract: Iterable[Any] = (),
        send: Iterable[Any] = (),
        source: str = "sensor",
        partial: bool = False,
        timeout: float | None = None,
    ) -> Future[Step]:
        """As `step`, from any thread. The future gives the Step, or raises the InputError.

        If the queue is full this waits for room, and raises queue.Full after `timeout` seconds.
        """
        # Copied, since the sender may fill its lists again before the input is taken.
        sense, retract, send = ([*p] if type(p) is list else p for p in (sense, retract, send))
        job = functools.partial(self._agent.step, None, sense, retract, send, source, partial)
        return self._host.jobs.put(job, timeout)

    async def attempt(self, action: str, args: Any = None) -> Outcome:
        """Offer a call to the gate, and wait for its result, but never for a person.

        If this is cancelled after the gate has let the call through, the call goes on.
        """
        first = await self._take(self._agent.attempt, action, args)
        return first if first.id is None else await self.outcome(first.id)

    async def outcome(self, id: int) -> Outcome:
        """How an attempt stands, once its action is not under way."""
        agent = self._agent
        found = agent.outcome(id)

        def settled() -> bool:
            nonlocal found
            found = agent.outcome(id)
            return found.awaits != "result" or not agent.actions.function(self.run.calls[id])

        await self._host.until(settled)
        return await self._host.do(lambda: found)  # by then its step is committed

    async def reply(self, to: Address, value: Any = None, error: str | None = None) -> Step:
        return await self._take(self._agent.reply, to, value, error)

    async def answer(self, to: Address, text: str | None) -> Step:
        return await self._take(self._agent.answer, to, text)

    async def say(self, text: str, to: Address | None = None, who: str = "") -> Step:
        return await self._take(self._agent.say, text, to, who)

    async def hang_up(self, to: Address | None = None, who: str = "") -> Step:
        return await self._take(self._agent.hang_up, to, who)

    async def approve(self, to: Address, args: Iterable[Any] | None = None, who: str = "") -> Step:
        return await self._take(self._agent.approve, to, args, who)

    async def reject(self, to: Address, why: str = "", who: str = "") -> Step:
        return await self._take(self._agent.reject, to, why, who)

    async def tell(self, *facts: Any, retract: Iterable[Any] = (), who: str = "") -> Step:
        return await self._take(
            functools.partial(self._agent.tell, *facts, retract=retract, who=who)
        )

    async def feedback(
        self, rating: float, comment: str = "", who: str = "", about: int | None = None
    ) -> Step:
        return await self._take(self._agent.feedback, rating, comment, who, about)

    async def pause(self, who: str = "") -> Step:
        return await self._take(self._agent.pause, who)

    async def unpause(self, who: str = "") -> Step:
        return await self._take(self._agent.unpause, who)

    async def upgrade(
        self,
        program: Program | PathArg,
        *,
        restart: Iterable[str] = (),
        drop: Iterable[str] = (),
        dry_run: bool = False,
        actions: Mapping[str, Callable[..., Any]] | None = None,
        who: str = "",
    ) -> Step:
        if not isinstance(program, Program):  # a mistake in it is no failure of the host
            program = load(program, self._agent.header.agent)
        return await self._take(
            lambda: self._agent.upgrade(
                program, restart=restart, drop=drop, dry_run=dry_run, actions=actions, who=who
            )
        )

    async def reset(self) -> Step:
        return await self._take(self._agent.reset)

    async def _take(self, method: Callable[..., T], *args: Any) -> T:
        """If this is cancelled, the input was not taken."""
        await anyio.lowlevel.checkpoint_if_cancelled()
        step = await self._host.do(functools.partial(method, *args))
        await anyio.lowlevel.cancel_shielded_checkpoint()
        return step

    # Watching

    def records(self, buffer: int = 10_000) -> RecordStream:
        """The records from now on. It raises Lagged if more than `buffer` are left unread."""
        stream = RecordStream(buffer)
        if self._host.stopped:
            stream.close()
        self._host.streams.add(stream)
        return stream

    async def until(self, condition: str | Callable[[], bool], agent: str | None = None) -> bool:
        """Wait until a condition holds, or a function gives True; False if the run stops first."""
        test = (
            functools.partial(self.holds, condition, agent)
            if isinstance(condition, str)
            else condition
        )
        check("the condition of until", test, ())
        return await self._host.until(test)

    async def wait(self) -> None:
        """Wait until the run has ended, or has been detached."""
        await self._host.until(lambda: self._host.stopped)

    @property
    def program(self) -> Program:
        return self._agent.program

    @property
    def now(self) -> float:
        """The time of the last step."""
        return self._agent.now

    @property
    def status(self) -> str:
        return self._agent.status

    @property
    def idle(self) -> bool:
        """Whether no plan is left, nor a timer that could start one."""
        return self.run.idle

    @property
    def ending(self) -> Ending | None:
        return self._agent.ending

    @property
    def paused(self) -> bool:
        return self._agent.paused

    @property
    def ended(self) -> bool:
        return self._agent.ended

    @property
    def outputs(self) -> dict[OutputName, Any]:
        return self._agent.outputs

    @property
    def image(self) -> dict[OutputName, Any]:
        return self._agent.image

    @property
    def pending(self) -> list[OpenCall]:
        return self._agent.pending

    @property
    def conversations(self) -> list[dict[str, Any]]:
        return self._agent.conversations

    @property
    def credit(self) -> dict[str, tuple[float, int]]:
        return self._agent.credit

    # Stopping

    async def close(self, reason: str = "closed", fault: bool = False) -> None:
        """End the run in order. Its handlers get their grace, even if this task is cancelled."""
        with anyio.CancelScope(shield=True):
            await self._host.end(reason, fault)
            await self.wait()

    def detach(self) -> None:
        """Let go of the run without ending it. Calls under way will be in doubt on a resume."""
        self._host.stop()
