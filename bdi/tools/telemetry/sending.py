"""Finished spans, handed to OpenTelemetry.

A run is one trace. Ids are made from the run's id and each span's key, so spans that different
processes finish, after a resume or on another worker, still fit together.
"""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import TYPE_CHECKING, ParamSpec, Protocol, Self, TypeVar

from msgspec import msgpack

from bdi.protocol.record import Record
from bdi.support.callbacks import notifier
from bdi.support.extras import require
from bdi.tools.telemetry.tracking import TrackedSpan, Tracker

require("opentelemetry.sdk.trace", extra="otel")

from opentelemetry import trace  # noqa: E402
from opentelemetry.context import Context  # noqa: E402
from opentelemetry.sdk.resources import Resource  # noqa: E402
from opentelemetry.sdk.trace import TracerProvider  # noqa: E402
from opentelemetry.sdk.trace.export import SpanExporter  # noqa: E402
from opentelemetry.sdk.trace.id_generator import IdGenerator  # noqa: E402
from opentelemetry.sdk.trace.sampling import Decision  # noqa: E402

from bdi.tools.telemetry.backlog import Backlog  # noqa: E402
from bdi.tools.telemetry.conventions import described  # noqa: E402

if TYPE_CHECKING:
    from bdi.core import Run
    from bdi.storage.journal.format import Header


class _Traceable(Protocol):
    run: Run
    header: Header


P = ParamSpec("P")
A = TypeVar("A", bound=_Traceable)


class _NextIds(IdGenerator, threading.local):
    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


def _id(text: str, size: int) -> int:
    return int.from_bytes(sha256(text.encode()).digest()[:size]) or 1


class Telemetry:
    """Sends spans in the background; by default over OTLP/HTTP, as the OTEL_* variables say.

    One serves any number of runs. `close`, or leaving a `with` block, sends what is left.
    """

    def __init__(self, exporter: SpanExporter | None = None) -> None:
        if exporter is None:
            otlp = require("opentelemetry.exporter.otlp.proto.http.trace_exporter", extra="otel")
            exporter = otlp.OTLPSpanExporter()
        named = "OTEL_SERVICE_NAME" in os.environ
        named |= "service.name" in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
        resource = Resource.create({} if named else {"service.name": "bdi"})
        self._ids = _NextIds()
        self._provider = TracerProvider(resource=resource, id_generator=self._ids)
        self._tracer = self._provider.get_tracer("bdi")
        self._backlog = Backlog(exporter, self._emit)
        self._provider.add_span_processor(self._backlog.processor)
        atexit.register(self.close)

    def traced(self, open_agent: Callable[P, A]) -> Callable[P, A]:
        """`program.start` or `bdi.resume`, made to give an agent that sends its spans here."""

        def opener(*args: P.args, **options: P.kwargs) -> A:
            given = options.get("on_record")
            on_record = None if given is None else notifier("on_record", given, "record")
            early: list[tuple[Record, int]] = []  # a resume gives records before it gives the agent
            tracker: Tracker | None = None

            def see(record: Record) -> None:
                if tracker is None:
                    early.append((record, time.time_ns()))
                elif spans := tracker.see([record], time.time_ns()):
                    self.send(agent.header, spans)
                if on_record is not None:
                    on_record(record)

            options["on_record"] = see
            agent = open_agent(*args, **options)
            tracker = Tracker(agent.run)
            for record, at in early:
                self.send(agent.header, tracker.see([record], at))
            return agent

        return opener

    def send(self, header: Header, spans: Iterable[TrackedSpan]) -> None:
        for span in spans:
            self._backlog.put(msgpack.encode((header.run_id, header.agent, header.tenant, span)))

    def _emit(self, encoded: bytes) -> None:
        run_id, agent, tenant, span = msgpack.decode(
            encoded, type=tuple[str, str, str, TrackedSpan]
        )
        about = {"bdi.run": run_id, "bdi.agent": agent}
        if tenant:
            about["bdi.tenant"] = tenant
        self._ids.trace_id = _id(run_id, 16)
        self._ids.span_id = _id(f"{run_id} {span.key}", 8)
        context = self._under(run_id, span.parent)
        kind, attributes = described(span)
        sent = self._tracer.start_span(
            span.name, context, kind, about | attributes, start_time=span.start
        )
        for name, at in span.events:
            sent.add_event(name, timestamp=at)
        if span.failed:
            sent.set_status(trace.StatusCode.ERROR, span.attributes["bdi.outcome"])
        sent.end(span.end)

    def _under(self, run_id: str, parent: str | None) -> Context:
        if parent is None:
            return Context()
        # The sampler's choice depends only on the trace's id, so it was the same for the parent.
        choice = self._provider.sampler.should_sample(Context(), self._ids.trace_id, parent)
        flags = trace.TraceFlags(int(choice.decision is Decision.RECORD_AND_SAMPLE))
        above = trace.SpanContext(self._ids.trace_id, _id(f"{run_id} {parent}", 8), False, flags)
        return trace.set_span_in_context(trace.NonRecordingSpan(above), Context())

    def close(self) -> None:
        atexit.unregister(self.close)
        self._backlog.close()
        self._provider.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
