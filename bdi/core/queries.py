"""Conditions asked from outside. Asking changes nothing that a run goes on to do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bdi.core.interpreter import Interpreter
from bdi.protocol.inputs import InputError
from lang.emit.expressions import Emitter
from lang.emit.lowering import aged_by
from lang.emit.source import ModuleSource
from lang.ir.logic import Atom, Query, Sourced
from lang.ir.outputs import output_read_by
from lang.ir.walk import atoms, descendants, free
from lang.values import Fault, Row, Value, show, to_python

_KEPT = 512  # compiled queries


def solver(interpreter: Interpreter, query: Query, any_will_do: bool = False) -> Callable[..., Any]:
    """A function from the query's other free variables, in reading order, to its solutions."""
    for node in descendants(query.cond):
        if isinstance(node, Sourced) and node.atom.relation in interpreter.beliefs.stores:
            interpreter.beliefs.stores[node.atom.relation].keep_sources()
    source = ModuleSource()
    emit, cond = Emitter(source), interpreter.compiled.lowering.condition(query.cond)
    given = [name for name, variable in free(query.cond).items() if variable not in query.binds]
    if any_will_do:
        code = emit.truth(cond, set(given))
    else:
        code = emit.solutions(emit.row(query.binds), cond, set(given))
    name = source.define(source.variables(given), [f"return {code}"])
    module = source.compile()
    for need in module.needs:
        if need[0] == "elapsed" and need[1] not in interpreter.engine.held_relations:
            relation = (aged_by(need[1]) or "?")[0]
            raise InputError(
                f"the program has no such `held` of {relation}, so its age is not kept"
            )
    function: Callable[..., Any] = module.link(interpreter.engine.link_query)[name]
    unkept = interpreter.introspection.unkept(query.cond)
    if not (unkept or any(output_read_by(atom.relation) for atom in atoms(query.cond))):
        return function

    def filled(*given: Value) -> Any:
        interpreter.introspection.fill(unkept)
        interpreter.outputs.fill_for(query.cond)
        return function(*given)

    return filled


class Queries:
    def ask_of(self, interpreters: dict[str, Interpreter]) -> None:
        """Comes first, and again with each new program."""
        self._interpreters = interpreters
        self._tests: dict[Any, Callable[[], Any]] = {}
        self._solvers: dict[Any, tuple[list[str], Callable[[], set[Row]], bool]] = {}

    def holds(self, text: str, agent: str | None = None) -> bool:
        try:
            test = self._tests.get(text if agent is None else (text, agent))
        except TypeError:
            test = None
        if test is None:
            test = solver(*self._check(text, agent), any_will_do=True)
            _keep(self._tests, text if agent is None else (text, agent), test)
        try:
            return bool(test())
        except Fault as fault:
            raise InputError(f"{text}: {fault}") from None

    def query(self, text: str, agent: str | None = None) -> list[dict[str, Value]]:
        """Every solution, in ascending order."""
        if not isinstance(text, str) or (text, agent) not in self._solvers:
            interpreter, query = self._check(text, agent)
            names = [name.name.partition("'")[0] for name in query.binds]
            is_structured = any(name.base.structured for name in query.binds)
            _keep(self._solvers, (text, agent), (names, solver(interpreter, query), is_structured))
        names, solve, is_structured = self._solvers[text, agent]
        try:
            rows = map(to_python, sorted(solve())) if is_structured else sorted(solve())
            return [dict(zip(names, row, strict=True)) for row in rows]
        except Fault as fault:
            raise InputError(f"{text}: {fault}") from None

    def truth(self, text: str, agent: str | None = None) -> str:
        if self.holds(text, agent):
            return "true"
        interpreter, query = self._check(text, agent)
        atom = query.cond
        if not isinstance(atom, Atom):
            raise InputError(f'truth takes one fact, such as cause("leak"), not {text}')
        one_fact = None not in atom.args and not query.binds
        refutable = one_fact and atom.relation in interpreter.agent.refutes
        return "false" if refutable and self.holds(f"refuted {text}", agent) else "unknown"

    def _check(self, text: object, agent: str | None) -> tuple[Interpreter, Query]:
        from lang.diagnostics import ProgramError
        from lang.queries import check_query

        interpreters = self._interpreters
        if not isinstance(text, str):
            raise InputError(f"a query is a string, not a {type(text).__name__}")
        if agent not in interpreters and (agent is not None or len(interpreters) > 1):
            raise InputError(f"say which agent to ask: one of {', '.join(map(show, interpreters))}")
        interpreter = interpreters[agent or next(iter(interpreters))]
        try:
            return interpreter, check_query(interpreter.agent, text)
        except ProgramError as error:
            raise InputError(str(error)) from None


def _keep(cache: dict[Any, Any], key: Any, value: Any) -> None:
    if len(cache) >= _KEPT:
        del cache[next(iter(cache))]
    cache[key] = value
