"""What interlocks read, and the checks of `drive` and `restore`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lang.analysis.channels import Channels
from lang.analysis.reach import all_steps
from lang.diagnostics import Reporter, place, quote
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent, Drive
from lang.ir.logic import And, Apply, Atom, Const, Not, Pattern, Span, Test, Var
from lang.ir.outputs import covers, fixed_keys, output_read_by, sent_atom
from lang.ir.walk import Logic, children
from lang.types import FLOAT
from lang.values import Row, Value

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


class OutputRead(NamedTuple):
    """One `sent` that a condition rests on. `tests` compare its value with constants.

    `variables` has, for each key that is a variable of the whole condition, its name.
    """

    output: str
    keys: Row  # None for any
    tests: tuple[tuple[str, Value], ...]
    negated: bool
    variables: tuple[str | None, ...]
    any_value: bool  # its value is `_`


class OutputReads:
    """Follows conditions through the laws and `refute` rules of one agent."""

    def __init__(self, agent: CheckedAgent) -> None:
        self._premises: defaultdict[str, list[tuple[Logic, bool]]] = defaultdict(list)
        self._any = any(map(output_read_by, agent.relations))
        for law in agent.laws if self._any else ():
            parts = law.body, *children(law.head)
            self._premises[law.head.relation] += [(part, False) for part in parts]
        for name, clauses in agent.refutes.items():
            self._premises[name] += [(clause.when, True) for clause in clauses]

    def of(self, *parts: Logic) -> list[OutputRead]:
        found: list[OutputRead] = []
        followed: set[tuple[str, bool]] = set()
        pending: list[tuple[Logic, bool, tuple[Logic, ...]]] = [(x, False, ()) for x in parts]
        outermost = {id(atom) for part in parts for atom in _conjuncts(part)}
        while pending and self._any:
            node, negated, beside = pending.pop()
            node = sent_atom(node) or node
            if isinstance(node, Atom) and (output := output_read_by(node.relation)):
                tests = tuple(_tests(node, beside))
                keys = node.args[:-1]
                own = keys if id(node) in outermost else ()
                names = tuple(key.name if isinstance(key, Var) else None for key in own)
                any_value = node.args[-1:] == (None,)
                found.append(OutputRead(output, fixed_keys(keys), tests, negated, names, any_value))
            elif isinstance(node, Atom) and (node.relation, negated) not in followed:
                followed.add((node.relation, negated))
                pending += [(x, negated ^ flips, ()) for x, flips in self._premises[node.relation]]
            beside = (*beside, *node.parts) if isinstance(node, And) else beside
            pending += [(x, negated ^ isinstance(node, Not), beside) for x in children(node)]
        return found


def _conjuncts(node: Logic) -> Iterator[Logic]:
    """The parts that have no variables but the condition's own."""
    if isinstance(node, And | Not):
        for child in children(node):
            yield from _conjuncts(child)
    else:
        yield sent_atom(node) or node


def _tests(atom: Atom, beside: Iterable[Logic]) -> Iterator[tuple[str, Value]]:
    value = atom.args[-1] if atom.args else None
    if isinstance(value, Const):
        yield "=", value.value
    elif isinstance(value, Var):
        yield from filter(None, (_test_of(value, part) for part in beside))


def _test_of(value: Var, part: Logic) -> tuple[str, Value] | None:
    forms = value, Apply("float", (value,), FLOAT)
    match part:
        case Test(inner):
            return _test_of(value, inner)
        case Not(inner) | Apply("not", (inner,)):
            test = _test_of(value, inner)
            return test and (_OPPOSITE[test[0]], test[1])
        case Apply(op, (left, Const(limit))) if left in forms and op in _MIRRORED:
            return op, limit
        case Apply(op, (Const(limit), right)) if right in forms and op in _MIRRORED:
            return _MIRRORED[op], limit
    return ("=", True) if part == value else None


def interlocks(agent: CheckedAgent) -> dict[int, list[OutputRead]]:
    """By its place among the `never` rules, what each that rests on `sent` reads."""
    reads = OutputReads(agent)

    def deciding(found: list[OutputRead]) -> list[OutputRead]:
        # Of an output that always has a value, `sent valve(k, _)` only ranges over the keys.
        ports = agent.ports
        return [r for r in found if not r.any_value or ports[r.output].safe is None] or found

    every = enumerate(reads.of(never.when) for never in agent.nevers)
    return {place: deciding(found) for place, found in every if found}


def check_restores(agent: CheckedAgent, report: Reporter) -> None:
    intends = (intend for goal in agent.goals.values() for intend in goal.intends)
    held = {resource.name for intend in intends for resource in intend.uses}
    for port in agent.ports.values():
        if port.restore and port.name not in held:
            message = f"no plan holds {quote(port.name)}, so `restore` does nothing"
            report.warn(port.span, message, f"add `uses {port.name}` to the plan's `intend` rule")


def check_drives(agent: CheckedAgent, channels: Channels, report: Reporter) -> None:
    """A key that is known only in the run is checked then."""
    rules: defaultdict[str, list[Drive]] = defaultdict(list)
    for drive in agent.drives:
        rules[drive.output].append(drive)

    def driver(output: str, keys: Pattern) -> Drive | None:
        fixed = fixed_keys(keys)
        return next((d for d in rules.get(output, ()) if covers(fixed_keys(d.keys), fixed)), None)

    def written(output: str, keys: Pattern, at: Span) -> None:
        if drive := driver(output, keys):
            message = (
                f"{quote(output)} is driven on {place(drive.span, at)}, so no plan can write it"
            )
            report.error(at, message, "let the plan `believe` something that the rule reads")

    for plan in agent.plans.values() if rules else ():
        for step in all_steps(plan):
            for output, is_sent in channels.of_step(step):
                if is_sent:
                    written(output, step.keys if isinstance(step, p.Send) else (), step.span)
    for intend in (each for goal in agent.goals.values() for each in goal.intends if rules):
        for output, is_sent in channels.of_call(intend.plan, intend.plan_args):
            if is_sent:
                written(output, (), intend.span)
        for resource in intend.uses:
            if driver(resource.name, resource.args):
                message = f"{quote(resource.name)} is driven, so holding it does not guard it"
                report.warn(intend.span, message, "give the resource another name")
