"""What the compiler gives the scheduler.

A frame is a list: its position, two marks for loops, then the plan's parameters and the local
values in scope. A position is the index of a `Label`, whose block takes the task and the frame
and returns the task to go on with, or None when the turn is over.
"""

from __future__ import annotations

from typing import Any, Final, Literal

from msgspec import Struct

from lang.emit.source import Module
from lang.ir.logic import Cond, Span, Var
from lang.ir.processes import Column

Frame = list[Any]
POSITION: Final = 0
INSIDE: Final = 1  # a bit for each plan that is open at this frame
LAST: Final = 2  # whether the frame below called this one in last position
LOCALS: Final = 3

RETIRED: Final = "'"  # ends the name of a plan that an upgrade has kept only for its handlers


class PlanCode(Struct, eq=False):
    name: str
    bit: int
    narrowed: list[tuple[int, Column]]  # the parameters to check on entry
    arity: int
    size: int = 0  # of the locals
    entry: int = 0
    handlers: dict[str, int] = {}


class Catch(Struct):
    """Where a failure goes, and how many of the frame's interrupts stay in force there."""

    position: int
    interrupts: int


class Label(Struct, eq=False):
    """`name` depends only on the plan's structure, so snapshots use it."""

    name: str
    plan: PlanCode
    activation: bool  # the plan's own frame, not that of a branch or a handler
    live: int  # how many locals are in scope
    catch: Catch | None
    span: Span
    block: str = ""


class Opening(Struct):
    """An event that can begin a process. `operand` gives its port, its delay or its key."""

    kind: Literal["receive", "await", "wait", "round"]
    operand: str
    landing: int
    watch: int = -1


class GuardSite(Struct):
    """An interrupt, a choice, or a lone `await` or `wait`. The first possible opening wins."""

    name: str
    interrupts: bool
    openings: list[Opening]


class Watch(Struct):
    """The condition of an `await`, over `key`. `solve` gives the least solution for a key,
    perhaps among others. The condition holds when `rest` and each of the `standing` factors do;
    the rules keep those up to date even while no task waits, so that to begin waiting is cheap.
    """

    place: str
    key: tuple[Var, ...]
    cond: Cond
    solve: str
    standing: list[Cond]
    rest: Cond


class Code:
    def __init__(
        self,
        module: Module,
        plans: dict[str, PlanCode],
        labels: list[Label],
        sites: list[GuardSite],
        watches: list[Watch],
    ) -> None:
        self.module = module
        self.plans = plans
        self.labels = labels
        self.sites = sites
        self.watches = watches
        self.positions = {label.name: i for i, label in enumerate(labels)}
        self.site_numbers = {site.name: i for i, site in enumerate(sites)}
        self._names = list(plans)

    def plans_among(self, bits: int) -> tuple[str, ...]:
        names = []
        while bits:
            names.append(self._names[bits.bit_length() - 1])
            bits ^= 1 << (bits.bit_length() - 1)
        return tuple(names)
