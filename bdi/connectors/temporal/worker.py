"""Temporal's worker and replayer, set up for runs."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from temporalio import workflow
from temporalio.client import Client, WorkflowHistory
from temporalio.converter import DataConverter
from temporalio.worker import (
    ExecuteWorkflowInput,
    Interceptor,
    Replayer,
    Worker,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
)

from bdi.connectors.temporal.activities import HEARTBEAT, Services
from bdi.connectors.temporal.workflow import RunWorkflow
from bdi.protocol.inputs import Input
from bdi.protocol.record import Record

if TYPE_CHECKING:
    from bdi.tools.telemetry.sending import Telemetry

GRACE = timedelta(seconds=30)  # for the actions under way when a worker is told to stop

# Steps take turns on one thread: `Run.step` pauses the collector of the whole process, and runs
# share compiled code. `debug_mode` lifts the 2 s deadlock check, which a long step would fail.
_STEPPING: dict[str, Any] = {
    "workflows": [RunWorkflow],
    "workflow_task_executor": ThreadPoolExecutor(1, "bdi-steps"),
    "debug_mode": True,
}


class _Watching(Interceptor):
    """Shows `watch` each execution before its first step."""

    def __init__(self, watch: Callable[[RunWorkflow], object]) -> None:
        class Inbound(WorkflowInboundInterceptor):
            async def execute_workflow(self, input: ExecuteWorkflowInput) -> Any:
                watch(workflow.instance())
                return await super().execute_workflow(input)

        self._inbound = Inbound

    def workflow_interceptor_class(
        self, input: WorkflowInterceptorClassInput
    ) -> type[WorkflowInboundInterceptor]:
        return self._inbound


def make_worker(
    client: Client,
    task_queue: str,
    services: Services,
    telemetry: Telemetry | None,
    cached_runs: int,
    concurrency: int,
) -> Worker:
    def watch(execution: RunWorkflow) -> None:
        run_state = execution.run_state

        def trace(_: Input, records: list[Record]) -> None:
            # Every worker tracks spans, so that whichever closes one knows when it began.
            finished = run_state.spans.see(records, workflow.time_ns())
            if telemetry is not None and finished and not workflow.unsafe.is_replaying():
                telemetry.send(run_state.header, finished)

        run_state.listeners.append(trace)

    return Worker(
        client,
        task_queue=task_queue,
        activities=services.activities(),
        interceptors=[_Watching(watch)],
        max_cached_workflows=cached_runs,
        max_concurrent_workflow_tasks=16,
        max_concurrent_activities=concurrency,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT),
        graceful_shutdown_timeout=GRACE,
        **_STEPPING,
    )


async def replay(
    history: WorkflowHistory,
    watch: Callable[[RunWorkflow], object],
    converter: DataConverter = DataConverter.default,
) -> None:
    """Run a history again in this process. It calls nothing."""
    replayer = Replayer(
        data_converter=converter,
        interceptors=[_Watching(watch)],
        **_STEPPING,
    )
    await replayer.replay_workflow(history)
