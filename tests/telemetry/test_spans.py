import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import bdi
from bdi.models import Attempt, Model
from bdi.protocol.inputs import Answer
from bdi.telemetry import Telemetry
from bdi.tools.telemetry import backlog
from tests.cli import shell
from tests.temporal.programs import ADVISER, DESK, desk, scale


def outcomes(exporter):
    return [(s.name, s.attributes["bdi.outcome"]) for s in exporter.get_finished_spans()]


@pytest.fixture
def exporter():
    return InMemorySpanExporter()


def test_actions_are_spans_under_their_intention_and_hold_no_values(exporter):
    def weigh(crate):
        return 1.5 if crate == "private-a" else int("private-b")

    shown = []
    with Telemetry(exporter) as telemetry:
        start = telemetry.traced(scale().start)
        agent = start(actions={"weigh": weigh}, on_record=shown.append, tenant="north")
        agent.step(send=[("crates", "private-a"), ("crates", "private-b")])
        agent.step(at=7, sense=["stop"])
    assert outcomes(exporter) == [
        ("action weigh", "done"),
        ("action weigh", "failed"),
        ("intention Work", "abort"),
    ]
    good, bad, work = spans = exporter.get_finished_spans()
    assert good.parent.span_id == bad.parent.span_id == work.context.span_id
    assert len({span.context.trace_id for span in spans}) == 1
    assert (good.status.is_ok, bad.status.is_ok) == (True, False)
    assert work.start_time <= good.start_time <= good.end_time <= work.end_time
    assert (work.attributes["bdi.until"], work.attributes["bdi.reason"]) == (7, "Unreachable")
    assert (work.attributes["bdi.run"], work.attributes["bdi.tenant"]) == (agent.id, "north")
    assert "private" not in "".join(span.to_json() for span in spans)
    assert shown


def test_each_attempt_of_an_ask_is_a_span(exporter):
    doses = iter([9, 4])
    with Telemetry(exporter) as telemetry:
        start = telemetry.traced(bdi.loads(ADVISER).start)
        start(model=lambda *_, **__: json.dumps({"dose": [{"grams": next(doses)}]})).wait()
    assert outcomes(exporter) == [
        ("ask Advise", "gaps"),
        ("ask Advise", "sound"),
        ("intention Consult", "done"),
    ]
    _, ask, consult = exporter.get_finished_spans()
    assert ask.parent.span_id == consult.context.span_id
    assert ask.attributes["bdi.attempt"] == 2
    assert ask.attributes["gen_ai.usage.output_tokens"] > 0


def test_every_end_of_an_approval_closes_its_span(exporter):
    source = (DESK % ("1h", "")).replace("needs approval", "requires amount < 900 needs approval")
    with Telemetry(exporter) as telemetry:
        agent = telemetry.traced(bdi.loads(source).start)(actions={"refund": max})
        agent.step(sense=[("claim", order, 200) for order in "ABC"])
        agent.reject(1)
        agent.approve(2, ("B", 950))
        agent.step(at=3600, sense=[("claim", "D", 200)])
        agent.close()
    actions = [outcome for name, outcome in outcomes(exporter) if name == "action refund"]
    assert actions == ["rejected", "refused", "timeout", "cancelled"]


def test_spans_from_before_and_after_a_resume_fit_together(exporter, tmp_path):
    path, actions = tmp_path / "run.db", {"refund": lambda *_: None}
    with Telemetry(exporter) as telemetry:
        agent = telemetry.traced(desk().start)(path, actions=actions)
        agent.step(sense=[("claim", "A", 200)])
        agent.detach()
        bdi.approve(path, 1)
        telemetry.traced(bdi.resume)(path, actions=actions).detach()
    assert outcomes(exporter) == [("action refund", "done"), ("intention Refund", "done")]


@pytest.mark.parametrize(
    ("named", "provider", "model", "kind"),
    [
        ("anthropic:some-model", "anthropic", "some-model", "CLIENT"),
        ("bedrock:some.model:0", "aws.bedrock", "some.model:0", "CLIENT"),
        ("qwen3:8b", "openai", "qwen3:8b", "CLIENT"),
        ("function:advise", "function", "advise", "INTERNAL"),
    ],
)
@pytest.mark.parametrize("text", ['{"dose": [{"grams": 1}]}', None])
def test_an_ask_follows_the_genai_conventions(exporter, named, provider, model, kind, text):
    class Named(Model):
        def begin(self, *_):
            return Attempt(Answer(0, 0, text, model=named))

    with Telemetry(exporter) as telemetry:
        telemetry.traced(bdi.loads(ADVISER).start)(model=Named()).wait()
    ask = exporter.get_finished_spans()[0]
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "gen_ai.response.model": model if text else None,
        "error.type": None if text else "unavailable",
        "bdi.model": named,
    }
    assert {key: ask.attributes.get(key) for key in expected} == expected
    assert ask.kind.name == kind


@pytest.fixture
def collector():
    """Its address, the names that it has received, and a gate that it waits behind."""
    names, gate = [], threading.Event()

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            gate.wait()
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                names.extend(span.name for scope in resource.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1/traces", names, gate
        gate.set()
        server.shutdown()


@pytest.mark.parametrize("room", [backlog.MOST_WAITING, 1_000])
def test_a_stalled_collector_gets_every_span_or_the_loss_is_told(
    collector, monkeypatch, caplog, room
):
    endpoint, names, gate = collector
    monkeypatch.setattr(backlog, "MOST_WAITING", room)
    with Telemetry(OTLPSpanExporter(endpoint, timeout=60)) as telemetry:
        agent = telemetry.traced(scale().start)(actions={"weigh": len})
        agent.step(send=[("crates", "a")] * 4_000)
        gate.set()
    if room > 4_000:
        assert len(names) == 4_000 and not caplog.text
    else:
        assert f"{4_000 - len(names):,} spans did not reach" in caplog.text


def test_the_otel_flag_sends_spans_to_a_collector(collector, tmp_path, monkeypatch):
    endpoint, names, gate = collector
    gate.set()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint)
    program = shell.write("desk.bdi", DESK % ("1h", ""))
    result = shell.play(program, 'sense claim("A", 5)\nreply refund', "--otel", "--quiet")
    assert result.status == 0
    assert names == ["action refund", "intention Refund"]


@pytest.mark.parametrize(
    ("package", "flags", "extra"),
    [("opentelemetry", "--otel", "otel"), ("temporalio", "--temporal 127.0.0.1:1", "temporal")],
)
def test_a_missing_extra_says_what_to_install(tmp_path, package, flags, extra):
    code = f"import sys; sys.modules['{package}'] = None; from bdi.cli import main; main()"
    program = shell.write(tmp_path / "desk.bdi", DESK % ("1h", ""))
    command = [sys.executable, "-c", code, "run", program, "--no-journal", *flags.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert f'pip install ".[{extra}]"' in done.stderr
