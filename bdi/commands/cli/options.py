"""Options that several commands share, in groups that a command takes as one parameter."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter in its place, and gather them again."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        group: Any = parameter.annotation
        if is_dataclass(group) and isinstance(group, type):
            fields = inspect.signature(group, eval_str=True).parameters
            groups[name] = group, list(fields)
            parameters += fields.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def gather(**given: Any) -> None:
        for name, (group, fields) in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields})
        command(**given)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    gather.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gather


def _in(panel: str) -> Callable[..., Any]:
    def option(metavar: str | None, text: str, *names: str, **settings: Any) -> Any:
        return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **settings)

    return option


_inputs, _hosting, _models = _in("Inputs"), _in("Hosting"), _in("Models")
_logs, _trace, _limits = _in("Plant logs (CSV)"), _in("Trace"), _in("Limits")

_cluster = _in("Temporal")

MCP_SECONDS = 30.0
McpTimeout = Annotated[
    float,
    _hosting("SECONDS", "For an MCP server's start, and a call with no `timeout`.", min=0.001),
]

RunName = Annotated[
    Path, Argument(metavar="JOURNAL", help="The run's journal; with --temporal, its name.")
]
JournalPath = Annotated[Path, Argument(metavar="JOURNAL", help="The run's journal.")]
Store = Annotated[
    str, Option(metavar="DIR|URL", envvar="BDI_STORE", help="A folder, or a postgresql:// address.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
Who = Annotated[
    str,
    Option(
        "--who",
        "--as",
        "--by",
        "--from",
        "--user",
        metavar="NAME",
        help="Who says so; your login by default.",
    ),
]


@dataclass
class InputOptions:
    events: Annotated[
        Path | None,
        _inputs("FILE", "Events, JSON Lines or CSV, on a virtual clock; - reads a pipe."),
    ] = None
    format: Annotated[
        Literal["events", "jsonl", "csv"] | None,
        _inputs(None, "What --events holds, if it cannot be told.", "--format"),
    ] = None
    real_time: Annotated[bool, _inputs(None, "Take --events on the real clock.", "--real-time")] = (
        False
    )
    ack: Annotated[
        bool, _inputs(None, "Print a `ready` line after each line of a pipe.", "--ack")
    ] = False
    wait: Annotated[
        bool, _inputs(None, "On the real clock, stay up for people until cancelled.", "--wait")
    ] = False
    io: Annotated[
        Path | None, _inputs("FILE.toml", "Read and write Modbus, OPC UA and MQTT devices.", "--io")
    ] = None
    shadow: Annotated[
        bool, _inputs(None, "With --io: read, decide and journal, but write nothing.", "--shadow")
    ] = False
    interactive: Annotated[
        bool,
        _inputs(None, "Type event lines, ask why, step a cycle at a time.", "--interactive", "-i"),
    ] = False


@dataclass
class LogFlags:
    """The fields of `bdi.storage.events.csv.LogOptions`."""

    map: Annotated[
        list[str] | None, _logs("COLUMN=BELIEF", "Read a column as a belief; repeatable.", "--map")
    ] = None
    time_column: Annotated[str | None, _logs("COLUMN", "The column that holds the time.")] = None
    date_format: Annotated[str | None, _logs("FORMAT", "dmy, mdy or a strptime format.")] = None
    time_unit: Annotated[str | None, _logs("UNIT", "What the time counts: min, 10ms.")] = None
    am_pm: Annotated[str | None, _logs("AM,PM", "The log's words for AM and PM.")] = None
    timezone: Annotated[str | None, _logs("ZONE", "The dates' zone, as in Europe/Berlin.")] = None
    decimal: Annotated[str | None, _logs("MARK", "The decimal mark.")] = None
    separator: Annotated[str | None, _logs("MARK", "What stands between cells.")] = None
    encoding: Annotated[str | None, _logs("NAME", "The file's encoding.")] = None
    layout: Annotated[str | None, _logs("wide|long", "A column, or a row, per reading.")] = None
    row_names: Annotated[
        bool, _logs(None, "Rows start with a cell that has no header.", "--row-names")
    ] = False
    sort: Annotated[bool, _logs(None, "Put the rows in order of time.", "--sort")] = False
    source: Annotated[str | None, _logs("KIND:NAME", "The readings' source.", "--source")] = None


@dataclass
class ServiceOptions:
    """What serves a run's effects, whether in a local host or on a worker."""

    host: Annotated[
        Path | None, _hosting("FILE.py", "Python with the actions, and perhaps main(agent).")
    ] = None
    mcp: Annotated[
        list[str] | None, _hosting("COMMAND|URL", "An MCP server with the actions; repeatable.")
    ] = None
    mcp_timeout: McpTimeout = MCP_SECONDS
    otel: Annotated[
        bool, _hosting(None, "Send OpenTelemetry spans, as the OTEL_* variables say.", "--otel")
    ] = False
    model: Annotated[str | None, _models("NAME", "provider:name, or a name at --model-url.")] = None
    model_url: Annotated[str | None, _models("URL", "An OpenAI-compatible server.")] = None
    model_timeout: Annotated[
        float | None, _models("SECONDS", "The deadline of one try.", min=0.001)
    ] = None
    answers: Annotated[
        Path | None, _models("JOURNAL", "Reuse the model's answers from an earlier run.")
    ] = None
    memory: Annotated[Path | None, _models("FILE", "Long-term memory, for `recall`.")] = None


