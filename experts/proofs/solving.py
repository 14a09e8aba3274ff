"""Solves conditions over an engine's rows, with the same generated code as a run's queries."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Protocol

from experts.rules.views import EngineView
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


class Assertions(Protocol):
    """What the owner of the asserted beliefs knows about them."""

    def origin(self, relation: str, row: Row) -> Origin | None:
        """None unless the row is asserted and holds."""

    def has_model_rows(self, relation: str) -> bool: ...

    def keep_sources(self, relation: str) -> None:
        """Makes the relation readable `from` a source."""

    def time(self, at: int) -> str: ...


class CompiledCondition:
    """What is worked out once about a condition. `names` are what a solution gives values to."""

    def __init__(self, cond: Cond, lowering: Lowering) -> None:
        self.cond = cond
        self.parts = conjuncts(cond)
        self.names = list(free(*self.parts))
        self.lowered = lowering.condition(cond)
        self.functions: dict[tuple[str, ...], Callable[..., set[Row]]] = {}


class RuleForHead(NamedTuple):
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

    def __init__(self, agent: CheckedAgent, engine: EngineView, assertions: Assertions) -> None:
        self.agent = agent
        self.engine = engine
        self.assertions = assertions
        self.faults: set[tuple[str, str]] = set()  # met by the last `solve`
        self.work = 0  # counts the questions asked, and the rows found
        self._lowering = Lowering(agent.relations)
        # By identity: hashing a tree costs its size, and each entry keeps its key alive.
        self._compiled: dict[int, CompiledCondition] = {}
        self._equations: dict[int, Cond] = {}
        self._for_heads: dict[tuple[int, int, tuple[int, ...]], tuple[Pattern, RuleForHead]] = {}

    def compiled(self, cond: Cond) -> CompiledCondition:
        if id(cond) not in self._compiled:
            self._compiled[id(cond)] = CompiledCondition(cond, self._lowering)
        return self._compiled[id(cond)]

    def solve(self, cond: Cond, env: Env) -> list[Env]:
        """Each extension of `env` for which the condition holds, least first."""
        compiled = self.compiled(cond)
        given = tuple([name for name in compiled.names if name in env])
        if given not in compiled.functions:
            compiled.functions[given] = self._compile(compiled, given)
        self.faults.clear()
        rows = compiled.functions[given](*[env[name] for name in given])
        self.work += 1 + len(rows)
        return [env | dict(zip(compiled.names, row, strict=True)) for row in sorted(rows)]

    def _compile(
        self, compiled: CompiledCondition, given: tuple[str, ...]
    ) -> Callable[..., set[Row]]:
        for node in descendants(compiled.cond):
            if isinstance(node, Sourced):
                self.assertions.keep_sources(node.atom.relation)
        source = ModuleSource()
        item = tuple_of(source.variables(compiled.names))
        code = Emitter(source, "why").solutions(item, compiled.lowered, set(given))
        name = source.define(source.variables(given), [f"return {code}"])
        function: Callable[..., set[Row]] = source.compile().link(self._link)[name]
        return function

    def _link(self, kind: str, *what: Any) -> Any:
        return self.faults if kind == "faults" else self.engine.link_query(kind, *what)

    def can_solve(self, cond: Cond, known: Collection[str]) -> bool:
        compiled = self.compiled(cond)
        return binds_itself(compiled.lowered, set(known), set(compiled.names))

    def scanned(self, cond: Cond, known: Collection[str]) -> list[str]:
        """The relations that solving must read through, for want of a variable to look up."""
        return [
            step.cond.relation
            for step in plan(self.compiled(cond).lowered, set(known))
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
        if any(name not in env for name in self.compiled(equation).names[1:]):
            return None
        return next((found["@value"] for found in self.solve(equation, env)), None)

    def pattern(self, args: Pattern, env: Env) -> Row:
        return tuple([self.value(arg, env) for arg in args])

    def matches(self, relation: str, pattern: Row) -> list[Row]:
        """The rows that agree with the pattern wherever it is not None, least first."""
        rows = sorted(self.engine.matching(relation, pattern))
        self.work += 1 + len(rows)
        return rows

    def for_head(self, args: Pattern, body: Cond, pattern: Row) -> RuleForHead:
        """The rule with its head equated to the pattern; solve it from `head_env(pattern)`."""
        columns = tuple(i for i, value in enumerate(pattern) if value is not None)
        key = (id(args), id(body), columns)
        if key not in self._for_heads:
            plain: list[Cond] = []
            computed: list[Cond] = []
            for i in columns:
                if (arg := args[i]) is not None:
                    side = plain if isinstance(arg, (Var, Const)) else computed
                    side.append(equal(Var(head_name(i), arg.base), arg))
            parts = (plain, [*computed, body], [*plain, *computed, body])
            self._for_heads[key] = args, RuleForHead(*(And(tuple(each)) for each in parts))
        return self._for_heads[key][1]
