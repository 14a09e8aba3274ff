"""The statements that have no others inside them, and the names that they read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import z3
from msgspec import Struct

from bdi.tools.prove.induction.conditions import Evaluator, SymbolicCase, some
from bdi.tools.prove.induction.outputs import ModelledOutputs
from bdi.tools.prove.induction.paths import NOWHERE, Path
from bdi.tools.prove.induction.symbols import (
    YES,
    Term,
    Unmodelled,
    Variable,
    all_of,
    any_of,
    negated,
)
from bdi.tools.prove.induction.theory import Theory
from lang.ir import processes as p
from lang.ir.logic import Const, Expr, Query, Var
from lang.ir.walk import free
from lang.types import CHANNEL, INT, Type
from lang.values import MAX_SECONDS

# A name stands for a variable, for a term that never changes, or for the name of a port.
Names = dict[str, Any]
Writer = Callable[[Path, str, list[Term], Term], Path]  # to an output: its name, keys and value


class Thread(NamedTuple):
    """A task: the root of an intention, or one branch of one `||`."""

    number: int
    place: Variable
    due: Variable  # it has yet to take its turn in this cycle
    woken: list[tuple[int, Callable[[Path], Term]]]  # at a place, whether it is sure to be due


class FailurePaths(NamedTuple):
    thread: Thread
    now: list[Path]  # failures of that thread
    later: list[Path]  # of its branches


class TurnContext(Struct):
    thread: Thread
    catch: FailurePaths
    names: Names
    frames: tuple[Any, ...] = ()
    guards: tuple[Any, ...] = ()  # the interrupts in force, outermost first
    last: bool = False
    branched: int = 0  # how many of the frames are another task's
    in_handler: bool = False


class Statements:
    """Without `kept`, the intention's own variables may be anything at the start of each turn."""

    def __init__(self, theory: Theory, kept: bool, write: Writer) -> None:
        self.theory, self.symbols = theory, theory.symbols
        self.agent = theory.xref.agent
        self._outputs, self._write = ModelledOutputs(theory), write
        self._kept = kept

    def slot(self, name: str, kind: Type) -> Variable:
        return self.symbols.variable(name, kind, kept=self._kept)

    def declare(self, variable: Var, context: TurnContext, kind: Type | None = None) -> Variable:
        slot = context.names[variable.name] = self.slot(variable.name, kind or variable.base)
        return slot

    def arrival(self, name: str, kind: Type) -> Variable:
        """Any message or result."""
        variable = self.symbols.variable(name, kind, kept=False)
        self.symbols.arrivals.append(((name, 0), variable.term))
        return variable

    def alias(self, expr: Var | Const, names: Names) -> Any:
        if isinstance(expr, Var):
            return names[expr.name]
        return expr.value if expr.base == CHANNEL else self.symbols.constant(expr.value, expr.base)

    def port(self, expr: Expr, names: Names) -> str:
        assert isinstance(expr, (Var, Const))
        return str(self.alias(expr, names))

    @staticmethod
    def bound(names: Names, path: Path) -> dict[str, Term]:
        return {
            name: path.read(each) if isinstance(each, Variable) else each
            for name, each in names.items()
            if not isinstance(each, str)
        }

    # Values and failures

    def fail(self, context: TurnContext, path: Path) -> None:
        if path.possible:
            catch = context.catch
            (catch.now if catch.thread is context.thread else catch.later).append(path)

    def unless(self, ok: Term, context: TurnContext, path: Path) -> Path:
        path, failed = path.split(ok)
        self.fail(context, failed)
        return path

    def arguments(
        self, exprs: Sequence[Expr | None], names: Names, path: Path
    ) -> tuple[list[Any], Term]:
        evaluator, case = Evaluator(self.theory, path), SymbolicCase(self.bound(names, path))
        values: list[Any] = []
        ok = YES
        for expr in exprs:
            if expr is None or expr.base == CHANNEL:
                values.append(expr and self.port(expr, names))
            elif any(each.base == CHANNEL for each in free(expr).values()):
                raise Unmodelled("a plan compares channels")
            else:
                value = evaluator.value(self.theory.lowering.expression(expr), case)
                values.append(value.value)
                ok = all_of(ok, value.ok)
        return values, ok

    def checked(
        self,
        exprs: Sequence[Expr | None],
        columns: Sequence[p.Column],
        context: TurnContext,
        path: Path,
    ) -> tuple[list[Any], Path]:
        """The values, and the path on which they have been worked out and fit the columns."""
        values, ok = self.arguments(exprs, context.names, path)
        kept = [(v, c.type) for v, c in zip(values, columns, strict=False) if z3.is_expr(v)]
        fits = self.symbols.narrowly_fits([v for v, _ in kept], [kind for _, kind in kept])
        return values, self.unless(all_of(ok, fits), context, path)

    def can_wait(self, seconds: Expr, names: Names, path: Path) -> Term:
        if isinstance(seconds, Const) and abs(seconds.value) <= MAX_SECONDS:
            return YES
        (value,), ok = self.arguments([seconds], names, path)
        return all_of(ok, value <= int(MAX_SECONDS), value >= -int(MAX_SECONDS))

    def solve(
        self, query: Query, names: Names, context: TurnContext, path: Path
    ) -> tuple[Path, list[Term], Path]:
        """The path with any one solution, its values, and the path with none."""
        if any(each.base == CHANNEL for each in free(query.cond).values()):
            raise Unmodelled("a plan compares channels")
        bound, errors = self.bound(names, path), list[Term]()
        for each in query.binds:
            bound.pop(each.name, None)
        cases = Evaluator(self.theory, path, errors).cases(query.cond, bound)
        if errors:
            path = self.unless(
                negated(all_of(any_of(*errors), self.symbols.choice())), context, path
            )
        none = path.given(negated(some(cases)))
        if not cases:
            return NOWHERE, [self.symbols.choice(each.base) for each in query.binds], none
        which, holds = self.symbols.choice(INT), cases[0].holds
        values = [cases[0].bound[each.name] for each in query.binds]
        for number, case in enumerate(cases[1:]):
            holds = z3.If(which == number, case.holds, holds)
            pairs = zip(query.binds, values, strict=True)
            values = [z3.If(which == number, case.bound[each.name], v) for each, v in pairs]
        return path.given(holds), values, none

    # Statements

    def statement(
        self,
        step: p.Process,
        context: TurnContext,
        path: Path,
        pause: Callable[[TurnContext, Path], Path],
    ) -> Path:
        symbols = self.symbols
        match step:
            case p.Skip() | p.Log():
                return path
            case p.Fail():
                self.fail(context, path)
                return NOWHERE
            case p.Let():
                (value,), path = self.checked([step.value], (), context, path)
                if isinstance(step.value, (Var, Const)):
                    context.names[step.target.name] = self.alias(step.value, context.names)
                    return path
                return path.write(self.declare(step.target, context), value)
            case p.Believe():
                table = self.theory.tables[step.atom.relation]
                row, path = self.checked(step.atom.args, table.columns, context, path)
                return table.believe(path, row)
            case p.Forget():
                pattern, path = self.checked(step.atom.args, (), context, path)
                return self.theory.tables[step.atom.relation].forget(path, pattern)
            case p.Tell():
                return self.unless(symbols.choice(), context, path)
            case p.Send():
                port = self.agent.ports[self.port(step.port, context.names)]
                columns = [*port.keys, p.Column("", port.type)]
                (*keys, value), path = self.checked(
                    [*step.keys, step.value], columns, context, path
                )
                if port.kind != "output":
                    return pause(context, path)
                room = symbols.choice() if self._outputs.can_fill(port) else YES
                free_to_write = negated(self._outputs.is_driven(port, keys))
                path = self.unless(all_of(room, free_to_write), context, path)
                return self._write(path, port.name, keys, value)
            case p.Do():
                return self._do(step, context, path, pause)
            case p.Achieve():
                _, path = self.checked(step.args, self.agent.goals[step.goal].params, context, path)
                return self.unless(symbols.choice(), context, pause(context, path))
            case p.Ask():
                _, path = self.checked(step.args, (), context, path)
                path = pause(context, self.unless(symbols.choice(), context, path))
                for target in filter(None, (step.verdict, step.why)):
                    path = path.write(self.declare(target, context), symbols.value(target.base))
                return self.unless(symbols.choice(), context, path)
        raise Unmodelled(f"it has no form for a {type(step).__name__}")

    def _do(
        self,
        step: p.Do,
        context: TurnContext,
        path: Path,
        pause: Callable[[TurnContext, Path], Path],
    ) -> Path:
        """Only a call that has passed its gate can succeed."""
        action, symbols = self.agent.actions[step.action], self.symbols
        args, path = self.checked(step.args, (), context, path)
        passes = symbols.narrowly_fits(args, [param.type for param in action.params])
        if action.requires is not None:
            bound = {param.name: arg for param, arg in zip(action.params, args, strict=True)}
            passes = all_of(passes, Evaluator(self.theory, path).holds(action.requires, bound))
        path, refused = path.split(passes)
        if refused.possible:
            self.fail(context, pause(context, refused))
        path = self.unless(symbols.choice(), context, pause(context, path))
        if step.target is None or action.result is None:
            return path
        result = self.arrival(action.name, action.result).term
        return path.write(self.declare(step.target, context, action.result), result)
