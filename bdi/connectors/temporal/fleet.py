"""A task queue on a cluster: starting runs on it, finding them, and serving them."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from datetime import timedelta
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecution
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.worker import Worker

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.activities import Services
from bdi.connectors.temporal.connection import (
    File,
    TemporalError,
    open_client,
    patiently,
    tls_settings,
)
from bdi.connectors.temporal.messages import Start, Turnover, pack
from bdi.connectors.temporal.remote import RemoteRun
from bdi.connectors.temporal.run_client import RunClient
from bdi.connectors.temporal.worker import make_worker
from bdi.core import Limits
from bdi.hosts.agent import Program
from bdi.hosts.dates import StartDate, first_calendar
from bdi.protocol.inputs import InputError
from bdi.services.actions import Function
from bdi.services.memory import Memory
from bdi.services.models.choosing import resolve
from bdi.storage.journal.format import Clock, new_header
from bdi.storage.journal.shared.layout import Principal
from bdi.support.callbacks import check, output_notifier

if TYPE_CHECKING:
    from bdi.tools.telemetry.sending import Telemetry

TASK_QUEUE = "bdi"
FAILOVER = 30.0
PATIENCE = 60.0


class Listed(NamedTuple):
    name: str
    agent: str
    status: str  # Temporal's: "running", "completed", "terminated"…


async def connect(
    address: str,
    *,
    namespace: str = "default",
    task_queue: str = TASK_QUEUE,
    api_key: str | None = None,
    tls: bool | None = None,
    tls_ca: File = None,
    tls_cert: File = None,
    tls_key: File = None,
    tls_server_name: str | None = None,
    patience: float = PATIENCE,
) -> Fleet:
    """Raises TemporalError if the server gives no answer within 5 seconds."""
    security = tls_settings(tls, tls_ca, tls_cert, tls_key, tls_server_name)
    return Fleet(await open_client(address, namespace, api_key, security), task_queue, patience)


class Fleet:
    """A request is repeated for `patience` seconds while the server or the workers are away."""

    def __init__(
        self, client: Client, task_queue: str = TASK_QUEUE, patience: float = PATIENCE
    ) -> None:
        if not task_queue:
            raise InputError("the task queue needs a name")
        self.client, self.task_queue, self.patience = client, task_queue, patience

    async def start(
        self,
        program: Program,
        name: str | None = None,
        *,
        clock: Clock = "real",
        stay: bool = True,
        seed: int = 0,
        limits: Limits | None = None,
        tenant: str = "",
        start: StartDate = None,
        failover: float = FAILOVER,
        turnover: Turnover | None = None,
    ) -> RemoteRun:
        """A new run, which carries its program. docs/temporal.md describes the options."""
        turnover = turnover or Turnover()
        _check(clock, failover, turnover)
        header = new_header(
            program.checked, program.unit.name, seed=seed, limits=limits, tenant=tenant
        )
        name = name or header.run_id
        calendar = first_calendar(program.unit, start)
        first = Start(header, clock, bool(stay), float(failover), turnover, calendar=calendar)
        execution = await self._begin(name, first, WorkflowIDReusePolicy.ALLOW_DUPLICATE)
        return RemoteRun(RunClient(self.client, name, execution, self.patience), first)

    async def start_for(self, program: Program, starter: Principal, id: str | None) -> str:
        """For a server: a run that is named by its id, unless there has been one. Gives the id."""
        unit, tenant = program.unit, starter.tenant
        header = new_header(program.checked, unit.name, tenant=tenant, file=program.path, run_id=id)
        first = Start(header, "real", True, FAILOVER, Turnover())
        first.calendar, first.starter = first_calendar(unit, None), (starter.name, starter.role)
        await self._begin(header.run_id, first, WorkflowIDReusePolicy.REJECT_DUPLICATE)
        return header.run_id

    async def _begin(self, name: str, first: Start, reuse: WorkflowIDReusePolicy) -> str:
        payload, header = pack(first, "the program"), first.header

        async def begin() -> str:
            try:
                handle = await self.client.start_workflow(
                    messages.WORKFLOW,
                    payload,
                    id=name,
                    task_queue=self.task_queue,
                    task_timeout=timedelta(seconds=first.failover),
                    id_reuse_policy=reuse,
                    memo={"run": header.run_id, "agent": header.agent},
                )
            except WorkflowAlreadyStartedError:
                other = await self.client.get_workflow_handle(name).describe()
                if await other.memo_value("run", None) != header.run_id:
                    raise TemporalError(f"a run named {name} is already going") from None
                return other.run_id  # our own earlier try, whose answer was lost
            return str(handle.first_execution_run_id)

        return await patiently(begin, self.patience, name)

    async def run(self, name: str) -> RemoteRun:
        """The run of that name, going or ended."""
        run_client = RunClient(self.client, name, "", self.patience)
        await run_client.find()
        return RemoteRun(run_client, await run_client.histories.start_of(run_client.execution))

    async def runs(self) -> AsyncIterator[Listed]:
        """The namespace's runs, from Temporal's index, which can lag by a moment."""
        async for each in self._executions():
            status = each.status.name.lower() if each.status else "unknown"
            yield Listed(each.id, await each.memo_value("agent", ""), status)

    async def listed_ids(self) -> set[tuple[str, str]]:
        """The name and the id of each of `runs`."""
        return {(each.id, await each.memo_value("run", "")) async for each in self._executions()}

    async def _executions(self) -> AsyncIterator[WorkflowExecution]:
        query = f'WorkflowType = "{messages.WORKFLOW}" AND ExecutionStatus != "ContinuedAsNew"'
        pages = self.client.list_workflows(query)
        while each := await patiently(lambda: anext(pages, None), self.patience, "the runs"):
            yield each

    async def has_workers(self) -> bool:
        """Whether any worker has polled the task queue in the last few minutes."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.task_queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        describe = self.client.workflow_service.describe_task_queue
        queue = await patiently(lambda: describe(request), self.patience, self.task_queue)
        return bool(queue.pollers)

    def worker(
        self,
        actions: Mapping[str, Function] | None = None,
        *,
        model: Any = None,
        memory: Memory | str | PathLike[str] | None = None,
        on_output: Function | None = None,
        telemetry: Telemetry | None = None,
        cached_runs: int = 1_000,
        concurrency: int = 100,
    ) -> Worker:
        """Temporal's Worker for this queue: use it with `async with`, or await its `run()`."""
        for name, function in (actions or {}).items():
            check(f"the action {name}", function, None, may_await=True)
        services = Services(
            dict(actions or {}),
            None if model is None else resolve(model),
            Memory(memory) if isinstance(memory, (str, PathLike)) else memory,
            None if on_output is None else output_notifier(on_output, None),
        )
        return make_worker(
            self.client, self.task_queue, services, telemetry, cached_runs, concurrency
        )


def _check(clock: str, failover: float, turnover: Turnover) -> None:
    if clock not in get_args(Clock):
        raise InputError(f"clock is 'host' or 'real', not {clock!r}")
    if not 3 <= failover <= 120:  # the server allows a workflow task no longer
        raise InputError("failover is from 3 to 120 seconds")
    most = Turnover()
    for field, least in (("updates", 1), ("events", 20), ("size", 2_000_000), ("work", 10)):
        value, top = getattr(turnover, field), getattr(most, field)
        if type(value) is not int or not least <= value <= top:
            raise InputError(f"a turnover's {field} is from {least:,} to {top:,}")
