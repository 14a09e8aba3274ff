"""One search of the states, and what it shows about each property."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from bdi.core import Limits
from bdi.core.deliberation.table import Goal
from bdi.protocol.records import EndingRecord, FailRecord, NeverRecord, ReleaseRecord
from bdi.storage.events.times import format_time
from bdi.tools.prove import waits
from bdi.tools.prove.counterexamples import Rehearsal, Trial
from bdi.tools.prove.machine import (
    LIMIT,
    LONG,
    LOOP,
    MAX_CYCLES,
    MAYBE_LOOP,
    Bounded,
    Machine,
    Violation,
)
from bdi.tools.prove.report import Counterexample, Finding, Property
from bdi.tools.prove.world import Bounds
from lang.ir.logic import Const
from lang.values import show_term
from plans.proving import obligations
from plans.proving.explorer import WITNESSES, Edge, Explorer, Vertex, path_to
from plans.proving.system import Elapse, Fresh

CERTAIN_LOOP = Limits(cycles_per_instant=2_000)  # enough to confirm a loop whose state repeats
BRIEF = Limits(cycles_per_instant=MAX_CYCLES)
SETTLING_WAITS = 20
NOT_CONFIRMED = "a fault may lie on a path through unknown data, but no real run was found for it"


class Search:
    def __init__(self, machine: Machine, bounds: Bounds, timed: bool, real: Rehearsal) -> None:
        self.machine = machine
        self.explorer = Explorer(Bounded(machine, bounds), timed)
        self._real = real
        self._tried: set[object] = set()
        self._judged_at = -1
        self._stuck_in: dict[tuple[int, int], list[object]] = {}
        self._lost: obligations.Pending = {}
        self._doubtful: obligations.Pending | None = None

    def judge(self, wanted: Property) -> Finding | None:
        """None while the search has more to explore and nothing to show."""
        if self._judged_at != len(self.explorer.nodes):
            self._judged_at = len(self.explorer.nodes)
            self.explorer.nodes.sort(key=lambda node: node.cost)
            self._lost, self._doubtful = obligations.lost(self.explorer), None
        if example := next(self._counterexamples(wanted), None):
            return Finding(wanted, "refuted", " ".join(example.story), example)
        if not self.explorer.complete:
            return None
        if doubt := self.machine.oracle.doubt or self._doubt(wanted):
            return Finding(wanted, "unknown", doubt)
        count = len(self.explorer.nodes)
        return Finding(wanted, "proved", f"by a search of {count:,} state{'s' * (count > 1)}")

    def _doubt(self, wanted: Property) -> str | None:
        faults = self.explorer.faults
        if LONG in faults:
            return "a plan works for too many cycles at one instant to be followed"
        if LIMIT in faults:
            return "a step passes a limit of the search, on derivations or on nesting"
        if wanted.kind in ("never", "cycling"):
            suspects = [*self._faults_of(wanted), *[MAYBE_LOOP] * (wanted.kind == "cycling")]
            return NOT_CONFIRMED if any(fault in faults for fault in suspects) else None
        if self._doubtful is None:
            self._doubtful = obligations.doubtful(self.explorer)
        if wanted.kind == "deadlock":
            return NOT_CONFIRMED if next(self._deadlocks(self._doubtful), None) else None
        for _, (_, name, args) in self._unreachable(self._doubtful):
            return f"whether {show_term(name, args)} can be reached depends on data left unknown"
        return None

    @staticmethod
    def _faults_of(wanted: Property) -> list[Violation]:
        return (
            [Violation("never", wanted.agent, wanted.number)]
            if wanted.kind == "never"
            else [LOOP, LIMIT]
        )

    def _counterexamples(self, wanted: Property) -> Iterator[Counterexample]:
        if wanted.kind in ("never", "cycling"):
            for fault in self._faults_of(wanted):
                # The runs that confirm cycling are long, so few are tried.
                tries = WITNESSES if wanted.kind == "never" else 1 + (fault == LOOP)
                for node, edge in self.explorer.faults.get(fault, [])[:tries]:
                    path = [*path_to(node), edge]
                    limits = BRIEF if wanted.kind == "never" else Limits()
                    limits = CERTAIN_LOOP if fault == LOOP and _is_certain(path) else limits
                    if trial := self._trial((wanted, node, edge.move), path, limits):
                        yield from self._told_fault(wanted, trial)
        elif self.machine.oracle.doubt is None:  # else a way out may lie among values not tried
            yield from self._dead_ends(wanted)

    def _trial(self, key: object, path: Sequence[Edge], limits: Limits) -> Trial | None:
        if key in self._tried:
            return None
        self._tried.add(key)
        return self._real.of(path, self.machine.abstraction, limits)

    def _told_fault(self, wanted: Property, trial: Trial) -> Iterator[Counterexample]:
        if wanted.kind == "cycling":
            for record in trial.records(EndingRecord):
                if record.because.startswith("limit passed") or " cycles is" in record.because:
                    reason = (
                        record.because.rpartition("; ")[2] if "instant" in record.because else ""
                    )
                    what = f"the agent cycles without end: {reason}" if reason else record.because
                    yield Counterexample(
                        trial.lines, (f"At {format_time(record.micros)} {what}.",), None
                    )
            return
        interpreter = next(
            interpreter
            for interpreter in trial.run.internals.members.by_name.values()
            if interpreter.label == wanted.agent
        )
        because = interpreter.agent.nevers[wanted.number].because
        for broken in trial.records(NeverRecord):
            same = not isinstance(because, Const) or because.value == broken.because
            if same and broken.agent == wanted.agent:
                story = f"At {format_time(broken.micros)} it is broken: {broken.because}"
                yield Counterexample(trial.lines, (story,), wanted.span)

    # Obligations that cannot be met

    def _dead_ends(self, wanted: Property) -> Iterator[Counterexample]:
        """The real run is sure to stand in the node only if no guess was made on the way."""
        if wanted.kind == "deadlock":
            stuck = (node for node in self._deadlocks(self._lost) if _is_certain(path_to(node)))
            for node in islice(stuck, WITNESSES):
                for path, keys in self._until_all_are_stuck(node):
                    if trial := self._trial((wanted, node, len(path)), path, BRIEF):
                        yield from _told_deadlock(trial, keys)
            return
        lost = ((n, k) for n, k in self._unreachable(self._lost) if _is_certain(path_to(n)))
        for node, (label, name, args) in islice(lost, WITNESSES):
            if trial := self._trial((wanted, node), path_to(node), BRIEF):
                interpreter = next(
                    interpreter
                    for interpreter in trial.run.internals.members.by_name.values()
                    if interpreter.label == label
                )
                goal = interpreter.goals.kinds[name].goals.get(args)
                if goal is not None and goal.adopted and trial.run.ending is None:
                    yield _told_goal(trial, goal, interpreter.recorder.qualified(str(goal)))

    def _until_all_are_stuck(self, node: Vertex) -> list[tuple[list[Edge], list[object]]]:
        """The first plans to be stuck often leave others still on their way, so let time pass."""
        found = [(path_to(node), self._stuck(node, self._lost))]
        path = found[0][0]
        for _ in range(SETTLING_WAITS):
            edge = node.choices[0][0] if node.choices else None
            if not (edge and edge.target and edge.certain and isinstance(edge.move, Elapse)):
                break
            node, path = edge.target, [*path, edge]
            if len(keys := self._stuck(node, self._lost)) > len(found[0][1]):
                found.insert(0, (path, keys))
        return found

    def _deadlocks(self, pending: obligations.Pending) -> Iterator[Vertex]:
        return (
            node for node in self.explorer.nodes if node in pending and self._stuck(node, pending)
        )

    def _stuck(self, node: Vertex, pending: obligations.Pending) -> list[object]:
        """The places of those of the node's unmet waits that make a deadlock."""
        machine = self.machine
        endless = pending.get(node, 0) & ~machine.goal_bits
        if endless and (node.state, endless) not in self._stuck_in:
            for interpreter in machine.restored(
                machine.forms[node.state].state
            ).internals.members.by_name.values():
                interpreter.settle()
            found = [stay for stay in machine.stays() if machine.obligations[stay.key] & endless]
            stuck = waits.deadlocked(found, machine.xrefs)
            self._stuck_in[node.state, endless] = [stay.key[0] for stay in stuck]
        return self._stuck_in.get((node.state, endless), [])

    def _unreachable(
        self, pending: obligations.Pending
    ) -> Iterator[tuple[Vertex, tuple[str, str, tuple[object, ...]]]]:
        keys = {bit: key for key, bit in self.machine.obligations.items()}
        for node in self.explorer.nodes:
            if lost := pending.get(node, 0) & self.machine.goal_bits:
                yield node, keys[lost & -lost]


