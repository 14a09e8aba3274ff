"""`sent` in a condition.

An unwritten key has its safe value, and there is no end to unwritten keys. So a key that anything
else can bind is looked up, written or not, and any other ranges over the keys that have been
written to the outputs that it is named in.
"""

from __future__ import annotations

from collections import defaultdict

from lang.check.binding import PartChecker, conjuncts, equated, mentions
from lang.check.context import Columns, Context, Scope
from lang.diagnostics import quote
from lang.ir.agents import Port, RelationSchema
from lang.ir.logic import And, Atom, Cond, Const, Expr, Or
from lang.ir.outputs import or_unwritten, sent_relation
from lang.ir.processes import Column
from lang.syntax.tree import Node
from lang.types import UNKNOWN
from lang.values import show

Ranging = dict[str, list[tuple[Node, int]]]  # for a name, each term and column that it is a key in


def sent_columns(port: Port) -> Columns:
    return (*port.keys, Column("value", port.type, True))


def declare_sent(context: Context, nodes: list[Node]) -> None:
    """Adds the relation of each output that the nodes read. A run keeps only these up to date."""
    for node in (inner for outer in nodes for inner in outer.walk()):
        if node.kind == "sent" and (port := _output(context, node)):
            name = sent_relation(port.name)
            context.relations[name] = RelationSchema(
                name, sent_columns(port), False, None, port.span
            )


def _output(context: Context, node: Node) -> Port | None:
    port = context.ports.get(node.name)
    return port if port and port.kind == "output" else None


def columns_read(context: Context, node: Node) -> Columns:
    term, port = node.parts[0], _output(context, node)
    if port is None:
        outputs = {name: p for name, p in context.ports.items() if p.kind == "output"}
        context.unknown(term, "output", outputs, f"declare it with `output {term.name}: …`")
    elif len(term.args) == len(port.keys) + 1:
        return sent_columns(port)
    else:
        form = ", ".join(column.name for column in sent_columns(port))
        what = "the keys and then the value" if port.keys else "the value"
        message = f"`sent` takes {what} of {quote(port.name)}"
        context.report.error(term.span, message, f"write `sent {port.name}({form})`")
    return tuple(Column("", UNKNOWN) for _ in term.args)


def ranging_keys(rule: PartChecker, node: Node, scope: Scope) -> dict[int, Ranging]:
    """For each `sent` among the conjuncts, by its `id`: the new names that only keys bind."""
    parts = conjuncts(node)
    sent = [part for part in parts if part.kind == "sent"]
    if not any(len(part.parts[0].args) > 1 for part in sent):
        return {}
    offered = {id(part): rule.could_bind(part, scope).keys() for part in parts}
    unbound = set().union(*offered.values())
    offers: list[tuple[set[str], set[str]]] = []  # what a part binds, once it has what it needs
    for part in parts:
        names, named = set(offered[id(part)]), {name.name for name in mentions(part)}
        if equated(part):
            offers += [({a.name}, {n.name for n in mentions(b)}) for a, b in equated(part)]
        elif not any(inner.kind == "sent" for inner in part.walk()):
            offers.append((names, set() if rule.matched(part, scope) else named - names))
        elif part.kind == "sent":
            *keys, last = part.parts[0].args or [part]
            offers.append(({last.name} & names, {name.name for name in mentions(*keys)}))
    while ready := [names for names, needs in offers if names & unbound and not needs & unbound]:
        unbound.difference_update(*ready)
    ranging: Ranging = defaultdict(list)
    for part in sent:
        for column, key in enumerate(part.parts[0].args[:-1]):
            if key.kind == "NAME" and key.name in unbound:
                ranging[key.name].append((part.parts[0], column))
    return {
        id(part): {n: at for n, at in ranging.items() if any(t is part.parts[0] for t, _ in at)}
        for part in sent
    }


def sent_condition(
    context: Context, node: Node, atom: Atom, ranging: Ranging, is_held: bool
) -> Cond:
    term, port, report = node.parts[0], _output(context, node), context.report
    if is_held and port and atom.relation not in context.relations:
        message = f"the program has no `sent {port.name}`, so its age is not kept"
        report.error(node.span, message, "ask without `held`")
    if port is None or not port.keys or port.safe is None or len(atom.args) != len(port.keys) + 1:
        return atom
    value = atom.args[-1]
    if isinstance(value, Const) and value.value != port.safe:
        return atom
    is_shared = any(other is not term for places in ranging.values() for other, _ in places)
    if is_held:
        message = f"`held` cannot time a key of {quote(port.name)} that may not have been written"
        report.error(node.span, message, "derive the condition by a law, and hold that")
        return atom
    if any(key.kind == "WILD" for key in term.args[:-1]) or (ranging and not is_shared):
        if isinstance(value, Const):
            report.warn(
                node.span,
                f"this finds only the keys of {quote(port.name)} that have been written, "
                f"though the others are {show(port.safe)} too",
                "give the key a value, or bind it by another atom",
            )
        return atom
    written = [
        _written(places, atom.args[next(i for t, i in places if t is term)])
        for places in ranging.values()
    ]
    either = or_unwritten(atom, Const(port.safe, port.type.base))
    return And((*written, either)) if written else either


def _written(places: list[tuple[Node, int]], key: Expr | None) -> Cond:
    """That the key has been written to one of the outputs that it is named in."""
    atoms = []
    for term, column in places:
        args = tuple(key if i == column else None for i in range(len(term.args)))
        atoms.append(Atom(sent_relation(term.name), args, term.span))
    return Or(tuple(atoms))
