"""What `/metrics` tells. Runs are counted for the caller's tenant; the rest is of the process."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import Scope

STATUSES = ("running", "waiting", "awaiting a person", "paused", "ended")
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class ServerMetrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.inputs = Counter("bdi_inputs", "Inputs made durable.", registry=registry)
        self.streams = Gauge("bdi_streams", "Open streams of records.", registry=registry)
        seconds = Histogram(
            "bdi_request_seconds",
            "From a request to the start of its answer.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._seconds = cache(seconds.labels)

    def answered(self, scope: Scope, status: int, seconds: float) -> None:
        route = scope.get("route")  # its name, never the path, which the caller chooses
        self._seconds(getattr(route, "name", "none"), status).observe(seconds)

    def text(self, counts: Mapping[str, int], gauges: Mapping[str, tuple[str, float]]) -> bytes:
        return generate_latest(_OfRuns(counts, gauges)) + generate_latest(self._registry)


class _OfRuns(Collector):
    def __init__(self, counts: Mapping[str, int], gauges: Mapping[str, tuple[str, float]]) -> None:
        self._counts, self._gauges = counts, gauges

    def collect(self) -> Iterator[Metric]:
        runs = GaugeMetricFamily("bdi_runs", "The tenant's runs.", labels=["status"])
        for status in STATUSES:
            runs.add_metric([status], self._counts.get(status, 0))
        yield runs
        for name, (description, value) in self._gauges.items():
            family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            yield family(f"bdi_{name}", description, value)
