"""What the prover knows of the language. Of a program that has anything else it claims nothing.

These are allow-lists. So a new kind of node, a new field that is in use, a new operator or a new
type gives `unknown` until it is added here, which is to be done only once the proofs follow it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import fields

from lang.ir.agents import CheckedAgent, RelationSchema, Unit
from lang.ir.called import is_called
from lang.ir.introspection import state_read_by
from lang.ir.logic import Aggregate, Apply, Atom, Const, Span
from lang.ir.outputs import output_read_by
from lang.ir.processes import Send
from lang.ir.walk import steps
from lang.types import Type

# Each class of the checked program, with its fields. `span` goes without saying.
_NODES = {
    "Unit": "name agents system absent shared",
    "CheckedAgent": """name relations facts laws trusts refutes nevers assumptions ports actions
        plans goals foci initial_focus attends reconsider softmax rewards prompts budget grace
        sensed drives""",
    "RelationSchema": "name columns declared expires computed",
    "Window": "function source seconds",
    "TimeZone": "name",
    "Column": "name type latest",
    "Law": "name head body cite",
    "Clause": "args when because",
    "Desire": "args when priority order",
    "Resource": "name args kept",
    "Intend": "args plan plan_args when worth uses retries retry_after",
    "GoalSchema": """name params commitment desires intends achieved impossible suspends
        reachable_by""",
    "Attend": "focus when",
    "Reward": "plan amount when",
    "Port": "name kind type safe expires keys restore",
    "Drive": "output keys value when",
    "Action": """name params result requires approval within idempotent repeatable timeout about
        param_docs requirements gives confirmation closes""",
    "Requirement": "cond because cite",
    "GivenFact": "atom when",
    "Expert": "name relations facts laws",
    "Slot": "atom optional",
    "Prompt": """name params text given slots experts attempts revise_all proposes tools steps
        recall examples conversation window checklist""",
    "Plan": "name params body handlers",
    "Const": "value base",
    "Var": "name base",
    "Now": "base",
    "Apply": "op args base",
    "Aggregate": "op terms locals where base",
    "Atom": "relation args",
    "Sourced": "atom kind name trust",
    "Held": "seconds atom",
    "Attending": "focus",
    "Proposed": "goal plan args",
    "Test": "expr",
    "And": "parts",
    "Or": "parts",
    "Not": "cond",
    "Exists": "locals cond",
    "Query": "cond binds",
    "Skip": "",
    "Stop": "",
    "Fail": "reason",
    "Log": "message",
    "Receive": "target port",
    "Send": "value port keys",
    "Believe": "atom",
    "Forget": "atom",
    "Let": "target value",
    "Wait": "seconds grid",
    "Await": "query",
    "Do": "target action args",
    "If": "arms otherwise",
    "For": "query body",
    "Repeat": "body",
    "Try": "body why rescue",
    "PlanCall": "plan args",
    "Achieve": "goal args",
    "Ask": "verdict why prompt args",
    "Tell": "receiver atom retract everyone",
    "Sequence": "steps",
    "Interrupt": "body by",
    "Choice": "sides",
    "Parallel": "branches",
}
_FIELDS = {name: {"span", *names.split()} for name, names in _NODES.items()}
_ONLY_FOR_QUERIES = {"constants", "types", "functions"}  # fields of an agent
_WORDS = {
    ("Port", "kind"): {"input", "output", "channel"},
    ("GoalSchema", "commitment"): {"blind", "single_minded", "open_minded"},
    ("Plan", "handlers"): {"abort", "exit", "suspend", "resume"},
    ("CheckedAgent", "budget"): {"asks", "tokens", "cost", "calls", "cycles", "time"},
}
_PLAIN_TYPES = {"IntType", "FloatType", "BoolType", "StringType", "ChannelType", "UnknownType"}
_PLAIN_OPERATORS = set(
    """+ - * / // % neg abs min max round float length contains lower text
    = != < <= > >= and or not count sum""".split()  # noqa: SIM905
)

# The control flow and induction follow these too, but the search of states does not.
_STRUCTURED_TYPES = {"ListType", "MapType", "OptionalType", "RecordType", "NothingType"}
_UNSEARCHED = {
    ("Unit", "shared"): "`shared`",
    ("RelationSchema", "computed"): "windowed signals or `calendar`",
    ("Action", "gives"): "`gives`",
    ("Action", "confirmation"): "`needs confirmation`",
    ("Prompt", "conversation"): "conversations",
    ("Prompt", "checklist"): "`checklist`",
    ("Repeat", "body"): "`every`",
}
_PURE_OPERATORS = set(
    """sqrt exp log pow sin cos floor ceil clamp random draw upper trim starts_with ends_with
    replace split number sorted join matches list map record concatenate with field index ?? if in
    optional present widen convert call partial_call""".split()  # noqa: SIM905
)


class Unfollowed(NamedTuple):
    """The first thing in a program that no proof follows, and the first that no search does."""

    by_any: str | None
    by_search: str | None


def unfollowed(unit: Unit) -> Unfollowed:
    found = dict(reversed(list(_objections(unit))))
    return Unfollowed(found.get(True), found.get(True) or found.get(False))


Objection = tuple[bool, str]  # whether it holds for every kind of proof, and to what


def _objections(unit: Unit) -> Iterator[Objection]:
    pending: list[object] = [unit]
    while pending:
        node = pending.pop()
        if isinstance(node, Type):
            yield from _type(node)
        elif isinstance(node, Struct) and not isinstance(node, Span):
            yield from _node(node)
            known = _FIELDS.get(type(node).__name__, ())
            names = (name for name in node.__struct_fields__ if name in known)
            pending += [getattr(node, n) for n in names if (type(node), n) != (Const, "value")]
        elif isinstance(node, Mapping):
            pending += node.values()
        elif isinstance(node, (tuple, list)):
            pending += node


def _type(kind: Type) -> Iterator[Objection]:
    name = type(kind).__name__
    if name in _STRUCTURED_TYPES:
        yield False, "records, lists, maps or optional values"
    elif name not in _PLAIN_TYPES:
        yield True, f"the type `{kind}`"
    elif carried := getattr(kind, "carries", None):
        yield from _type(carried)


@cache
def _defaults(kind: type[Struct]) -> dict[str, object]:
    return {field.name: field.default for field in fields(kind)}


def _node(node: Struct) -> Iterator[Objection]:
    name = type(node).__name__
    if name not in _FIELDS:
        yield True, f"`{name.lower()}`"
        return
    for field in node.__struct_fields__:
        value = getattr(node, field)
        if field not in _FIELDS[name]:
            unused = value in (None, (), {}, _defaults(type(node))[field])
            if not (unused or (isinstance(node, CheckedAgent) and field in _ONLY_FOR_QUERIES)):
                yield True, f"`{field.replace('_', ' ')}`"
        elif (name, field) in _WORDS:
            words = [value] if isinstance(value, str) else value
            yield from ((True, f"`{word}`") for word in words if word not in _WORDS[name, field])
        elif (name, field) in _UNSEARCHED and value:
            yield False, _UNSEARCHED[name, field]
    if isinstance(node, (Apply, Aggregate)) and node.op not in _PLAIN_OPERATORS:
        yield node.op not in _PURE_OPERATORS, "`fn`" if "call" in node.op else f"`{node.op}`"
    if isinstance(node, (Atom, RelationSchema)):
        yield from _relation(node.relation if isinstance(node, Atom) else node.name)
    if isinstance(node, CheckedAgent):
        yield from _agent(node)


def _relation(name: str) -> Iterator[Objection]:
    """The name of one that the runtime keeps has a space or an `@`."""
    if (" " in name or "@" in name) and not output_read_by(name):
        yield not (state_read_by(name) or is_called(name)), f"`{name.split()[0]}`"


def _agent(agent: CheckedAgent) -> Iterator[Objection]:
    derived = {law.head.relation for law in agent.laws}
    for each in agent.relations.values():
        if not (each.declared or each.computed or each.name in derived or " " in each.name):
            yield True, f"`{each.name}`"
    bodies = (b for plan in agent.plans.values() for b in (plan.body, *plan.handlers.values()))
    keyed = [(s.port, s.keys) for b in bodies for s in steps(b) if isinstance(s, Send) and s.keys]
    named = [(port.value, keys) for port, keys in keyed if isinstance(port, Const)]
    for name, keys in (*named, *((drive.output, drive.keys) for drive in agent.drives)):
        pairs = zip(keys, agent.ports[name].keys, strict=True)
        if not all(isinstance(key, Const) or column.type.words for key, column in pairs):
            yield False, "an output whose keys are neither constants nor listed by their type"
