"""Each operator, as its value and the condition under which it has one."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import z3

from bdi.tools.prove.induction.rounding import ROUND
from bdi.tools.prove.induction.symbols import (
    NO,
    YES,
    Symbols,
    Term,
    all_of,
    any_of,
    field_of,
    function,
    is_in,
    item_of,
    length_of,
    negated,
)
from lang.ir.logic import Apply, Const
from lang.types import BOOL, FLOAT, INT, NUMBERS, STRING, ListType, OptionalType, RecordType, Type
from lang.values import NONE

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SUMS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_TOTAL = ("contains", "lower", "in", "optional", "widen", *_ORDERS)
_EXACT_INTS = 2**53


class Computed(NamedTuple):
    value: Term
    ok: Term = YES  # otherwise it is an error, and `value` means nothing


def apply(expr: Apply, args: Sequence[Computed], symbols: Symbols) -> Computed:
    op, values = expr.op, [arg.value for arg in args]
    if op in ("and", "or"):
        return reduce(_and if op == "and" else _or, args)
    if op == "if":
        test, then, otherwise = args
        ok = all_of(test.ok, z3.If(test.value, then.ok, otherwise.ok))
        return Computed(z3.If(*values), YES if all(arg.ok is YES for arg in args) else ok)
    if op == "??":
        kind = expr.args[0].base
        assert isinstance(kind, OptionalType)
        unneeded = values[0] != symbols.constant(NONE, kind)
        first = values[0] if kind == expr.base else item_of(values[0], kind)
        ok = all_of(args[0].ok, any_of(args[1].ok, unneeded))
        return Computed(z3.If(unneeded, first, values[1]), ok)
    result = _strict(expr, values, symbols) or _reading(expr, values, symbols)
    if result is None:
        result = _uninterpreted(expr, values, symbols)
        _describe(expr, result.value, values, symbols)
    return Computed(result.value, all_of(*(arg.ok for arg in args), result.ok))


def _and(a: Computed, b: Computed) -> Computed:
    return Computed(all_of(a.value, b.value), all_of(a.ok, any_of(negated(a.value), b.ok)))


def _or(a: Computed, b: Computed) -> Computed:
    return Computed(any_of(a.value, b.value), all_of(a.ok, any_of(a.value, b.ok)))


def _strict(expr: Apply, values: list[Term], symbols: Symbols) -> Computed | None:
    op, kind = expr.op, expr.args[0].base if expr.args else expr.base
    if op == "not":
        return Computed(negated(values[0]))
    if op in ("=", "!=") and len(values) == 2 and kind == expr.args[1].base:
        return Computed(values[0] == values[1] if op == "=" else values[0] != values[1])
    if kind not in (*NUMBERS, STRING):
        return None
    if op in _ORDERS and len(values) == 2:
        return Computed(_ORDERS[op](*values))
    if op in ("min", "max"):
        first = operator.le if op == "min" else operator.ge
        return Computed(reduce(lambda a, b: z3.If(first(a, b), a, b), values))
    return _arithmetic(expr, values, symbols) if kind in NUMBERS else None


def _reading(expr: Apply, values: list[Term], symbols: Symbols) -> Computed | None:
    """Of a part of a structured value."""
    match expr.op, expr.args, expr.args[0].base if expr.args else None:
        case "field", (_, Const(name)), RecordType() as kind:
            return Computed(field_of(values[0], kind, name))
        case "length", _, Type() as kind:
            length = length_of(values[0], kind)
            return Computed(z3.If(length < 0, 0, length))
        case "present", _, OptionalType() as kind:
            return Computed(item_of(values[0], kind), values[0] != symbols.constant(NONE, kind))
        case "in", (element, whole), _ if whole.base == ListType(element.base):
            return Computed(is_in(values[0], values[1], whole.base))
    return None


def _describe(expr: Apply, made: Term, values: list[Term], symbols: Symbols) -> None:
    """Says what is known of a structured value from the way it is made."""
    match expr.op, expr.base:
        case "record", RecordType() as kind:
            pairs = zip(kind.fields, expr.args, strict=True)
            if all(field.type.base == arg.base for field, arg in pairs):
                symbols.made_record(made, kind, values)
        case "with", RecordType() as kind:
            names = (arg.value for arg in expr.args[1::2] if isinstance(arg, Const))
            new = dict(zip(names, values[2::2], strict=True))
            fields = [new.get(name, field_of(values[0], kind, name)) for name in kind.names]
            symbols.made_record(made, kind, fields)
        case "list", ListType():
            symbols.made_list(made, expr.base, values, [])
        case "concatenate", ListType():
            symbols.made_list(made, expr.base, [], values)
        case "optional", OptionalType() as kind:
            symbols.made_optional(made, kind, values[0])


def _arithmetic(expr: Apply, values: list[Term], symbols: Symbols) -> Computed | None:
    op, kind, x = expr.op, expr.base, values[0]

    def result(exact: Term, ok: Term = YES) -> Computed:
        value = ROUND(exact) if kind == FLOAT else exact
        return Computed(value, all_of(ok, symbols.fits(value, kind)))

    if op == "float":
        small = z3.And(x >= -_EXACT_INTS, x <= _EXACT_INTS)
        return Computed(z3.simplify(z3.If(small, z3.ToReal(x), ROUND(z3.ToReal(x)))))
    if op in ("neg", "abs"):
        value = -x if op == "neg" else z3.If(x >= 0, x, -x)
        return Computed(value) if kind == FLOAT else result(value)
    if op in _SUMS:
        total = Computed(x)
        for operand in values[1:]:
            total = result(_combined(op, total.value, operand, kind), total.ok)
        return total
    if op == "clamp":
        _, low, high = values
        return Computed(z3.If(x < low, low, z3.If(x > high, high, x)), low <= high)
    if op in ("floor", "ceil") and expr.args[0].base == FLOAT:
        return result(z3.ToInt(x) if op == "floor" else -z3.ToInt(-x))
    if op == "round" and len(values) == 1 and expr.args[0].base == FLOAT:
        down = z3.ToInt(x + 0.5)  # a half goes to the even side
        return result(z3.If(z3.And(z3.ToReal(down) == x + 0.5, down % 2 == 1), down - 1, down))
    if op in ("/", "//", "%") and len(values) == 2 and isinstance(expr.args[1], Const):
        by, sign = values[1], 1 if expr.args[1].value > 0 else -1
        if not expr.args[1].value:
            return Computed(x, NO)
        if op == "/":
            return result(x / by)
        if kind == INT:
            quotient = (sign * x) / z3.simplify(sign * by)
            return result(quotient) if op == "//" else Computed(x - quotient * by)
    return None


def _combined(op: str, a: Term, b: Term, kind: Type) -> Term:
    linear = op != "*" or any(z3.is_const(x) and x.decl().kind() == z3.Z3_OP_ANUM for x in (a, b))
    return _SUMS[op](a, b) if linear else function(f"product of {kind}s", [a, b], kind)


def _name(expr: Apply) -> str:
    """A `fn` is a part of the operator, and so are the types."""
    called = [id(expr.args[0].value)] if expr.op.endswith("call") else []  # type: ignore[union-attr]
    return f"({expr.op}) {called} {[str(arg.base) for arg in expr.args]} {expr.base}"


def _uninterpreted(expr: Apply, values: list[Term], symbols: Symbols) -> Computed:
    value = function(_name(expr), values, expr.base)
    if expr.op in _TOTAL:
        return Computed(value)
    ok = function("succeeds " + _name(expr), values, BOOL)
    if expr.op == "text":  # it fails only if it gets too long
        pairs = zip(expr.args, values, strict=True)
        wide = [(a.base, v) for a, v in pairs if a.base not in (BOOL, *NUMBERS)]
        short = (symbols.is_named(v) if kind == STRING else NO for kind, v in wide)
        constant = all(isinstance(a, Const) or a.base in (BOOL, *NUMBERS) for a in expr.args)
        ok = YES if constant else any_of(all_of(*short), ok)
    return Computed(value, ok)