def _is_certain(path: Sequence[Edge]) -> bool:
    timers = (origin for edge in path for origin in edge.outcome.timers)
    exact = all(origin.least == origin.most for origin in timers if isinstance(origin, Fresh))
    return exact and all(edge.certain for edge in path)


def _told_deadlock(trial: Trial, keys: list[object]) -> Iterator[Counterexample]:
    stays = [
        stay
        for interpreter in trial.run.internals.members.by_name.values()
        for stay in waits.stays(interpreter)
    ]
    stuck = [stay for stay in stays if stay.key[0] in keys]
    if {stay.key[0] for stay in stuck} == set(keys) and trial.run.ending is None:
        head = f"From {format_time(trial.run.now)} on, nothing can free these plans:"
        lines = (f"  {waits.describe(stay)} (line {stay.span.line})" for stay in stuck)
        yield Counterexample(trial.lines, (head, *lines), stuck[0].span)


def _told_goal(trial: Trial, goal: Goal, name: str) -> Counterexample:
    story = [f"From {format_time(trial.run.now)} on, {name} can be neither achieved nor released."]
    if goal.plan is not None:
        story.append(f"Its plan {show_term(*goal.plan.key)} is {goal.status}.")
    elif goal.stuck:
        failures = (r for r in trial.records(FailRecord) if r.goal == goal.kind.name)
        story += [f"  {record.text}" for record in failures if record.goal_args == goal.args][-3:]
        story.append("It is stuck with no option left, and no `impossible` rule releases it.")
    else:
        story.append("No plan serves it, and none that can will meet its `achieved` rule.")
    relapse = any(record.goal == goal.kind.name for record in trial.records(ReleaseRecord))
    return Counterexample(trial.lines, tuple(story), goal.kind.declared.span, relapse)
