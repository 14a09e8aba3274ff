"""The outputs that `sent` reads: safe values, `drive` rules and what an interlock repairs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial

import z3

from bdi.tools.prove.induction.beliefs import BeliefTable
from bdi.tools.prove.induction.conditions import Evaluator, some
from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.symbols import NO, YES, Term, all_of, any_of, at, negated
from bdi.tools.prove.induction.theory import Theory
from lang.analysis.outputs import interlocks
from lang.graphs import components
from lang.ir import processes as p
from lang.ir.agents import Drive, Port
from lang.ir.logic import Const, Expr, Var
from lang.ir.outputs import fixed_keys, sent_relation
from lang.ir.walk import free
from lang.types import BOOL
from lang.values import Row
from plans.proving.cross_reference import logic_of_drive

Where = Callable[[Sequence[Term]], Term]  # of an output's keys


class ModelledOutputs:
    def __init__(self, theory: Theory) -> None:
        self._theory, self._symbols, self._xref = theory, theory.symbols, theory.xref
        self._agent = agent = theory.xref.agent
        self.ports = {
            n: port for n, port in agent.ports.items() if sent_relation(n) in theory.tables
        }

    def table(self, name: str) -> BeliefTable:
        return self._theory.tables[sent_relation(name)]

    def _matching(self, port: Port, fixed: Row, keys: Sequence[Term]) -> Term:
        triples = zip(fixed, port.keys, keys, strict=False)
        constant = self._symbols.constant
        return all_of(*(k == constant(v, c.type) for v, c, k in triples if v is not None))

    def is_driven(self, port: Port, keys: Sequence[Term]) -> Term:
        rules = (drive for drive in self._agent.drives if drive.output == port.name)
        return any_of(*(self._matching(port, fixed_keys(drive.keys), keys) for drive in rules))

    def can_fill(self, port: Port) -> bool:
        """Whether it may come to have so many keys that a new one is refused."""
        if all(key.type.words or key.type.base == BOOL for key in port.keys):
            return False
        agent, name = self._agent, port.name
        sends = (step for step in self._xref.used_steps() if isinstance(step, p.Send))
        keys: list[Sequence[Expr]] = [s.keys for s in sends if s.port == Const(name, s.port.base)]
        keys += [drive.keys for drive in agent.drives if drive.output == name]
        uses = (use for g in agent.goals.values() for intend in g.intends for use in intend.uses)
        keys += [use.args for use in uses if use.name == name]
        return not all(isinstance(key, Const) for each in keys for key in each)

    # Safe values

    def start(self, path: Path, again: bool) -> Path:
        """An output with no safe value outlasts a reset."""
        for name, port in self.ports.items():
            if port.safe is None and not again:
                path = self.table(name).start(path)
        return self.all_safe(path, YES)

    def all_safe(self, path: Path, when: Term) -> Path:
        for name in self.ports:
            path = self._known_safe(path, name, lambda _: when)
        return path

    def _known_safe(self, path: Path, name: str, where: Where) -> Path:
        """Of the keys that were never written, only those that a host has bound are written."""
        table = self.table(name)
        written = self._symbols.choice(BOOL, table.anywhere) if table.keys else YES
        return self._safe(path, name, where, written)

    def make_safe(self, path: Path, name: str, where: Where) -> Path:
        """What a holder loses when it is stopped."""
        port, keys = self.ports[name], self.table(name).anywhere
        written = self._symbols.choice(BOOL, keys) if self.can_fill(port) else YES
        return self._safe(
            path, name, lambda k: all_of(where(k), negated(self.is_driven(port, k))), written
        )

    def _safe(self, path: Path, name: str, where: Where, written: Term) -> Path:
        port, table = self.ports[name], self.table(name)
        if port.safe is None or (there := where(table.anywhere)) is NO:
            return path
        (value,) = table.values.values()
        path = table.update(path, value, there, self._symbols.constant(port.safe, port.type))
        return table.update(path, table.held, all_of(there, written), YES)

    def overwrite(self, path: Path, name: str, where: Where) -> Path:
        """With any value, or not at all."""
        port, table, choice = self.ports[name], self.table(name), self._symbols.choice
        keys = table.anywhere
        there = all_of(where(keys), negated(self.is_driven(port, keys)), choice(BOOL, keys))
        new = choice(port.type, keys) if keys else self._symbols.value(port.type)
        return table.put(path, [*keys, new], there)

    # The end of a cycle

    def drive(self, path: Path, resting: Term) -> Path:
        rules: dict[str, list[Drive]] = {}
        for drive in self._agent.drives:
            if drive.output in self.ports:
                rules.setdefault(drive.output, []).append(drive)
        needs = {}
        for name, drives in rules.items():
            read = self._xref.beneath(part for each in drives for part in logic_of_drive(each))
            needs[name] = {other for other in rules if sent_relation(other) in read}
        for name in (name for group in components(needs) for name in group):
            path = self._driven(path, self.ports[name], rules[name], resting)
        return path

    def _driven(self, path: Path, port: Port, drives: list[Drive], resting: Term) -> Path:
        table, symbols = self.table(port.name), self._symbols
        keys, safe = table.anywhere, symbols.constant(port.safe, port.type)
        value = safe
        for drive in reversed(drives):
            for holds, result in self._solutions(drive, port, path):
                value = z3.If(holds, result, value)
        held = at(path.read(table.held), keys)
        refused = all_of(negated(held), symbols.choice(BOOL, keys)) if self.can_fill(port) else NO
        value = z3.If(any_of(resting, refused), safe, value)
        sent = all_of(self.is_driven(port, keys), any_of(held, value != safe))
        return table.put(path, [*keys, value], sent)

    def _solutions(self, drive: Drive, port: Port, path: Path) -> list[tuple[Term, Term]]:
        """When the rule holds for a key, with its value. Of several solutions any may be least."""
        symbols, keys = self._symbols, self.table(port.name).anywhere
        rule = Evaluator(self._theory, path, around=tuple(keys))
        pairs = list(zip(drive.keys, keys, strict=True))
        cases, values = [], []
        for case in rule.cases(drive.when, {a.name: k for a, k in pairs if isinstance(a, Var)}):
            for arg, key in pairs:
                named = rule.value(arg, case)
                case = case.also(named.ok, YES if named.value.eq(key) else named.value == key)
            values.append(value := rule.value(drive.value, case))
            cases.append(case.also(value.ok, symbols.narrowly_fits([value.value], [port.type])))
        if not free(drive.value) or not cases:
            return [(some(cases), value.value) for value in values[:1]]
        if any(case.open for case in cases):
            picked = symbols.choice(port.type, keys) if keys else symbols.value(port.type)
            return [(some(cases), picked)]
        found = [(case.holds, value.value) for case, value in zip(cases, values, strict=True)]
        preferred = [(all_of(h, symbols.choice(BOOL, keys)), v) for h, v in found if found[1:]]
        return found + preferred

    def repair(
        self, path: Path, stopping: Term, written: Term, kept: Collection[int], own: int
    ) -> Path:
        """In a run that is `stopping`, a broken interlock has all that it reads made safe.

        If other values have been `written` in that cycle they may be withheld, or end the run. So
        the rule that is being proved, `own`, then stays broken. Those in `kept` never are.
        """
        agent, before = self._agent, path
        for number, reads in interlocks(agent).items():
            when = all_of(stopping, negated(written) if number == own else YES)
            if number in kept or when is NO:
                continue
            rule = agent.nevers[number].when
            broken = all_of(when, Evaluator(self._theory, before).holds(rule, {}))
            for read in reads:
                covered = partial(self._covered, broken, self.ports[read.output], read.keys)
                path = self._known_safe(path, read.output, covered)
            for name in self.ports if number != own else ():
                path = self.table(name).change(path, all_of(broken, written))
        return path

    def _covered(self, when: Term, port: Port, fixed: Row, keys: Sequence[Term]) -> Term:
        return all_of(when, self._matching(port, fixed, keys))
