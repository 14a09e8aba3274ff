"""`sent valve("inlet", v)` is an atom, of a relation that has an output's keys and then its value.

The relation is named as it is written. It has a row for each key that has been written, and one
for the safe value of an unwritten output that has no keys. For an unwritten key the checker
writes the safe value out in place: see `or_unwritten`.
"""

from __future__ import annotations

from lang.ir.logic import And, Apply, Atom, Cond, Const, Not, Or, Pattern, Test
from lang.types import BOOL
from lang.values import Row

_PREFIX = "sent "


def sent_relation(output: str) -> str:
    return _PREFIX + output


def output_read_by(relation: str) -> str | None:
    """The inverse of `sent_relation`."""
    return relation.removeprefix(_PREFIX) if relation.startswith(_PREFIX) else None


def or_unwritten(atom: Atom, safe: Const) -> Cond:
    """The atom, or that its key has not been written and its value is the safe one."""
    *keys, value = atom.args
    parts: list[Cond] = [Not(Atom(atom.relation, (*keys, None), atom.span))]
    if value is not None and not isinstance(value, Const):
        parts.append(Test(Apply("=", (value, safe), BOOL), atom.span))
    return Or((atom, And(tuple(parts))))


def sent_atom(cond: object) -> Atom | None:
    """The atom that `or_unwritten` made this of, if it did."""
    match cond:
        case Or((Atom() as atom, And((Not(Atom() as unwritten), *_)))):
            if output_read_by(atom.relation) and atom.span == unwritten.span:
                return atom
    return None


def fixed_keys(keys: Pattern) -> Row:
    """Each constant's value, and None for a key that may be anything."""
    return tuple(key.value if isinstance(key, Const) else None for key in keys)


def covers(fixed: Row, keys: Row) -> bool:
    return all(a is None or a == b for a, b in zip(fixed, keys, strict=False))
