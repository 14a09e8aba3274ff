"""Lets the searches of a program's states take turns, each turn ten times as long as the last.

None is best for every program. They differ in their world (`bounded_search`), in how exactly they
follow values, and in whether they follow the lengths of timers. Those that follow values alike
share a machine, and so each other's steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from bdi.tools.prove.bounded_search import BoundedSearch, narrower_worlds, own_bounds, whole_world
from bdi.tools.prove.counterexamples import Concretizer
from bdi.tools.prove.machine import AbstractMachine
from bdi.tools.prove.report import Finding, Property
from bdi.tools.prove.settings import BoundReached, LimitMonitor, Settings
from bdi.tools.prove.state_search import StateSearch
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.domains import Precision
from bdi.tools.prove.values.oracle import Inexact, Refined
from bdi.tools.prove.world import TooMany
from lang.ir.agents import Unit
from plans.proving.cross_reference import CrossReference

FIRST_MOVES = 250  # that a search has tried after its first turn
TURNS = 8
FOLLOWER_SHARE = 5
WIDE_TURNS = 3  # a world that is neither the narrowest nor able to prove gets only the first few


class SearchSchedule:
    def __init__(
        self,
        unit: Unit,
        xrefs: list[CrossReference],
        settings: Settings,
        monitor: LimitMonitor,
        real: Concretizer,
    ) -> None:
        self._unit, self._xrefs, self._settings = unit, xrefs, settings
        self._monitor, self._real = monitor, real
        self._abstractions: dict[Precision, Abstraction] = {}
        self._machines: dict[Precision, AbstractMachine] = {}
        self._failed: dict[Precision, str] = {}
        self._worlds: list[BoundedSearch] = []
        self.turns = 0

    @property
    def states(self) -> int:
        searches = (search for each in self._worlds for search in each.searches.values())
        return max((search.explorer.found for search in searches), default=0)

    def _begin(self, wanted: Sequence[Property]) -> None:
        self._wanted = wanted
        if first := next(filter(None, map(self._machine, Precision)), None):
            world, whole = first.world, whole_world(first.world, self._settings)
            self._provable = {p for p in wanted if not own_bounds(first, whole, self._settings, p)}
            found = [*narrower_worlds(world, self._settings), *[whole] * bool(self._provable)]
            self._worlds = [BoundedSearch(b, wanted, world.size(b)) for b in dict.fromkeys(found)]

    def take_turn(self, wanted: Sequence[Property]) -> bool:
        """False if no search has anything left to do for these properties."""
        if not self.turns:
            self._begin(wanted)
        moves, self.turns = FIRST_MOVES * 10**self.turns, self.turns + 1
        busy = False
        # A wider world may have a shorter way to a fault that a narrower one finds in this turn.
        young = [p for p in wanted if p.kind == "never" and self.turns == 1]
        worlds = self._worlds[:]
        if self.turns > 1 and self._provable:  # a proof spares the worlds in between
            worlds[1:] = worlds[1:][-1:] + worlds[1:-1]
        for world in worlds:
            world.wanted = [each for each in wanted if each in young or self._is_open(each, world)]
            if not world.settled and self._deserves(world, moves):
                self._turn(world, moves)
                busy = True
        return busy and self.turns < TURNS

    def _is_open(self, wanted: Property, world: BoundedSearch) -> bool:
        """A wider world may have a way out of a dead end that a narrower one has found."""
        if (finding := self.finding(wanted)) is None:
            return True
        wider = not any(wanted in each.decided for each in self._from(world))
        return finding.verdict == "refuted" and wanted.kind in ("goals", "deadlock") and wider

    def _from(self, world: BoundedSearch) -> list[BoundedSearch]:
        return self._worlds[self._worlds.index(world) :]

    def _deserves(self, world: BoundedSearch, moves: int) -> bool:
        narrow = self._worlds[0]
        if world is narrow:
            return True
        if world is self._worlds[-1] and self._provable & set(world.undecided):
            return narrow.explored or bool(narrow.decided)
        hopeless = narrow.edges * world.size / narrow.size > moves
        return self.turns < WIDE_TURNS or (self.turns == WIDE_TURNS and not hopeless)

    def _turn(self, world: BoundedSearch, moves: int) -> None:
        """The first search that has more to explore leads; the others get a share of its moves."""
        world.spent = True
        for precision in Precision:
            if precision is Precision.CONCRETE and world.bounds.queue is None and not world.spent:
                break  # with exact values, one step on an endless queue can take all the work
            for timed in (True, False):
                most = moves if world.spent else moves // FOLLOWER_SHARE
                while world.undecided and not self._advance(world, precision, timed, most):
                    self._forget(precision)

    def _advance(self, world: BoundedSearch, precision: Precision, timed: bool, moves: int) -> bool:
        """False if regions have been split on the way."""
        machine = self._machine(precision)
        if machine is None or not (timed or any(any(s.running) for s in machine.summaries)):
            return True
        if (precision, timed) not in world.searches:
            world.searches[precision, timed] = StateSearch(machine, world.bounds, timed, self._real)
        search = world.searches[precision, timed]
        explorer = search.explorer
        try:
            while not explorer.complete and explorer.edges < moves:
                self._check_room(world, search)
                self._monitor.count_step()
                explorer.advance()
            world.spent &= explorer.complete
        except Refined:
            return False
        except Inexact as reason:
            self._failed[precision] = str(reason)
            return True
        except TooMany as reason:
            world.obstacle = str(reason)
        except BoundReached:
            world.spent = False
            with suppress(BoundReached):
                self._judge(world, search)
            raise
        self._judge(world, search)
        return True

    def _check_room(self, world: BoundedSearch, search: StateSearch) -> None:
        """Concrete values seldom run out, and samples cannot prove, so these get less room."""
        oracle, explorer, states = search.machine.oracle, search.explorer, self._settings.states
        if oracle.doubt is not None:
            refutable = any(each.kind in ("never", "cycling") for each in world.undecided)
            if not refutable or explorer.edges >= states // 2:
                raise TooMany(f"{oracle.doubt}, and sample values showed no fault")
        if oracle.precision is Precision.CONCRETE:
            states = max(states // FOLLOWER_SHARE, 1)
        if explorer.found > states:
            raise TooMany(f"the bound on states was reached at {states:,} (--max-states)")

    def _judge(self, world: BoundedSearch, search: StateSearch) -> None:
        for wanted in world.undecided:
            if (finding := search.judge(wanted)) and finding.verdict == "unknown":
                world.doubts.setdefault(wanted, finding.reason)
            elif finding:
                world.decided[wanted] = finding
                world.left_out[wanted] = own_bounds(
                    search.machine, world.bounds, self._settings, wanted
                )

    def _forget(self, precision: Precision) -> None:
        del self._machines[precision]
        for world in self._worlds:
            for timed in (True, False):
                world.searches.pop((precision, timed), None)

    def _machine(self, precision: Precision) -> AbstractMachine | None:
        while precision not in self._machines and precision not in self._failed:
            if precision is not Precision.REGIONS and not self._could_add(precision):
                return None
            if precision not in self._abstractions:
                self._abstractions[precision] = Abstraction(self._unit, self._xrefs, precision)
            try:
                self._machines[precision] = AbstractMachine(
                    self._abstractions[precision], self._monitor.count_step, self._wanted
                )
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

    # What has been shown

    def finding(self, wanted: Property) -> Finding | None:
        """A proof with nothing left out, or a fault. Of a dead end, the widest world judges."""
        worlds = [world for world in self._worlds if wanted in world.decided]
        found = [world.decided[wanted] for world in worlds]
        found = found if wanted.kind in ("never", "cycling") else found[-1:]
        if refuted := [(len(f.counterexample.lines), f) for f in found if f.counterexample]:
            return min(refuted, key=lambda pair: pair[0])[1]
        return next((w.decided[wanted] for w in worlds[-1:] if not w.left_out[wanted]), None)

    def doubt(self, wanted: Property, stopped: str | None) -> str:
        """Why there is no finding."""
        if not self._worlds:
            return stopped or self._failed[Precision.CONCRETE]
        if clean := [world for world in self._worlds if wanted in world.decided]:
            bounds = "no fault within these bounds: " + "; ".join(clean[-1].left_out[wanted])
            whole = self._worlds[-1]
            beyond = stopped or whole.obstacle or whole.doubts.get(wanted)
            return f"{bounds}. Beyond them, {beyond}" if beyond and whole not in clean else bounds
        narrow = self._worlds[0]
        why = narrow.doubts.get(wanted) or self._failed.get(Precision.REGIONS)
        cut = stopped or narrow.obstacle
        cut = cut or (None if narrow.spent else "the search stopped at the first fault")
        reasons = (cut,) if cut and why and cut.startswith(why) else (why, cut)
        return "; ".join(filter(None, reasons))
