"""`bdi eval`."""

from __future__ import annotations

import sys
import time
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from textwrap import indent
from typing import Annotated

import msgspec
import typer

from bdi.commands.cli.driving.evaluating import Evaluation, LoadedCase, load_case
from bdi.commands.cli.errors import Status, UsageError
from bdi.commands.cli.options import MCP_SECONDS, McpTimeout, ServiceOptions
from bdi.commands.cli.places import new_journal
from bdi.commands.cli.saving import refuse_journal, save
from bdi.commands.cli.terminal import counted, one_line, say, say_json, warn
from bdi.hosts.agent import Program
from bdi.hosts.program import load
from bdi.tools.evaluation import report as reports
from bdi.tools.evaluation.report import CaseReport, Comparison, EvalReport
from bdi.tools.testing.cases import find_cases

_REASON_LENGTH = 200


def eval(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The program.")],
    cases: Annotated[
        list[Path],
        typer.Argument(metavar="CASES...", help="Events files with `expect` lines, or folders."),
    ],
    *,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="provider:name, or a name at --model-url.")
    ] = None,
    model_url: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server.")
    ] = None,
    model_timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The deadline of one try.", min=0.001)
    ] = None,
    trials: Annotated[
        int, typer.Option(metavar="K", help="Runs of each case.", min=1, max=reports.MAX_TRIALS)
    ] = 4,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="REPORT.json", help="Exit 1 on a drop from it that is beyond chance."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            "--report", "--output", "-o", metavar="FILE", help="Else it goes under .bdi/."
        ),
    ] = None,
    jobs: Annotated[int, typer.Option(metavar="N", help="Trials at once.", min=1, max=256)] = 8,
    trial_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="When a trial is given up.", min=0.001)
    ] = 600,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which agent, system or member of one.")
    ] = None,
    host: Annotated[
        Path | None, typer.Option(metavar="FILE.py", help="The actions; loaded for each trial.")
    ] = None,
    mcp: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMAND|URL", help="An MCP server with the actions; repeatable."),
    ] = None,
    mcp_timeout: McpTimeout = MCP_SECONDS,
    json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Run each case K times against a model, and report how reliably it passes."""
    program = load(file, agent)
    for warning in program.warnings:
        warn(warning.render())
    loaded = _load_cases(cases, program)
    earlier = None if baseline is None else reports.load_report(baseline)
    if earlier is not None and not reports.paired(earlier, loaded):
        raise UsageError(f"{baseline}: error: it has none of these cases")
    if report is not None:
        _check_place(report)
    services = ServiceOptions(
        host, mcp, mcp_timeout, model=model, model_url=model_url, model_timeout=model_timeout
    )
    folder = new_journal(f"eval-{program.unit.name}").with_suffix("")
    evaluation = Evaluation(program, services, folder, trial_timeout)

    began, done, out = time.monotonic(), [], sys.stdout
    with redirect_stdout(sys.stderr):  # a host's prints are no part of the report
        for case in evaluation.run(loaded, trials, jobs):
            done.append(case)
            if not json:
                print(*map(one_line, _case_lines(case)), sep="\n", file=out, flush=True)
    seconds = round(time.monotonic() - began, 3)
    every = [trial for case in done for trial in case.trials]
    if all(trial.outcome == "unavailable" for trial in every):
        raise UsageError(f"the model was unavailable in every trial: {every[0].because}")
    made = reports.summarise(str(file), model or "the host's model", done, seconds)
    made.baseline = None if earlier is None else reports.compare(earlier, done)
    if not made.spent.attempts:
        warn("warning: no case made the agent ask the model")
    if json:
        say_json(msgspec.to_builtins(made))
    else:
        say("\n".join(map(one_line, _summary(made))))
    report = report or folder / "report.json"
    save(report, reports.encode_report(made))
    (warn if json else say)(f"report: {report}")
    if not any(folder.iterdir()):
        folder.rmdir()
    if made.baseline is not None and made.baseline.dropped:
        raise typer.Exit(Status.FAULT)


def _load_cases(paths: list[Path], program: Program) -> list[LoadedCase]:
    loaded = []
    for case in find_cases(paths):
        if not case.expects:
            raise UsageError(f"{case.path}: error: a case needs an `expect` line")
        if case.skipped:
            warn(f"{case.path}: skipped: {case.skipped}")
        else:
            loaded.append(load_case(case, program))
    if not loaded:
        places = ", ".join(map(str, paths))
        raise UsageError(f"no case in {places}: a case is an .events file with an `expect` line")
    return loaded


def _check_place(report: Path) -> None:
    """Before the model is paid."""
    refuse_journal(report)
    if report.suffix.lower() in (".bdi", ".events", ".py") or report.is_dir():
        raise UsageError(f"{report} is no place for a report; name a .json file")
    if not report.parent.is_dir():
        raise UsageError(f"{report}: error: there is no folder {report.parent}")


def _case_lines(case: CaseReport) -> list[str]:
    """With one trial's reason for each way of not passing."""
    lines = [f"{case.score.passed}/{case.score.trials}  {case.name}"]
    for outcome, count in Counter(trial.outcome for trial in case.trials).items():
        if outcome != "passed":
            first = next(trial for trial in case.trials if trial.outcome == outcome)
            lines.append(f"     {count} {outcome}, as in {first.journal}")
            lines += map(_short, indent(first.because, " " * 7).split("\n"))
    return lines


def _short(text: str) -> str:
    return text if len(text) <= _REASON_LENGTH else text[: _REASON_LENGTH - 1] + "…"


def _summary(report: EvalReport) -> list[str]:
    spent = report.spent
    lines = ["", f"{counted(len(report.cases), 'case')}, {counted(report.trials, 'trial')} each"]
    lines += [
        f"pass^{each.k}  {each.value:.2f}  (95%: {each.low:.2f} to {each.high:.2f})"
        for each in report.passes
    ]
    lines += [
        f"{counted(spent.attempts, 'attempt')}, {counted(spent.calls, 'call')}",
        f"tokens: {spent.tokens_in:,} in, {spent.tokens_out:,} out; cost: {spent.cost:.4f}",
        f"time: {report.seconds:.1f} s; the model's answers took {spent.model_seconds:.1f} s",
        "refusals by rule:" + ("" if report.refusals else " none"),
    ]
    for each in report.refusals:
        place = f" ({each.place})" if each.place else ""
        lines.append(_short(f"{each.count:5}  {each.rule}{place}: {each.reason}"))
    return lines + ([] if report.baseline is None else _against(report.baseline))


def _against(baseline: Comparison) -> list[str]:
    verdict = "a drop beyond chance" if baseline.dropped else "no drop beyond chance"
    lines = [f"against the baseline: {verdict} (p = {baseline.p:.2g})"]
    for each in baseline.cases:
        before, after = each.before, each.after
        if before.passed * after.trials != after.passed * before.trials:
            change = f"{before.passed}/{before.trials} -> {after.passed}/{after.trials}"
            lines.append(f"  {change}  {each.name}")
    lines += [f"  edited since: {name}" for name in baseline.edited]
    lines += [f"  not in the baseline: {name}" for name in baseline.new]
    lines += [f"  not run now: {name}" for name in baseline.missing]
    if not reports.is_beyond_chance(baseline.least_p):
        lines.append("  the baseline has too few passes, or this run too few trials, to show one")
    return lines
