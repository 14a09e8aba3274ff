"""Compiles one plan, process by process.

Each method adds a process to `out`, and returns the lines where what follows it belongs, or
None if nothing can follow. Code stays in one block until it may have to wait.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from lang.emit.source import tuple_of
from lang.ir import processes as p
from lang.ir.logic import Const, Expr, Query, Var
from lang.ir.walk import Logic, atoms, free, steps
from plans.compiling.blocks import Context, Lines
from plans.compiling.code import LOCALS, Catch, Label, Site

if TYPE_CHECKING:
    from plans.compiling.compiler import Compiler

# Python's own compiler limits how deep suites and `elif` chains may go.
_MAX_DEPTH, _MAX_ARMS = 30, 50


class PlanCompiler:
    def __init__(self, shared: Compiler, plan: p.Plan) -> None:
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
        self.sites: list[tuple[Site, p.Process, Label]] = []

    def compile(self) -> None:
        code, arity = self._code, len(self.plan.params)
        code.size, code.entry = arity, len(self._shared.labels)
        self._section(self.plan.body, "body", Context(code, True, True), arity)
        for name, handler in self.plan.handlers.items():
            code.handlers[name] = self._section(handler, name, Context(code, False, False), arity)
        for block in self._blocks:
            function = self._source.define(["task", "f"], block.body(self.slots))
            self._shared.labels[block.position].block = function

    # Blocks, names and values

    def _section(self, body: p.Process, role: str, context: Context, live: int) -> int:
        entry = self._block(body, role, context, live)
        if end := self._process(body, context, entry):
            end.add(f"return {self.scheduler('leave')}(task)")
        return entry.position

    def _block(self, node: p.Process, role: str, context: Context, live: int) -> Lines:
        labels, name = self._shared.labels, f"{self.plan.name} {self.numbers[id(node)]} {role}"
        self._blocks.append(Lines(len(labels), live, set()))
        labels.append(Label(name, self._code, context.activation, live, context.catch, node.span))
        return self._blocks[-1]

    def _split(self, node: p.Process, role: str, context: Context, out: Lines) -> Lines:
        block = self._block(node, role, context, out.live)
        out.jump(block.position)
        return block

    def _join(
        self, node: p.Process, context: Context, live: int, ends: Iterable[Lines | None]
    ) -> Lines | None:
        if not (reached := [end for end in ends if end is not None]):
            return None
        joined = self._block(node, "end", context, live)
        for end in reached:
            end.jump(joined.position)
        return joined

    def _pause(self, node: p.Process, context: Context, out: Lines, call: str) -> Lines:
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
        out.add(f"row = {row}")
        for i, name in enumerate(names):
            self._bind(out, name, f"row[{i}]")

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

    def solutions(self, out: Lines, query: Query, any_will_do: bool = False) -> str:
        cond = self._shared.lowering.condition(query.cond)
        self._settle_for(out, cond)
        bound = free(cond).keys() - {name.name for name in query.binds}
        if any_will_do:
            return self._emit.truth(cond, bound)
        return self._emit.solutions(self._emit.row(query.binds), cond, bound)

    def _site(self, node: p.Process, guarded: p.Process, context: Context, out: Lines) -> int:
        name = f"{self.plan.name} {self.numbers[id(node)]}"
        site = Site(name, isinstance(node, p.Interrupt), [])
        label = Label(name, self._code, context.activation, out.live, context.catch, node.span)
        self.sites.append((site, guarded, label))
        self.site_of[id(node)] = len(self._shared.sites)
        self._shared.sites.append(site)
        return self.site_of[id(node)]

    # Processes

    def _process(self, node: p.Process, context: Context, out: Lines) -> Lines | None:
        method: Callable[[Any, Context, Lines], Lines | None] = getattr(
            self, "_" + type(node).__name__.lower()
        )
        return method(node, context, out)

    def _sequence(self, node: p.Sequence, context: Context, out: Lines) -> Lines | None:
        end: Lines | None = out
        earlier = replace(context, last=False)
        for i, step in enumerate(node.steps, 1):
            if end is not None:
                end = self._process(step, context if i == len(node.steps) else earlier, end)
        return end

    def _skip(self, node: p.Skip, context: Context, out: Lines) -> Lines:
        return out

    def _stop(self, node: p.Stop, context: Context, out: Lines) -> None:
        self._pause(node, context, out, f"{self.scheduler('stop')}(task)")

    def _fail(self, node: p.Fail, context: Context, out: Lines) -> None:
        out.add(f"raise Fault({self.expression(out, node.reason)})")

    def _let(self, node: p.Let, context: Context, out: Lines) -> Lines:
        self._bind(out, node.target, self.expression(out, node.value))
        return out

    def _believe(self, node: p.Believe, context: Context, out: Lines) -> Lines:
        return self._write(node, "believe", out)

    def _forget(self, node: p.Forget, context: Context, out: Lines) -> Lines:
        return self._write(node, "forget_all" if None in node.atom.args else "forget", out)

    def _write(self, node: p.Believe | p.Forget, method: str, out: Lines) -> Lines:
        columns = self._shared.agent.relations[node.atom.relation].columns
        row = self.row(out, node.atom.args)
        if method == "believe" and any(column.type.narrowed for column in columns):
            row = f"{self._source.need('belief', node.atom.relation, 'conform')}({row})"
        write = self._source.need("belief", node.atom.relation, method)
        out.add(f"{write}({row}, {self._source.need('source', 'plan:' + self.plan.name)})")
        return out

    def _tell(self, node: p.Tell, context: Context, out: Lines) -> Lines:
        receiver, row = self.expression(out, node.receiver), self.row(out, node.atom.args)
        tell, name = self._source.need("world", "tell"), self._source.value(node.atom.relation)
        out.add(f"{tell}({receiver}, {name}, {row}, {node.retract})")
        return out

    def _port(self, out: Lines, port: Expr) -> str:
        if isinstance(port, Const):
            return self._source.need("port", port.value)
        return f"{self._source.need('ports')}[{self.expression(out, port)}]"

    def _send(self, node: p.Send, context: Context, out: Lines) -> Lines:
        call = f"{self._port(out, node.port)}.send(task, {self.expression(out, node.value)})"
        ports = self._shared.agent.ports
        if isinstance(node.port, Const) and ports[node.port.value].kind == "output":
            out.add(call)
            return out
        return self._pause(node, context, out, call)

    def _receive(self, node: p.Receive, context: Context, out: Lines) -> Lines:
        if not out.at_start:  # a receive that has to wait runs its block again
            out = self._split(node, "receive", context, out)
        self._shared.labels[out.position].span = node.span
        out.add(f"port = {self._port(out, node.port)}")
        out.add("if not port.offers: return port.listen(task)")
        self._bind(out, node.target, "port.take(task)")
        if id(node) in self._shared.opening_events:
            out = self._split(node, "after", context, out)
            self.after[id(node)] = (out.position, context.last)
        return out

    def _wait(self, node: p.Wait | p.Await, context: Context, out: Lines) -> Lines:
        self._choose(node, context, out)
        self._declare(out, node.query.binds if isinstance(node, p.Await) else ())
        after = self._block(node, "after", context, out.live)
        self.after[id(node)] = (after.position, context.last)
        return after

    _await = _wait

    def _choose(self, node: p.Process, context: Context, out: Lines) -> None:
        site = self._site(node, node, context, out)
        waiting = self._block(node, "choose", context, out.live)
        out.add(f"f[0] = {waiting.position}", f"return {self.scheduler('choose')}(task, {site})")

    def _entered_by_opening(self, node: p.Process, context: Context, live: int) -> Lines | None:
        """Compiles a process that is only ever entered just after one of its first events."""
        return self._process(node, context, self._block(node, "opening", context, live))

    def _choice(self, node: p.Choice, context: Context, out: Lines) -> Lines | None:
        self._choose(node, context, out)
        ends = [self._entered_by_opening(side, context, out.live) for side in node.sides]
        return self._join(node, context, out.live, ends)

    def _interrupt(self, node: p.Interrupt, context: Context, out: Lines) -> Lines | None:
        guard = f"{self.scheduler('guard')}(task, {self._site(node, node.by, context, out)})"
        guarded = replace(context, last=False, interrupts=context.interrupts + 1)
        if end := self._process(node.body, guarded, self._pause(node, context, out, guard)):
            end.add(f"{self.scheduler('unguard')}(task)")
        ends = [end, self._entered_by_opening(node.by, context, out.live)]
        return self._join(node, context, out.live, ends)

    def _parallel(self, node: p.Parallel, context: Context, out: Lines) -> Lines:
        branch = Context(self._code, activation=False, last=False)
        entries = tuple(self._section(side, "branch", branch, out.live) for side in node.branches)
        fork = f"{self.scheduler('fork')}(task, {self._source.value(entries)})"
        return self._pause(node, context, out, fork)

    def _call(self, node: p.Call, context: Context, out: Lines) -> Lines | None:
        args = self.row(out, node.args)
        loops = context.last and node.plan == self.plan.name
        if loops and not self._code.narrowed:
            params = tuple_of(f"f[{LOCALS + i}]" for i in range(len(node.args)))
            out.add(f"{params} = {args}", f"f[0] = {self._code.entry}")
            out.add(f"return {self.scheduler('wake')}(task)")
            self.after[id(node)] = (self._code.entry, True)
            return None
        call = (
            f"{self.scheduler('call')}(task, {self.plan_code(node.plan)}, {args}, {context.last})"
        )
        return self._pause(node, context, out, call)

    def _request(
        self, node: p.Do | p.Achieve | p.Ask, name: str, context: Context, out: Lines
    ) -> Lines:
        """Hands the task to the world, which resumes it with a result."""
        method = self._source.need("world", type(node).__name__.lower())
        call = f"{method}(task, {self._source.value(name)}, {self.row(out, node.args)})"
        return self._pause(node, context, out, call)

    def _do(self, node: p.Do, context: Context, out: Lines) -> Lines:
        out = self._request(node, node.action, context, out)
        self._bind(out, node.target, "task.result()")
        return out

    def _achieve(self, node: p.Achieve, context: Context, out: Lines) -> Lines:
        out = self._request(node, node.goal, context, out)
        out.add("task.result()")
        return out

    def _ask(self, node: p.Ask, context: Context, out: Lines) -> Lines:
        out = self._request(node, node.prompt, context, out)
        self._bind_all(out, (node.verdict, node.why), "task.result()")
        return out

    def _if(self, node: p.If, context: Context, out: Lines) -> Lines | None:
        if out.depth > _MAX_DEPTH:
            out = self._split(node, "if", context, out)
        first, live, ends = out, out.live, []
        for start in range(0, len(node.arms), _MAX_ARMS):
            if start:
                out = self._split(node, f"arm {start}", context, out)
            arms = node.arms[start : start + _MAX_ARMS]
            tests = [self.solutions(out, query, not query.binds) for query, _ in arms]
            for i, ((query, body), test) in enumerate(zip(arms, tests, strict=True)):
                test = f"(found := {test})" if query.binds else test
                arm = out.suite(f"{'elif' if i else 'if'} {test}:")
                if query.binds:
                    self._bind_all(
                        arm, query.binds, "found.pop() if len(found) == 1 else min(found)"
                    )
                ends.append(self._process(body, context, arm))
            out = out.suite("else:")
        ends.append(self._process(node.otherwise, context, out))
        if any(ends) and all(end is None or end.position == first.position for end in ends):
            return first
        return self._join(node, context, live, ends)

    def _for(self, node: p.For, context: Context, out: Lines) -> Lines:
        live = out.live
        found = self.solutions(out, node.query)
        rows, index = (f"f[{LOCALS + self._reserve(out)}]" for _ in range(2))
        out.add(f"{rows} = (*sorted({found}),)", f"{index} = 0")
        loop = self._split(node, "for", context, out)
        after = self._block(node, "end", context, live)
        loop.suite(f"if {index} == len({rows}):").jump(after.position)
        self._bind_all(loop, node.query.binds, f"{rows}[{index}]")
        loop.add(f"{index} += 1")
        if end := self._process(node.body, replace(context, last=False), loop):
            end.jump(loop.position)
        return after

    def _try(self, node: p.Try, context: Context, out: Lines) -> Lines | None:
        rescue = self._block(node, "else", context, out.live)
        tried = replace(context, last=False, catch=Catch(rescue.position, context.interrupts))
        end = self._process(node.body, tried, self._split(node, "try", tried, out))
        self._bind(rescue, node.why, "task.result()")
        return self._join(
            node, context, out.live, [end, self._process(node.rescue, context, rescue)]
        )
