"""Checked plans. `match` has no node: it is a `Let`, then an `If` that ends in a `Fail`."""

from __future__ import annotations

from msgspec import Struct

from lang.ir.logic import Atom, Expr, Query, Span, Var
from lang.values import Type


class Node(Struct, frozen=True, kw_only=True):
    span: Span


class Skip(Node, frozen=True):
    pass


class Stop(Node, frozen=True):
    pass


class Fail(Node, frozen=True):
    reason: Expr


class Receive(Node, frozen=True):
    target: Var | None
    port: Expr


class Send(Node, frozen=True):
    """To a channel or an output."""

    value: Expr
    port: Expr


class Believe(Node, frozen=True):
    atom: Atom


class Forget(Node, frozen=True):
    atom: Atom


class Let(Node, frozen=True):
    target: Var
    value: Expr


class Wait(Node, frozen=True):
    seconds: Expr


class Await(Node, frozen=True):
    query: Query


class Do(Node, frozen=True):
    target: Var | None
    action: str
    args: tuple[Expr, ...]


class If(Node, frozen=True):
    """The first arm whose query has a solution, else `otherwise`."""

    arms: tuple[tuple[Query, Process], ...]
    otherwise: Process


class For(Node, frozen=True):
    query: Query
    body: Process


class Try(Node, frozen=True):
    body: Process
    why: Var | None
    rescue: Process


class Call(Node, frozen=True):
    plan: str
    args: tuple[Expr, ...]


class Achieve(Node, frozen=True):
    goal: str
    args: tuple[Expr, ...]


class Ask(Node, frozen=True):
    verdict: Var | None
    why: Var | None
    prompt: str
    args: tuple[Expr, ...]


class Tell(Node, frozen=True):
    """`tell`, or with `retract` `untell`. The receiver converts and checks the values."""

    receiver: Expr
    atom: Atom
    retract: bool


class Sequence(Node, frozen=True):
    steps: tuple[Process, ...]


class Interrupt(Node, frozen=True):
    body: Process
    by: Process


class Choice(Node, frozen=True):
    sides: tuple[Process, ...]


class Parallel(Node, frozen=True):
    branches: tuple[Process, ...]


Process = (
    Skip | Stop | Fail | Receive | Send | Believe | Forget | Let | Wait | Await | Do | If | For
    | Try | Call | Achieve | Ask | Tell | Sequence | Interrupt | Choice | Parallel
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
