"""Decides each property by the cheapest means that will do.

The control flow is tried first. Then several searches take turns, each for longer than the
last, since none is best for every program. They differ in how exactly they follow values, in
whether they follow the lengths of timers, and in how much the world may do in one step.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from bdi.tools.prove.assumptions import always_assumed, assumed_of_the_world
from bdi.tools.prove.campaigns import Campaign, widening_bounds
from bdi.tools.prove.counterexamples import Rehearsal
from bdi.tools.prove.machine import Machine
from bdi.tools.prove.properties import by_control_flow, properties_of
from bdi.tools.prove.report import Finding, Kind, Property, Report
from bdi.tools.prove.search import Search
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.domains import Precision
from bdi.tools.prove.values.oracle import Inexact, Refined
from bdi.tools.prove.watchdog import Exhausted, Settings, Watchdog
from bdi.tools.prove.world import TooMany
from lang.ir.agents import Unit
from plans.proving.cross_reference import CrossReference
from plans.proving.unfollowed import unfollowed

TURNS = tuple(250 * 10**n for n in range(8))  # the moves that a search has tried after each turn
FOLLOWER_SHARE = 5
WIDE_TURNS = 3  # a wider world than the narrowest gets only the first few
AFTER_A_FAULT = 2  # the turns that are still taken once a property is refuted

Progress = Callable[[int, float], None]  # states, seconds


class Prover:
    def __init__(
        self, unit: Unit, settings: Settings | None = None, progress: Progress | None = None
    ) -> None:
        self._unit = unit
        self._settings = settings or Settings()
        self._xrefs = [CrossReference(agent, unit) for agent in unit.agents]
        self._abstractions: dict[Precision, Abstraction] = {}
        self._machines: dict[Precision, Machine] = {}
        self._failed: dict[Precision, str] = {}
        self._campaigns: list[Campaign] = []
        self._watches_stays = False
        self._watchdog = Watchdog(self._settings, lambda t: progress and progress(self._states, t))

    @property
    def _states(self) -> int:
        searches = (search for each in self._campaigns for search in each.searches.values())
        return max((search.explorer.found for search in searches), default=0)

    @cached_property
    def _real(self) -> Rehearsal:
        return Rehearsal(self._unit, self._watchdog.glance)

    def prove(self, kinds: Sequence[Kind] | None = None) -> Report:
        wanted = [each for each in properties_of(self._unit) if not kinds or each.kind in kinds]
        if reason := next(filter(None, map(unfollowed, self._xrefs)), None):
            unknown = tuple(Finding(each, "unknown", reason) for each in wanted)
            return Report(self._unit.name, unknown, (), 0, self._watchdog.seconds)
        found = {each.property: each for each in by_control_flow(wanted, self._xrefs)}
        assumptions = list(always_assumed(self._xrefs))
        if rest := [each for each in wanted if each not in found]:
            self._watches_stays = any(each.kind == "deadlock" for each in rest)
            collecting = gc.isenabled()
            gc.disable()  # the search makes no garbage cycles, and very many tuples
            try:
                findings, of_the_world = self._search(rest)
            finally:
                if collecting:
                    gc.enable()
            found |= {finding.property: finding for finding in findings}
            assumptions = of_the_world + assumptions
        findings = [found[each] for each in wanted]
        seconds = self._watchdog.seconds
        return Report(self._unit.name, tuple(findings), tuple(assumptions), self._states, seconds)

    def _search(self, wanted: list[Property]) -> tuple[list[Finding], list[str]]:
        first = next(filter(None, map(self._machine, Precision)), None)
        if first is None:
            reason = self._failed[Precision.CONCRETE]
            return [Finding(each, "unknown", reason) for each in wanted], []
        worlds = dict.fromkeys(widening_bounds(first.world, self._settings))
        self._campaigns = [Campaign(bounds, wanted, first.world.size(bounds)) for bounds in worlds]
        stopped = None
        try:
            self._take_turns()
        except Exhausted as bound:
            stopped = str(bound)
        best = next((c for c in reversed(self._campaigns) if c.conclusive), self._campaigns[0])
        findings = [self._finding(each, best, stopped) for each in wanted]
        machines = list(dict.fromkeys(best.provers)) or [first]
        return findings, assumed_of_the_world(machines, best.bounds)

    def _take_turns(self) -> None:
        narrow, *wider = campaigns = self._campaigns
        for turn, moves in enumerate(TURNS, 1):
            if not narrow.settled:
                self._turn(narrow, moves)
            for campaign in wider if turn <= WIDE_TURNS else ():
                hopeless = narrow.edges * campaign.size / narrow.size > moves
                if not (campaign.settled or (turn == WIDE_TURNS and hopeless)):
                    self._turn(campaign, moves)
            refuted = [p for c in campaigns for p, f in c.decided.items() if f.counterexample]
            # A wider world may have a way to a goal that a narrower one lacks.
            enough = AFTER_A_FAULT if any(p.kind != "goals" for p in refuted) else WIDE_TURNS
            if campaigns[-1].conclusive or (refuted and turn >= enough):
                return

    def _turn(self, campaign: Campaign, moves: int) -> None:
        """The first search that has more to explore leads; the others get a share of its moves."""
        campaign.spent = True
        for precision in Precision:
            for timed in (True, False):
                most = moves if campaign.spent else moves // FOLLOWER_SHARE
                while campaign.undecided and not self._advance(campaign, precision, timed, most):
                    self._forget(precision)

    def _advance(self, campaign: Campaign, precision: Precision, timed: bool, moves: int) -> bool:
        """False if regions have been split on the way."""
        machine = self._machine(precision)
        if machine is None or not (timed or any(any(s.running) for s in machine.standings)):
            return True
        if (precision, timed) not in campaign.searches:
            campaign.searches[precision, timed] = Search(
                machine, campaign.bounds, timed, self._real
            )
        search = campaign.searches[precision, timed]
        explorer = search.explorer
        try:
            while not explorer.complete and explorer.edges < moves:
                self._check_room(campaign, search)
                self._watchdog.pulse()
                explorer.advance()
            campaign.spent &= explorer.complete
        except Refined:
            return False
        except Inexact as reason:
            self._failed[precision] = str(reason)
            return True
        except TooMany as reason:
            campaign.obstacle = str(reason)
        except Exhausted:
            campaign.spent = False
            with suppress(Exhausted):
                self._judge(campaign, search)
            raise
        self._judge(campaign, search)
        return True

    def _check_room(self, campaign: Campaign, search: Search) -> None:
        """Concrete values seldom run out, and samples cannot prove, so these get less room."""
        oracle, explorer, states = search.machine.oracle, search.explorer, self._settings.states
        if oracle.doubt is not None:
            refutable = any(each.kind in ("never", "cycling") for each in campaign.undecided)
            if not refutable or explorer.edges >= states // 2:
                raise TooMany(f"{oracle.doubt}, and sample values showed no fault")
        if oracle.precision is Precision.CONCRETE:
            states = max(states // FOLLOWER_SHARE, 1)
        if explorer.found > states:
            raise TooMany(f"the bound on states was reached at {states:,} (--max-states)")

    @staticmethod
    def _judge(campaign: Campaign, search: Search) -> None:
        for wanted in campaign.undecided:
            if finding := search.judge(wanted):
                if finding.verdict == "unknown":
                    campaign.doubts.setdefault(wanted, finding.reason)
                else:
                    campaign.decided[wanted] = finding
                    campaign.provers.append(search.machine)

    def _forget(self, precision: Precision) -> None:
        del self._machines[precision]
        for campaign in self._campaigns:
            for timed in (True, False):
                campaign.searches.pop((precision, timed), None)

    def _machine(self, precision: Precision) -> Machine | None:
        while precision not in self._machines and precision not in self._failed:
            if precision is not Precision.REGIONS and not self._could_add(precision):
                return None
            if precision not in self._abstractions:
                self._abstractions[precision] = Abstraction(self._unit, self._xrefs, precision)
            try:
                abstraction, pulse = self._abstractions[precision], self._watchdog.pulse
                self._machines[precision] = Machine(abstraction, pulse, self._watches_stays)
            except Refined:
                continue
            except (Inexact, TooMany) as reason:
                self._failed[precision] = str(reason)
        return None if precision in self._failed else self._machines[precision]

    def _could_add(self, precision: Precision) -> bool:
        """Whether following values more exactly than by regions changes anything."""
        coarse = self._abstractions[Precision.REGIONS]
        if precision is Precision.COUNTING:
            return bool(coarse.flow.windows())
        return Precision.REGIONS in self._failed or coarse.leaves_data_unknown

    def _finding(self, wanted: Property, best: Campaign, stopped: str | None) -> Finding:
        """A dead end in a narrower world than the one reported on may have a way out in that."""
        first = 0 if wanted.kind in ("never", "cycling") else self._campaigns.index(best)
        found = (each.decided.get(wanted) for each in self._campaigns[first:])
        if refuted := [(len(f.counterexample.lines), f) for f in found if f and f.counterexample]:
            return min(refuted, key=lambda pair: pair[0])[1]
        if wanted in best.decided:
            return best.decided[wanted]
        why = best.doubts.get(wanted) or self._failed.get(Precision.REGIONS)
        cut = (
            stopped
            or best.obstacle
            or (None if best.spent else "the search stopped at the first fault")
        )
        reasons = (cut,) if cut and why and cut.startswith(why) else (why, cut)
        return Finding(wanted, "unknown", "; ".join(filter(None, reasons)))
