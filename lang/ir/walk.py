"""Questions about the shape of checked expressions, conditions and processes."""

from __future__ import annotations

from collections.abc import Iterator

from lang.ir import logic
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent
from lang.ir.logic import Cond, Expr, Var
from lang.types import ChannelType, Type

Logic = Expr | Cond


def children(node: Logic) -> tuple[Logic, ...]:
    match node:
        case logic.Apply() | logic.Atom() | logic.Proposed():
            return tuple(arg for arg in node.args if arg is not None)
        case logic.And() | logic.Or():
            return node.parts
        case logic.Not() | logic.Exists():
            return (node.cond,)
        case logic.Test():
            return (node.expr,)
        case logic.Aggregate():
            return (*node.terms, node.where)
        case logic.Sourced():
            return tuple(part for part in (node.atom, node.name, node.trust) if part is not None)
        case logic.Held():
            return (node.seconds, node.atom)
    return ()


def descendants(node: Logic) -> Iterator[Logic]:
    """The node and all beneath it, in reading order."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def atoms(node: Logic) -> list[logic.Atom]:
    return [inner for inner in descendants(node) if isinstance(inner, logic.Atom)]


def free(*nodes: Logic) -> dict[str, Var]:
    """The variables that the nodes share with their surroundings, in reading order."""
    found: dict[str, Var] = {}
    for node in nodes:
        if isinstance(node, Var):
            found[node.name] = node
            continue
        inner = free(*children(node))
        if isinstance(node, (logic.Exists, logic.Aggregate)):
            for local in node.locals:
                inner.pop(local.name, None)
        found.update(inner)
    return found


def conjuncts(cond: Cond) -> list[Cond]:
    """The parts that must all hold. The variables of an `Exists` among them become free."""
    if isinstance(cond, logic.And):
        return [inner for part in cond.parts for inner in conjuncts(part)]
    return conjuncts(cond.cond) if isinstance(cond, logic.Exists) else [cond]


def subprocesses(process: p.Process) -> tuple[p.Process, ...]:
    match process:
        case p.Sequence():
            return process.steps
        case p.If():
            return (*(body for _, body in process.arms), process.otherwise)
        case p.For() | p.Repeat():
            return (process.body,)
        case p.Try():
            return (process.body, process.rescue)
        case p.Interrupt():
            return (process.body, process.by)
        case p.Choice():
            return process.sides
        case p.Parallel():
            return process.branches
    return ()


def steps(process: p.Process) -> Iterator[p.Process]:
    """The process and all beneath it, in reading order."""
    pending = [process]
    while pending:
        process = pending.pop()
        yield process
        pending.extend(reversed(subprocesses(process)))


def declared_types(agent: CheckedAgent) -> Iterator[Type]:
    """The type of each column, parameter, port and result; of a channel, what it carries."""
    experts = (expert for prompt in agent.prompts.values() for expert in prompt.experts)
    relations = [*agent.relations.values(), *(r for e in experts for r in e.relations.values())]
    columns = [column for relation in relations for column in relation.columns]
    for named in (agent.actions, agent.plans, agent.goals, agent.prompts):
        columns += [column for each in named.values() for column in each.params]
    yield from (c.type.carries if isinstance(c.type, ChannelType) else c.type for c in columns)
    yield from (port.type for port in agent.ports.values())
    yield from (action.result for action in agent.actions.values() if action.result)
