"""Checked plans. `match` has no node: it is a `Let`, then an `If` that ends in a `Fail`."""

from __future__ import annotations

from msgspec import Struct

from lang.ir.logic import Apply, Atom, Const, Expr, Query, Span, Var
from lang.types import STRING, Type


class Statement(Struct, frozen=True, kw_only=True):
    span: Span


class Skip(Statement, frozen=True):
    pass


class Stop(Statement, frozen=True):
    pass


class Fail(Statement, frozen=True):
    reason: Expr


class Receive(Statement, frozen=True):
    target: Var | None
    port: Expr


class Send(Statement, frozen=True):
    """To a channel or an output."""

    value: Expr
    port: Expr
    keys: tuple[Expr, ...] = ()


class Believe(Statement, frozen=True):
    atom: Atom


class Forget(Statement, frozen=True):
    atom: Atom


class Let(Statement, frozen=True):
    target: Var
    value: Expr


class Log(Statement, frozen=True):
    """`message` is a constant or a variable, so the step cannot fail."""

    message: Expr


class Wait(Statement, frozen=True):
    """With a `grid`, it waits for the next round of an `every` whose period is `seconds`.

    The two variables have the times at which the first round and the last one began.
    """

    seconds: Expr
    grid: tuple[Var, Var] | None = None


class Await(Statement, frozen=True):
    query: Query


class Do(Statement, frozen=True):
    target: Var | None
    action: str
    args: tuple[Expr, ...]


class If(Statement, frozen=True):
    """The first arm whose query has a solution, else `otherwise`."""

    arms: tuple[tuple[Query, Process], ...]
    otherwise: Process


class For(Statement, frozen=True):
    query: Query
    body: Process


class Repeat(Statement, frozen=True):
    """The loop of an `every`. A `Stop` follows it, so an analysis sees that it never ends."""

    body: Process


class Try(Statement, frozen=True):
    body: Process
    why: Var | None
    rescue: Process


class PlanCall(Statement, frozen=True):
    plan: str
    args: tuple[Expr, ...]


class Achieve(Statement, frozen=True):
    goal: str
    args: tuple[Expr, ...]


class Ask(Statement, frozen=True):
    verdict: Var | None
    why: Var | None
    prompt: str
    args: tuple[Expr, ...]


class Tell(Statement, frozen=True):
    """`tell`, or with `retract` `untell`. The receiver converts and checks the values."""

    receiver: Expr
    atom: Atom
    retract: bool
    everyone: bool = False


# The receiver of `tell all`. Being no constant, it may be any member to whatever reads a `Tell`.
EVERYONE = Apply("text", (Const("all", STRING),), STRING)


class Sequence(Statement, frozen=True):
    steps: tuple[Process, ...]


class Interrupt(Statement, frozen=True):
    body: Process
    by: Process


class Choice(Statement, frozen=True):
    sides: tuple[Process, ...]


class Parallel(Statement, frozen=True):
    branches: tuple[Process, ...]


Process = (
    Skip | Stop | Fail | Receive | Send | Believe | Forget | Let | Wait | Await | Do | If | For
    | Try | PlanCall | Achieve | Ask | Tell | Sequence | Interrupt | Choice | Parallel | Log
    | Repeat
)  # fmt: skip


class Column(Struct, frozen=True):
    """A column of a relation, or a parameter."""

    name: str
    type: Type
    latest: bool = False


class Plan(Struct, frozen=True):
    name: str
    params: tuple[Column, ...]
    body: Process
    handlers: dict[str, Process]  # by "abort", "exit", "suspend", "resume"
    span: Span
