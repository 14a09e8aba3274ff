"""Plans: every process, and the names that each one binds."""

from __future__ import annotations

from collections.abc import Callable

from lang.check.binding import conjuncts
from lang.check.conditions import Conditions
from lang.check.constants import column_name
from lang.check.context import WRONG, Columns, Context, Scope, filled
from lang.check.narrowing import narrowed
from lang.check.outputs import key_columns
from lang.check.typing_rules import fits
from lang.diagnostics import either, quote
from lang.ir import processes as p
from lang.ir.logic import DRAW, Apply, Atom, Cond, Const, Expr, Now, Query, Test, Var
from lang.syntax.tree import Node
from lang.types import BOOL, FLOAT, INT, STRING, UNKNOWN, StringType, Type
from lang.values import SECOND

HANDLERS = ("abort", "exit", "suspend", "resume")
VERDICT = StringType(("sound", "gaps", "unavailable"))
ENDING = StringType(("closed", "gaps", "unavailable"))  # of a conversation


def lower_plan(context: Context, node: Node) -> p.Plan:
    return _Steps(context).plan(node, context.plans[node.name])


class _Steps(Conditions):
    """A node of kind `k` is lowered by `_step_k`, which adds the names it binds to the scope."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, in_plan=True)
        self._open_conditions = 0
        self._draws: list[p.Let] | None = None  # to be made before the `if` that is being checked

    def solve(self, node: Node, scope: Scope, shared: dict[str, str] | None = None) -> Cond:
        self._open_conditions += 1
        cond = super().solve(node, scope, shared)
        self._open_conditions -= 1
        return cond

    def draw(self, node: Node) -> Expr:
        """A condition is tried on facts in no fixed order, so it cannot draw as it goes."""
        if self._draws is not None:
            self._draws.append(p.Let(self.fresh("_", INT), DRAW, span=node.span))
            return self._draws[-1].target
        if self._open_conditions:
            message = "`random` cannot be used in an aggregate, nor in a condition but an `if`'s"
            self.report.error(node.span, message, "name the number first, with `let`")
        return DRAW

    def aggregate(self, node: Node, scope: Scope) -> Expr:
        draws, self._draws = self._draws, None
        self._open_conditions += 1
        result = super().aggregate(node, scope)
        self._open_conditions -= 1
        self._draws = draws
        return result

    def plan(self, node: Node, params: Columns) -> p.Plan:
        scope = Scope()
        for param, column in zip(node.inside("params"), params, strict=False):
            self.bind(column_name(param), column.type, scope, "parameter")
        bodies = [n for n in node.args if n.kind not in ("params", "owner", "handler")]
        bodies = [n.parts[0] if n.kind == "body" else n for n in bodies]
        if not bodies:
            message = f"the plan {quote(node.name)} has no body"
            self.report.error(node.head.span, message, "add `body := …`")
        for extra in bodies[1:]:
            self.report.error(extra.span, "this plan has two bodies", "join them with `;`")
        body = self.block(bodies[0], scope) if bodies else p.Skip(span=node.span)
        handlers: dict[str, p.Process] = {}
        for handler in node.all("handler"):
            if handler.name not in HANDLERS:
                advice = f"a handler runs on {either(HANDLERS)}; `try` catches a failure"
                self.report.unknown(handler.head.span, "handler", handler.name, HANDLERS, advice)
            elif handler.name in handlers:
                message = f"this plan has two `on {handler.name}` handlers"
                self.report.error(handler.head.span, message, "join them with `;`")
            handlers[handler.name] = self.block(handler.parts[1], scope)
        self.finish()
        return p.Plan(node.name, params, body, handlers, node.span)

    def block(self, node: Node, outer: Scope) -> p.Process:
        """A process whose names end with it."""
        scope = Scope(outer)
        steps = []
        for step in node.parts if node.kind == "sequence" else (node,):
            lower: Callable[[Node, Scope], p.Process] = getattr(self, f"_step_{step.kind.lower()}")
            outer_draws, self._draws = self._draws, [] if step.kind == "if" else None
            lowered = lower(step, scope)
            steps += [*(self._draws or ()), lowered]
            self._draws = outer_draws
        self._lapse(scope)
        return steps[0] if len(steps) == 1 else p.Sequence(tuple(steps), span=node.span)

    def _lapse(self, scope: Scope) -> None:
        for name, binding in scope.own.items():
            self.lapsed[name] = (
                f"the name bound on line {binding.span.line} ended with its sequence or block; "
                "bind it earlier, or pass it as a parameter"
            )

    def _target(self, node: Node | None, kind: Type, scope: Scope) -> Var | None:
        return self.bind(node, kind, scope, "step") if node and node.kind == "NAME" else None

    def _step_sequence(self, node: Node, scope: Scope) -> p.Process:
        return self.block(node, scope)

    def _step_parallel(self, node: Node, scope: Scope) -> p.Process:
        return p.Parallel(tuple([self.block(part, scope) for part in node.parts]), span=node.span)

    def _step_choice(self, node: Node, scope: Scope) -> p.Process:
        return p.Choice(tuple([self.block(part, scope) for part in node.parts]), span=node.span)

    def _step_interrupt(self, node: Node, scope: Scope) -> p.Process:
        body, by = node.parts
        return p.Interrupt(self.block(body, scope), self.block(by, scope), span=node.span)

    def _step_skip(self, node: Node, scope: Scope) -> p.Process:
        return p.Skip(span=node.span)

    def _step_stop(self, node: Node, scope: Scope) -> p.Process:
        return p.Stop(span=node.span)

    def _step_fail(self, node: Node, scope: Scope) -> p.Process:
        if not node.parts:
            return p.Fail(Const("failed", STRING), span=node.span)
        return p.Fail(self.typed(node.parts[0], scope, STRING, "a reason"), span=node.span)

    def _step_receive(self, node: Node, scope: Scope) -> p.Process:
        port, kind = self.port(node.parts[1], scope)
        return p.Receive(self._target(node.parts[0], kind, scope), port, span=node.span)

    def _step_send(self, node: Node, scope: Scope) -> p.Process:
        term = node.parts[1]
        keys: tuple[Expr, ...] = ()
        port, kind = self.port(term.head, scope)
        value = self.typed(node.parts[0], scope, kind, f"a value for {quote(term.name)}")
        if isinstance(port, Var):
            self.context.columns_for(term, ())
        else:
            keys = self.arguments(term, key_columns(self.context, term), scope)
        return p.Send(value, port, keys, span=node.span)

    def _step_believe(self, node: Node, scope: Scope) -> p.Process:
        term = node.parts[0]
        relation = self.context.asserted(term, "be believed")
        columns = self.context.columns_for(term, relation.columns if relation else None)
        atom = Atom(term.name, self.arguments(term, columns, scope), term.span)
        return p.Believe(atom, span=node.span)

    def _step_forget(self, node: Node, scope: Scope) -> p.Process:
        self.context.asserted(node.parts[0], "be forgotten")
        return p.Forget(self.atom(node.parts[0], scope), span=node.span)

    def _step_let(self, node: Node, scope: Scope) -> p.Process:
        value = self.value(node.parts[1], scope)
        target = self._target(node.parts[0], value.base, scope)
        return p.Let(target or self.fresh("_", value.base), value, span=node.span)

    def _step_log(self, node: Node, scope: Scope) -> p.Process:
        message, span = self.value(node.parts[0], scope), node.span
        if isinstance(message, (Const, Var)) and message.base == STRING:
            return p.Log(message, span=span)
        named = p.Let(self.fresh("_", STRING), Apply("text", (message,), STRING), span=span)
        return p.Sequence((named, p.Log(named.target, span=span)), span=span)

    def _step_wait(self, node: Node, scope: Scope) -> p.Process:
        return p.Wait(self.seconds(node.parts[0], scope, "`wait`"), span=node.span)

    def _step_await(self, node: Node, scope: Scope) -> p.Process:
        self._check_readings(node.parts[0], scope)
        inner, self.in_await = Scope(scope), True
        query = self.query(node.parts[0], inner)
        self.in_await = False
        for name, binding in inner.own.items():
            binding.origin = "await"
            scope.rebind(name, binding)
        scope.present |= inner.present
        return p.Await(query, span=node.span)

    def _check_readings(self, node: Node, scope: Scope) -> None:
        """Finds an `await` for one exact value of a `latest` column that looks like a new name."""
        for part in conjuncts(node):
            for side in part.parts if part.kind == "or" else ():
                self._check_readings(side, scope)
            for arg, column in self.matched(part, scope):
                if not column.latest:
                    continue
                binding = scope.get(arg.name) if arg.kind == "NAME" else None
                if binding and binding.origin == "await":
                    self.report.error(
                        arg.span,
                        f"{quote(arg.name)} was bound by the `await` on line {binding.span.line}, "
                        "so this would wait for the old value to come back",
                        f"use a new name, such as `{arg.name}2`; compare the two if you mean it",
                    )
                elif _is_number(arg) or (
                    arg.kind == "NAME" and not binding and arg.name in self.context.constants
                ):
                    self.report.warn(
                        arg.span,
                        f"{quote(arg.text)} is a constant, so this waits for the `latest` column "
                        f"`{column.name}` to be exactly that",
                        "use a new name there, and compare it with the constant",
                    )

    def _step_do(self, node: Node, scope: Scope) -> p.Process:
        *targets, term = node.parts
        action = self.context.actions.get(term.name)
        if action is None:
            advice = f"declare it with `action {term.name}…`"
            self.context.unknown(term, "action", self.context.actions, advice)
        elif action.result is None and node.parts[0].kind == "NAME" and targets:
            advice = f"write `do {term.name}…`, or declare the result: `action {term.name}… : Type`"
            self.report.error(node.span, f"the action {quote(term.name)} gives no result", advice)
        term = filled(term, action.params if action else None)
        columns = self.context.columns_for(term, action.params if action else None)
        args = self.arguments(term, columns, scope)
        kind = action.result if action and action.result else UNKNOWN
        target = self._target(targets[0], kind, scope) if targets else None
        return p.Do(target, term.name, args, span=node.span)

    def _step_ask(self, node: Node, scope: Scope) -> p.Process:
        *targets, call = node.parts
        call = filled(call, self.context.prompts.get(call.name))
        asks = node.kind == "ask"
        columns = self.context.signature(call, "prompt" if asks else "conversation")
        args = self.arguments(call, columns, scope)
        verdict = self._target(targets[0], VERDICT if asks else ENDING, scope) if targets else None
        why = self._target(targets[1], STRING, scope) if len(targets) > 1 else None
        if len(targets) > 1 and why and targets[0].value == targets[1].value:
            self.report.error(targets[1].span, "the verdict already has this name", "rename one")
        return p.Ask(verdict, why, call.name, args, span=node.span)

    _step_converse = _step_ask

    def _step_call(self, node: Node, scope: Scope) -> p.Process:
        call = filled(node, self.context.plans.get(node.name))
        args = self.arguments(call, self.context.signature(call, "plan"), scope)
        return p.PlanCall(node.name, args, span=node.span)

    _step_cap = _step_call

    def _step_achieve(self, node: Node, scope: Scope) -> p.Process:
        call = filled(node.parts[0], self.context.goals.get(node.name))
        args = self.arguments(call, self.context.signature(call, "goal"), scope)
        return p.Achieve(call.name, args, span=node.span)

    def _step_if(self, node: Node, scope: Scope) -> p.Process:
        arms = []
        for cond, body in zip(node.parts[::2], node.parts[1::2], strict=False):
            arms.append(self._guarded(self.query, cond, body, scope))
            scope = narrowed(scope, cond, False)
        if len(node.parts) % 2:
            return p.If(tuple(arms), self.block(node.parts[-1], scope), span=node.span)
        return p.If(tuple(arms), p.Skip(span=node.span), span=node.span)

    def _step_for(self, node: Node, scope: Scope) -> p.Process:
        return p.For(*self._guarded(self.loop, node.parts[0], node.parts[1], scope), span=node.span)

    def _step_periodic(self, node: Node, scope: Scope) -> p.Process:
        span, message = node.span, "the time of `every` must be at least a microsecond"
        period = self.typed(node.parts[0], scope, FLOAT, "the time of `every`")
        before: list[p.Process] = []
        if not isinstance(period, Const):
            before.append(p.Let(named := self.fresh("_", FLOAT), period, span=span))
            period, fail = named, p.Fail(Const(message, STRING), span=span)
            too_short = Test(Apply("<", (named, Const(1 / SECOND, FLOAT)), BOOL), span)
            before.append(p.If(((Query(too_short), fail),), p.Skip(span=span), span=span))
        elif period.base == FLOAT and period.value < 1 / SECOND:
            self.report.error(node.parts[0].span, message, "give a duration such as 250ms or 5s")
        first, last = self.fresh("_", FLOAT), self.fresh("_", FLOAT)
        body, wait = self.block(node.parts[1], scope), p.Wait(period, (first, last), span=span)
        loop = p.Repeat(
            p.Sequence((p.Let(last, Now(), span=span), body, wait), span=span), span=span
        )
        return p.Sequence(
            (*before, p.Let(first, Now(), span=span), loop, p.Stop(span=span)), span=span
        )

    def _guarded(
        self, solve: Callable[[Node, Scope], Query], cond: Node, body: Node, scope: Scope
    ) -> tuple[Query, p.Process]:
        inner = Scope(scope)
        result = solve(cond, inner), self.block(body, inner)
        self._lapse(inner)
        return result

    def _step_try(self, node: Node, scope: Scope) -> p.Process:
        body, inner = self.block(node.parts[0], scope), Scope(scope)
        why = self._target(node.parts[1], STRING, inner) if len(node.parts) == 3 else None
        return p.Try(body, why, self.block(node.parts[-1], inner), span=node.span)

    def _step_match(self, node: Node, scope: Scope) -> p.Process:
        subject, span = node.parts[0], node.span
        value = self.value(subject, scope)
        var = self.fresh("_", value.base)
        arms = []
        seen: set[Expr] = set()
        other: p.Process | None = None
        for arm in node.args:
            *cases, body = arm.parts
            if other is not None:
                self.report.error(arm.span, "this arm comes after `other`", "put `other` last")
            if all(case.kind == "WILD" for case in cases):
                other = self.block(body, scope)
                continue
            tests = []
            for case in cases:
                wanted = self.value(case, scope)
                self.check_word(subject, wanted, case, scope)
                if isinstance(wanted, Const) and wanted != WRONG and wanted in seen:
                    self.report.warn(case.span, "an earlier arm takes this value", "remove one")
                seen.add(wanted if isinstance(wanted, Const) else WRONG)
                tests.append(self.compare("=", var, wanted, case))
            test = tests[0] if len(tests) == 1 else Apply("or", tuple(tests), BOOL)
            arms.append((Query(Test(test, arm.span)), self.block(body, scope)))
        reason = Apply("text", (Const("no arm of the match fits ", STRING), var), STRING)
        otherwise = other or p.Fail(reason, span=span)
        choice = p.If(tuple(arms), otherwise, span=span) if arms else otherwise
        return p.Sequence((p.Let(var, value, span=span), choice), span=span)

    def _step_tell(self, node: Node, scope: Scope) -> p.Process:
        term, retract = node.parts[1], node.kind == "untell"
        receiver = self._receiver(node, scope)
        fitting = self._heard_as(term, receiver)
        if len(fitting) > 1:
            with self.context.quietly():
                probe = Conditions(self.context, in_plan=True)
                bases = [probe.value(arg, scope).base for arg in term.args]
            fitting.sort(key=lambda cs: not all(map(fits, bases, (c.type.base for c in cs))))
        columns = self.context.columns_for(term, fitting[0] if fitting else None)
        if len(fitting) > 1:  # which conversions and ranges apply is up to the receiver
            columns = tuple(
                p.Column(c.name, base if fits(base, c.type.base) else c.type.base)
                for c, base in zip(columns, bases, strict=True)
            )
        args = (self.pattern if retract else self.arguments)(term, columns, scope)
        atom = Atom(term.name, args, term.span)
        return p.Tell(receiver, atom, retract, receiver is p.EVERYONE, span=node.span)

    _step_untell = _step_tell

    def _receiver(self, node: Node, scope: Scope) -> Expr:
        to, members = node.parts[0], self.context.members
        is_new = to.kind == "NAME" and not self.is_bound(to.name, scope)
        if not members and not self.context.is_partial:
            advice = "run this agent as a member of a `system`; it changes its own with `believe`"
            self.report.error(node.span, f"`{node.kind}` needs other agents to write to", advice)
        if is_new and not members:
            return WRONG
        if is_new and to.name == "all" and to.name not in members:
            return p.EVERYONE
        receiver = Const(to.name, STRING) if is_new else self.typed(to, scope, STRING, "a receiver")
        is_checked = members and receiver != WRONG
        if is_checked and isinstance(receiver, Const) and receiver.value not in members:
            advice = f"the members are {either(list(members)[:10], 'and')}"
            self.report.unknown(to.span, "member of the system", receiver.value, members, advice)
            return WRONG
        return receiver

    def _heard_as(self, term: Node, receiver: Expr) -> list[Columns]:
        """The ways in which the possible receivers declare a belief, those of its size first."""
        members = self.context.members
        if not members or receiver == WRONG:
            return []
        ways = list(self.context.heard.get(term.name, ()))
        if isinstance(receiver, Const):
            members = {receiver.value: members[receiver.value]}
            relation = members[receiver.value].relations.get(term.name)
            ways = [relation.columns] if relation and relation.declared else []
        if not ways:
            whose = (
                f"of {quote(receiver.value)}" if isinstance(receiver, Const) else "of any member"
            )
            known = (name for member in members.values() for name in member.relations)
            advice = self.report.similar(term.name, known) or "declare it there with `belief`"
            self.report.error(term.head.span, f"{quote(term.name)} is not a belief {whose}", advice)
        return [way for way in ways if len(way) == len(term.args)] or ways[:1]


def _is_number(node: Node) -> bool:
    return node.kind == "NUMBER" or (node.kind == "minus" and node.parts[0].kind == "NUMBER")
