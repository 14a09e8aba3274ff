"""The bookkeeping of compiling one plan: its blocks, its frame's slots and its values."""

from __future__ import annotations

from collections.abc import Iterable, Set

from lang.emit.least import LeastEmitter, can_be_kept
from lang.emit.lowering import Lowering
from lang.emit.planning import Risk, risk
from lang.emit.source import ModuleSource, tuple_of
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent
from lang.ir.logic import Atom, Cond, Const, Expr, Or, Query, Var
from lang.ir.walk import Logic, atoms, conjuncts, free, steps
from plans.compiling.blocks import Lines, Surroundings
from plans.compiling.code import LOCALS, GuardSite, Label, PlanCode, Watch
from plans.compiling.openings import Event, openings

_MAX_LOOPS = 6


class Compilation:
    """What the plans of one agent share while they are compiled."""

    def __init__(self, agent: CheckedAgent, lowering: Lowering, concluded: Set[str]) -> None:
        self.agent = agent
        self.lowering = lowering
        self.concluded = concluded
        self.source = ModuleSource()
        self.emit = LeastEmitter(self.source)
        self.labels: list[Label] = []
        self.sites: list[GuardSite] = []
        self.watches: list[Watch] = []
        self.plans = {
            name: PlanCode(
                name,
                1 << i,
                [(j, param) for j, param in enumerate(plan.params) if param.type.narrowed],
                len(plan.params),
            )
            for i, (name, plan) in enumerate(agent.plans.items())
        }
        self.opening_events = {id(event) for event in self._guarding_events()}

    def may_match_many(self, part: Cond, bound: Set[str]) -> bool:
        """False of a test, and of an atom whose unknown columns are all `latest`."""
        if not isinstance(part, Atom):
            return isinstance(part, Or) and not free(part).keys() <= bound
        schema = self.agent.relations.get(part.relation)
        return any(
            not (isinstance(arg, Const) or (isinstance(arg, Var) and arg.name in bound))
            and not (schema and schema.columns[i].latest)
            for i, arg in enumerate(part.args)
        )

    def worth_keeping(self, cond: Cond, bound: Set[str]) -> bool:
        """Whether its least solution can be kept, and a search for it could be long."""
        return any(self.may_match_many(c, bound) for c in conjuncts(cond)) and can_be_kept(cond)

    def _guarding_events(self) -> Iterable[Event]:
        for plan in self.agent.plans.values():
            for section in (plan.body, *plan.handlers.values()):
                for step in steps(section):
                    if isinstance(step, (p.Interrupt, p.Choice)):
                        guarded = step.by if isinstance(step, p.Interrupt) else step
                        yield from (event for _, event in openings(guarded, self.agent.plans))


