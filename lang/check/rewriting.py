"""Rewriting checked conditions: renaming variables, and writing out refute rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from lang.emit.lowering import Lowering, equal
from lang.emit.planning import binds_itself
from lang.ir.agents import Clause
from lang.ir.logic import FALSE, And, Apply, Atom, Cond, Const, Exists, Expr, Or, Span, Var
from lang.ir.walk import descendants, free
from lang.types import BOOL, FLOAT, INT, STRING, ListType, MapType, RecordType, Type
from lang.values import NONE, ListValue, MapValue, RecordValue, Value

Item = TypeVar("Item")

_ANY_VALUE = {INT: 0, FLOAT: 0.0, BOOL: False, STRING: ""}


def _any_value(kind: Type) -> Value:
    if isinstance(kind, RecordType):
        return RecordValue(kind.names, tuple(_any_value(field.type.base) for field in kind.fields))
    if isinstance(kind, (ListType, MapType)):
        return ListValue(()) if isinstance(kind, ListType) else MapValue((), ())
    return _ANY_VALUE.get(kind, NONE)


def exists(own: Sequence[Var], cond: Cond) -> Cond:
    return Exists(tuple(own), cond) if own else cond


def identify(match: Var, side: int, own: Sequence[Var]) -> Cond:
    """Binds `match` to a text that tells apart the matches of an `or`, so that a sum has each."""
    parts: list[Expr] = [Const(str(side) if own else "", STRING)]
    for var in own:
        size = Apply("length", (Apply("text", (var,), STRING),), INT)
        parts += [Const(" ", STRING), size, Const(":", STRING), var]
    return equal(match, Apply("text", tuple(parts), STRING))


def substitute(item: Item, values: Mapping[str, Expr]) -> Item:
    """An expression or condition with variables, its own among them, replaced."""
    result: Any = item
    if isinstance(item, Var):
        result = values.get(item.name, item)
    elif isinstance(item, tuple):
        result = tuple([substitute(part, values) for part in item])
    elif isinstance(item, Struct) and not isinstance(item, (Span, Const, Type)):
        result = type(item)(*substitute(structs.astuple(item), values))
    return cast("Item", result)


def refutation(
    atom: Atom, clauses: Sequence[Clause], new: Set[str], fresh: Callable[[str, Type], Var]
) -> Cond | None:
    """When a rule refutes the atom; None if some rule could not find the variables in `new`."""
    given = free(atom).keys()
    cases = []
    for clause in clauses:
        if len(clause.args) != len(atom.args):
            continue  # already reported
        values: dict[str, Expr] = {}
        for formal, actual in zip(clause.args, atom.args, strict=True):
            if isinstance(formal, Var) and actual is not None:
                values.setdefault(formal.name, actual)
        for node in descendants(And((Atom("", clause.args), clause.when))):
            if isinstance(node, Var) and node.name not in values:
                values[node.name] = fresh(node.name.partition("'")[0], node.base)
        same = [
            equal(actual, formal)
            for formal, actual in zip(substitute(clause.args, values), atom.args, strict=True)
            if formal is not None and actual is not None and formal != actual
        ]
        case = And((*same, substitute(clause.when, values)))
        if not binds_itself(Lowering().condition(case), given - new, new):
            return None
        cases.append(exists([v for name, v in free(case).items() if name not in given], case))
    if not cases:  # false, but the rest of the condition still needs its variables bound
        unbound = [var for name, var in free(atom).items() if name in new]
        return And((FALSE, *(equal(v, Const(_any_value(v.base), v.base)) for v in unbound)))
    return Or(tuple(cases))
