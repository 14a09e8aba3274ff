"""Tries the models of an agent, from the smallest slice of it to the whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from bdi.tools.prove.induction.driven import kept_by_drives
from bdi.tools.prove.induction.invariants import InvariantSearch
from bdi.tools.prove.induction.loops import InstantLoops
from bdi.tools.prove.induction.model import Slice, TransitionSystem
from bdi.tools.prove.induction.predicates import Predicates
from bdi.tools.prove.induction.resources import Rivalry, uses_of
from bdi.tools.prove.induction.solving import CountedSolver, Effort, Undecided
from bdi.tools.prove.induction.symbols import Unmodelled, simplified
from bdi.tools.prove.induction.unrolling import Suggestions, suggestions
from bdi.tools.prove.report import Property
from lang.analysis.outputs import interlocks
from lang.diagnostics import counted
from lang.ir.called import is_called
from lang.ir.logic import Cond
from lang.ir.outputs import sent_relation
from plans.proving.control_flow import always_waits
from plans.proving.cross_reference import CrossReference

WIDENINGS = 2
WORK_FOR_A_QUESTION = 10_000  # on average


class Induction:
    """`questions` is how many the solver may be asked for one slice."""

    def __init__(self, xref: CrossReference, questions: int, pulse: Callable[[], None]) -> None:
        self._xref, self._questions, self._pulse = xref, questions, pulse
        self.proof: str | None = None
        self.in_any_pause = False  # the proof also allows readings and time in a pause
        self.obstacle = "no invariant was found"
        self._widenings = 0  # of the predicates, when the last proof was found

    def _effort(self) -> Effort:
        return Effort(self._questions, self._questions * WORK_FOR_A_QUESTION, self._pulse)

    @cached_property
    def _kept_by_drives(self) -> set[int]:
        return kept_by_drives(self._xref, self._effort())

    def stops_cycling(self) -> bool:
        try:
            return always_waits(self._xref, InstantLoops(self._xref, self._effort()).impossible)
        except (Undecided, Unmodelled, RecursionError):
            return False

    def attempt(self, never: Property, brief: bool = False) -> Iterator[Suggestions]:
        """Sets `proof`, if it finds one. Until then it yields numbers that may show a fault.

        A `brief` attempt yields none, and keeps to the first slice and the first predicates.
        """
        self.proof, self.obstacle = None, "no invariant was found"
        self.in_any_pause = never.long_pauses
        locks = interlocks(self._xref.agent).keys()
        kept = self._kept_by_drives if never.number in locks else set()
        if kept and kept == locks:
            self.proof = "by the `drive` rules, whatever is believed"
            return
        slices = self._slices(self._xref.agent.nevers[never.number].when)
        for followed in islice(slices, 1 if brief else None):
            try:
                yield from self._attempt(TransitionSystem(self._xref, never, followed, kept), brief)
            except (Undecided, Unmodelled) as reason:
                self.obstacle = f"no invariant was found: {reason}"
            except RecursionError:
                self.obstacle = "no invariant was found: its plans or laws nest too deep"
            if self.proof:
                self.in_any_pause = never.long_pauses or self._outlasts_pauses(
                    never, followed, kept
                )
                return

    def _outlasts_pauses(self, never: Property, followed: Slice, kept: set[int]) -> bool:
        """Tries the proof that has just been found against every pause."""
        try:
            system = TransitionSystem(self._xref, replace(never, long_pauses=True), followed, kept)
            predicates = Predicates(system)
            for _ in range(self._widenings):
                predicates.widen()
            return InvariantSearch(system, predicates, self._effort()).run() is not None
        except (Undecided, Unmodelled, RecursionError):
            return False

    def _slices(self, never: Cond) -> Iterator[Slice]:
        """No goal, if `drive` rules or guards may be enough; then those that write the outputs
        which the rule reads; then those that write anything that it reads; then everything."""
        xref, read = self._xref, self._xref.beneath([never])
        driven = any(sent_relation(drive.output) in read for drive in xref.agent.drives)
        near = self._writers(read)
        found = [set[str]()] * (driven or any(map(is_called, read)))
        found += [self._writers(read & xref.sent)] * bool(read & xref.sent)
        yield from (Slice(goals, read) for goals in dict.fromkeys(map(frozenset, [*found, near])))
        calls = bool(xref.given) or any(map(is_called, xref.agent.relations))
        if (near and near != xref.agent.goals.keys()) or calls:
            yield Slice(xref.agent.goals.keys() if near else (), None)

    def _writers(self, relations: set[str]) -> set[str]:
        """The goals that can change them, with the rivals for an output."""
        xref, found = self._xref, set()
        for name, goal in xref.agent.goals.items():
            guarded = {sent_relation(use.name) for _, use in uses_of(goal)}
            if relations & (xref.writes(xref.plans_of(goal)) | guarded):
                found.add(name)
                found.update(r.name for r in Rivalry(xref).rivals(goal) if relations & xref.sent)
        return found

    def _attempt(self, system: TransitionSystem, brief: bool) -> Iterator[Suggestions]:
        effort, predicates = self._effort(), Predicates(system)
        if system.left_out:
            self.obstacle = f"no invariant was found: {system.left_out[0]}"
        if not CountedSolver(
            effort, [simplified(system.assumed), *system.symbols.facts]
        ).possible():
            raise Undecided("the assumptions exclude one another")
        for widenings in range(WIDENINGS + 1):
            if widenings and not predicates.widen():
                return
            if (clauses := InvariantSearch(system, predicates, effort).run()) is not None:
                self._widenings = widenings
                self.proof = f"by induction, with an invariant of {counted(clauses, 'clause')}"
                return
            if brief:
                return
            try:
                found = None if widenings else suggestions(system, self._share(effort))
            except Undecided:
                continue
            if found is not None:
                yield found
                return  # no predicate can rule out a run that the model really has

    def _share(self, effort: Effort) -> Effort:
        return Effort(self._questions, effort.work // 20, self._pulse)