class PlanWriter:
    def __init__(self, shared: Compilation, plan: p.Plan) -> None:
        self.plan = plan
        self._shared = shared
        self._source, self._emit = shared.source, shared.emit
        self._code = shared.plans[plan.name]
        self._blocks: list[Lines] = []
        sections = (plan.body, *(plan.handlers[name] for name in sorted(plan.handlers)))
        nodes = (step for section in sections for step in steps(section))
        self.numbers = {id(node): i for i, node in enumerate(nodes)}
        self.slots = {self._source.variable(param.name): i for i, param in enumerate(plan.params)}
        # For the openings, which enter a plan part of the way in:
        self.after: dict[int, tuple[int, bool]] = {}
        self.site_of: dict[int, int] = {}
        self.sites: list[tuple[GuardSite, p.Process, Label]] = []

    def compile(self) -> None:
        code, arity = self._code, len(self.plan.params)
        code.size, code.entry = arity, len(self._shared.labels)
        self._section(self.plan.body, "body", Surroundings(code, True, True), arity)
        for name, handler in self.plan.handlers.items():
            code.handlers[name] = self._section(
                handler, name, Surroundings(code, False, False), arity
            )
        for block in self._blocks:
            function = self._source.define(["task", "f"], block.body(self.slots))
            self._shared.labels[block.position].block = function

    def _section(self, body: p.Process, role: str, context: Surroundings, live: int) -> int:
        entry = self._block(body, role, context, live)
        if end := self._process(body, context, entry):
            end.add(f"return {self.scheduler('leave')}(task)")
        return entry.position

    def _block(self, node: p.Process, role: str, context: Surroundings, live: int) -> Lines:
        labels, name = self._shared.labels, f"{self.plan.name} {self.numbers[id(node)]} {role}"
        self._blocks.append(Lines(len(labels), live, set()))
        labels.append(Label(name, self._code, context.activation, live, context.catch, node.span))
        return self._blocks[-1]

    def _split(self, node: p.Process, role: str, context: Surroundings, out: Lines) -> Lines:
        block = self._block(node, role, context, out.live)
        out.jump(block.position)
        return block

    def _join(
        self, node: p.Process, context: Surroundings, live: int, ends: Iterable[Lines | None]
    ) -> Lines | None:
        if not (reached := [end for end in ends if end is not None]):
            return None
        joined = self._block(node, "end", context, live)
        for end in reached:
            end.jump(joined.position)
        return joined

    def _pause(self, node: p.Process, context: Surroundings, out: Lines, call: str) -> Lines:
        """Makes `call`, which may end the turn, and goes on in a new block."""
        after = self._block(node, "after", context, out.live)
        self.after[id(node)] = (after.position, context.last)
        out.add(f"f[0] = {after.position}", f"return {call}")
        return after

    def _reserve(self, out: Lines) -> int:
        out.live += 1
        self._code.size = max(self._code.size, out.live)
        return out.live - 1

    def _declare(self, out: Lines, names: Iterable[Var | None]) -> None:
        for name in filter(None, names):
            self.slots[self._source.variable(name.name)] = self._reserve(out)

    def _bind(self, out: Lines, name: Var | None, value: str) -> None:
        if name is None:
            out.add(value)
            return
        self._declare(out, [name])
        out.assigned.add(self._source.variable(name.name))
        out.add(f"f[{LOCALS + self.slot(name)}] = {self._source.variable(name.name)} = {value}")

    def _bind_all(self, out: Lines, names: Iterable[Var | None], row: str) -> None:
        if not row.isidentifier():
            out.add(f"row = {row}")
            row = "row"
        for i, name in enumerate(names):
            self._bind(out, name, f"{row}[{i}]")

    def slot(self, name: Var) -> int:
        return self.slots[self._source.variable(name.name)]

    def scheduler(self, method: str) -> str:
        return self._source.need("scheduler", method)

    def plan_code(self, name: str) -> str:
        return self._source.value(self._shared.plans[name])

    def _settle_for(self, out: Lines, node: Logic) -> None:
        """A plan's conditions see its own writes and all that follows from them."""
        declared = self._shared.agent.relations
        names = (atom.relation for atom in atoms(node))
        if any(name in self._shared.concluded or name not in declared for name in names):
            out.add(f"if {self._source.need('unsettled')}: {self._source.need('settle')}()")

    def expression(self, out: Lines, expr: Expr) -> str:
        expr = self._shared.lowering.expression(expr)
        self._settle_for(out, expr)
        return self._emit.expression(expr)

    def row(self, out: Lines, exprs: Iterable[Expr | None]) -> str:
        return tuple_of(["None" if e is None else self.expression(out, e) for e in exprs])

    def solutions(self, out: Lines, query: Query) -> str:
        return self._emit.solutions(self._emit.row(query.binds), *self._prepare(out, query))

    def awaited(self, out: Lines, query: Query) -> str:
        """Some solutions, which include the least if there is any."""
        cond, bound = self._prepare(out, query)
        if query.binds and self._shared.worth_keeping(cond, bound):
            return (
                f"(least,) if (least := {self._emit.least_row(query.binds, cond, bound)}) else ()"
            )
        return self._emit.solutions(self._emit.row(query.binds), cond, bound)

    def test(self, out: Lines, query: Query, leads: bool) -> str:
        """The test of an `if`'s arm, which leaves the least solution in `least`."""
        cond, bound = self._prepare(out, query)
        if not query.binds:
            return self._emit.truth(cond, bound)
        # Plain loops cost far less than a call, but only the first arm has room for them.
        in_place = leads and risk(cond) is Risk.NONE and len(conjuncts(cond)) <= _MAX_LOOPS
        row = self._emit.row(query.binds)
        if self._shared.worth_keeping(cond, bound):
            if not (in_place and (long := self._emit.when_long(query.binds, cond, bound))):
                return f"(least := {self._emit.least_row(query.binds, cond, bound)})"
            out.add(f"if {long[0]}: least = {long[1]}")
            out = out.suite("else:")
        elif search := self._emit.least(row, cond, bound):
            return f"(least := {search})"
        elif not in_place:
            return f"(least := min({self._emit.solutions(row, cond, bound)}, default=None))"
        out.add("least = None")
        for clause in self._emit.clauses(cond, bound):
            out = out.suite(f"{clause}:")
        out.add(f"if least is None or {row} < least: least = {row}")
        return "least"

    def _prepare(self, out: Lines, query: Query) -> tuple[Cond, set[str]]:
        cond = self._shared.lowering.condition(query.cond)
        self._settle_for(out, cond)
        return cond, free(cond).keys() - {name.name for name in query.binds}

    def _site(self, node: p.Process, guarded: p.Process, context: Surroundings, out: Lines) -> int:
        name = f"{self.plan.name} {self.numbers[id(node)]}"
        site = GuardSite(name, isinstance(node, p.Interrupt), [])
        label = Label(name, self._code, context.activation, out.live, context.catch, node.span)
        self.sites.append((site, guarded, label))
        self.site_of[id(node)] = len(self._shared.sites)
        self._shared.sites.append(site)
        return self.site_of[id(node)]

    def _process(self, node: p.Process, context: Surroundings, out: Lines) -> Lines | None:
        raise NotImplementedError
