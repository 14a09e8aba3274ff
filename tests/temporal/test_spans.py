import pytest
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from bdi.telemetry import Telemetry
from bdi.temporal import Turnover
from tests.temporal.programs import executions, scale


@pytest.mark.anyio
async def test_each_span_is_sent_once_across_workers_and_continuations(fleet):
    exporter = InMemorySpanExporter()
    with Telemetry(exporter) as telemetry:
        run = await fleet.start(scale(), clock="host", failover=5, turnover=Turnover(updates=2))
        async with fleet.worker({"weigh": len}, telemetry=telemetry):
            for crate in "abc":
                await run.step(send=[("crates", crate)])
        async with fleet.worker({"weigh": len}, telemetry=telemetry):
            await run.step(send=[("crates", "d")])
            await run.tell("stop")
    assert len(await executions(fleet, run)) > 1
    *actions, work = exporter.get_finished_spans()
    assert [span.attributes["bdi.id"] for span in actions] == [1, 2, 3, 4]
    assert {span.parent.span_id for span in actions} == {work.context.span_id}
    assert work.start_time <= actions[0].start_time
