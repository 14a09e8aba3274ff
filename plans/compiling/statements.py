"""Compiles one plan, process by process.

Each method adds a process to `out`, and returns the lines where what follows it belongs, or
None if nothing can follow. Code stays in one block until it may have to wait.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from lang.ir import processes as p
from lang.ir.logic import Const, Expr, Var
from plans.compiling.blocks import Lines, Surroundings
from plans.compiling.code import LOCALS, Catch
from plans.compiling.writer import PlanWriter

# Python's own compiler limits how deep suites and `elif` chains may go.
_MAX_DEPTH, _MAX_ARMS = 30, 50


class PlanCompiler(PlanWriter):
    def _process(self, node: p.Process, context: Surroundings, out: Lines) -> Lines | None:
        method: Callable[[Any, Surroundings, Lines], Lines | None] = getattr(
            self, "_" + type(node).__name__.lower()
        )
        return method(node, context, out)

    def _sequence(self, node: p.Sequence, context: Surroundings, out: Lines) -> Lines | None:
        end: Lines | None = out
        earlier = replace(context, last=False)
        for i, step in enumerate(node.steps, 1):
            if end is not None:
                end = self._process(step, context if i == len(node.steps) else earlier, end)
        return end

    def _skip(self, node: p.Skip, context: Surroundings, out: Lines) -> Lines:
        return out

    def _stop(self, node: p.Stop, context: Surroundings, out: Lines) -> None:
        self._pause(node, context, out, f"{self.scheduler('stop')}(task)")

    def _fail(self, node: p.Fail, context: Surroundings, out: Lines) -> None:
        out.add(f"raise Fault({self.expression(out, node.reason)})")

    def _let(self, node: p.Let, context: Surroundings, out: Lines) -> Lines:
        self._bind(out, node.target, self.expression(out, node.value))
        return out

    def _believe(self, node: p.Believe, context: Surroundings, out: Lines) -> Lines:
        return self._write(node, "believe", out)

    def _forget(self, node: p.Forget, context: Surroundings, out: Lines) -> Lines:
        return self._write(node, "forget_all" if None in node.atom.args else "forget", out)

    def _write(self, node: p.Believe | p.Forget, method: str, out: Lines) -> Lines:
        columns = self._shared.agent.relations[node.atom.relation].columns
        row = self.row(out, node.atom.args)
        if method == "believe" and any(column.type.narrowed for column in columns):
            row = f"{self._source.need('belief', node.atom.relation, 'conform')}({row})"
        write = self._source.need("belief", node.atom.relation, method)
        out.add(f"{write}({row}, {self._source.need('source', 'plan:' + self.plan.name)})")
        return out

    def _log(self, node: p.Log, context: Surroundings, out: Lines) -> Lines:
        note, plan = self._source.need("world", "note"), self._source.value(self.plan.name)
        out.add(f"{note}({plan}, {self.expression(out, node.message)})")
        return out

    def _tell(self, node: p.Tell, context: Surroundings, out: Lines) -> Lines:
        receiver = "None" if node.everyone else self.expression(out, node.receiver)
        row = self.row(out, node.atom.args)
        tell, name = self._source.need("world", "tell"), self._source.value(node.atom.relation)
        out.add(f"{tell}({receiver}, {name}, {row}, {node.retract})")
        return out

    def _port(self, out: Lines, port: Expr) -> str:
        if isinstance(port, Const):
            return self._source.need("port", port.value)
        return f"{self._source.need('ports')}[{self.expression(out, port)}]"

    def _send(self, node: p.Send, context: Surroundings, out: Lines) -> Lines:
        port, value = self._port(out, node.port), self.expression(out, node.value)
        keys = f", {self.row(out, node.keys)}" if node.keys else ""
        call = f"{port}.send(task, {value}{keys})"
        ports = self._shared.agent.ports
        if isinstance(node.port, Const) and ports[node.port.value].kind == "output":
            out.add(call)
            return out
        return self._pause(node, context, out, call)

    def _receive(self, node: p.Receive, context: Surroundings, out: Lines) -> Lines:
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

    def _wait(self, node: p.Wait | p.Await, context: Surroundings, out: Lines) -> Lines:
        self._choose(node, context, out)
        self._declare(out, node.query.binds if isinstance(node, p.Await) else ())
        after = self._block(node, "after", context, out.live)
        self.after[id(node)] = (after.position, context.last)
        return after

    _await = _wait

    def _choose(self, node: p.Process, context: Surroundings, out: Lines) -> None:
        site = self._site(node, node, context, out)
        waiting = self._block(node, "choose", context, out.live)
        out.add(f"f[0] = {waiting.position}", f"return {self.scheduler('choose')}(task, {site})")

    def _entered_by_opening(
        self, node: p.Process, context: Surroundings, live: int
    ) -> Lines | None:
        """Compiles a process that is only ever entered just after one of its first events."""
        return self._process(node, context, self._block(node, "opening", context, live))

    def _choice(self, node: p.Choice, context: Surroundings, out: Lines) -> Lines | None:
        self._choose(node, context, out)
        ends = [self._entered_by_opening(side, context, out.live) for side in node.sides]
        return self._join(node, context, out.live, ends)

    def _interrupt(self, node: p.Interrupt, context: Surroundings, out: Lines) -> Lines | None:
        guard = f"{self.scheduler('guard')}(task, {self._site(node, node.by, context, out)})"
        guarded = replace(context, last=False, interrupts=context.interrupts + 1)
        if end := self._process(node.body, guarded, self._pause(node, context, out, guard)):
            end.add(f"{self.scheduler('unguard')}(task)")
        ends = [end, self._entered_by_opening(node.by, context, out.live)]
        return self._join(node, context, out.live, ends)

    def _parallel(self, node: p.Parallel, context: Surroundings, out: Lines) -> Lines:
        branch = Surroundings(self._code, activation=False, last=False)
        entries = tuple(self._section(side, "branch", branch, out.live) for side in node.branches)
        fork = f"{self.scheduler('fork')}(task, {self._source.value(entries)})"
        return self._pause(node, context, out, fork)

    def _plancall(self, node: p.PlanCall, context: Surroundings, out: Lines) -> Lines | None:
        loops = context.last and node.plan == self.plan.name
        if loops and not self._code.narrowed:
            changed = {
                f"f[{LOCALS + i}]": self.expression(out, arg)
                for i, arg in enumerate(node.args)
                if not (isinstance(arg, Var) and self.slot(arg) == i)
            }
            if changed:
                out.add(f"{', '.join(changed)} = {', '.join(changed.values())}")
            out.add(f"f[0] = {self._code.entry}")
            out.add(f"return {self.scheduler('wake')}(task)")
            self.after[id(node)] = (self._code.entry, True)
            return None
        args = self.row(out, node.args)
        call = (
            f"{self.scheduler('call')}(task, {self.plan_code(node.plan)}, {args}, {context.last})"
        )
        return self._pause(node, context, out, call)

    def _request(
        self, node: p.Do | p.Achieve | p.Ask, name: str, context: Surroundings, out: Lines
    ) -> Lines:
        """Hands the task to the world, which resumes it with a result."""
        method = self._source.need("world", type(node).__name__.lower())
        call = f"{method}(task, {self._source.value(name)}, {self.row(out, node.args)})"
        return self._pause(node, context, out, call)

    def _do(self, node: p.Do, context: Surroundings, out: Lines) -> Lines:
        out = self._request(node, node.action, context, out)
        self._bind(out, node.target, "task.result()")
        return out

    def _achieve(self, node: p.Achieve, context: Surroundings, out: Lines) -> Lines:
        out = self._request(node, node.goal, context, out)
        out.add("task.result()")
        return out

    def _ask(self, node: p.Ask, context: Surroundings, out: Lines) -> Lines:
        out = self._request(node, node.prompt, context, out)
        self._bind_all(out, (node.verdict, node.why), "task.result()")
        return out

    def _if(self, node: p.If, context: Surroundings, out: Lines) -> Lines | None:
        if out.depth > _MAX_DEPTH:
            out = self._split(node, "if", context, out)
        first, live, ends = out, out.live, []
        for start in range(0, len(node.arms), _MAX_ARMS):
            if start:
                out = self._split(node, f"arm {start}", context, out)
            arms = node.arms[start : start + _MAX_ARMS]
            tests = [self.test(out, query, leads=not i) for i, (query, _) in enumerate(arms)]
            for i, ((query, body), test) in enumerate(zip(arms, tests, strict=True)):
                arm = out.suite(f"{'elif' if i else 'if'} {test}:")
                if query.binds:
                    self._bind_all(arm, query.binds, "least")
                ends.append(self._process(body, context, arm))
            out = out.suite("else:")
        ends.append(self._process(node.otherwise, context, out))
        if any(ends) and all(end is None or end.position == first.position for end in ends):
            return first
        return self._join(node, context, live, ends)

    def _for(self, node: p.For, context: Surroundings, out: Lines) -> Lines:
        live = out.live
        found = self.solutions(out, node.query)
        rows, index = (f"f[{LOCALS + self._reserve(out)}]" for _ in range(2))
        counted = f"{self._source.need('meter')}.rounds({found})"
        out.add(f"{rows} = (*sorted({counted}),)", f"{index} = 0")
        loop = self._split(node, "for", context, out)
        after = self._block(node, "end", context, live)
        loop.suite(f"if {index} == len({rows}):").jump(after.position)
        self._bind_all(loop, node.query.binds, f"{rows}[{index}]")
        loop.add(f"{index} += 1")
        if end := self._process(node.body, replace(context, last=False), loop):
            end.jump(loop.position)
        return after

    def _repeat(self, node: p.Repeat, context: Surroundings, out: Lines) -> None:
        loop = self._split(node, "every", context, out)
        if end := self._process(node.body, replace(context, last=False), loop):
            end.jump(loop.position)

    def _try(self, node: p.Try, context: Surroundings, out: Lines) -> Lines | None:
        rescue = self._block(node, "else", context, out.live)
        tried = replace(context, last=False, catch=Catch(rescue.position, context.interrupts))
        end = self._process(node.body, tried, self._split(node, "try", tried, out))
        self._bind(rescue, node.why, "task.result()")
        return self._join(
            node, context, out.live, [end, self._process(node.rescue, context, rescue)]
        )