@dataclass
class HostOptions(ServiceOptions):
    durability: Annotated[
        Literal["step", "batch"],
        _hosting(None, "batch is faster, and a crash can lose its last steps."),
    ] = "step"
    keep_steps: Annotated[
        int | None, _hosting("N", "Compact the journal as it goes, to about N steps.", min=0)
    ] = None
    credit: Annotated[
        Path | None, _hosting("FILE", "Load learned credit from this file, and save it there.")
    ] = None
    on_signal: Annotated[
        Literal["end", "pause"] | None,
        _hosting(None, "What SIGTERM does: end the run, or pause it for a resume (as with --io)."),
    ] = None


_console = _in("Console")


@dataclass
class ConsoleOptions:
    console: Annotated[
        int | None,
        _console(
            "[PORT]", "Serve the run's page and routes; on 8000 by default.", min=0, max=65_535
        ),
    ] = None
    bind: Annotated[str | None, _console("ADDRESS", "Where to listen, if not on loopback.")] = None
    origin: Annotated[
        list[str] | None, _console("URL", "The console's address behind a proxy; repeatable.")
    ] = None
    store: Annotated[
        str | None, _console("DIR|URL", "Take the tokens of this store.", envvar="BDI_STORE")
    ] = None


@dataclass
class TraceOptions:
    json: Annotated[bool, _trace(None, "Print JSON, one object a line.", "--json")] = False
    hide: Annotated[
        list[str] | None, _trace("KINDS", "Leave out these kinds of record, or `readings`.")
    ] = None
    only: Annotated[list[str] | None, _trace("KINDS", "Print only these kinds of record.")] = None
    full: Annotated[bool, _trace(None, "Never fold long runs of readings.", "--full")] = False
    quiet: Annotated[bool, _trace(None, "Print no trace.", "--quiet", "-q")] = False
    progress: Annotated[
        bool | None,
        _trace(None, "Report on a long run; by default on a terminal.", "--progress/--no-progress"),
    ] = None


@dataclass
class LimitOptions:
    max_cycles: Annotated[int | None, _limits("N", "Cycles at one instant.", min=1)] = None
    max_queue: Annotated[int | None, _limits("N", "Messages waiting on an input.", min=1)] = None
    max_derivations: Annotated[int | None, _limits("N", "Facts that laws derive.", min=1)] = None


def _setting(metavar: str | None, text: str, variable: str, *names: str) -> Any:
    return _cluster(metavar, text, *names, envvar=f"TEMPORAL_{variable}")


@dataclass
class ClusterOptions:
    """The address, and the other arguments of `bdi.temporal.connect`."""

    temporal: Annotated[
        str | None, _cluster("ADDRESS", "The run is on the Temporal server at HOST:PORT.")
    ] = None
    namespace: Annotated[str, _setting("NAME", "The namespace.", "NAMESPACE")] = "default"
    task_queue: Annotated[str, _setting("NAME", "The workers' task queue.", "TASK_QUEUE")] = "bdi"
    api_key: Annotated[
        str | None, _setting("KEY", "Better set in the environment. It turns TLS on.", "API_KEY")
    ] = None
    tls: Annotated[bool | None, _setting(None, "Use TLS.", "TLS", "--tls/--no-tls")] = None
    tls_ca: Annotated[
        str | None, _setting("FILE", "The server's authority.", "TLS_SERVER_CA_CERT_PATH")
    ] = None
    tls_cert: Annotated[
        str | None, _setting("FILE", "A client certificate.", "TLS_CLIENT_CERT_PATH")
    ] = None
    tls_key: Annotated[str | None, _setting("FILE", "Its key.", "TLS_CLIENT_KEY_PATH")] = None
    tls_server_name: Annotated[
        str | None, _setting("NAME", "The name in the server's certificate.", "TLS_SERVER_NAME")
    ] = None


@dataclass
class FleetRunOptions:
    name: Annotated[
        str | None, _cluster("NAME", "The run's name there; by default its id.", "--name", "--id")
    ] = None
    detach: Annotated[
        bool, _cluster(None, "Print the run's name, and leave it going.", "--detach")
    ] = False
    failover: Annotated[
        float | None,
        _cluster("SECONDS", "When a silent worker counts as lost; 30 by default.", min=3, max=120),
    ] = None
