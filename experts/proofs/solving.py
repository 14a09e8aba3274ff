"""Solves conditions over an engine's rows, with the same generated code as a run's queries."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Protocol

from experts.rules.engine import Engine
from lang.emit.expressions import Emitter
from lang.emit.lowering import Lowering, equal
from lang.emit.planning import Generate, binds_itself, plan
from lang.emit.source import ModuleSource, tuple_of
from lang.ir.agents import CheckedAgent
from lang.ir.logic import And, Atom, Cond, Const, Expr, Pattern, Sourced, Var
from lang.ir.walk import conjuncts, descendants, free
from lang.values import Row, Value

Env = dict[str, Value]


class Origin(NamedTuple):
    """Who asserted a belief; `at` is in microseconds."""

    source: str
    trust: float
    at: int
    cycle: int

    @property
    def from_model(self) -> bool:
        return self.source.partition(":")[0] == "model"


class Ledger(Protocol):
    """What the owner of the asserted beliefs knows about them."""

    def origin(self, relation: str, row: Row) -> Origin | None:
        """None unless the row is asserted and holds."""

    def has_model_rows(self, relation: str) -> bool: ...

    def keep_sources(self, relation: str) -> None:
        """Makes the relation readable `from` a source."""

    def time(self, at: int) -> str: ...


class Shape:
    """What is worked out once about a condition. `names` are what a solution gives values to."""

    def __init__(self, cond: Cond, lowering: Lowering) -> None:
        self.cond = cond
        self.parts = conjuncts(cond)
        self.names = list(free(*self.parts))
        self.lowered = lowering.condition(cond)
        self.functions: dict[tuple[str, ...], Callable[..., set[Row]]] = {}


class Headed(NamedTuple):
    """A rule asked about one head: `plain` matches its variables and constants, `rest` follows."""

    plain: Cond
    rest: Cond
    whole: Cond


def head_name(column: int) -> str:
    return f"@head {column}"


def head_env(pattern: Row) -> Env:
    return {head_name(i): value for i, value in enumerate(pattern) if value is not None}


class Solver:
    """It keeps only compiled code, so it stays right as the engine's rows change."""

    def __init__(self, agent: CheckedAgent, engine: Engine, ledger: Ledger) -> None:
        self.agent = agent
        self.engine = engine
        self.ledger = ledger
        self.faults: set[tuple[str, str]] = set()  # met by the last `solve`
        self.work = 0  # counts the questions asked, and the rows found
        self._lowering = Lowering(agent.relations)
        # By identity: hashing a tree costs its size, and each entry keeps its key alive.
        self._shapes: dict[int, Shape] = {}
        self._equations: dict[int, Cond] = {}
        self._headed: dict[tuple[int, int, tuple[int, ...]], tuple[Pattern, Headed]] = {}

    def shape(self, cond: Cond) -> Shape:
        if id(cond) not in self._shapes:
            self._shapes[id(cond)] = Shape(cond, self._lowering)
        return self._shapes[id(cond)]

    def solve(self, cond: Cond, env: Env) -> list[Env]:
        """Each way of extending `env` so that the condition holds, least first."""
        shape = self.shape(cond)
        given = tuple([name for name in shape.names if name in env])
        if given not in shape.functions:
            shape.functions[given] = self._compile(shape, given)
        self.faults.clear()
        rows = shape.functions[given](*[env[name] for name in given])
        self.work += 1 + len(rows)
        return [env | dict(zip(shape.names, row, strict=True)) for row in sorted(rows)]

    def _compile(self, shape: Shape, given: tuple[str, ...]) -> Callable[..., set[Row]]:
        for node in descendants(shape.cond):
            if isinstance(node, Sourced):
                self.ledger.keep_sources(node.atom.relation)
        source = ModuleSource()
        item = tuple_of(source.variables(shape.names))
        code = Emitter(source, "why").solutions(item, shape.lowered, set(given))
        name = source.define(source.variables(given), [f"return {code}"])
        function: Callable[..., set[Row]] = source.compile().link(self._link)[name]
        return function

    def _link(self, kind: str, *what: Any) -> Any:
        return self.faults if kind == "faults" else self.engine.link_query(kind, *what)

    def can_solve(self, cond: Cond, known: Collection[str]) -> bool:
        shape = self.shape(cond)
        return binds_itself(shape.lowered, set(known), set(shape.names))

    def scanned(self, cond: Cond, known: Collection[str]) -> list[str]:
        """The relations that solving must read through, for want of a variable to look up."""
        return [
            step.cond.relation
            for step in plan(self.shape(cond).lowered, set(known))
            if isinstance(step, Generate) and isinstance(step.cond, Atom)
            if len(step.names) == len(free(step.cond))
        ]

    def value(self, expr: Expr | None, env: Env) -> Value | None:
        """None if it is `_`, has an unbound variable, or has no value."""
        if expr is None or isinstance(expr, Const):
            return expr and expr.value
        if isinstance(expr, Var):
            return env.get(expr.name)
        if id(expr) not in self._equations:
            self._equations[id(expr)] = equal(Var("@value", expr.base), expr)
        equation = self._equations[id(expr)]
        if any(name not in env for name in self.shape(equation).names[1:]):
            return None
        return next((found["@value"] for found in self.solve(equation, env)), None)

    def pattern(self, args: Pattern, env: Env) -> Row:
        return tuple([self.value(arg, env) for arg in args])

    def matches(self, relation: str, pattern: Row) -> list[Row]:
        """The rows that agree with the pattern wherever it is not None, least first."""
        columns = tuple(i for i, value in enumerate(pattern) if value is not None)
        find = self.engine.relations[relation].finder(columns, len(pattern))
        rows = sorted(find(tuple(pattern[i] for i in columns)))
        self.work += 1 + len(rows)
        return rows

    def headed(self, args: Pattern, body: Cond, pattern: Row) -> Headed:
        """The rule with its head equated to the pattern; solve it from `head_env(pattern)`."""
        columns = tuple(i for i, value in enumerate(pattern) if value is not None)
        key = (id(args), id(body), columns)
        if key not in self._headed:
            plain: list[Cond] = []
            computed: list[Cond] = []
            for i in columns:
                if (arg := args[i]) is not None:
                    side = plain if isinstance(arg, (Var, Const)) else computed
                    side.append(equal(Var(head_name(i), arg.base), arg))
            parts = (plain, [*computed, body], [*plain, *computed, body])
            self._headed[key] = args, Headed(*(And(tuple(each)) for each in parts))
        return self._headed[key][1]
