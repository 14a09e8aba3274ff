"""What the names of one agent mean, and the variables that are in scope at one place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct

from lang.diagnostics import Reporter, counted, place, quote
from lang.ir.agents import Action, Clause, Port, RelationSchema
from lang.ir.logic import Const, DefinedFunction, Expr, Span, Var
from lang.ir.processes import Column
from lang.ir.signals import CLOCK, DATE, Window
from lang.syntax.tree import Node
from lang.types import UNKNOWN, OptionalType, Type

WRONG = Const(None, UNKNOWN)

Columns = tuple[Column, ...]
Origin = Literal["parameter", "step", "condition", "await"]


class Context:
    """The declarations that rules and plans are checked against."""

    def __init__(self, report: Reporter) -> None:
        self.report = report
        self.constants: MutableMapping[str, Expr] = {}
        self.types: MutableMapping[str, Type] = {}
        self.functions: MutableMapping[str, DefinedFunction] = {}
        self.relations: dict[str, RelationSchema] = {}
        self.refutes: dict[str, tuple[Clause, ...]] = {}
        self.unsettled_refutes: set[str] = set()
        self.ports: dict[str, Port] = {}
        self.actions: dict[str, Action] = {}
        self.plans: MutableMapping[str, Columns] = {}
        self.goals: dict[str, Columns] = {}
        self.prompts: dict[str, Columns] = {}
        self.conversations: set[str] = set()  # those of the prompts that are
        self.foci: dict[str, Span] = {}
        self.members: Mapping[str, Context] = {}
        self.heard: Mapping[str, Iterable[Columns]] = {}  # each way that members declare a belief
        self.is_partial = False  # checked apart from the system that it is written for
        self.is_library = False  # imported, and left for another agent to complete
        self.advice: str | None = None  # for every unknown name, where the cause is always the same

    @contextmanager
    def quietly(self) -> Iterator[Reporter]:
        """For lowering something only to learn its types."""
        saved, self.report = self.report, Reporter(suggests=False)
        try:
            yield self.report
        finally:
            self.report = saved

    def unknown(self, node: Node, kind: str, known: Mapping[str, object], advice: str) -> None:
        """Reports a name that is not of the kind wanted, and says what it is instead."""
        name, span = node.name, node.head.span
        actual = self.kind_of(name)
        if actual and name not in self.report.unparsed:
            message = f"{quote(name)} is {article(actual)}, not {article(kind)}"
            self.report.error(span, message, _USES[actual].format(name))
        else:
            self.report.unknown(span, kind, name, known, self.advice or advice)

    def kind_of(self, name: str) -> str | None:
        if name in self.ports:
            return self.ports[name].kind
        tables: dict[str, Mapping[str, object]] = {
            "belief": self.relations,
            "action": self.actions,
            "constant": self.constants,
            "function": self.functions,
            "plan": self.plans,
            "goal": self.goals,
            "conversation": dict.fromkeys(self.conversations),
            "prompt": self.prompts,
            "focus": self.foci,
        }
        return next((kind for kind, table in tables.items() if name in table), None)

    def columns_for(self, node: Node, columns: Columns | None) -> Columns:
        """A column for each argument of a term or call; a wrong number of them is reported."""
        if columns is not None and len(columns) == len(node.args):
            return columns
        if columns is not None:
            wanted = counted(len(columns), "argument")
            form = ", ".join(f"{column.name}: {column.type}" for column in columns)
            self.report.error(
                node.span,
                f"{quote(node.name)} takes {wanted}, but has {len(node.args) or 'none'} here",
                f"it is `{node.name}({form})`" if form else f"write just `{node.name}`",
            )
        return tuple(Column("", UNKNOWN) for _ in node.args)

    def signature(
        self, node: Node, kind: Literal["plan", "goal", "prompt", "conversation"]
    ) -> Columns:
        """The columns for the arguments of a plan, goal, prompt or conversation."""
        table: Mapping[str, Columns] = self.plans if kind == "plan" else self.goals
        if kind in ("prompt", "conversation"):
            held = kind == "conversation"
            table = {n: c for n, c in self.prompts.items() if (n in self.conversations) == held}
        if node.name not in table:
            self.unknown(node, kind, table, _DECLARE[kind].format(node.name))
        return self.columns_for(node, table.get(node.name))

    def relation(self, node: Node) -> RelationSchema | None:
        if node.name not in self.relations:
            advice = f"declare it with `belief {node.name}…`, or derive it by a law"
            if node.name in (CLOCK, DATE):
                advice = 'give the agent a time zone, as in `calendar "Europe/Berlin"`'
            self.unknown(node, "belief", self.relations, advice)
        return self.relations.get(node.name)

    def is_computed(self, node: Node, use: str) -> bool:
        """Reports a term of a windowed signal or of the calendar, which cannot be used so."""
        computed = self.relations[node.name].computed
        if isinstance(computed, Window):
            message = f"{quote(node.name)} is worked out from a window, so it cannot {use}"
            self.report.error(node.head.span, message, f"use its source, {quote(computed.source)}")
        elif computed:
            message = f"{quote(node.name)} comes from the calendar, so it cannot {use}"
            self.report.error(node.head.span, message, "declare a belief of your own for that")
        return computed is not None

    def asserted(self, node: Node, use: str) -> RelationSchema | None:
        """The relation of a term that is to be written, or asked for its source."""
        relation = self.relation(node)
        if relation and not self.is_computed(node, use) and not relation.declared:
            self.report.error(
                node.head.span,
                f"{quote(node.name)} is only derived by laws, so it cannot {use}",
                "use a belief that it rests on, or declare it with `belief`",
            )
        return relation


_DECLARE = {
    "plan": "define it with `plan {} := …`",
    "goal": "declare it with `desire {}`, or want it in a plan with `achieve`",
    "prompt": "declare it with `prompt {} {{ … }}`",
    "conversation": "declare it with `conversation {} {{ … }}`",
}
_USES = {
    "belief": "a belief is read in a condition, as in `if {0}(x) {{ … }}`, and set by `believe`",
    "input": "take a value from it with `x <- {}`",
    "output": "send a value to it with `x -> {0}`, and read the last one with `sent {0}(x)`",
    "channel": "use it with `x <- {0}` and `x -> {0}`",
    "action": "call it with `do {}(…)`",
    "function": "call it, as in `{}(…)`",
    "constant": "a constant is a value: compare it, or pass it on",
    "plan": "a plan is called by its name alone, and serves a goal by `intend {} for Goal`",
    "goal": "a plan wants a goal with `achieve {}`, and `intend` names the plan first",
    "prompt": "consult it with `verdict <- ask {}`",
    "conversation": "hold it with `verdict <- converse {}`",
    "focus": "test for it with `attending {}`",
}


class Binding(Struct):
    """A variable; `type` is its declared type, where that says more than its base."""

    var: Var
    origin: Origin
    span: Span
    type: Type | None = None
    is_used: bool = False


Path = tuple[tuple[str, object, int], ...]  # the shape of a name, or of a part of one


class Scope:
    def __init__(self, parent: Scope | None = None) -> None:
        self.parent = parent
        self.own: dict[str, Binding] = {}
        self.present: set[Path] = set()  # what is known here not to be `none`

    def is_present(self, path: Path) -> bool:
        scope: Scope | None = self
        while scope is not None and path not in scope.present:
            if any(kind == "NAME" and name in scope.own for kind, name, _ in path):
                return False  # further out, the name means another variable
            scope = scope.parent
        return scope is not None

    def rebind(self, name: str, binding: Binding) -> None:
        self.own[name] = binding
        self.present = {path for path in self.present if ("NAME", name, 0) not in path}

    def get(self, name: str) -> Binding | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.own:
                return scope.own[name]
            scope = scope.parent
        return None

    def names(self) -> Iterator[str]:
        yield from self.own
        if self.parent:
            yield from self.parent.names()

    def variables(self) -> tuple[Var, ...]:
        return tuple(binding.var for binding in self.own.values())


def filled(call: Node, columns: Columns | None) -> Node:
    """The call with `none` for each optional argument that is left out of its end."""
    lacking = (columns or ())[len(call.args) :]
    if not lacking or not all(isinstance(column.type, OptionalType) for column in lacking):
        return call
    nones = [Node("none", call.span)] * len(lacking)
    return Node("call", call.span, (call.head, *call.args, *nones))


def article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiouAEIOU' else 'a'} {noun}"


def unique(nodes: list[Node], report: Reporter, what: str = "") -> dict[str, Node]:
    """The declarations by name. A name that comes again is reported, and the first one stands."""
    found: dict[str, Node] = {}
    for node in nodes:
        first = found.setdefault(node.name, node)
        if first is not node:
            report_twice(node.head.span, f"{what or node.kind} {quote(node.name)}", first, report)
    return found


def report_twice(span: Span, what: str, first: Node, report: Reporter) -> None:
    advice = f"the first is on {place(first.span, span)}; remove one, or rename it"
    report.error(span, f"{what} is declared twice", advice)
