"""Spans that wait for a slow collector.

OpenTelemetry's batch processor drops the oldest span when its queue is full, and what is left
30 s after a shutdown. So spans wait here, encoded, and a thread feeds it one batch at a time.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

MOST_WAITING = 500_000
_BATCH = 512

log = logging.getLogger("bdi.telemetry")


class _Counting(SpanExporter):
    def __init__(self, exporter: SpanExporter) -> None:
        self._exporter = exporter
        self.lost, self.failing = 0, False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = SpanExportResult.FAILURE
        try:
            result = self._exporter.export(spans)
            return result
        finally:
            self.failing = result is SpanExportResult.FAILURE
            self.lost += len(spans) if self.failing else 0

    def shutdown(self) -> None:
        self._exporter.shutdown()


class Backlog:
    """`emit` turns what was put here into a span that ends in `processor`."""

    def __init__(self, exporter: SpanExporter, emit: Callable[[bytes], None]) -> None:
        self._exporter, self._emit = _Counting(exporter), emit
        self.processor = BatchSpanProcessor(self._exporter, max_queue_size=MOST_WAITING + _BATCH)
        self._waiting: SimpleQueue[bytes] = SimpleQueue()
        self._refused = self._abandoned = 0
        self._closing = False
        self._feeder = threading.Thread(target=self._feed, name="bdi-spans", daemon=True)
        self._feeder.start()

    def put(self, span: bytes) -> None:
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(span)
            return
        if not self._refused:
            log.warning(f"{MOST_WAITING:,} spans wait for the collector, so new ones are dropped")
        self._refused += 1

    def _feed(self) -> None:
        given_up = False
        for count, span in enumerate(iter(self._waiting.get, b""), 1):
            if given_up:
                self._abandoned += 1
                continue
            self._emit(span)
            if count % _BATCH == 0:
                self.processor.force_flush()
                given_up = self._closing and self._exporter.failing

    def close(self) -> None:
        """Waits for as long as the collector goes on taking spans."""
        if self._closing:
            return
        self._closing = True
        self._waiting.put(b"")
        self._feeder.join()
        self.processor.force_flush()
        if lost := self._refused + self._abandoned + self._exporter.lost:
            log.warning(f"{lost:,} spans did not reach the collector")
