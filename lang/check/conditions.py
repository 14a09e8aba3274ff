"""Conditions: atoms and their forms, `and`, `or` and `not`."""

from __future__ import annotations

from collections.abc import Set

from lang.check.aggregates import Aggregates
from lang.check.binding import Conjunction, conjuncts, equated, mentions
from lang.check.calls import FUNCTIONS
from lang.check.context import WRONG, Binding, Columns, Context, Scope
from lang.check.expressions import sought
from lang.check.library import in_library
from lang.check.narrowing import is_none, present_if
from lang.check.rewriting import exists, identify, refutation, substitute
from lang.check.sent import Ranging, columns_read, ranging_keys, sent_condition
from lang.check.typing_rules import convert, describe, fits, widest
from lang.diagnostics import either, quote
from lang.ir import logic
from lang.ir.called import called_relation
from lang.ir.introspection import INTENDING, WORDS, state_relation
from lang.ir.logic import Aggregate, And, Atom, Cond, Const, Expr, Not, Pattern, Test, Var
from lang.ir.outputs import sent_relation
from lang.ir.processes import Column
from lang.ir.walk import descendants
from lang.syntax.tree import Node
from lang.types import (
    BOOL,
    CHANNEL,
    FLOAT,
    INT,
    NUMBERS,
    STRING,
    UNKNOWN,
    OptionalType,
    Type,
)

SOURCES = ("fact", "sensor", "human", "plan", "agent", "model", "action")


