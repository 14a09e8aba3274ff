"""One search of a program's states, and what it shows about each property.

The explorer (`plans.proving.explorer`) builds a graph, cheapest paths first. A node is a state of
the machine, which is a real snapshot without its labels, with a zone of the times that its timers
may have left. An edge is one real step: an input, or some timers ringing.

- A `never` or an endless step is a fault on an edge.
- A goal, or a task's wait for others, is an *obligation* of each node that has it. It is met on an
  edge that releases the goal or moves the task; see `plans.proving.obligations`.

What is kept true:

- Within its bounds the graph has every real run, and may have more. So no fault in a complete
  graph is a proof within those bounds, unless the values were only samples.
- A fault is reported only once the real program has been run on its path, and has shown it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from bdi.core import GoalView, Limits
from bdi.protocol.records import EndingRecord, FailRecord, ReleaseRecord
from bdi.storage.events.times import format_time
from bdi.tools.prove import waits
from bdi.tools.prove.counterexamples import ConcreteRun, Concretizer
from bdi.tools.prove.machine import (
    BREACH,
    LIMIT,
    LONG,
    LOOP,
    MAX_CYCLES,
    MAYBE_LOOP,
    AbstractMachine,
    BoundedSystem,
    Violation,
)
from bdi.tools.prove.report import Counterexample, Finding, Property
from bdi.tools.prove.world import Bounds
from lang.values import show_term
from plans.proving import obligations
from plans.proving.explorer import WITNESSES, Edge, Explorer, Vertex, path_to
from plans.proving.system import Elapse, Fresh

CERTAIN_LOOP = Limits(cycles_per_instant=2_000)  # enough to confirm a loop whose state repeats
BRIEF = Limits(cycles_per_instant=MAX_CYCLES)
SETTLING_WAITS = 20
NOT_CONFIRMED = "a fault may lie on a path through unknown data, but no real run was found for it"


class StateSearch:
    def __init__(
        self, machine: AbstractMachine, bounds: Bounds, timed: bool, real: Concretizer
    ) -> None:
        self.machine = machine
        self.explorer = Explorer(BoundedSystem(machine, bounds), timed)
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
        if BREACH in faults and self.explorer.found == 1:
            return "no run keeps to the `assume` rules for even one step"
        if LONG in faults:
            return "a plan works for too many cycles at one instant to be followed"
        if LIMIT in faults:
            return "a step passes a limit of the search, on derivations or on nesting"
        if wanted.kind in ("never", "cycling"):
            suspects = self._faults_of(wanted)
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
            else [LOOP, LIMIT, MAYBE_LOOP]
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
                    if real := self._confirmed((wanted, node, edge.move), path, limits):
                        yield from self._told_fault(wanted, real)
        elif self.machine.oracle.doubt is None:  # else a way out may lie among values not tried
            yield from self._dead_ends(wanted)

    def _confirmed(self, key: object, path: Sequence[Edge], limits: Limits) -> ConcreteRun | None:
        if key in self._tried:
            return None
        self._tried.add(key)
        return self._real.of(path, self.machine.abstraction, limits)

    def _told_fault(self, wanted: Property, real: ConcreteRun) -> Iterator[Counterexample]:
        if wanted.kind == "cycling":
            for record in real.records(EndingRecord):
                if record.because.startswith("limit passed") or " cycles is" in record.because:
                    reason = (
                        record.because.rpartition("; ")[2] if "instant" in record.because else ""
                    )
                    what = f"the agent cycles without end: {reason}" if reason else record.because
                    yield Counterexample(
                        real.lines, (f"At {format_time(record.micros)} {what}.",), None
                    )
            return
        if example := real.breaking(wanted):
            yield example

    # Obligations that cannot be met

    def _dead_ends(self, wanted: Property) -> Iterator[Counterexample]:
        """The real run is sure to stand in the node only if no guess was made on the way."""
        if wanted.kind == "deadlock":
            stuck = (node for node in self._deadlocks(self._lost) if _is_certain(path_to(node)))
            for node in islice(stuck, WITNESSES):
                for path, keys in self._until_all_are_stuck(node):
                    if real := self._confirmed((wanted, node, len(path)), path, BRIEF):
                        yield from _told_deadlock(real, keys)
            return
        lost = ((n, k) for n, k in self._unreachable(self._lost) if _is_certain(path_to(n)))
        for node, (label, name, args) in islice(lost, WITNESSES):
            if real := self._confirmed((wanted, node), path_to(node), BRIEF):
                member = next(each for each in real.run.members.values() if each.label == label)
                goal = member.goal(name, args)
                if goal is not None and goal.intended and real.run.ending is None:
                    yield _told_goal(real, goal, member.qualified(str(goal)))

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
            machine.restored(machine.states[node.state].snapshot)
            found = [each for each in machine.blocked() if machine.obligations[each.key] & endless]
            stuck = waits.deadlocked(found, machine.xrefs)
            self._stuck_in[node.state, endless] = [each.place for each in stuck]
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


def _told_deadlock(real: ConcreteRun, keys: list[object]) -> Iterator[Counterexample]:
    stuck = [each for each in waits.blocked_tasks(real.run) if each.place in keys]
    if {each.place for each in stuck} == set(keys) and real.run.ending is None:
        head = f"From {format_time(real.run.now)} on, nothing can free these plans:"
        lines = (f"  {waits.describe(each)} (line {each.span.line})" for each in stuck)
        yield Counterexample(real.lines, (head, *lines), stuck[0].span)


def _told_goal(real: ConcreteRun, goal: GoalView, name: str) -> Counterexample:
    story = [f"From {format_time(real.run.now)} on, {name} can be neither achieved nor released."]
    if goal.plan is not None:
        story.append(f"Its plan {show_term(*goal.plan.key)} is {goal.status}.")
    elif goal.stuck:
        failures = (r for r in real.records(FailRecord) if r.goal == goal.name)
        story += [f"  {record.text}" for record in failures if record.goal_args == goal.args][-3:]
        story.append("It is stuck with no option left, and no `impossible` rule releases it.")
    else:
        story.append("No plan serves it, and none that can will meet its `achieved` rule.")
    relapse = any(record.goal == goal.name for record in real.records(ReleaseRecord))
    return Counterexample(real.lines, tuple(story), goal.declared.span, relapse)
