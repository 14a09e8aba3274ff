"""Which written tags are interlocked, as the program's `never` rules over `sent` say.

Two tags are partners if one rule can read both, directly or through laws. One is needed by the
other if its safe value helps to break the rule, as a stopped agitator does beside a heater. Where
it is unclear which keys a rule means, it is taken to mean all: that can only delay a write.
"""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import networkx as nx

from bdi.connectors.field.binding import TagBinding
from bdi.connectors.field.tags import Tag
from bdi.protocol.output_names import output_parts
from lang.ir import logic
from lang.ir.agents import CheckedAgent
from lang.values import Row

_OPERATORS: dict[str, Callable[..., Any]] = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "not": operator.not_, "float": float, "neg": operator.neg, "abs": abs,
}  # fmt: skip


class _Mention(NamedTuple):
    """A `sent` in a rule. A key that is not a Const or a Var may be any."""

    output: str
    keys: logic.Pattern
    needed: bool

    def without_variables(self) -> _Mention:
        return self._replace(keys=tuple(k if type(k) is logic.Const else None for k in self.keys))


class Interlocks:
    def __init__(self, binding: TagBinding) -> None:
        self._partners: dict[Tag, dict[Tag, None]] = defaultdict(dict)
        self._needs: Any = nx.DiGraph()  # from what is needed to what needs it
        self._tags: dict[str, list[tuple[Tag, Row]]] = defaultdict(list)
        for tag, writing in binding.writes.items():
            name, keys = output_parts(writing.output)
            self._tags[name].append((tag, keys))
        for agent in binding.unit.agents:
            prefix = f"{agent.name}." if binding.unit.system else ""
            reader = _RuleReader(agent)
            for never in agent.nevers:
                for pair in itertools.combinations(reader.mentions(never.when, True, []), 2):
                    self._relate(prefix, *pair)
        # Outputs that need each other in a circle have no order among them.
        groups = nx.condensation(self._needs)
        self._depths = {
            tag: depth
            for depth, generation in enumerate(nx.topological_generations(groups))
            for group in generation
            for tag in groups.nodes[group]["members"]
        }

    def _relate(self, prefix: str, one: _Mention, other: _Mention) -> None:
        for tag, keys in self._tags[prefix + one.output]:
            if (bound := _match(one.keys, keys, {})) is None:
                continue
            for partner, its_keys in self._tags[prefix + other.output]:
                if partner is not tag and _match(other.keys, its_keys, bound) is not None:
                    self._partners[tag][partner] = self._partners[partner][tag] = None
                    if one.needed != other.needed:
                        self._needs.add_edge(*((tag, partner) if one.needed else (partner, tag)))

    def partners(self, tag: Tag) -> Iterator[Tag]:
        return iter(self._partners.get(tag, ()))

    def needing(self, tag: Tag) -> Iterator[Tag]:
        return iter(self._needs.successors(tag) if tag in self._depths else ())

    def depth(self, tag: Tag) -> int:
        """The length of the longest chain of outputs that it needs."""
        return self._depths.get(tag, 0)

    def other_devices(self, tag: Tag) -> set[str]:
        return {partner.device for partner in self.partners(tag)} - {tag.device}


def _match(pattern: logic.Pattern, keys: Row, bound: dict[str, Any]) -> dict[str, Any] | None:
    bound = dict(bound)
    for part, key in zip(pattern, keys, strict=True):
        if isinstance(part, logic.Const) and part.value != key:
            return None
        if isinstance(part, logic.Var) and bound.setdefault(part.name, key) != key:
            return None
    return bound


class _RuleReader:
    def __init__(self, agent: CheckedAgent) -> None:
        self._agent = agent
        self._derived: dict[tuple[str, bool], list[_Mention]] = {}

    def mentions(self, cond: logic.Cond, breaks: bool, tests: list[logic.Cond]) -> list[_Mention]:
        """`breaks` is whether `cond` holding helps to break the rule; `tests` stand beside it."""
        match cond:
            case logic.And(parts):
                return [m for part in parts for m in self.mentions(part, breaks, [*tests, *parts])]
            case logic.Or(parts):
                return [m for part in parts for m in self.mentions(part, breaks, tests)]
            case logic.Not(inner):
                return self.mentions(inner, not breaks, [])
            case logic.Exists(own, inner):
                return [
                    m._replace(keys=tuple(None if key in own else key for key in m.keys))
                    for m in self.mentions(inner, breaks, tests)
                ]
            case logic.Held(atom=atom) | logic.Sourced(atom=atom):
                return self.mentions(atom, breaks, tests)
            case logic.Test(expr):
                return self._aggregated(expr)
            case logic.Atom():
                return self._of_atom(cond, breaks, tests)
        return []

    def _aggregated(self, expr: logic.Expr) -> list[_Mention]:
        """Twice each, since an aggregate relates the keys of one output to each other."""
        if isinstance(expr, logic.Aggregate):
            return [m.without_variables() for m in self.mentions(expr.where, True, [])] * 2
        if isinstance(expr, logic.Apply):
            return [mention for arg in expr.args for mention in self._aggregated(arg)]
        return []

    def _of_atom(self, atom: logic.Atom, breaks: bool, tests: list[logic.Cond]) -> list[_Mention]:
        if (output := sent_output(atom.relation)) is not None:
            *keys, value = atom.args
            holds = _holds_of(self._agent.ports[output].safe, value, tests)
            return [_Mention(output, tuple(keys), holds == breaks)]
        key = atom.relation, breaks
        if key not in self._derived:
            self._derived[key] = []  # for a law that reads its own head
            bodies = [law.body for law in self._agent.laws if law.head.relation == atom.relation]
            found = [m for body in bodies for m in self.mentions(body, breaks, [])]
            distinct = dict.fromkeys(mention.without_variables() for mention in found)
            # Twice if a law relates two keys of one output.
            self._derived[key] = [*distinct] * (1 + (len(found) > len(distinct)))
        return self._derived[key]


def _holds_of(safe: Any, value: logic.Expr | None, tests: list[logic.Cond]) -> bool | None:
    """Whether the safe value fits the atom and the plain tests of it; None if that is unclear."""
    if isinstance(value, logic.Const):
        return bool(value.value == safe)
    if safe is None or not isinstance(value, logic.Var):
        return None

    def evaluate(part: logic.Cond | logic.Expr) -> Any:
        match part:
            case logic.Const():
                return part.value
            case logic.Var(name=value.name):
                return safe
            case logic.Test(expr):
                return evaluate(expr)
            case logic.Not(inner):
                return None if (result := evaluate(inner)) is None else not result
            case logic.Apply(op, args) if op in _OPERATORS:
                operands = [evaluate(arg) for arg in args]
                return None if None in operands else _OPERATORS[op](*operands)
        return None

    results = [result for result in map(evaluate, tests) if result is not None]
    return all(results) if results else None


def sent_output(relation: str) -> str | None:
    return relation.removeprefix("sent ") if relation.startswith("sent ") else None
