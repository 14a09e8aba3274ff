"""Tests for an action's `requires` one by one, to tell which of them a refused call fails.

They share variables, so each is tried together with those that have held and are linked to it by
one. Which those are depends on the call. So a test is compiled when it is first needed, and then
serves every run of the program.
"""

from __future__ import annotations

from typing import NamedTuple

from lang.emit.expressions import Emitter
from lang.emit.lowering import Lowering
from lang.emit.planning import binds_itself
from lang.emit.source import Module, ModuleSource
from lang.ir.agents import Action, CheckedAgent
from lang.ir.logic import And, Cond
from lang.ir.walk import free

MAX_CASES = 10_000


class RequirementTest(NamedTuple):
    """The `function` of the module takes the call's arguments. An error in it counts as false."""

    cond: Cond
    module: Module
    function: str


class RequirementTests:
    def __init__(self, agent: CheckedAgent) -> None:
        self._relations = agent.relations
        self._by_case: dict[tuple[str, int, tuple[int, ...]], RequirementTest | None] = {}
        self._by_parts: dict[tuple[str, tuple[int, ...]], RequirementTest | None] = {}

    def test(self, action: Action, number: int, held: tuple[int, ...]) -> RequirementTest | None:
        """None if it needs a value that none of the `held` ones gives."""
        case = action.name, number, held
        try:
            return self._by_case[case]
        except KeyError:
            key = action.name, _linked(action, number, held)
        if key not in self._by_parts:
            self._by_parts[key] = self._compile(action, key[1])
        if len(self._by_case) < MAX_CASES:
            self._by_case[case] = self._by_parts[key]
        return self._by_parts[key]

    def _compile(self, action: Action, parts: tuple[int, ...]) -> RequirementTest | None:
        cond = And(tuple(action.requirements[i].cond for i in parts))
        params, lowered = [p.name for p in action.params], Lowering(self._relations).condition(cond)
        if not binds_itself(lowered, set(params), free(cond)):
            return None
        source = ModuleSource()
        code = Emitter(source, "requires").truth(lowered, set(params))
        function = source.define(source.variables(params), [f"return {code}"])
        return RequirementTest(cond, source.compile(), function)


def _linked(action: Action, number: int, held: tuple[int, ...]) -> tuple[int, ...]:
    params = {param.name for param in action.params}
    names = {i: free(action.requirements[i].cond).keys() - params for i in (number, *held)}
    linked, shared = {number}, names[number]
    while more := {i for i in held if i not in linked and shared & names[i]}:
        linked |= more
        shared = shared.union(*(names[i] for i in more))
    return tuple(sorted(linked))
