"""A run's calls, asks, summaries and outputs, sent as activities. This is workflow code.

    waiting -> flying -> landed -> taken as an input
                      -> unserved: the worker has nothing to do it with

Temporal repeats a job only if its worker was lost, and only a job that is safe to repeat.
An action's own failure is an outcome like any other, so it is never retried. Before a worker
begins any other job it has the server note that, so one that is lost unnoted is sent again.
"""

from __future__ import annotations

import asyncio
from collections import deque
from datetime import timedelta
from functools import partial
from itertools import accumulate, takewhile
from typing import NamedTuple

from msgspec.structs import replace
from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError
from temporalio.exceptions import TimeoutError as Silence

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.messages import Job, JobOutcome, Order, encode, unpack
from bdi.connectors.temporal.result_types import ResultType
from bdi.connectors.temporal.sizes import Outbox
from bdi.connectors.temporal.workflow_state import WorkflowState
from bdi.hosts.step import output_of
from bdi.protocol.inputs import Answer, Input, InputError, Recall, Reply
from bdi.protocol.model_records import AskRecord, RecallRecord, RememberRecord, RetryRecord
from bdi.protocol.output_names import OutputName
from bdi.protocol.record import Record, as_tuples
from bdi.protocol.records import CallRecord, CancelRecord, OutputRecord
from bdi.services.actions import IN_DOUBT

MOST_FLYING = 200  # Temporal allows 2,000 pending activities
_LEGACY_BYTES_FLYING = 1_500_000
_OUTPUTS_A_JOB, _OUTPUT_BYTES_A_JOB = 1_000, 1_000_000
_SUMMARIES_KEPT = 100
_ENDLESS = timedelta(days=3650)  # an action's `timeout` is the core's own timer
_ONCE = RetryPolicy(maximum_attempts=1)
_UNTIL_DONE = RetryPolicy(maximum_interval=timedelta(seconds=30))
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 300.0


class Flight(NamedTuple):
    job: Job
    size: int
    handle: workflow.ActivityHandle[bytes]


