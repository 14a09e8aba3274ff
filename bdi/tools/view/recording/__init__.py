"""All that the page shows, gathered in one replay. The work and the size follow the changes.

A frame is the run as it stood after one cycle. Frame 0 is the run before its first.

A recording comes in parts, each with what has changed since the one before. A saved page holds a
single part. The console is sent one after another, and the recorder keeps none that it has given.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from bdi.core import Observer, Run
from bdi.protocol.inputs import InputError
from bdi.protocol.record import Record
from bdi.protocol.records import BadRecord, BelieveRecord, ForgetRecord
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
from lang.values import show_term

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
    return recorder.take()


def _check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"a page holds at most {MAX_FRAMES:,} cycles; {PICK_A_PART}")


class PageRecorder(Observer):
    def __init__(
        self, journal: Journal, rebuild: Rebuild, explainer: MakeExplainer, proofs: int, steps: int
    ) -> None:
        self._journal, self._rebuild, self._run = journal, rebuild, rebuild.run
        run = rebuild.run
        self._times: list[int] = []
        self._cycles: list[int] = []
        self._steps: list[int] = []
        self._frames = 0  # also those that have been taken
        self._now, self._first_step = run.now, run.steps
        self._seen = 0  # of this step's records
        self._proofs = Proofs(run, explainer(run, journal.checked), proofs, steps)
        self._trace = Trace(run, self._proofs)
        self._agents: dict[str, _Parts] = {}
        self._former: list[tuple[str, _Parts]] = []  # members that an upgrade has removed
        self._sources: dict[str, str] = {}
        self.program_changed()
        self._frame((), afresh=True)
        self._standing = self._prove_goals()
        run.add_observer(self)

    def _prove_goals(self) -> list[dict[str, Any]]:
        """Those from before frame 0, whose commands the trace does not have."""
        proofs, standing = self._proofs, []
        for member in self._run.members.values():
            for goal in member.goals():
                explain = partial(proofs.explainer.goal, goal.name, goal.args, member.label)
                proof = proofs.keep(proofs.offer(member, ("goal", member.label), explain))
                about = {"agent": member.label, "goal": show_term(goal.name, goal.args)}
                standing.append(about | {"plan": goal.plan and goal.plan.id, "proof": proof})
        return standing

    def program_changed(self) -> None:
        run, frame, before = self._run, self._frames, self._agents
        self._agents, self._new_program, self._declares = {}, True, True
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
        if rest or self._run.now > self._now:
            self._frame(rest, afresh=any(record.kind == "reset" for record in rest))

    def _frame(self, records: Sequence[Record], afresh: bool = False) -> None:
        run, frame = self._run, self._frames
        self._frames, self._now = frame + 1, run.now
        afresh, self._new_program = afresh or self._new_program, False
        _check_length(len(self._times))
        self._times.append(run.now)
        self._cycles.append(run.cycle)
        self._steps.append(run.steps)
        for record in records:
            self._trace.add(record, frame)
            if record.agent in self._agents:
                facts, intentions, traffic = self._agents[record.agent]
                if isinstance(record, (BelieveRecord, ForgetRecord, BadRecord)):
                    if not afresh:  # then all is looked at, and this may be another program's
                        facts.note(record)
                else:
                    intentions.note(record)
                    traffic.note(record)
        for parts in self._agents.values():
            for part in parts:
                if afresh:
                    part.touch_all()
                part.update(frame)

    def take(self) -> dict[str, Any]:
        """The next part. Call it between steps."""
        run, journal, first = self._run, self._rebuild.journal, self._declares
        part = {
            "run": {
                "name": run.compiled.unit.name,
                "journal": Path(journal.path).name.encode(errors="replace").decode(),
                "id": journal.header.run_id,
                "created": journal.header.created,
                "status": run.status,
                "ending": run.ending,
                "steps": run.steps - self._first_step,
                "of": journal.head.steps,
            },
            "frames": {
                "micros": differences(self._times),
                "cycle": differences(self._cycles),
                "step": differences(self._steps),
            },
            "agents": [
                {"name": name} | facts.take(first) | intentions.take(first) | traffic.take(first)
                for name, (facts, intentions, traffic) in (*self._agents.items(), *self._former)
            ],
            **self._trace.take(),
            "standing": self._standing,
            "proofs": self._proofs.take(),
            "sources": {name: highlighted(text) for name, text in self._sources.items()},
        }
        self._times, self._cycles, self._steps, self._standing, self._former = [], [], [], [], []
        self._sources, self._declares = {}, False
        return part
