"""Which places pass values to which, and what is done with the values there.

A place is a column, a parameter, a port or a variable. Places that copy values to one another
share a domain. Arithmetic only *feeds* one from another, which matters if that one is observed.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from bdi.tools.prove.values.domains import SAMPLED_NAMES, Domain, Number, Precision, above
from bdi.tools.prove.values.oracle import Oracle
from bdi.tools.prove.values.sites import Site
from lang.ir.logic import Const
from lang.ir.walk import descendants
from lang.types import BOOL, INT, ChannelType, Type
from lang.values import Value

Place = Hashable
FREE_HINTS = (0, 1, 2, -1)
MAX_HINTS = 6
WINDOW = 2000  # a counter is followed exactly between constants no further apart


class Flow:
    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.reads_the_clock = False
        self.latest: set[Place] = set()  # the `latest` columns
        self.proposal_places: dict[tuple[str, str, str], list[Place]] = {}
        self._domains: dict[Place, Domain] = defaultdict(Domain)
        self._leaders: dict[Place, Place] = {}
        self._feeds: list[tuple[Place, Place | None, bool]] = []
        self._sites: list[tuple[Site, Sequence[Sequence[Place]], Place | None]] = []
        self._groups: list[list[Place]] = []

    def _leader(self, place: Place) -> Place:
        chain = []
        while place in self._leaders:
            chain.append(place)
            place = self._leaders[place]
        self._leaders.update(dict.fromkeys(chain, place))
        return place

    def at(self, place: Place) -> Domain:
        return self._domains[self._leader(place)]

    def places(self, domain: Domain) -> set[Place]:
        return {each for each in (*self._domains, *self._leaders) if self.at(each) is domain}

    def join(self, one: Place, other: Place) -> None:
        one, other = self._leader(one), self._leader(other)
        if one != other:
            if _size(self._domains[one]) < _size(self._domains[other]):
                one, other = other, one
            self._domains[one].absorb(self._domains.pop(other))
            self._leaders[other] = one

    def declare(self, place: Place, declared: Type) -> None:
        """A value outside the type is refused here."""
        domain = self.at(place)
        if isinstance(declared, ChannelType):
            declared = declared.carries
        domain.bounded |= declared.narrowed
        domain.words.update(declared.words or ())
        if declared.bounds:
            domain.split(declared.bounds[0])
            domain.split(above(declared.bounds[1]))

    def fill(self, place: Place, declared: Type, name: str) -> None:
        """The world may put any value of the type here."""
        if declared.base != BOOL:
            self.at(place).sources.append(declared)
            if declared.words is None:
                self.at(place).names.append(name)

    def compare(self, place: Place, op: str, value: Value) -> None:
        domain = self.at(place)
        domain.observed = True
        if op in ("=", "!="):
            domain.single_out(value)
        else:
            domain.split(value if op in ("<", ">=") else above(value))

    def match(self, places: Iterable[Place]) -> None:
        for place in places:
            self.at(place).matched = True

    def feed(self, source: Place, target: Place | None, exactly: bool = False) -> None:
        """With `exactly`, the target can tell any two values of the source apart."""
        self._feeds.append((source, target, exactly))

    def together(self, places: Iterable[Place]) -> None:
        """The variables of one condition, which may all need different values."""
        self._groups.append(list(places))

    def add(self, site: Site, operands: Sequence[Sequence[Place]], target: Place | None) -> None:
        self._sites.append((site, operands, target))
        if target is not None:
            self.at(target).computed = True
        for operand, places in zip(site.operands, operands, strict=True):
            self.reads_the_clock |= operand.kind == "now"
            for place in places:
                self.feed(place, target, exactly=operand.kind != "value")

    def close(self) -> list[Domain]:
        self._spread_observation()
        for group in self._groups:
            for domain, size in Counter(map(self.at, group)).items():
                domain.together = min(max(domain.together, size), SAMPLED_NAMES)
        for site, operands, target in self._sites:
            site.target = None if target is None else self.at(target)
            for operand, places in zip(site.operands, operands, strict=True):
                operand.domains = [self.at(place) for place in places]
                for domain in operand.domains:
                    domain.counted |= operand.kind != "value"
                    domain.hints.update(_hints(site))
        domains = list(self._domains.values())
        for domain in domains:
            domain.close(self.oracle.precision)
        if self.oracle.precision is Precision.COUNTING:
            for counter, window in self.windows():
                for number in window:
                    counter.split(number)
        return domains

    def windows(self) -> list[tuple[Domain, range]]:
        """Each counter, with the numbers between the marks of it and of what it is added to."""
        sums = [site for site, _, _ in self._sites if site.expr.base == INT and site.target]
        marks = {s.target: [*s.target.starts] for s in sums if s.target and s.target.observed}
        for site in sums:
            for operand in (d for each in site.operands for d in each.domains if d in marks):
                if site.target in marks:
                    ends = [*operand.starts, *site.target.starts]
                    marks[operand] += ends
                    marks[site.target] += ends
        return [
            (counter, range(math.floor(min(ends)), math.ceil(max(ends)) + 1))
            for counter, ends in marks.items()
            if counter.merges and ends and 2 < max(ends) - min(ends) <= WINDOW
        ]

    def _spread_observation(self) -> None:
        feeders: dict[Domain | None, list[tuple[Domain, bool]]] = defaultdict(list)
        for source, target, exactly in self._feeds:
            feeders[None if target is None else self.at(target)].append((self.at(source), exactly))
        pending: list[Domain | None] = [None]
        for domain in self._domains.values():
            domain.observed |= domain.matched or domain.keyed
            domain.observed |= domain.bounded and domain.computed
            pending += [domain] * domain.observed
        while pending:
            for domain, exactly in feeders.pop(pending.pop(), ()):
                domain.observed = domain.operand = True
                domain.matched |= exactly
                pending.append(domain)


def _size(domain: Domain) -> int:
    return len(domain.constants) + len(domain.starts) + len(domain.words) + len(domain.sources)


def _hints(site: Site) -> set[Value]:
    constants = [part.value for part in descendants(site.expr) if isinstance(part, Const)]
    numbers: list[Number] = [value for value in constants if type(value) in (int, float)]
    numbers += [round(start) for start in site.target.starts] if site.target else []
    numbers = list(dict.fromkeys(numbers))[-MAX_HINTS:]
    texts = (value for value in constants if isinstance(value, str))
    return {*FREE_HINTS, *numbers, *(number + 1 for number in numbers), *texts}