class Effects:
    """On a host's clock, jobs go one at a time in the order that a local run gives them."""

    def __init__(self, run_state: WorkflowState, jobs: list[Job], outbox: Outbox) -> None:
        self.outbox = outbox
        self._run, self._run_id = run_state.run, run_state.header.run_id
        self._summaries = run_state.summaries
        self._tenant = run_state.header.tenant
        self._real = run_state.start.clock == "real"
        self._by_hand = not self._real or run_state.start.starter is not None
        self._failover = timedelta(seconds=run_state.start.failover)
        self._calls: deque[Job] = deque()
        self._asks: deque[Job] = deque()
        self._outputs: list[tuple[OutputName, object]] = []
        self._unserved: list[Job] = []
        self._unhosted: set[str] = set()  # actions, and "" for outputs, that are not sent again
        self._pause, self._ask_pause = _FIRST_PAUSE, 0.0
        self._numbered = 0
        self.flying: dict[int, Flight] = {}  # by id; a job without one gets a negative number
        self.landed: deque[tuple[Job, JobOutcome]] = deque()
        self.sent: dict[int, int] = {}  # when each call that has a timeout left, in Unix µs
        self.held = False
        for job in jobs:
            self._add(job)

    # What the core asks for

    def note(self, _: Input, records: list[Record]) -> None:
        for record in records:
            match record:
                case CallRecord():
                    self._add(Job("call", record.id))
                case AskRecord() | RecallRecord():
                    self._add(Job("ask", record.id))
                case RetryRecord():
                    self._add(Job("ask", record.id, self._ask_pause))
                case RememberRecord():
                    self._remember(record.task, record.summary)
                case OutputRecord() if "" not in self._unhosted:
                    self._outputs.append(output_of(record))
                case CancelRecord() if record.id in self.flying:
                    self.flying[record.id].handle.cancel()

    def _remember(self, task: str, summary: str) -> None:
        self._add(Job("remember", data=(task, summary)))
        if any(
            p.recall for member in self._run.members.values() for p in member.agent.prompts.values()
        ):
            self._summaries.append((task, summary))
            del self._summaries[:-_SUMMARIES_KEPT]

    def _add(self, job: Job) -> None:
        if job.kind == "output":
            self._outputs[:0] = [(as_tuples(name), value) for name, value in job.data]
        else:
            (self._calls if job.kind == "call" else self._asks).append(job)

    def _put_back(self, job: Job) -> None:
        if job.kind == "output":
            self._add(job)
        else:
            (self._calls if job.kind == "call" else self._asks).appendleft(job)

    def _wanted(self, job: Job) -> bool:
        return not job.id or job.id in self._run.calls or job.id in self._run.asks

    def queued(self) -> tuple[int, ...]:
        """The calls that have yet to be sent."""
        return tuple(job.id for job in self._calls)

    @property
    def waiting(self) -> bool:
        return bool(self._calls or self._asks or self._outputs)

    @property
    def awaited(self) -> bool:
        """Whether an outcome that matters has yet to be taken."""
        return bool(self.landed) or any(self._wanted(each.job) for each in self.flying.values())

    # Sending

    def launch(self) -> None:
        while self.can_launch():
            if self._wanted(job := self._next()):
                self._send(job)

    def can_launch(self) -> bool:
        outputs = self._outputs_due()
        if self.held or self.outbox.paused or not (self._calls or self._asks or outputs):
            return False
        if not self._real:
            return not self.awaited
        if self.outbox.legacy:
            size = sum(flight.size for flight in self.flying.values())
            return len(self.flying) < MOST_FLYING and size < _LEGACY_BYTES_FLYING
        return outputs or len(self.flying) < MOST_FLYING  # no call holds up a safe output

    def _outputs_due(self) -> bool:
        """Outputs go one job at a time, so that they arrive in order."""
        flying = (flight.job.kind == "output" for flight in self.flying.values())
        return bool(self._outputs) and not any(flying)

    def _next(self) -> Job:
        if not self._outputs_due():
            return (self._calls or self._asks).popleft()
        full = self.outbox.history_full
        if full:  # there is room only for where each output ends up
            self._outputs = list(dict(self._outputs).items())
        outputs = self._outputs[: 1 if full else _OUTPUTS_A_JOB]
        if not self.outbox.legacy:
            sizes = accumulate(len(encode(output, "an output")) for output in outputs)
            fitting = sum(1 for _ in takewhile(lambda size: size <= _OUTPUT_BYTES_A_JOB, sizes))
            del outputs[max(fitting, 1) :]
        del self._outputs[: len(outputs)]
        return Job("output", data=tuple(outputs))

    def _send(self, job: Job) -> None:
        order, label, repeatable = self._order(job)
        if job.kind == "call" and label in self._unhosted:
            return
        try:
            payload, size = self.outbox.pack(order, f"the {job.kind}")
        except InputError as error:
            if job.kind != "output" or self.outbox.legacy:
                self.landed.append((job, self._failure(job, str(error), retry=False)))
                return
            # Only a worker knows whether anything takes outputs, and so whether this matters.
            unsent = messages.OutputOrder((), f"{job.data[0][0]}: {error}")
            payload, size = self.outbox.pack(unsent, "the output")
        if not self.outbox.has_room(size):
            self._put_back(job)
            return
        self.outbox.spend(size)
        handle = workflow.start_activity(
            messages.activity_for(type(order)),
            payload,
            result_type=bytes,
            start_to_close_timeout=_ENDLESS,
            heartbeat_timeout=self._failover,
            retry_policy=_UNTIL_DONE if repeatable else _ONCE,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            summary=label[:100],
        )
        self._numbered -= 1
        key = job.id or self._numbered
        self.flying[key] = Flight(job, size, handle)
        if job.kind == "call" and self._run.calls[job.id].deadline is not None:
            self.sent[job.id] = workflow.time_ns() // 1000
        handle.add_done_callback(partial(self._land, key))

    def _order(self, job: Job) -> tuple[Order, str, bool]:
        """The order, a name for it, and whether it may be carried out twice."""
        if job.kind == "call":
            call = self._run.calls[job.id]
            safe = call.action.idempotent
            result = ResultType.of(call.action.result)
            parts = call.id, call.name, call.args, result, safe, job.resent
            return messages.CallOrder(self._run_id, *parts), call.name, safe
        if job.kind == "output":
            return messages.OutputOrder(job.data), "outputs", True
        if job.kind == "remember":
            return messages.RememberOrder(job.data[0], job.data[1], self._tenant), "a summary", True
        ask = self._run.asks[job.id]
        if ask.request is None:
            return (
                messages.RecallOrder(ask.id, ask.task, ask.count, self._summaries, self._tenant),
                ask.name,
                True,
            )
        order = messages.AskOrder(ask.id, ask.request, ask.tries, job.pause, self._by_hand)
        return order, ask.name, False

    # Outcomes

    def _land(self, key: int, handle: asyncio.Future[bytes]) -> None:
        lost = handle.cancelled() or handle.exception() is not None
        if key not in self.flying or self.flying[key].handle is not handle:
            return
        job = self.flying.pop(key).job
        if not lost:
            self.landed.append((job, unpack(handle.result(), JobOutcome)))
        elif self._wanted(job) and not handle.cancelled() and _never_began(handle.exception()):
            self._put_back(job)
            self.landed.append((job, JobOutcome()))
        elif self._wanted(job):
            self.landed.append((job, self._failure(job, IN_DOUBT, retry=True)))

    def _failure(self, job: Job, because: str, *, retry: bool) -> JobOutcome:
        if job.kind == "call":
            return JobOutcome(Reply(0, job.id, error=because))
        if job.kind != "ask":
            return JobOutcome()
        if self._run.asks[job.id].request is None:
            return JobOutcome(Recall(0, job.id))
        return JobOutcome(Answer(0, job.id, error=because, retry=retry))

    def take(self) -> Input | None:
        """The oldest outcome that has landed, as an input that lacks its time."""
        job, outcome = self.landed.popleft()
        self.sent.pop(job.id, None)
        self._ask_pause = outcome.pause
        if not outcome.served:
            self._leave_open(job)
        return None if job.kind == "ask" and not self._wanted(job) else outcome.input

    def _leave_open(self, job: Job) -> None:
        if job.kind == "output":
            self._unhosted.add("")
            self._outputs.clear()
        elif job.kind == "call" and self._wanted(job):
            if not self._real:
                self._unhosted.add(self._run.calls[job.id].name)
                return
            if not self._unserved:
                self._offer = asyncio.create_task(self._offer_again())
            self._unserved.append(job)

    async def _offer_again(self) -> None:
        """Such a call was not carried out, and a worker that has its action may yet come."""
        await workflow.sleep(self._pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        self._calls.extendleft(reversed(self._unserved))
        self._unserved = []

    # Leaving this execution

    def abandon(self) -> bool:
        """Give up on what is flying, as if its workers were lost. True if that gave outcomes."""
        flights, self.flying = self.flying, {}
        for job, _, _ in reversed(flights.values()):
            if self._wanted(job):
                if self._order(job)[2]:
                    self._add(replace(job, resent=True))
                else:
                    self.landed.append((job, self._failure(job, IN_DOUBT, retry=True)))
        return bool(self.landed)

    def unsent(self) -> list[Job]:
        jobs = [*self._unserved, *self._calls, *self._asks]
        outputs = [Job("output", data=tuple(self._outputs))] if self._outputs else []
        return [job for job in jobs if self._wanted(job)] + outputs


def _never_began(error: BaseException | None) -> bool:
    cause = error and error.__cause__
    if isinstance(cause, Silence):
        return not cause.last_heartbeat_details
    return isinstance(cause, ApplicationError) and cause.type == messages.NOT_BEGUN
