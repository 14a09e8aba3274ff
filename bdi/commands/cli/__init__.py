"""The `bdi` command. Command `x` is the function `x` of module `x`, imported only to be run."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from keyword import iskeyword
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from bdi.commands.cli import terminal
from bdi.commands.cli.errors import Status, UsageError, report
from bdi.commands.cli.repeats import Command

if TYPE_CHECKING:
    from bdi.hosts.serving.backend import HttpServer

COMMANDS = {
    "Write": {
        "new": "Make a small working agent, with a test and a host.",
        "check": "Report every error and warning in programs.",
        "fmt": "Lay programs out, in either spelling.",
        "test": "Run the events files that have `expect` lines.",
        "eval": "Run such files many times against a real model.",
        "prove": "Prove an agent free of deadlock, or find a counterexample.",
        "graph": "Draw goals, plans, beliefs and rules.",
        "import": "Print declarations for an MCP server's or a Python file's tools.",
        "lsp": "Serve an editor.",
    },
    "Run": {
        "run": "Run an agent or a system.",
        "chat": "Talk to a conversation in the terminal.",
        "guard": "Put a policy in front of an MCP server.",
        "resume": "Go on with a run where it stopped.",
        "io": "Show the live values of devices, with no agent.",
        "serve": "Hold many runs behind HTTP, with a console.",
        "token": "Make, list or revoke the tokens of a server.",
        "worker": "Serve runs on a Temporal cluster.",
    },
    "Steer": {
        "status": "Show where a run stands and what it waits for.",
        "approve": "Approve a pending call.",
        "reject": "Reject a pending call.",
        "tell": "Give a run a belief, as a named person.",
        "send": "Send a value to an input of a run.",
        "pause": "Suspend every plan of a run, and go safe.",
        "unpause": "Let a paused run go on.",
        "upgrade": "Change the program of a run, and keep its state.",
        "cancel": "End a run in order.",
        "feedback": "Rate a run.",
    },
    "Look back": {
        "replay": "Run a journal again, and name the first difference.",
        "audit": "List the calls in transcripts that a policy would have refused.",
        "why": "Explain a fact or a goal.",
        "view": "Write a run as one web page.",
        "export": "Write out a run's feedback, model exchanges or inputs.",
        "compact": "Drop a journal's old steps.",
    },
}
_HELP: dict[str, Any] = {"help_option_names": ["-h", "--help"]}
# So that a rating or a value can be -1.
_SETTINGS = {name: {"ignore_unknown_options": True} for name in ("feedback", "send")}


Elsewhere = Mapping[str, Callable[[], Callable[..., None]]]


def main(elsewhere: Elsewhere, http: Callable[[], HttpServer]) -> NoReturn:
    """`elsewhere` loads each command that is not a module of this package.

    `http` loads the HTTP server. A command finds that function as its context's `obj`.
    """
    terminal.prepare()
    _show_warnings()
    try:
        status = _dispatch(sys.argv[1:], elsewhere, http)
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        status = report(error)
    sys.exit(status)


def _show_warnings() -> None:
    """Each is one line, said once. What may be wrong with a journal is said under any filter."""
    once = cache(terminal.warn)
    warnings.showwarning = lambda message, *rest, **named: once(f"warning: {message}")
    warnings.filterwarnings("always", module=r"bdi\.storage\.journal\.")


def _dispatch(arguments: list[str], elsewhere: Elsewhere, http: Callable[[], HttpServer]) -> int:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, context_settings=_HELP)
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    name = arguments[0] if arguments else ""
    if any(name in group for group in COMMANDS.values()):
        if name in elsewhere:
            command = elsewhere[name]()
        else:
            spelled = f"{name}_" if iskeyword(name) else name
            command = getattr(import_module(f"bdi.commands.cli.{spelled}"), spelled)
        app.command(name, cls=Command, context_settings=_HELP | _SETTINGS.get(name, {}))(command)
        program, arguments = f"bdi {name}", arguments[1:]
    else:
        _add_overview(app)
        program, arguments = "bdi", arguments or ["--help"]
    if name == "why":  # a line of the trace such as `-level(3)` is a question, not an option
        arguments = [re.sub(r"^-(?=[^\W\d]\w|\w\()", " -", word) for word in arguments]
    if name in ("run", "resume") and "--console" in arguments:  # typer has no optional values
        place = arguments.index("--console") + 1
        if not re.fullmatch(r"-?\d+", "".join(arguments[place : place + 1])):
            arguments.insert(place, "8000")
    try:
        status = app(args=arguments, prog_name=program, standalone_mode=False, obj=http)
    except typer.TyperException as error:
        message = error.format_message()
        raise UsageError(f"{message}\nSee `{program} --help`.") from None
    except SystemExit as leaving:
        if isinstance(leaving.__context__, BrokenPipeError):  # typer's own answer to one
            raise leaving.__context__ from None
        raise
    return status if isinstance(status, int) else Status.FINE


def _add_overview(app: typer.Typer) -> None:
    """List every command without importing it."""
    app.callback(invoke_without_command=True)(_overview)
    for panel, commands in COMMANDS.items():
        for name, summary in commands.items():
            app.command(name, help=summary, rich_help_panel=panel)(_misplaced)


def _misplaced() -> None:
    raise UsageError("the command comes first, as in `bdi run FILE`")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        from bdi.core import COMPILED

        terminal.say(f"bdi {version('bdi-runtime')}" + (" compiled" if COMPILED else ""))
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Write, run and steer agents that can be trusted with a process."""
