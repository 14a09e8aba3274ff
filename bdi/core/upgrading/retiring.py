"""Old plans that outlive their program, for as long as their handlers take.

They are compiled into the new program under names that no program can have: `Fill'` for `Fill`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from msgspec.structs import asdict, replace

from bdi.core.upgrading.meaning import Versions, alike, parts
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent
from lang.ir.logic import Atom, Const
from lang.types import ChannelType
from plans.compiling.code import RETIRED
from plans.running.snapshot import TaskState


def with_retired(new: CheckedAgent, old: CheckedAgent, names: Iterable[str]) -> CheckedAgent:
    plans = {
        name + RETIRED: replace(
            plan,
            name=name + RETIRED,
            body=_calling_retired(plan.body),
            handlers={kind: _calling_retired(each) for kind, each in plan.handlers.items()},
        )
        for name in names
        for plan in [old.plans[name]]
    }
    return replace(new, plans=new.plans | plans)


def _calling_retired(node: Any) -> Any:
    if isinstance(node, p.PlanCall):
        return replace(node, plan=node.plan + RETIRED)
    if isinstance(node, p.Statement):
        return replace(node, **{name: _calling_retired(v) for name, v in asdict(node).items()})
    return tuple(map(_calling_retired, node)) if isinstance(node, tuple) else node


def retired_task(task: TaskState) -> TaskState:
    """The names of labels and sites begin with their plan's."""

    def moved(name: str) -> str:
        return name.replace(" ", RETIRED + " ", 1)

    return task._replace(
        frames=tuple((moved(label), *rest) for label, *rest in task.frames),
        scopes=tuple((moved(site), *rest) for site, *rest in task.scopes),
        outside=tuple(name + RETIRED for name in task.outside),
    )


def lacking(versions: Versions, plans: Collection[str]) -> list[str]:
    """What those old plans use, and the new program does not have in the same form."""
    nodes = parts([versions.old.plans[name] for name in plans])
    return sorted({name for node in nodes for name in _lacking(versions, node)})


def _lacking(versions: Versions, node: object) -> Iterator[str]:
    old, new = versions.old, versions.new
    match node:
        case Atom(relation=name) if name in old.relations:
            was, now = old.relations[name], new.relations.get(name)
            if not (now and now.declared >= was.declared and alike(was.columns, now.columns)):
                yield name
        case Const(value=name, base=ChannelType()):
            port, other = old.ports[name], new.ports.get(name)
            fits = other and (port.kind, port.type.base) == (other.kind, other.type.base)
            if not (other and fits and alike(port.keys, other.keys)):
                yield name
        case p.Do(action=name):
            action, same = old.actions[name], new.actions.get(name)
            if not (same and same.result == action.result and alike(action.params, same.params)):
                yield name
        case p.Achieve(goal=name):
            if not (name in new.goals and alike(old.goals[name].params, new.goals[name].params)):
                yield name
        case p.Ask(prompt=name) if not versions.same_prompt(name):
            yield name
