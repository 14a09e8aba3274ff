"""Checked agents and programs. Durations are Float seconds; dicts are in source order."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from lang.ir.logic import Atom, Cond, DefinedFunction, Expr, Pattern, Span
from lang.ir.processes import Column, Plan
from lang.ir.signals import TimeZone, Window
from lang.types import Type
from lang.values import Row, Value

REPLY = "reply"  # the relation in which experts see a conversation's reply

Commitment = Literal["blind", "single_minded", "open_minded"]


class RelationSchema(Struct, frozen=True):
    """A `belief` or `def` is `declared`; laws may derive it too. Others have inferred columns.

    One that is `computed` is neither declared in that sense nor derived.
    """

    name: str
    columns: tuple[Column, ...]
    declared: bool
    expires: float | None
    span: Span
    computed: Window | TimeZone | None = None


class Law(Struct, frozen=True):
    name: str
    head: Atom
    body: Cond
    cite: str | None
    span: Span


class Clause(Struct, frozen=True):
    """`achieved`, `impossible`, `suspend` or `refute` of what matches `args`; or a `never`
    or an `assume`.

    The variables of `args` count as bound in `when`. `because` is a String.
    """

    args: Pattern
    when: Cond
    because: Expr
    span: Span


class Desire(Struct, frozen=True):
    """`order` is its place among all the agent's desires; `priority` is a Float."""

    args: tuple[Expr, ...]
    when: Cond
    priority: Expr
    order: int
    span: Span


class Resource(Struct, frozen=True):
    name: str
    args: tuple[Expr, ...]
    kept: bool = False  # by `keeps`


class Intend(Struct, frozen=True):
    """The variables of `args`, the goal's, count as bound in `when`. `worth` is a Float."""

    args: Pattern
    plan: str
    plan_args: tuple[Expr, ...]
    when: Cond
    worth: Expr
    uses: tuple[Resource, ...]
    retries: int
    retry_after: float
    span: Span


class GoalSchema(Struct, frozen=True):
    """A goal that only `achieve` can want has no `desires`."""

    name: str
    params: tuple[Column, ...]
    commitment: Commitment
    desires: tuple[Desire, ...]
    intends: tuple[Intend, ...]
    achieved: tuple[Clause, ...]
    impossible: tuple[Clause, ...]
    suspends: tuple[Clause, ...]
    reachable_by: tuple[str, ...] | None
    span: Span


class Attend(Struct, frozen=True):
    focus: str
    when: Cond
    span: Span


class Reward(Struct, frozen=True):
    plan: str
    amount: Expr  # a Float: `positive` is 1, `negative` is -1
    when: Cond
    span: Span


class Port(Struct, frozen=True):
    name: str
    kind: Literal["input", "output", "channel"]
    type: Type
    safe: Value | None
    expires: float | None
    span: Span
    keys: tuple[Column, ...] = ()  # only an output has any
    restore: bool = False


class Drive(Struct, frozen=True):
    """`keys` and `value` are over the variables of `when`."""

    output: str
    keys: tuple[Expr, ...]
    value: Expr
    when: Cond
    span: Span


class Requirement(Struct, frozen=True):
    """One `requires`, whose variables the action's others share. `because` sees the parameters."""

    cond: Cond
    because: Expr | None
    cite: str
    span: Span


RESULT = "result"


class GivenFact(Struct, frozen=True):
    """A term of `gives`, believed for each solution of `when`. Both also see `RESULT`."""

    atom: Atom
    when: Cond


class Action(Struct, frozen=True):
    """Its conditions see the parameters as bound variables. `requires` is all `requirements`."""

    name: str
    params: tuple[Column, ...]
    result: Type | None
    requires: Cond | None
    approval: Cond | None
    within: float | None
    idempotent: bool
    repeatable: bool
    timeout: float | None
    span: Span
    about: str = ""
    param_docs: tuple[str, ...] = ()  # one for each parameter
    requirements: tuple[Requirement, ...] = ()
    gives: tuple[GivenFact, ...] = ()
    confirmation: bool = False
    closes: bool = False

    @property
    def gives_reasons(self) -> bool:
        return any(each.because is not None or each.cite for each in self.requirements)


class Expert(Struct, frozen=True):
    """A theory as one prompt uses it.

    `relations` has all that it reads or derives, with `subject`, `gap`, `missing` and tools
    where it names them. Its columns may be Floats where the agent's are Ints.
    """

    name: str
    relations: dict[str, RelationSchema]
    facts: tuple[tuple[str, Row], ...]
    laws: tuple[Law, ...]


class Slot(Struct, frozen=True):
    atom: Atom
    optional: bool


class Prompt(Struct, frozen=True):
    """`text` and the patterns of `given` and `slots` are over the parameters."""

    name: str
    params: tuple[Column, ...]
    text: Expr
    given: tuple[Atom, ...]
    slots: tuple[Slot, ...]
    experts: tuple[Expert, ...]
    attempts: int
    revise_all: bool
    proposes: tuple[str, ...]
    tools: tuple[str, ...]
    steps: int
    recall: int
    examples: tuple[tuple[str, str], ...]  # a user's turn, and the model's
    span: Span
    checklist: bool = False  # the state of its tool loop has one
    conversation: bool = False  # held by `converse`; it has no slots
    window: int = 0  # tokens of a conversation's transcript that a request may hold


class CheckedAgent(Struct, frozen=True):
    """One agent, with all that it takes in. In a system, `name` is the member's name."""

    name: str
    relations: dict[str, RelationSchema]
    facts: tuple[tuple[str, Row], ...]
    laws: tuple[Law, ...]
    trusts: dict[str, float]  # by "sensor" or "sensor:backup"
    refutes: dict[str, tuple[Clause, ...]]
    nevers: tuple[Clause, ...]
    assumptions: tuple[Clause, ...]  # each `when` has no free variables
    ports: dict[str, Port]
    drives: tuple[Drive, ...]
    actions: dict[str, Action]
    plans: dict[str, Plan]
    goals: dict[str, GoalSchema]
    foci: tuple[str, ...]
    initial_focus: str | None
    attends: tuple[Attend, ...]
    reconsider: Literal["change", "cautious", "bold"] | int
    softmax: float | None
    rewards: tuple[Reward, ...]
    prompts: dict[str, Prompt]
    budget: dict[str, float]  # as declared: asks, tokens, cost, calls, cycles, time
    grace: float
    sensed: tuple[str, ...] | None
    constants: dict[str, Expr]  # these three, so that queries can name them
    types: dict[str, Type]
    functions: dict[str, DefinedFunction]
    span: Span


class Unit(Struct, frozen=True):
    """What can be run: one agent, the members of a system, or one of those alone."""

    name: str
    agents: tuple[CheckedAgent, ...]
    system: bool
    absent: tuple[CheckedAgent, ...] = ()  # the other members, where one runs alone
    shared: tuple[str, ...] = ()  # the names of the resources that its members have in common

    @property
    def zones(self) -> list[str]:
        """The time zones of its members' calendars, in their order."""
        computed = (each.computed for agent in self.agents for each in agent.relations.values())
        return list(dict.fromkeys(zone.name for zone in computed if isinstance(zone, TimeZone)))
