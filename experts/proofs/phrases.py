"""Checked conditions written out again, with values in place of the variables that have them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from experts.proofs.solving import Env
from lang.ir import logic
from lang.ir.called import as_written
from lang.ir.logic import Cond, Expr, Pattern
from lang.ir.outputs import sent_atom
from lang.types import RecordType
from lang.values import NONE, Value, plain, show

Evaluate = Callable[[Expr, Env], Value | None]

_LEVELS = (("or",), ("and",), ("not",), ("=", "!=", "<", "<=", ">", ">="), ("+", "-"))
_TIGHTNESS = {op: level for level, ops in enumerate(_LEVELS) for op in ops}
_TIGHTNESS |= dict.fromkeys(("*", "/", "//", "%"), len(_LEVELS)) | {"neg": len(_LEVELS) + 1}


_UNWRITTEN = ("float", "optional", "present", "widen", "convert")  # the checker put these in
_TIGHTEST = len(_LEVELS) + 2


def written_name(name: str) -> str:
    """A variable's name as the program has it; those that the checker made up are `_`."""
    name = name.partition("'")[0]
    return name if name.isidentifier() else "_"


def bindings(env: Env) -> Env:
    return {name: value for name, value in env.items() if written_name(name) != "_"}


def duration(seconds: Value) -> str:
    return show(seconds).removesuffix(".0") + "s"


class Phrases:
    """With `evaluate`, aggregates and the computed arguments of atoms are shown by value."""

    def __init__(self, env: Env, evaluate: Evaluate | None = None) -> None:
        self._env = env
        self._evaluate = evaluate or (lambda expr, env: None)

    def condition(self, cond: Cond, within: int = 0) -> str:
        cond = sent_atom(cond) or cond
        match cond:
            case logic.Atom(relation, args):
                return self.term(relation, tuple(as_written(relation, args)))
            case logic.Test(expr):
                return self.expression(expr, within)
            case logic.Exists():
                return self.condition(cond.cond, within)
            case logic.Not(inner):
                return "not " + self.condition(inner, _TIGHTNESS["neg"])
            case logic.And((only,)) | logic.Or((only,)):
                return self.condition(only, within)
            case logic.And(parts) | logic.Or(parts):
                op, empty = ("and", "true") if isinstance(cond, logic.And) else ("or", "false")
                text = f" {op} ".join(self.condition(part, _TIGHTNESS[op]) for part in parts)
                return _bracketed(text, op, within) if parts else empty
            case logic.Held(seconds, atom):
                value = seconds.value if isinstance(seconds, logic.Const) else None
                time = self._argument(seconds) if value is None else duration(value)
                return f"held {time} {self.condition(atom)}"
            case logic.Sourced(atom, kind, name, trust):
                words = [self.condition(atom), kind and f"from {kind}"]
                words += [self._argument(name)] if name else []
                words += [f"trust {self._argument(trust)}"] if trust else []
                return " ".join(filter(None, words))
            case logic.Attending(focus):
                return f"attending {focus}"
        return "proposed"

    def term(self, name: str, args: Pattern) -> str:
        return f"{name}({', '.join(map(self._argument, args))})" if args else name

    def _argument(self, arg: Expr | None) -> str:
        if arg is None:
            return "_"
        value = self._evaluate(arg, self._env)
        return self.expression(arg) if value is None else show(value)

    def expression(self, expr: Expr, within: int = 0) -> str:
        match expr:
            case logic.Const(value):
                return "none" if value is NONE else show(value)
            case logic.Var(name):
                return show(self._env[name]) if name in self._env else written_name(name)
            case logic.Aggregate():
                value = self._evaluate(expr, self._env)
                return self.aggregate(expr) if value is None else show(value)
            case logic.Apply():
                return self._apply(expr, within)
        return "now"

    def aggregate(self, expr: logic.Aggregate) -> str:
        terms = ", ".join(map(self.expression, expr.terms))
        return f"{expr.op}({terms} | {self.condition(expr.where)})"

    def _apply(self, expr: logic.Apply, within: int) -> str:
        if (text := self._structured(expr, within)) is not None:
            return text
        op, (first, *rest) = "+" if expr.op == "concatenate" else expr.op, expr.args
        if op in _UNWRITTEN:
            return self.expression(first, within)
        if op == "text":
            return show("".join(map(self._piece, expr.args)))
        if op not in _TIGHTNESS:
            return f"{op}({', '.join(map(self.expression, expr.args))})"
        if op in ("not", "neg"):
            operand = self.expression(first, _TIGHTNESS["neg"] + 1)
            operand = f"({operand})" if operand.startswith("-") else operand  # `--` is a comment
            return _bracketed(("not " if op == "not" else "-") + operand, op, within)
        level = _TIGHTNESS[op]
        left = self.expression(first, level + (level == _TIGHTNESS["="]))
        text = f" {op} ".join([left, *(self.expression(arg, level + 1) for arg in rest)])
        return _bracketed(text, op, within)

    def _structured(self, expr: logic.Apply, within: int) -> str | None:
        """A part of a value is shown by itself, since the whole may be large."""
        op, args = expr.op, expr.args
        if op in ("field", "index", "call", "partial_call"):
            value = self._evaluate(expr, self._env)
            if value is not None:
                return show(value)
        names = [
            str(arg.value) if isinstance(arg, logic.Const) and op in ("field", "with") else ""
            for arg in args
        ]
        match op:
            case "field":
                return f"{self.expression(args[0], _TIGHTEST)}.{names[1]}"
            case "index":
                return f"{self.expression(args[0], _TIGHTEST)}[{self.expression(args[1])}]"
            case "call" | "partial_call":
                assert isinstance(args[0], logic.Const)
                return f"{args[0].value.name}({', '.join(map(self.expression, args[1:]))})"
            case "list":
                return f"[{', '.join(map(self.expression, args))}]"
            case "map":
                return "{" + self._pairs(map(self.expression, args[::2]), ": ", args[1::2]) + "}"
            case "record":
                assert isinstance(expr.base, RecordType)
                return f"{expr.base}({self._pairs(expr.base.names, ' = ', args)})"
            case "with":
                changes = self._pairs(names[1::2], " = ", args[2::2])
                return f"{self.expression(args[0], _TIGHTEST)} with ({changes})"
            case "in":
                *sides, whole = (self.expression(arg, _TIGHTNESS["+"]) for arg in args)
                sought = sides[0] if len(sides) == 1 else f"({', '.join(sides)})"
                return _bracketed(f"{sought} in {whole}", "=", within)
            case "??":
                text = " ?? ".join(self.expression(arg, _TIGHTNESS["+"]) for arg in args)
                return f"({text})" if within > _TIGHTNESS["="] else text
            case "if":
                text = "if {} then {} else {}".format(*map(self.expression, args))
                return f"({text})" if within else text
        return None

    def _pairs(self, keys: Iterable[str], sign: str, values: Iterable[Expr]) -> str:
        pairs = zip(keys, map(self.expression, values), strict=True)
        return ", ".join(map(sign.join, pairs))

    def _piece(self, expr: Expr) -> str:
        value = expr.value if isinstance(expr, logic.Const) else self._evaluate(expr, self._env)
        return f"{{{self.expression(expr)}}}" if value is None else plain(value)


def _bracketed(text: str, op: str, within: int) -> str:
    return f"({text})" if _TIGHTNESS[op] < within else text
