"""Whether two pieces of checked program mean the same.

Constants are already written out in them, and functions are followed. Places in the source, the
names of variables, and the order of what is looked up by name do not count.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from lang.ir.agents import CheckedAgent
from lang.ir.logic import DefinedFunction, Span, Var
from lang.ir.processes import Column, Plan, PlanCall
from lang.values import Structured, show


def parts(root: object) -> Iterator[Any]:
    """All that is in it, each part before its own. New kinds of node need nothing here."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, dict):
            pending += sorted(node.items(), key=lambda item: item[0], reverse=True)
        elif isinstance(node, (tuple, list)):
            pending += reversed(node)
        elif isinstance(node, Struct) and not isinstance(node, (Span, Var, Structured)):
            pending += reversed(astuple(node))


def meaning(root: object, parameters: Iterable[str] = ()) -> bytes:
    """Equal only for those that mean the same."""
    numbers = {name: i for i, name in enumerate(parameters)}
    words = []
    for node in parts(root):
        if isinstance(node, Var):
            words.append(f"variable {numbers.setdefault(node.name, len(numbers))} {node.base}")
        elif isinstance(node, DefinedFunction):
            words.append(_of_function(node).hex())
        elif isinstance(node, Structured):
            words.append(show(node))
        elif isinstance(node, (dict, tuple, list)):
            words.append(f"[{len(node)}")
        elif isinstance(node, (set, frozenset)):
            words.append(repr(sorted(node)))
        else:
            words.append(type(node).__name__ if isinstance(node, Struct) else repr(node))
    return sha256(ascii(words).encode()).digest()


@lru_cache(maxsize=1024)
def _of_function(function: DefinedFunction) -> bytes:
    types = [kind for _, kind in function.params]
    return meaning((types, function.result, function.body), (name for name, _ in function.params))


def _of_plan(plan: Plan) -> bytes:
    types = [param.type for param in plan.params]
    return meaning((types, plan.body, plan.handlers), (param.name for param in plan.params))


def alike(these: tuple[Column, ...], those: tuple[Column, ...]) -> bool:
    """Whether they have the same types, ranges apart."""
    return [column.type.base for column in these] == [column.type.base for column in those]


class Versions:
    """One agent before and after an upgrade."""

    def __init__(self, old: CheckedAgent, new: CheckedAgent) -> None:
        self.old, self.new = old, new
        self.same = meaning(old) == meaning(new)
        self._differing = {
            name
            for name, plan in old.plans.items()
            if name not in new.plans or _of_plan(plan) != _of_plan(new.plans[name])
        }
        self._reached: dict[str, list[str]] = {}

    def reached(self, plan: str) -> list[str]:
        """That plan of the old program, and then all that it can call."""
        if plan not in self._reached:
            found = self._reached[plan] = [plan]
            for name in found:
                calls = (p.plan for p in parts(self.old.plans[name]) if isinstance(p, PlanCall))
                found += [callee for callee in dict.fromkeys(calls) if callee not in found]
        return self._reached[plan]

    def changes(self, plan: str) -> list[str]:
        """Those of `reached` that have changed or gone."""
        return [name for name in self.reached(plan) if name in self._differing]

    def same_prompt(self, name: str) -> bool:
        """With the theories that judge it, and the types of its tools."""

        def whole(agent: CheckedAgent) -> bytes:
            prompt = agent.prompts[name]
            tools = [(agent.actions[t].params, agent.actions[t].result) for t in prompt.tools]
            return meaning((prompt, tools))

        return name in self.new.prompts and whole(self.old) == whole(self.new)