class Conditions(Aggregates):
    def __init__(self, context: Context, *, in_plan: bool = False) -> None:
        super().__init__(context, in_plan=in_plan)
        self.option: tuple[Node, Node] | None = None  # the goal and the plan of an intend rule
        self._ranging: dict[int, Ranging] = {}
        self._expected: list[tuple[str, Binding]] = []

    def solve(self, node: Node, scope: Scope, shared: dict[str, str] | None = None) -> Cond:
        """The condition; what it binds is added to `scope`."""
        scope.present |= present_if(node, True)
        self._ranging |= ranging_keys(self, node, scope)
        parts = Conjunction(self, node, scope, shared or {}).lower()
        return parts[0] if len(parts) == 1 else And(parts)

    def query(self, node: Node, scope: Scope) -> logic.Query:
        """Like `solve`, for a `scope` that is still empty."""
        cond = self.solve(node, scope)
        order = dict.fromkeys(name.name for name in mentions(node))
        binds = [scope.own[name].var for name in order if name in scope.own]
        return logic.Query(cond, tuple(binds))

    def loop(self, node: Node, scope: Scope) -> logic.Query:
        """Like `query`, for a `for`: it goes through a list in the list's order."""
        self._looped = {id(part) for part in conjuncts(node)}
        query = self.query(node, scope)
        binds = (each for var in query.binds for each in (self._positions.pop(var, None), var))
        return logic.Query(query.cond, tuple(var for var in binds if var))

    def expect_use(self, name: str, binding: Binding) -> None:
        self._expected.append((name, binding))

    def finish(self) -> None:
        """Warns about each name that was probably meant to test something, and is new instead."""
        for name, binding in self._expected:
            if not binding.is_used and not name.startswith("_"):
                advice = self.report.similar(name, self.context.constants)
                if name in self.context.relations:
                    advice = f"to read the belief, write `{name}(…)`"
                self.report.warn(
                    binding.span,
                    f"{quote(name)} is a new variable that nothing uses, so this tests nothing",
                    advice or "to compare, bind the name first; text goes in quotes",
                )

    def columns_of(self, term: Node) -> Columns:
        """The columns of a term's relation, with nothing reported if it has none that fit."""
        relation = self.context.relations.get(term.name)
        if relation and len(relation.columns) == len(term.args):
            return relation.columns
        return tuple(Column("", UNKNOWN) for _ in term.args)

    def matched(self, node: Node, scope: Scope) -> list[tuple[Node, Column]]:
        """The places in an atom, of any form, where a new name would be bound."""
        if node.kind == "term" and not self._is_function(node):
            return list(zip(node.args, self.columns_of(node), strict=True))
        if node.kind in (*WORDS, "called"):
            with self.context.quietly():
                return list(zip(node.parts[0].args, self._state_columns(node), strict=True))
        if node.kind == "sent":
            with self.context.quietly():
                return list(zip(node.parts[0].args, columns_read(self.context, node), strict=True))
        if node.kind == "held":
            return [pair for part in conjuncts(node.parts[1]) for pair in self.matched(part, scope)]
        if node.kind == "sourced":
            names = [n for n in node.inside("source")[1:] if n.value not in self.context.members]
            return [
                *zip(node.parts[0].args, self.columns_of(node.parts[0]), strict=True),
                *((name, Column("source", STRING)) for name in names),
                *((trust, Column("trust", FLOAT)) for trust in node.inside("weight")),
            ]
        if self._is_proposed(node, scope) and self.option:
            goal, plan = self.option
            with self.context.quietly():
                columns = self.context.signature(goal, "goal") + self.context.signature(
                    plan, "plan"
                )
            return list(zip((*goal.args, *plan.args), columns, strict=True))
        return []

    def could_bind(self, node: Node, scope: Scope) -> dict[str, Node]:
        """The new names that a part binds if anything does."""
        if node.kind in ("and", "or"):
            first, *rest = [self.could_bind(part, scope) for part in node.parts]
            if node.kind == "or":
                return {name: at for name, at in first.items() if all(name in r for r in rest)}
            return {name: at for names in (*rest, first) for name, at in names.items()}
        names = [arg for arg, column in self.matched(node, scope) if _binds(arg, column)]
        names += [name for name, _ in equated(node) if not self._is_implicit(name.name)]
        if node.kind == "refuted":
            names += [arg for arg in node.parts[0].args if not is_none(arg)]
        if node.kind == "in":
            names += [side for side in sought(node) if not is_none(side)]
        new = (n for n in reversed(names) if n.kind == "NAME" and not self.is_bound(n.name, scope))
        return {name.name: name for name in new}

    def part(self, node: Node, scope: Scope) -> Cond:
        """One conjunct, once every variable that it shares is in `scope`."""
        match node.kind:
            case "true" | "false":
                return logic.TRUE if node.kind == "true" else logic.FALSE
            case "or":
                return self.disjunction(node, scope, {})[0]
            case "not":
                return Not(self._private(node.parts[0], scope, "under `not`"))
            case "in":
                return self.member_of(node, self.unpacked(node, scope)[0], scope, set())
            case "refuted":
                return self.refuted(node.parts[0], scope, set())
            case "unknown":
                refuted = Node("refuted", node.span, node.parts)
                cases = (self._private(n, scope, "under `unknown`") for n in (*node.parts, refuted))
                return And(tuple(map(Not, cases)))
            case "attending":
                return logic.Attending(self.focus(node.parts[0]))
            case "intending" | "running" | "called":
                return self._state(node, scope)
            case "held" | "sourced" | "sent":
                return self._atomic(node, scope)
            case "NAME" if self._is_proposed(node, scope):
                return self._proposed(node, scope)
            case "NAME" if not self._is_flag(node.name, scope):
                return self._atomic(node, scope)
            case "term" if not self._is_function(node):
                return self._atomic(node, scope)
        return Test(self.typed(node, scope, BOOL, "a condition"), node.span)

    def disjunction(
        self, node: Node, scope: Scope, shared: dict[str, str]
    ) -> tuple[Cond, dict[str, Type]]:
        """An `or` that binds the `shared` names, and their types."""
        sides, outer_named = [], self._named
        excluded = [(side, found) for side in node.parts if (found := present_if(side, False))]
        for side in node.parts:
            inner, self._named = Scope(scope), None if outer_named is None else []
            inner.present = set().union(*(found for other, found in excluded if other is not side))
            sides.append((self.solve(side, inner, shared), inner.own, self._named or []))
        self._named = outer_named
        bases = {name: widest(own[name].var.base for _, own, _ in sides) for name in shared}
        parts = []
        for cond, own, named in sides:
            private = [binding.var for name, binding in own.items() if name not in shared] + named
            marks = tuple(private)
            reason = (
                "only some sides of the `or` bind it; bind it on each side, or outside the `or`"
            )
            self.lapsed |= dict.fromkeys(own.keys() - shared.keys(), reason)
            for name, base in bases.items():
                var = own[name].var
                if not fits(var.base, base):
                    message = f"{quote(name)} is {describe(var.base)} here, but {describe(base)}"
                    advice = "give it one type, or use two names"
                    self.report.error(own[name].span, f"{message} on another side", advice)
                elif var.base != base and UNKNOWN not in (var.base, base):
                    private.append(whole := self.fresh(name, var.base))
                    same = Test(self.compare("=", Var(var.name, base), whole, node), node.span)
                    cond = And((substitute(cond, {var.name: whole}), same))
            parts.append((cond, private, marks))
        if outer_named is not None and any(marks for _, _, marks in parts):
            outer_named.append(match := self.fresh("_", STRING))
            parts = [(And((c, identify(match, n, m))), p, m) for n, (c, p, m) in enumerate(parts)]
        return logic.Or(tuple(exists(private, cond) for cond, private, _ in parts)), bases

    def refuted(self, term: Node, scope: Scope, new: Set[str]) -> Cond:
        """The refute rules written out in place; they must bind the variables in `new`."""
        atom = self.atom(term, scope)
        if term.name in self.context.unsettled_refutes:
            message = f"the refute rules of {quote(term.name)} themselves rest on a refutation"
            self.report.error(term.span, message, "derive this condition by a law, and use that")
            return logic.FALSE
        if term.name not in self.context.relations or any(arg == WRONG for arg in atom.args):
            return logic.FALSE
        clauses = self.context.refutes.get(term.name, ())
        cond = refutation(atom, clauses, new, self.fresh)
        if cond is None:
            self.report.error(
                term.span,
                f"a refute rule of {quote(term.name)} cannot list the values that it refutes",
                "give each argument a value, or bind it by another atom",
            )
        return cond or logic.FALSE

    def _state(self, node: Node, scope: Scope) -> Cond:
        """An atom of a relation that the runtime keeps."""
        extra: list[tuple[Var, Cond]] = []
        args = self.pattern(node.parts[0], self._state_columns(node), scope, extra)
        if node.kind == "called":
            atom = Atom(called_relation(node.name), (*args, self._wildcard(INT)), node.span)
        else:
            atom = Atom(state_relation(node.kind, node.name), args, node.span)
        tests = (test for _, test in extra)
        return exists([var for var, _ in extra], And((atom, *tests))) if extra else atom

    def _state_columns(self, node: Node) -> Columns:
        if node.kind == "called":
            return self._called_columns(node)
        return self.context.signature(node.parts[0], "goal" if node.kind == INTENDING else "plan")

    def _called_columns(self, node: Node) -> Columns:
        context, term = self.context, node.parts[0]
        action = context.actions.get(term.name)
        if action is None:
            context.unknown(term, "action", context.actions, f"declare it: `action {term.name}…`")
        elif called_relation(term.name) not in context.relations:
            message = f"the calls of {quote(term.name)} are not remembered"
            self.report.error(node.span, message, "only those that a rule reads with `called` are")
        return context.columns_for(term, action.params if action else None)

    def focus(self, node: Node) -> str:
        if node.name not in self.context.foci:
            advice = f"declare it with `attention {node.name}`"
            self.context.unknown(node, "focus", self.context.foci, advice)
        return node.name

    def atom(self, term: Node, scope: Scope, extra: list[tuple[Var, Cond]] | None = None) -> Atom:
        relation = self.context.relation(term)
        columns = self.context.columns_for(term, relation.columns if relation else None)
        return Atom(term.name, self.pattern(term, columns, scope, extra), term.span)

    def pattern(
        self,
        term: Node,
        columns: Columns,
        scope: Scope,
        extra: list[tuple[Var, Cond]] | None = None,
    ) -> Pattern:
        """Arguments that may be `_`. `extra` gains the Ints that stand in for Float variables."""
        args: list[Expr | None] = []
        for arg, column in zip(term.args, columns, strict=True):
            binding = scope.get(arg.name) if arg.kind == "NAME" and extra is not None else None
            if arg.kind == "WILD":
                is_match = extra is not None and not column.latest
                args.append(self._wildcard(column.type.base) if is_match else None)
            elif (
                extra is not None
                and binding
                and binding.origin == "condition"
                and (column.type.base, binding.var.base) == NUMBERS
            ):
                args.append(whole := self.fresh("_", INT))
                extra.append((whole, Test(self.compare("=", self.value(arg, scope), whole, arg))))
            else:
                what = f"`{column.name}` of {quote(term.name)}"
                args.append(self.typed(arg, scope, column.type, what))
        return tuple(args)

    def bind_head(self, head: Node, columns: Columns, scope: Scope) -> None:
        """Binds the new names among the arguments of a goal or a refuted belief."""
        for arg, column in zip(head.args, columns, strict=True):
            is_literal = is_none(arg) and isinstance(column.type, OptionalType)
            if arg.kind == "NAME" and not is_literal and not self.is_bound(arg.name, scope):
                self.bind(arg, column.type, scope, "parameter")

    def head(self, head: Node, columns: Columns, scope: Scope) -> Pattern:
        """Arguments that are matched with no look at the beliefs."""
        args = self.pattern(head, columns, scope)
        for node, arg in zip(head.args, args, strict=True):
            if arg is not None and any(isinstance(part, Aggregate) for part in descendants(arg)):
                advice = "write a name or a value here"
                self.report.error(node.span, "this argument cannot read beliefs", advice)
        return args

    def _is_function(self, term: Node) -> bool:
        if in_library(term.name, self.context):
            return True
        relation = self.context.relations.get(term.name)
        if relation and len(relation.columns) == len(term.args):
            return False
        return term.name in FUNCTIONS or term.name in self.context.functions

    def _is_implicit(self, name: str) -> bool:
        """Whether a name has a value, or is a mistake, unless an atom binds it."""
        relation = self.context.relations.get(name)
        return (
            name == "now" or name in self.context.members or bool(relation and not relation.columns)
        )

    def _is_flag(self, name: str, scope: Scope) -> bool:
        """Whether a bare name is a variable or a constant rather than a belief."""
        binding = scope.get(name)
        value = binding.var if binding else self.context.constants.get(name)
        return value is not None and (value.base == BOOL or name not in self.context.relations)

    def _is_proposed(self, node: Node, scope: Scope) -> bool:
        if node.kind != "NAME" or node.value != "proposed" or self._is_flag(node.name, scope):
            return False
        relation = self.context.relations.get("proposed")
        return not relation or bool(relation.columns and self.option)

    def _proposed(self, node: Node, scope: Scope) -> Cond:
        if self.option is None:
            message = "`proposed` can only be in the condition of an `intend` rule"
            self.report.error(node.span, message, "it licenses an option that the model named")
            return logic.FALSE
        (goal, plan), self.option = self.option, None  # its arguments cannot say `proposed` again
        args = self.pattern(goal, self.context.signature(goal, "goal"), scope)
        args += self.pattern(plan, self.context.signature(plan, "plan"), scope)
        self.option = goal, plan
        return logic.Proposed(goal.name, plan.name, args)

    def _atomic(self, node: Node, scope: Scope) -> Cond:
        """An atom, with its `held`, `from` and `trust`."""
        inner = node.parts[1] if node.kind == "held" else node
        term = inner.parts[0] if inner.kind == "sourced" else inner
        if term.kind not in ("NAME", "term", "sent"):
            advice = "derive the condition by a law, and hold that"
            self.report.error(inner.span, "`held` takes one atom", advice)
            return logic.FALSE
        extra: list[tuple[Var, Cond]] = []
        parts: list[Cond] = []
        if term.kind == "sent":
            args = self.pattern(term.parts[0], columns_read(self.context, term), scope, extra)
            atom = Atom(sent_relation(term.name), args, term.span)
            ranging, is_held = self._ranging.get(id(term), {}), node.kind == "held"
            sent = sent_condition(self.context, term, atom, ranging, is_held)
            parts += [] if is_held else [sent]
        else:
            atom = self.atom(term, scope, extra)
        if node.kind == "held":
            parts.append(logic.Held(self.seconds(node.parts[0], scope, "`held`"), atom))
        if inner.kind == "sourced":
            parts.append(self._sourced(inner, atom, scope))
        parts = [*(parts or [atom]), *(test for _, test in extra)]
        return exists([var for var, _ in extra], parts[0] if len(parts) == 1 else And(tuple(parts)))

    def seconds(self, node: Node, scope: Scope, of: str) -> Expr:
        seconds = self.typed(node, scope, FLOAT, f"the time of {of}")
        if isinstance(seconds, Const) and seconds.base == FLOAT and seconds.value < 0:
            self.report.error(node.span, f"the time of {of} is negative", "give 0 or more seconds")
        return seconds

    def _sourced(self, node: Node, atom: Atom, scope: Scope) -> Cond:
        self.context.asserted(node.parts[0], "have a source or a trust")
        kind = name = trust = None
        if source := node.find("source"):
            kind = self.source_kind(source.parts[0])
            for written in source.args:
                is_name = written.kind == "CAP"
                name = Const(written.name, STRING) if is_name else self.value(written, scope)
                name = convert(name, STRING, "the name of a source", written.span, self.report)
                binding = scope.own.get(written.name) if written.kind == "NAME" else None
                if binding and binding.span == written.span:
                    binding.is_used = False
                    self.expect_use(written.name, binding)
        for weight in node.inside("weight"):
            if weight.kind != "WILD":
                trust = self.typed(weight, scope, FLOAT, "a trust")
        return logic.Sourced(atom, kind, name, trust)

    def source_kind(self, node: Node) -> str:
        if node.name not in SOURCES:
            advice = f"the kinds are {either(SOURCES, 'and')}"
            self.report.unknown(node.span, "kind of source", node.name, SOURCES, advice)
        return node.name


def _binds(arg: Node, column: Column) -> bool:
    """Where there can be no `none`, that word is a name like any other."""
    return column.type.base != CHANNEL and not (
        is_none(arg) and isinstance(column.type, OptionalType)
    )
