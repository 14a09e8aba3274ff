"""Expressions: names resolved, types checked, conversions made explicit."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from itertools import groupby, pairwise

from lang.check.calls import FUNCTIONS, call
from lang.check.context import WRONG, Binding, Columns, Context, Origin, Scope
from lang.check.narrowing import is_none, is_plain, path_of, present_if
from lang.check.operands import OperandChecker
from lang.check.structures import NO_VALUE, STRUCTURES, concatenation
from lang.check.typing_rules import MAY_BE_NONE, common, convert, describe, widened, widest
from lang.diagnostics import quote
from lang.ir.logic import Apply, Const, Expr, Now, Var
from lang.syntax.literals import report_overflow
from lang.syntax.tree import Node
from lang.types import (
    BOOL,
    CHANNEL,
    FLOAT,
    INT,
    STRING,
    UNKNOWN,
    ChannelType,
    ListType,
    MapType,
    OptionalType,
    RecordType,
    StringType,
    Type,
    required,
)
from lang.values import INT_MAX, MAX_TEXT, show

_RELATIONAL = (
    "sourced", "held", "refuted", "unknown", "attending", "intending", "running", "called",
)  # fmt: skip


def sought(node: Node) -> tuple[Node, ...]:
    """What stands before an `in`: one thing, or the two of a pair."""
    return node.parts[0].parts if node.parts[0].kind == "pair" else node.parts[:1]


class Expressions(OperandChecker):
    """Lowers the expressions of one rule or plan, in which each variable has a name of its own."""

    def __init__(self, context: Context, *, in_plan: bool = False) -> None:
        super().__init__(context)
        self.in_plan, self.in_await = in_plan, False
        self.shadowed: set[str] = set()  # constants that `forall` or a parameter hides
        self.lapsed: dict[str, str] = {}  # why a name that was bound is out of scope
        self._taken: Counter[str] = Counter()

    @abstractmethod
    def aggregate(self, node: Node, scope: Scope) -> Expr: ...

    @abstractmethod
    def truth(self, node: Node, scope: Scope) -> Expr:
        """Whether a condition has a solution, as a Bool."""

    def draw(self, node: Node) -> Expr:
        """The bits from which a call of `random` makes its number."""
        advice = "draw the number in a plan, and `believe` it"
        self.report.error(node.span, "`random` can only be used in a plan", advice)
        return Const(0, INT)

    @abstractmethod
    def membership(self, node: Node, scope: Scope) -> Expr:
        """An `in` of which every name is bound."""

    def fresh(self, name: str, base: Type) -> Var:
        self._taken[name] += 1
        number = self._taken[name]
        return Var(name if number == 1 and name != "_" else f"{name}'{number}", base)

    def bind(self, node: Node, kind: Type, scope: Scope, origin: Origin) -> Var:
        var = self.fresh(node.name, kind.base)
        scope.rebind(node.name, Binding(var, origin, node.span, kind))
        return var

    def is_bound(self, name: str, scope: Scope) -> bool:
        return bool(scope.get(name) or self._constant(name)) or (name == "now" and self.in_plan)

    def typed(self, node: Node, scope: Scope, expected: Type, what: str) -> Expr:
        if not isinstance(expected, ChannelType):
            return convert(self.value(node, scope), expected, what, node.span, self.report)
        port, element = self.port(node, scope)
        if isinstance(port, Const) and port != WRONG and self.context.ports[port.value].keys:
            message = f"{quote(node.name)} has keys, so it cannot be passed as a channel"
            self.report.error(node.span, message, "pass the key, and name the output in the plan")
        if len({element.base, expected.carries.base} - {UNKNOWN}) > 1:
            message = f"{what} must be a `{expected}`, but {quote(node.name)} carries {element}"
            self.report.error(node.span, message, "give both the same type")
        return port

    def arguments(self, node: Node, columns: Columns, scope: Scope) -> tuple[Expr, ...]:
        return tuple(
            self.typed(arg, scope, column.type, f"`{column.name}` of {quote(node.name)}")
            for arg, column in zip(node.args, columns, strict=True)
        )

    def port(self, node: Node, scope: Scope) -> tuple[Expr, Type]:
        """An input, output, channel or `chan` parameter, and the type that it carries."""
        binding = scope.get(node.name) if node.kind == "NAME" else None
        if binding and isinstance(binding.type, ChannelType):
            return binding.var, binding.type.carries
        if node.kind == "NAME" and node.name in self.context.ports:
            return Const(node.name, CHANNEL), self.context.ports[node.name].type
        if node.kind == "NAME" and not binding:
            advice = "declare it with `input`, `output` or `channel`"
            self.context.unknown(node, "channel", self.context.ports, advice)
        elif (base := self.value(node, scope).base) != UNKNOWN:
            message = f"a channel is needed here, but this is {describe(base)}"
            self.report.error(node.span, message, "name an input, an output or a channel")
        return WRONG, UNKNOWN

    def value(self, node: Node, scope: Scope) -> Expr:
        expr = self._value(node, scope)
        if isinstance(expr.base, OptionalType) and scope.is_present(path_of(node)):
            return Apply("present", (expr,), expr.base.item)
        return expr

    def _value(self, node: Node, scope: Scope) -> Expr:
        kind = node.kind
        if self._reads(node, scope):
            return self.truth(node, scope)
        if kind in STRUCTURES:
            return STRUCTURES[kind](self, node, scope)
        match kind:
            case "in":
                return self.membership(node, scope)
            case "NAME":
                return self._name(node, scope)
            case "NUMBER":
                if type(node.value) is int and node.value > INT_MAX:
                    report_overflow(node.span, self.report)
                return Const(node.value, INT if type(node.value) is int else FLOAT)
            case "true" | "false":
                return Const(kind == "true", BOOL)
            case "STRING":
                return self._string(node, scope)
            case "minus":
                return self._negative(node.parts[0], scope)
            case "sum" | "product":
                return self._chain(node, scope)
            case "comparison":
                return self._comparisons(node, scope)
            case "and" | "or" | "not":
                return self._logic(node, scope)
            case "term":
                return call(self, node, scope)
            case "aggregate":
                return self.aggregate(node, scope)
            case "column":
                advice = "types are given where the goal is desired; write just the name"
                self.report.error(node.span, "a type cannot be given here", advice)
            case _:
                advice = "`_` matches anything in a condition, `forget` or `untell`; give a value"
                self.report.error(node.span, "`_` has no value", advice)
        return WRONG

    def compare(self, op: str, left: Expr, right: Expr, node: Node) -> Expr:
        base = common(left.base, right.base)
        if base is None:
            message = f"cannot compare {describe(left.base)} with {describe(right.base)}"
            self.report.error(node.span, message, "both sides must have the same type")
        elif isinstance(base, OptionalType) and op not in ("=", "!="):
            self.report.error(node.span, f"`{op}` cannot compare what may be `none`", MAY_BE_NONE)
        elif base == BOOL and op not in ("=", "!="):
            self.report.error(node.span, f"`{op}` cannot compare Bools", "use `=` or `!=`")
        base = base or left.base
        return Apply(op, (widened(left, base), widened(right, base)), BOOL)

    def check_word(self, name: Node, value: Expr, at: Node, scope: Scope) -> None:
        """Warns where a variable is compared with a word that its type does not have."""
        binding = scope.get(name.name) if name.kind == "NAME" else None
        kind = binding.type if binding else None
        if name.kind == "select" and not any(part.kind == "aggregate" for part in name.walk()):
            record = self.value(name.parts[0], scope).base
            field = record.field(name.parts[1].name) if isinstance(record, RecordType) else None
            kind, name = field.type if field else None, name.parts[1]
        words = kind and required(kind).words
        word = value.value if isinstance(value, Const) else None
        if words and isinstance(word, str) and word not in words:
            message = f"{quote(name.name)} is never {quote(show(word))}"
            self.report.warn(at.span, message, f"it is one of {StringType(words)}")

    def _logic(self, node: Node, scope: Scope) -> Expr:
        """Tests for `none` go first, so that the order of the operands does not matter."""
        holds, inner, parts = node.kind == "and", Scope(scope), []
        tests = [
            (part, present_if(part, holds) if node.kind != "not" else set()) for part in node.parts
        ]
        if any(found and not is_plain(part) for part, found in tests):
            order = tests  # a test of `xs[0]` may itself need what comes before it
        else:
            order = sorted(tests, key=lambda test: min(map(len, test[1]), default=MAX_TEXT))
        for part, found in order:
            parts.append(self.typed(part, inner, BOOL, f"an operand of `{node.kind}`"))
            inner.present |= found
        return Apply(node.kind, tuple(parts), BOOL)

    def is_new(self, node: Node, scope: Scope) -> bool:
        """Whether it is a name that an `in` would bind."""
        return node.kind == "NAME" and not is_none(node) and not self.is_bound(node.name, scope)

    def _reads(self, node: Node, scope: Scope) -> bool:
        """Whether the node is a condition to be solved rather than a computation."""
        if node.kind in ("and", "or", "not"):
            return any(self._reads(part, scope) for part in node.parts)
        if node.kind == "term":
            is_function = node.name in FUNCTIONS or node.name in self.context.functions
            return node.name in self.context.relations and not is_function
        if node.kind == "in":
            return any(side.kind == "WILD" or self.is_new(side, scope) for side in sought(node))
        return node.kind in _RELATIONAL

    def _constant(self, name: str) -> Expr | None:
        return None if name in self.shadowed else self.context.constants.get(name)

    def _name(self, node: Node, scope: Scope) -> Expr:
        name, context = node.name, self.context
        if binding := scope.get(name):
            binding.is_used = True
            if binding.var.base != CHANNEL:
                return binding.var
            message = f"{quote(name)} is a channel, not a value"
            self.report.error(node.span, message, f"take a value from it with `x <- {name}`")
        elif constant := self._constant(name):
            return constant
        elif name == "now" and self.in_plan and not self.in_await:
            return Now()
        elif name in context.members:
            return Const(name, STRING)
        elif name in context.relations and not context.relations[name].columns:
            return self.truth(node, scope)
        elif name == "none":
            return NO_VALUE
        else:
            self.report_unbound(node, scope)
        return WRONG

    def report_unbound(self, node: Node, scope: Scope) -> None:
        name = node.name
        if name == "now":
            where = "an `await`" if self.in_await else "a rule"
            advice = "use `wait`, `held` or `expires`, or name the time first with `let` in a plan"
            self.report.error(node.span, f"`now` cannot be used in {where}", advice)
        elif self.context.kind_of(name) not in (None, "constant") and name not in self.lapsed:
            self.context.unknown(node, "bound variable", {}, "")
        elif name not in self.report.unparsed:
            known = (name for names in (scope.names(), self.context.constants) for name in names)
            guess = self.lapsed.get(name) or self.report.similar(name, known)
            how = "`let`, `<-` or a parameter" if self.in_plan else "an atom or `name = value`"
            advice = guess or f"bind it with {how}, or declare a `const`; text goes in quotes"
            self.report.error(node.span, f"unbound variable {quote(name)}", advice)

    def _string(self, node: Node, scope: Scope) -> Expr:
        if all(part.kind == "TEXT" for part in node.parts):
            return Const("".join(part.value for part in node.parts), STRING)
        parts = [
            Const(part.value, STRING) if part.kind == "TEXT" else self.value(part, scope)
            for part in node.parts
        ]
        return Apply("text", tuple(parts), STRING)

    def _negative(self, node: Node, scope: Scope) -> Expr:
        if node.kind == "NUMBER":
            return Const(0 - node.value, INT if type(node.value) is int else FLOAT)
        operand = self.number(self.value(node, scope), "-", node)
        return Apply("neg", (operand,), operand.base)

    def _chain(self, node: Node, scope: Scope) -> Expr:
        """Operators of one precedence, left to right. A run of `+`, `-` or `*` is one Apply."""
        nodes, ops = node.parts[::2], [op.kind for op in node.parts[1::2]]
        values = [self.value(part, scope) for part in nodes]
        if set(ops) == {"+"} and {value.base for value in values} - {UNKNOWN} == {STRING}:
            return Apply("text", tuple(values), STRING)
        if set(ops) == {"+"} and any(
            isinstance(required(v.base), (ListType, MapType)) for v in values
        ):
            return concatenation(self, values, nodes)
        if set(ops) == {"+"} and {required(value.base) for value in values} == {STRING}:
            for value, part in zip(values, nodes, strict=True):
                convert(value, STRING, "a side of `+`", part.span, self.report)
            return WRONG
        values = list(map(self.number, values, [ops[0], *ops], nodes))
        if any(value.base == UNKNOWN for value in values):
            return WRONG
        is_long = node.kind == "sum" and len(ops) > 3 and len(set(ops)) > 1
        steps: list[tuple[str, Type, Expr]] = []
        base = values[0].base
        for op, value in zip(ops, values[1:], strict=True):
            base = FLOAT if op == "/" else widest((base, value.base))
            value = widened(value, base)
            if is_long and op == "-":  # so that alternating signs do not nest
                op, value = "+", Apply("neg", (value,), base)
            steps.append((op, base, value))
        result = values[0]
        for (op, base), run in groupby(steps, key=lambda step: step[:2]):
            operands = [value for _, _, value in run]
            for group in [operands] if op in "+-*" else [[operand] for operand in operands]:
                result = Apply(op, (widened(result, base), *group), base)
        return result

    def _comparisons(self, node: Node, scope: Scope) -> Expr:
        sides = [(part, self.value(part, scope)) for part in node.parts[::2]]
        tests = []
        for op, ((name, left), (at, right)) in zip(node.parts[1::2], pairwise(sides), strict=True):
            if op.kind in ("=", "!="):
                self.check_word(name, right, at, scope)
            tests.append(self.compare(op.kind, left, right, node))
        return tests[0] if len(tests) == 1 else Apply("and", tuple(tests), BOOL)
