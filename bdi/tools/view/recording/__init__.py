"""All that the page shows, gathered in one replay. The work and the size follow the changes.

A frame is the run as it stood after one cycle. Frame 0 is the run before its first.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from bdi.core import Observer, Run
from bdi.protocol.inputs import InputError
from bdi.protocol.record import Record
from bdi.protocol.records import BelieveRecord, ForgetRecord
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import Rebuild
from bdi.tools.view.document import PICK_A_PART
from bdi.tools.view.recording.facts import Facts
from bdi.tools.view.recording.goals import Intentions
from bdi.tools.view.recording.proofs import PROOFS, Proofs, ProofSource
from bdi.tools.view.recording.sources import file_shown, highlighted
from bdi.tools.view.recording.trace import Trace
from bdi.tools.view.recording.tracks import differences
from bdi.tools.view.recording.traffic import Traffic
from lang.loader import Checked

MAX_FRAMES = 2_000_000

MakeExplainer = Callable[[Run, Checked], ProofSource]
_Parts = tuple[Facts, Intentions, Traffic]


def record(
    journal: Journal,
    explainer: MakeExplainer,
    proofs: int = PROOFS,
    since: int | None = None,
    until: int | None = None,
) -> dict[str, Any]:
    """The steps whose inputs came from `since` to `until`, in microseconds; by default all."""
    rebuild = Rebuild(journal, step=None if since else 0, at=since - 1 if since else until)
    early, wanted = 0, journal.head.steps - rebuild.step
    if since or until is not None:
        times = [input.at for _, commit in journal.commits(rebuild.step) for input, _ in commit]
        early = sum(at < (since or 0) for at in times)
        wanted = sum(until is None or at <= until for at in times) - early
        if wanted <= 0:
            raise InputError(f"{journal.path}: no step lies between those times")
    _check_length(wanted)
    steps = rebuild.steps(at=until)
    deque(islice(steps, early), maxlen=0)
    recorder = PageRecorder(journal, rebuild, explainer, proofs, wanted)
    for _, records in steps:
        recorder.after_step(records)
    return recorder.result()


def _check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"a page holds at most {MAX_FRAMES:,} cycles; {PICK_A_PART}")


class PageRecorder(Observer):
    def __init__(
        self, journal: Journal, rebuild: Rebuild, explainer: MakeExplainer, proofs: int, steps: int
    ) -> None:
        self._journal, self._run = journal, rebuild.run
        run = rebuild.run
        self._times: list[int] = []
        self._cycles: list[int] = []
        self._steps: list[int] = []
        self._seen = 0  # of this step's records
        self._proofs = Proofs(run, explainer(run, journal.checked), proofs, steps)
        self._trace = Trace(run, self._proofs)
        self._agents: dict[str, _Parts] = {}
        self._former: list[tuple[str, _Parts]] = []  # members that an upgrade has removed
        self._sources: dict[str, str] = {}
        self.program_changed()
        self._frame((), afresh=True)
        run.add_observer(self)

    def program_changed(self) -> None:
        run, frame, before = self._run, len(self._times), self._agents
        self._agents, self._new_program = {}, True
        for member in run.members.values():
            if parts := before.pop(member.label, None):
                for part in parts:
                    part.follow(member, frame)
            else:
                parts = (
                    Facts(run, member, self._proofs),
                    Intentions(run, member),
                    Traffic(run, member),
                )
                run.add_observer(parts[0], member.label)
                run.add_observer(parts[1], member.label)
            self._agents[member.label] = parts
        for label, parts in before.items():
            run.remove_observer(parts[0])
            run.remove_observer(parts[1])
            for part in parts:
                part.close(frame)
            self._former.append((label, parts))
        self._trace.follow(run)
        sources = (run.upgraded or self._journal).checked.sources
        self._sources |= {file_shown(run, name): text for name, text in sources.items()}

    def cycle_ended(self) -> None:
        records = self._run.records
        self._frame(records[self._seen :])
        self._seen = len(records)

    def after_step(self, records: list[Record]) -> None:
        """The end, a reset, a rating and the mere passing of time come outside any cycle."""
        rest, self._seen = records[self._seen :], 0
        if rest or self._run.now > self._times[-1]:
            self._frame(rest, afresh=any(record.kind == "reset" for record in rest))

    def _frame(self, records: Sequence[Record], afresh: bool = False) -> None:
        run, frame = self._run, len(self._times)
        afresh, self._new_program = afresh or self._new_program, False
        _check_length(frame)
        self._times.append(run.now)
        self._cycles.append(run.cycle)
        self._steps.append(run.steps)
        for record in records:
            self._trace.add(record, frame)
            if record.agent in self._agents:
                facts, intentions, traffic = self._agents[record.agent]
                if isinstance(record, (BelieveRecord, ForgetRecord)):
                    if not afresh:  # then all is looked at, and this may be another program's
                        facts.touch(record.belief, record.args)
                else:
                    intentions.note(record)
                    traffic.note(record)
        for parts in self._agents.values():
            for part in parts:
                if afresh:
                    part.touch_all()
                part.update(frame)

    def result(self) -> dict[str, Any]:
        run, journal = self._run, self._journal
        header = journal.header
        return {
            "run": {
                "name": run.compiled.unit.name,
                "journal": Path(journal.path).name.encode(errors="replace").decode(),
                "id": header.run_id,
                "created": header.created,
                "status": run.status,
                "ending": run.ending,
                "steps": run.steps - self._steps[0],
                "of": journal.head.steps,
            },
            "frames": {
                "micros": differences(self._times),
                "cycle": differences(self._cycles),
                "step": differences(self._steps),
            },
            "agents": [
                {"name": name} | facts.result() | intentions.result() | traffic.result()
                for name, (facts, intentions, traffic) in (*self._agents.items(), *self._former)
            ],
            "trace": self._trace.result(),
            "exchanges": self._trace.exchanges,
            "proofs": self._proofs.kept,
            "sources": {name: highlighted(text) for name, text in self._sources.items()},
        }
