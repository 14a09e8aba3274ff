"""Decides each property by the cheapest means that will do.

1. The control flow, with all data unknown (`plans.proving.control_flow`). It only proves.
2. A very short search of the states (`search_schedule`), which gives the shortest counterexamples.
3. A short try at induction, if z3 is there (`induction`), and a little more of the search.
4. Real runs in a random world (`random_search`). They only refute.
5. Induction in full. It proves, or suggests values for more real runs.
6. The rest of the search of the states.

What is kept true: `proved` comes only from a means that leaves out no run that the user has not
left out, and `refuted` only with inputs on which the real program has been run. Each means has a
share of work that is counted, so only a limit of time or memory makes a verdict depend on the
machine, and that can only make it `unknown`.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.util import find_spec

from msgspec.structs import replace

from bdi.tools.prove.assumptions import assumptions
from bdi.tools.prove.counterexamples import Concretizer
from bdi.tools.prove.properties import by_control_flow, properties_of
from bdi.tools.prove.random_search import RandomSearch
from bdi.tools.prove.report import Finding, Kind, Property, Report
from bdi.tools.prove.search_schedule import WIDE_TURNS, SearchSchedule
from bdi.tools.prove.settings import BoundReached, LimitMonitor, Settings
from lang.ir.agents import Unit
from plans.proving.cross_reference import CrossReference
from plans.proving.unfollowed import unfollowed

SHORT_TURNS = 2
# Of the bound on steps, the parts that random runs and the solver's questions may add to it.
RANDOM_SHARE, SOLVER_SHARE = 30, 30
BRIEF_QUESTIONS = 1200
NO_Z3 = 'proofs by induction may decide it: run pip install ".[prove]" in a clone of the project'
BRIEF_PAUSES = (
    "Not proved for a pause in which anything comes in or time passes: no plan can answer then, "
    "so the rule may break (`--long-pauses` tries that)"
)

Progress = Callable[[int, float], None]  # states, seconds


class Prover:
    def __init__(
        self, unit: Unit, settings: Settings | None = None, progress: Progress | None = None
    ) -> None:
        self._unit = unit
        self._settings = settings or Settings()
        self._work = self._settings.steps or Settings().steps or 0
        self._monitor = LimitMonitor(
            self._settings, lambda t: progress and progress(self._states, t)
        )
        self._search: SearchSchedule | None = None
        self._found: dict[Property, Finding] = {}
        self._obstacles: dict[Property, str] = {}  # to induction
        self._induced: set[bool] = set()
        self._in_any_pause: set[Property] = set()  # proved so, though that was not asked

    @property
    def _states(self) -> int:
        return self._search.states if self._search else 0

    @cached_property
    def _xrefs(self) -> list[CrossReference]:
        return [CrossReference(agent, self._unit) for agent in self._unit.agents]

    @cached_property
    def _real(self) -> Concretizer:
        return Concretizer(self._unit, self._monitor.count_cycle)

    def prove(self, kinds: Sequence[Kind] | None = None) -> Report:
        name, strange = self._unit.name, unfollowed(self._unit)
        properties = properties_of(self._unit, self._settings.long_pauses)
        self._wanted = [p for p in properties if not kinds or p.kind in kinds]
        if strange.by_any:
            reason = f"the prover does not follow {strange.by_any}"
            unknown = tuple(Finding(each, "unknown", reason) for each in self._wanted)
            return Report(name, unknown, (), 0, self._monitor.seconds)
        self._found = {each.property: each for each in by_control_flow(self._wanted, self._xrefs)}
        stopped, collecting = None, gc.isenabled()
        try:
            if self._open and not strange.by_search:
                self._search = SearchSchedule(
                    self._unit, self._xrefs, self._settings, self._monitor, self._real
                )
            self._decide()
        except BoundReached as bound:
            stopped = str(bound)
        finally:
            if collecting:
                gc.enable()
        if strange.by_search:
            stopped = stopped or f"the search of states does not follow {strange.by_search}"
        found = [self._finding(each) or self._unknown(each, stopped) for each in self._wanted]
        findings = tuple(
            replace(each, reason=f"{each.reason}. {BRIEF_PAUSES}")
            if self._needs_brief_pauses(each)
            else each
            for each in found
        )
        brief = [each.property for each in found if self._needs_brief_pauses(each)]
        assumed = tuple(assumptions(self._xrefs, self._settings, brief))
        return Report(name, findings, assumed, self._states, self._monitor.seconds)

    def _needs_brief_pauses(self, finding: Finding) -> bool:
        rule = finding.property
        lasting = rule.long_pauses or rule in self._in_any_pause
        return rule.kind == "never" and finding.verdict == "proved" and not lasting

    def _finding(self, wanted: Property) -> Finding | None:
        return self._found.get(wanted) or (self._search.finding(wanted) if self._search else None)

    def _unknown(self, wanted: Property, stopped: str | None) -> Finding:
        searched = self._search.doubt(wanted, stopped) if self._search else stopped
        reasons = filter(None, (searched, self._obstacles.get(wanted)))
        return Finding(wanted, "unknown", "; ".join(reasons))

    @property
    def _open(self) -> list[Property]:
        return [each for each in self._wanted if self._finding(each) is None]

    def _decide(self) -> None:
        stopped = None
        try:
            if more := self._search_states(1):
                self._induce(brief=True)
                more = self._search_states(SHORT_TURNS)
        except BoundReached as bound:
            self._monitor.check()  # the other means go on only if it was the bound on steps
            more, stopped = False, bound
        if stopped or not more:
            self._induce(brief=True)
        gc.enable()
        self._try_runs(self._open, {})
        self._induce(brief=False)
        if stopped:
            raise stopped
        refuted = {
            f.property.kind for f in map(self._finding, self._wanted) if f and f.counterexample
        }
        if more and not refuted - {"goals"}:
            self._search_states(WIDE_TURNS if refuted else None)

    def _search_states(self, last_turn: int | None) -> bool:
        """Whether there is more to search."""
        gc.disable()  # the search makes no garbage cycles, and very many tuples
        search = self._search
        wanted = [each for each in self._wanted if each not in self._found]
        while search and search.turns != last_turn:
            if not (wanted and search.take_turn(wanted)):
                return False
            faults = (search.finding(each) for each in wanted if each.kind != "goals")
            if last_turn is None and any(each and each.counterexample for each in faults):
                return False
        return search is not None

    def _try_runs(
        self, wanted: Sequence[Property], hints: dict[tuple[str, int], list[float]]
    ) -> None:
        for lasting in (False, True):
            if not (
                nevers := [p for p in wanted if p.kind == "never" and p.long_pauses == lasting]
            ):
                continue
            runs = RandomSearch(self._xrefs, self._settings, self._real, hints)
            for each, example in runs.refute(nevers, self._work // RANDOM_SHARE):
                self._found[each] = Finding(each, "refuted", " ".join(example.story), example)

    def _induce(self, brief: bool) -> None:
        wanted = [each for each in self._open if each.kind in ("never", "cycling")]
        if not wanted or brief in self._induced:
            return
        self._induced.add(brief)
        if find_spec("z3") is None:
            self._obstacles = dict.fromkeys(wanted, NO_Z3)
            return
        from bdi.tools.prove.induction.proofs import Induction

        gc.enable()
        questions = self._work // SOLVER_SHARE
        questions = min(questions, BRIEF_QUESTIONS) if brief else questions
        members = {x.agent.name: Induction(x, questions, self._monitor.check) for x in self._xrefs}
        for each in sorted(wanted, key=lambda each: each.kind == "never"):
            if each.kind == "cycling":
                if all(member.stops_cycling() for member in members.values()):
                    reason = "by the control flow: no loop's conditions can all hold at once"
                    self._found[each] = Finding(each, "proved", reason)
                continue
            attempt = members[each.agent or self._unit.agents[0].name]
            for hints in attempt.attempt(each, brief):
                self._try_runs([each], hints)
                if each in self._found:
                    break
            if attempt.proof:
                self._found[each] = Finding(each, "proved", attempt.proof)
                if attempt.in_any_pause:
                    self._in_any_pause.add(each)
            self._obstacles[each] = attempt.obstacle
