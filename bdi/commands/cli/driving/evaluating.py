"""Runs the trials of an evaluation side by side, each with its own host, servers and journal."""

from __future__ import annotations

import hashlib
import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from bdi.commands.cli.driving.host_file import HostFile, load_host_apart
from bdi.commands.cli.driving.services import add_mcp_actions, chosen_model
from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import ServiceOptions
from bdi.commands.cli.terminal import warn
from bdi.hosts.agent import Program
from bdi.hosts.trials import TrialPlayer
from bdi.storage.events.entries import Entry
from bdi.storage.events.json_lines import format_json_line
from bdi.storage.events.reader import EventsFile
from bdi.tools.evaluation.report import CaseReport, Trial
from bdi.tools.testing.cases import Case, recipe_of

NO_MODEL = (
    "an evaluation needs a model: pass --model PROVIDER:NAME, or --model NAME --model-url URL, or "
    "define `model` in the --host file"
)


@dataclass
class LoadedCase:
    name: str
    digest: str
    entries: list[tuple[int, Entry]]
    seed: int
    host: Path | None


def load_case(case: Case, program: Program) -> LoadedCase:
    flags = recipe_of(case).flags
    events = EventsFile(case.path, program.unit, guess_log=False)
    events.check(warn)
    entries = list(events)
    text = "\n".join(format_json_line(entry) for _, entry in entries)
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    host = case.path.parent / flags["--host"] if "--host" in flags else None
    return LoadedCase(case.path.as_posix(), digest, entries, int(flags.get("--seed", 0)), host)


class Evaluation:
    """`folder` gets the journal of each trial that does not pass."""

    def __init__(
        self, program: Program, services: ServiceOptions, folder: Path, seconds: float
    ) -> None:
        self._program, self._services = program, services
        self._folder, self._seconds = folder, seconds
        self._stop = threading.Event()
        self._model = chosen_model(services, HostFile()) if services.model else None

    def run(self, cases: list[LoadedCase], trials: int, jobs: int) -> Iterator[CaseReport]:
        """Each case in order, as soon as its trials are over."""
        _ = self._program.compiled  # once, before the threads want it
        pool = ThreadPoolExecutor(jobs)
        try:
            futures = [
                [
                    pool.submit(self._trial, case, self._journal(number, case, trial))
                    for trial in range(1, trials + 1)
                ]
                for number, case in enumerate(cases, 1)
            ]
            for case, each in zip(cases, futures, strict=True):
                yield CaseReport(case.name, case.digest, [future.result() for future in each])
        finally:
            self._stop.set()
            pool.shutdown(cancel_futures=True)

    def _journal(self, number: int, case: LoadedCase, trial: int) -> Path:
        stem = re.sub(r"[^\w-]", "_", Path(case.name).stem)[:40]
        return self._folder / f"{number}-{stem}-{trial}.db"

    def _trial(self, case: LoadedCase, journal: Path) -> Trial:
        services = self._services
        if services.host is None and not services.mcp:
            services = replace(services, host=case.host)
        host = load_host_apart(services.host, self._program.unit)
        model = self._model or chosen_model(services, host)
        if model is None:
            raise UsageError(NO_MODEL)
        with ExitStack() as cleanup:
            add_mcp_actions(services, host, [self._program.unit], cleanup)
            self._folder.mkdir(parents=True, exist_ok=True)
            agent = self._program.start(
                journal,
                seed=case.seed,
                actions=host.blocking_actions(),
                model=model,
                on_output=host.on_output,
                durability="batch",
            )
            cleanup.callback(agent.detach)
            try:
                trial = TrialPlayer(agent, self._seconds, self._stop).play(case.name, case.entries)
            except Exception as error:
                raise host.blamed(error) from None
        if trial.outcome == "passed" or self._stop.is_set():
            for file in self._folder.glob(f"{journal.name}*"):
                file.unlink(missing_ok=True)
        else:
            trial.journal = str(journal)
        return trial
