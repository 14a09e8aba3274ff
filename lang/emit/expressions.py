"""Python source for lowered expressions and conditions.

A condition becomes the clauses of a comprehension over hash indexes. The module then needs
`("rows", relation)`, `("index", relation, columns)`, `("elapsed", relation)`, `("faults",)`,
`("clock",)` and `("meter",)`. Loops inside loops multiply, so they report to the meter.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Set

from lang.emit.lowering import Keys, Lowering
from lang.emit.metering import COMPUTING, SOLUTIONS, Meter
from lang.emit.planning import Bind, Filter, Generate, Risk, Step, Unpack, plan, risk
from lang.emit.source import SMALL, ModuleSource, is_small, key_of, set_body, tuple_of
from lang.emit.structured_forms import FORMS, fitted
from lang.ir.logic import (
    DRAW,
    Aggregate,
    Apply,
    Atom,
    Cond,
    Const,
    DefinedFunction,
    Expr,
    Not,
    Now,
    Or,
    Test,
    Var,
)
from lang.ir.walk import free
from lang.library.table import LIBRARY
from lang.types import INT, STRING
from lang.values import SECOND, Value

_MAX_DEPTH = 12  # Python allows 200 nested brackets, and one level here may open several

_FEW = 16  # rows that a second loop may go over unreported

_INFIX = {"=": "==", **{op: op for op in ("!=", "<", "<=", ">", ">=", "and", "or")}}
_FORMS = {
    "not": "(not {})",
    "float": "float({})",
    "lower": "{}.lower()",
    "contains": "({1} in {0})",
    "if": "({1} if {0} else {2})",
    "index": "part_at({}, {})",
    "optional": "{}",
    "widen": "{}",
    "parts_of": "{}.parts",
    **{op: f"{op}({{}})" for op in ("present", "keys_of", "entries_of")},
    **{op: f"{op}({{}}, {{}})" for op in ("parts_at", "keys_with")},
}
_CHECKED_FORMS = {
    "neg": "-{}",
    "abs": "abs({})",
    "round": "round({})",
    **{op: f"{{}} {op} {{}}" for op in ("+", "-", "*")},
    **{op: f"{{}} {op} divisor({{}})" for op in ("/", "//", "%")},
}


class Emitter:
    """An error inside a condition makes that solution false and is noted under `label`.

    With no label the emitter is strict: the error is raised once the condition is through.
    In the body of a `fn` it is raised at once, since lists are gone over in a fixed order.
    """

    def __init__(
        self,
        source: ModuleSource,
        label: str | None = None,
        *,
        in_function: bool = False,
        keys: Keys | None = None,
    ) -> None:
        self._in_function = in_function
        self._keys = keys or {}
        self.source = source
        self._label = label
        self._depth = 0

    def expression(self, expr: Expr) -> str:
        match expr:
            case Const(value):
                return self.source.value(value)
            case Var(name):
                return self.source.variable(name)
            case Now():
                return f"({self.source.need('clock')}.now / {SECOND})"
            case Aggregate():
                return self._nested(free(expr), lambda: self._aggregate(expr))
            case Apply():
                return self._nested(free(expr), lambda: self._apply(expr))

    def row(self, exprs: Iterable[Expr | None]) -> str:
        return tuple_of("None" if expr is None else self.expression(expr) for expr in exprs)

    def truth(self, cond: Cond, bound: Set[str]) -> str:
        """An expression that is true if the condition has a solution."""
        return self._nested(bound & free(cond).keys(), lambda: self._truth(cond, bound))

    def solutions(self, item: str, cond: Cond, bound: Set[str]) -> str:
        """The set of `item` over the condition's solutions."""
        return self._checked(self.join(item, cond, bound), cond)

    def join(
        self, item: str, cond: Cond, bound: Set[str], outer: Sequence[str] = (), room: int = 1
    ) -> str:
        """The set of `item` over the solutions, for each round of the `outer` clauses.

        It may have `room` times as many as the meter's limit.
        """
        return self._join(item, cond, plan(cond, bound), bound, outer, room)

    def derivations(
        self, item: str, cond: Cond, bound: Set[str], outer: Sequence[str], room: int
    ) -> str:
        """As `join`, but a list, with an item for each solution."""
        return self._join(item, cond, plan(cond, bound), bound, outer, room, repeats=True)

    def _join(
        self,
        item: str,
        cond: Cond,
        steps: list[Step],
        bound: Set[str],
        outer: Sequence[str] = (),
        room: int = 1,
        repeats: bool = False,
    ) -> str:
        if not self._multiplies(steps, outer):
            code = f"{item} {self._comprehension([*outer, *self._clauses(steps, bound)])}"
            return f"[{code}]" if repeats else f"{{{code}}}"
        clauses = [*outer, *self._clauses(steps, bound, price_of(cond), int(bool(outer)))]
        rows = f"({item} {self._comprehension(clauses)})"
        method = "derivations" if repeats else "join"
        return f"{self.source.need('meter')}.{method}({self._subject()}, {rows}, {room})"

    def join_body(self, item: str, cond: Cond, bound: Set[str], outer: Sequence[str]) -> list[str]:
        """As `join`, but the body of a function that returns it."""
        if self._multiplies(steps := plan(cond, bound), outer):
            return ["return " + self._join(item, cond, steps, bound, outer)]
        return set_body(item, [*outer, *self._clauses(steps, bound)])

    def _multiplies(self, steps: list[Step], outer: Sequence[str]) -> bool:
        return bool(outer) + _loops(steps) - sum(map(self._finds_one, steps)) > 1

    def _finds_one(self, step: Step) -> bool:
        """Whether it looks a row up by its whole key, and so cannot multiply the solutions."""
        if not (isinstance(step, Generate) and isinstance(atom := step.cond, Atom)):
            return False
        key = self._keys.get(atom.relation)
        return key is not None and all(
            (arg := atom.args[i]) is not None and free(arg).keys().isdisjoint(step.names)
            for i in key
        )

    def least(self, item: str, cond: Cond, bound: Set[str]) -> str | None:
        """The least `item` over the solutions or else None, if the join is deep enough to meter."""
        search = self._search("least", item, cond, plan(cond, bound), bound)
        return search and self._checked(search, cond)

    def _search(
        self, method: str, item: str, cond: Cond, steps: list[Step], bound: Set[str]
    ) -> str | None:
        """A search keeps no solutions, so only loops that are three deep are worth metering."""
        if _loops(steps) < 3:
            return None
        clauses = self._clauses(steps, bound, price_of(cond))
        return f"{self.source.need('meter')}.{method}({item} {self._comprehension(clauses)})"

    def _subject(self) -> str:
        return self.source.value(self._label or "a condition")

    def clauses(self, cond: Cond, bound: Set[str]) -> list[str]:
        return self._clauses(plan(cond, bound), bound)

    def _clauses(
        self, steps: list[Step], bound: Set[str], price: int = 0, loops: int = 0
    ) -> list[str]:
        known, clauses = set(bound), []
        for step in steps:
            if isinstance(step, Filter):
                clauses.append("if " + self._test(step.cond, known))
            elif isinstance(step, Bind):
                value = self._attempt(step.value, "({},)", "()")
                clauses.append(f"for {self.source.variable(step.target.name)} in {value}")
                known.add(step.target.name)
            else:
                if isinstance(step, Unpack):
                    names = [target.name for target in step.targets]
                    rows, clauses_over = self._unpack(step.found, names)
                else:
                    names = step.names
                    rows, clauses_over = self._generate(step.cond, names, known)
                if price and loops:
                    name = self.source.fresh("t")
                    few = f"len({name}) < {_FEW} or " if loops == 1 else ""
                    report = f"{self.source.need('meter')}.tries({self._subject()}, len({name})"
                    clauses += [f"for {name} in ({rows},)", f"if {few}{report}, {price})"]
                    rows = name
                clauses += clauses_over(rows)
                loops += 1
                known.update(names)
        return clauses

    def match(self, atom: Atom, rows: str, indexed: Set[int] = frozenset()) -> list[str]:
        """Clauses that bind the atom to each of `rows`, which agree with it on `indexed`."""
        targets: list[str] = []
        checks = []
        for i, arg in enumerate(atom.args):
            if arg is None or i in indexed:
                targets.append("_")
            elif isinstance(arg, Var) and self.expression(arg) not in targets:
                targets.append(self.expression(arg))
            else:
                targets.append(self.source.fresh("t"))
                checks.append(f"if {targets[-1]} == {self.expression(arg)}")
        return [f"for {tuple_of(targets)} in {rows}", *checks]

    def _nested(self, names: Iterable[str], emit: Callable[[], str]) -> str:
        """What `emit` gives, moved to a function of its own where the nesting gets deep."""
        outer = self._depth
        self._depth = (outer + 1) % _MAX_DEPTH
        code = emit()
        if self._depth == 0:
            params = self.source.variables(sorted(names))
            code = f"{self.source.define(params, ['return ' + code])}({', '.join(params)})"
        self._depth = outer
        return code

    def _apply(self, expr: Apply) -> str:
        if expr.op in ("call", "partial_call"):
            return self._call(expr)
        if expr.op in FORMS:
            return FORMS[expr.op](self.source, expr, self.expression)
        op, args = expr.op, [self.expression(arg) for arg in expr.args]
        check = "integer" if expr.base == INT else "finite"
        if op == "elapsed":
            assert isinstance(expr.args[0], Const)
            elapsed = self.source.need("elapsed", expr.args[0].value)
            return f"{elapsed}({args[1]}, {tuple_of(args[2:])})"
        if op in _INFIX:
            return "(" + f" {_INFIX[op]} ".join(args) + ")"
        if _is_counting(expr):  # a call of `integer` would cost more than the sum
            total = f" {op} ".join(args)
            return f"({total} if {is_small(args[0])} else integer({total}))"
        if op in _FORMS:
            return _FORMS[op].format(*args)
        if op == "length":
            return f"len({args[0]}{'.parts' if expr.args[0].base.structured else ''})"
        if op == "outside":
            return f"{args[0]}({', '.join(args[1:])})"
        if op == "text":
            return f"{self.source.need('meter')}.text({', '.join(args)})"
        if op == DRAW.op:
            return f"{self.source.need('world', 'draw')}()"
        if op in LIBRARY:
            call = f"{self.source.value(LIBRARY[op].run)}({', '.join(args)})"
            if expr.base.structured:
                return self._made(call)
            return f"{self.source.need('meter')}.text({call})" if expr.base == STRING else call
        if op in ("min", "max"):
            return f"{op}({tuple_of(args)})"
        if op == "round" and len(args) == 2:
            return f"rounded({args[0]}, {args[1]})"
        if len(args) > 2:
            return f"fold({check}, {self.source.value(op)}, {', '.join(args)})"
        return f"{check}({_CHECKED_FORMS[op].format(*args)})"

    def _made(self, code: str) -> str:
        return f"{self.source.need('meter')}.made({code})"

    def _call(self, expr: Apply) -> str:
        called, *args = expr.args
        assert isinstance(called, Const)
        defined: DefinedFunction = called.value
        if defined not in self.source.defined:
            assert defined.body is not None
            body = Emitter(self.source, in_function=True).expression(
                Lowering().expression(defined.body)
            )
            params = self.source.variables(name for name, _ in defined.params)
            checks = [
                fitted(self.source, param, kind, f"{name} of {defined.name}")
                for param, (name, kind) in zip(params, defined.params, strict=True)
                if kind.narrowed
            ]
            result = fitted(self.source, body, defined.result, f"the result of {defined.name}")
            self.source.defined[defined] = self.source.define(params, [*checks, f"return {result}"])
        return f"{self.source.defined[defined]}({', '.join(map(self.expression, args))})"

    def _aggregate(self, expr: Aggregate) -> str:
        where, values, bound = expr.where, aggregated(expr), free(expr).keys()
        if expr.op == "count":
            return f"len({self.solutions(self.row(values), where, bound)})"
        if expr.op == "list":
            return self._made(f"gathered({self.solutions(self.row(values), where, bound)})")
        if expr.op != "sum":
            return f"extreme({expr.op}, {self.solutions(self.expression(values[0]), where, bound)})"
        terms = f"[match[-1] for match in {self.solutions(self.row(values), where, bound)}]"
        return f"integer(sum({terms}))" if expr.base == INT else f"exact_sum({terms})"

    def _truth(self, cond: Cond, bound: Set[str]) -> str:
        steps = plan(cond, bound)
        if all(isinstance(step, Filter) for step in steps):
            clauses = self._clauses(steps, bound)
            code = "(" + (" and ".join(clause[3:] for clause in clauses) or "True") + ")"
        elif risk(cond) is Risk.NONE:
            code = self._search("exists", "True", cond, steps, bound) or (
                f"any(True {self._comprehension(self._clauses(steps, bound))})"
            )
        else:  # stopping early would let hash order decide which errors and timers arise
            code = self._join("True", cond, steps, bound)
        return self._checked(code, cond)

    def _test(self, cond: Cond, known: Set[str]) -> str:
        match cond:
            case Test(expr):
                return self._attempt(expr, "{}", "False")
            case Not(inner):
                return f"(not {self.truth(inner, known)})"
            case Or(parts):
                safest_first = (self.truth(part, known) for part in sorted(parts, key=risk))
                return "(" + (" or ".join(safest_first) or "False") + ")"
        assert isinstance(cond, Atom)
        key = self._key(cond, known)
        if len(key) == len(cond.args):
            return f"{self.row(cond.args)} in {self.source.need('rows', cond.relation)}"
        if not key:
            return self.source.need("rows", cond.relation)
        index = self.source.need("index", cond.relation, tuple(key))
        return f"{key_of(list(key.values()))} in {index}"

    def _generate(
        self, cond: Atom | Or, names: list[str], known: Set[str]
    ) -> tuple[str, Callable[[str], list[str]]]:
        """The rows to go over, and what gives the clauses that do so."""
        if isinstance(cond, Or):
            item = tuple_of(self.source.variables(names))
            parts = ", ".join(self.solutions(item, part, known) for part in cond.parts)
            union = f"set().union({parts})"
            return f"sorted({union})" if self._in_function else union, lambda rows: [
                f"for {item} in {rows}"
            ]
        if key := self._key(cond, known):
            index = self.source.need("index", cond.relation, tuple(key))
            found = f"{index}.get({key_of(list(key.values()))}, ())"
        else:
            found = self.source.need("rows", cond.relation)
        return found, lambda rows: self.match(cond, rows, key.keys())

    def _unpack(self, found: Expr, names: list[str]) -> tuple[str, Callable[[str], list[str]]]:
        targets = ", ".join(self.source.variables(names))
        return self._attempt(found, "{}", "()"), lambda rows: [f"for {targets} in {rows}"]

    def _key(self, atom: Atom, known: Set[str]) -> dict[int, str]:
        return {
            i: self.expression(arg)
            for i, arg in enumerate(atom.args)
            if isinstance(arg, Const) or (isinstance(arg, Var) and arg.name in known)
        }

    def _attempt(self, expr: Expr, success: str, failure: str) -> str:
        """The expression within `success`; a comprehension cannot catch, so a function does."""
        code = success.format(self.expression(expr))
        if risk(expr) is Risk.NONE:
            return code
        params = self.source.variables(free(expr))
        note = f"{self.source.need('faults')}.add(({self.source.value(self._label or '')}, why))"
        body = [
            f"try: return {code}",
            "except NoValue: pass",
            "except Excess: raise",
            f"except Fault as fault: why, = fault.args; {note}",
            f"return {failure}",
        ]
        if self._in_function:
            del body[2:4]
        return f"{self.source.define(params, body)}({', '.join(params)})"

    def _checked(self, code: str, cond: Cond) -> str:
        if self._label is None and not self._in_function and risk(cond) is not Risk.NONE:
            return f"strictly({code}, {self.source.need('faults')})"
        return code

    @staticmethod
    def _comprehension(clauses: list[str]) -> str:
        starts = clauses and clauses[0].startswith("for ")
        return " ".join(clauses if starts else ["for _ in (0,)", *clauses])


def _is_counting(expr: Apply) -> bool:
    match expr:
        case Apply("+" | "-", (Var(), Const(int(step)))):
            return expr.base == INT and abs(step) < SMALL
    return False


def _loops(steps: list[Step]) -> int:
    return sum(isinstance(step, (Generate, Unpack)) for step in steps)


def price_of(cond: Cond) -> int:
    return 1 if risk(cond) is Risk.NONE else COMPUTING


def aggregated(expr: Aggregate) -> tuple[Expr, ...]:
    """What tells the aggregate's matches apart; the last of these is the one folded."""
    return (*expr.locals, *expr.terms) if expr.op in ("sum", "list") else expr.terms


def function(expr: Expr, params: Sequence[Var]) -> Callable[..., Value]:
    """A Python function for an expression that reads neither beliefs nor the clock."""
    source = ModuleSource()
    code = Emitter(source).expression(Lowering().expression(expr))
    name = source.define(source.variables(param.name for param in params), ["return " + code])
    supplies = {"faults": set(), "meter": Meter(SOLUTIONS, lambda _: None)}
    result: Callable[..., Value] = source.compile().link(supplies.get)[name]
    return result
