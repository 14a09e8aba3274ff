"""The program that is explored: the same one, with each computation handed to a site."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from bdi.tools.prove.values.conditions import ValueScope, unconverted
from bdi.tools.prove.values.domains import Domain, Precision
from bdi.tools.prove.values.flow import Flow, Place
from bdi.tools.prove.values.oracle import Oracle
from bdi.tools.prove.values.processes import PlanScope
from lang.ir import agents
from lang.ir.agents import CheckedAgent, Clause, Law, Prompt, Unit
from lang.ir.logic import FALSE, Apply, Atom, Const, Expr, Sourced, Span
from lang.ir.outputs import sent_relation
from lang.ir.processes import Column
from lang.ir.walk import descendants, free
from lang.types import STRING
from plans.proving.cross_reference import CrossReference, recursive_relations

Rule = TypeVar("Rule", agents.Attend, agents.Reward, Clause)


class Abstraction:
    def __init__(self, unit: Unit, xrefs: list[CrossReference], precision: Precision) -> None:
        self.oracle = Oracle(precision)
        self.flow = Flow(self.oracle)
        self.original = unit
        self.xrefs = xrefs
        members = [_Member(self.flow, unit, xref) for xref in xrefs]
        self.unit = replace(unit, agents=tuple(member.rewrite() for member in members))
        self.domains = self.flow.close()

    @property
    def leaves_data_unknown(self) -> bool:
        chance = any(agent.softmax or agent.rewards for agent in self.original.agents)
        computing = (d.operand or (d.computed and d.observed) for d in self.domains)
        return chance or self.flow.reads_the_clock or any(computing)

    def check(self) -> None:
        """Gives up on the uses of values that no region or site can stand for."""
        for xref in self.xrefs:
            name, at = xref.agent.name, self.flow.at
            reasons = at((name, "reasons"))
            if reasons.matched or reasons.operand or (reasons.observed and reasons.words):
                self.oracle.give_up("a plan looks into the reasons that `ask` gives")
            if at((name, "source")).matched or at((name, "source")).operand:
                self.oracle.give_up("a condition computes with the name of a belief's source")
            for relation in xref.agent.relations:
                seconds = at((name, "held", relation))
                if seconds.wide or seconds.computed:
                    self.oracle.give_up(f"how long {relation} must be `held` is not a constant")

    def columns(self, agent: CheckedAgent, relation: str) -> list[Domain]:
        count = len(agent.relations[relation].columns)
        return [self.flow.at((agent.name, relation, i)) for i in range(count)]


class _Member:
    def __init__(self, flow: Flow, unit: Unit, xref: CrossReference) -> None:
        self._flow = flow
        self._unit = unit
        self._xref = xref
        self._agent = xref.agent
        self._name = xref.agent.name

    def rewrite(self) -> CheckedAgent:
        agent = self._agent
        self._declare_beliefs()
        self._declare_the_rest()
        exact = self._flow.oracle.precision is Precision.CONCRETE
        numbered = (replace(n, because=Const(str(i), STRING)) for i, n in enumerate(agent.nevers))
        return replace(
            agent,
            laws=self._laws([law for law in agent.laws if law.head.relation in self._xref.read]),
            refutes={
                name: tuple(self._refute(name, clause) for clause in clauses)
                for name, clauses in agent.refutes.items()
                if name in self._xref.read
            },
            nevers=tuple(map(self._when, numbered)),
            assumptions=tuple(
                self._when(replace(each, because=Const("", STRING))) for each in agent.assumptions
            ),
            drives=tuple(map(self._drive, agent.drives)),
            attends=tuple(map(self._when, agent.attends)),
            rewards=tuple(map(self._when, agent.rewards)),
            actions={name: self._action(action) for name, action in agent.actions.items()},
            plans={
                name: PlanScope(self._flow, self._unit, agent, plan).rewrite()
                for name, plan in agent.plans.items()
            },
            goals={name: self._goal(goal) for name, goal in agent.goals.items()},
            prompts={name: self._prompt(prompt) for name, prompt in agent.prompts.items()},
            softmax=agent.softmax if exact else None,
            budget={name: most for name, most in agent.budget.items() if name == "asks"},
        )

    def _scope(self, span: Span, rule: bool = True) -> ValueScope:
        return ValueScope(self._flow, self._name, lambda *at: (self._name, *at), span, rule)

    def _places(self, kind: str, name: str, count: int) -> list[Place]:
        return [(self._name, kind, name, i) for i in range(count)]

    def _declare(self, kind: str, name: str, params: tuple[Column, ...]) -> list[Place]:
        places = self._places(kind, name, len(params))
        for place, param in zip(places, params, strict=True):
            self._flow.declare(place, param.type)
        return places

    def _with_params(
        self, scope: ValueScope, params: tuple[Column, ...], places: list[Place]
    ) -> ValueScope:
        for param, place in zip(params, places, strict=True):
            self._flow.join(scope.variable(param.name), place)
        return scope

    def _declare_beliefs(self) -> None:
        flow, agent, sensed = self._flow, self._agent, set(self._xref.sensed)
        for name, relation in agent.relations.items():
            read = name in self._xref.read
            for i, column in enumerate(relation.columns):
                place = (self._name, name, i)
                flow.declare(place, column.type)
                if name in sensed and read:
                    flow.fill(place, column.type, f"{column.name} of {name}")
                if column.latest:
                    flow.latest.add(place)
                elif relation.declared and read:
                    flow.at(place).keyed = True
                    flow.at(place).crowded |= len(relation.columns) > 1 or bool(relation.expires)
        self._state(agent.facts, lambda *at: (self._name, *at))
        flow.at((self._name, "trust")).constants.update((1.0, 0.5, *agent.trusts.values()))
        for part in (*self._xref.logic(), *(law.body for law in agent.laws)):
            for cond in descendants(part):
                if isinstance(cond, Sourced):
                    columns = range(len(cond.atom.args))
                    for domain in (flow.at((self._name, cond.atom.relation, i)) for i in columns):
                        domain.crowded = True

    def _state(
        self, facts: Iterable[tuple[str, tuple[object, ...]]], column: Callable[[str, int], Place]
    ) -> None:
        for name, row in facts:
            for i, value in enumerate(row):
                if not isinstance(value, bool):
                    self._flow.at(column(name, i)).constants.add(value)

    def _declare_the_rest(self) -> None:
        flow, agent = self._flow, self._agent
        for name, port in agent.ports.items():
            flow.declare((self._name, "port", name), port.type)
            if port.kind == "input":
                flow.fill((self._name, "port", name), port.type, name)
            elif port.kind == "output":
                self._declare_output(port)
        for name, plan in agent.plans.items():
            self._declare("plan", name, plan.params)
        for name, goal in agent.goals.items():
            places = self._declare("goal", name, goal.params)
            flow.match(places)
            for intend in goal.intends:
                args = self._places("plan", intend.plan, len(intend.plan_args))
                flow.proposal_places[self._name, name, intend.plan] = places + args
        if agent.actions:
            flow.fill((self._name, "failure"), STRING, "the reason for a failure")

    def _declare_output(self, port: agents.Port) -> None:
        flow, value = self._flow, (self._name, "port", port.name)
        keys = self._declare("key", port.name, port.keys)
        flow.match(keys)
        for i, (place, key) in enumerate(zip(keys, port.keys, strict=True)):
            flow.join(place, (self._name, "use", port.name, i, key.type.base == STRING))
        if (sent := sent_relation(port.name)) in self._xref.sent:
            for i, place in enumerate((*keys, value)):
                flow.join(place, (self._name, sent, i))
            if port.safe is not None and not isinstance(port.safe, bool):
                flow.at(value).constants.add(port.safe)
                flow.compare(value, "=", port.safe)

    def _drive(self, drive: agents.Drive) -> agents.Drive:
        """Of an output that nothing reads, all that matters is which keys no plan may write."""
        scope, port = self._scope(drive.span), self._agent.ports[drive.output]
        keys = scope.row(drive.keys, self._places("key", port.name, len(port.keys)))
        if sent_relation(port.name) not in self._xref.sent:
            unknown = (Apply("outside", (Const(str, k.base),), k.base) for k in keys)
            keys = tuple(k if type(k) is Const else u for k, u in zip(keys, unknown, strict=True))
            return replace(drive, keys=keys, when=FALSE, value=Const(port.safe, port.type.base))
        if port.type.base == STRING:  # the least wins, and their regions are in no order
            self._flow.match([(self._name, "port", port.name)])
        value = scope.value(drive.value, (self._name, "port", port.name))
        return replace(drive, keys=keys, when=scope.condition(drive.when), value=value)

    def _when(self, rule: Rule) -> Rule:
        scope = self._scope(rule.span)
        rule = replace(rule, when=scope.condition(rule.when))
        if isinstance(rule, agents.Reward):
            scope.flow.match([place := object()])
            return replace(rule, amount=scope.value(rule.amount, place))
        return rule

    def _laws(
        self, laws: list[Law], column: Callable[[str, int], Place] | None = None
    ) -> tuple[Law, ...]:
        """With `column`, they are an expert's, which are worked out afresh each time."""
        recursive = recursive_relations(laws)
        rewritten = []
        for law in laws:
            scope, name = self._scope(law.span, rule=column is None), law.head.relation
            scope.column = column or scope.column
            places = [scope.column(name, i) for i in range(len(law.head.args))]
            body = scope.condition(law.body)
            head = replace(law.head, args=scope.row(filter(None, law.head.args), places))
            if scope.computes and name in recursive:
                self._flow.match(places)  # whether it ever stops deriving depends on them
            rewritten.append(replace(law, head=head, body=body))
        return tuple(rewritten)

    def _refute(self, name: str, clause: Clause) -> Clause:
        scope = self._scope(clause.span)
        args = scope.pattern(clause.args, lambda i: (self._name, name, i))
        when = scope.condition(clause.when, free(*filter(None, clause.args)).keys())
        return replace(clause, args=args, when=when, because=Const("", STRING))

    def _action(self, action: agents.Action) -> agents.Action:
        places = self._declare("action", action.name, action.params)
        scope = self._with_params(self._scope(action.span, rule=False), action.params, places)
        if action.result is not None:
            self._flow.declare((self._name, "result", action.name), action.result)
            result = f"the result of {action.name}"
            self._flow.fill((self._name, "result", action.name), action.result, result)
        names = {param.name for param in action.params}
        requires, approval = (
            gate and scope.condition(gate, names & free(gate).keys())
            for gate in (action.requires, action.approval)
        )
        return replace(action, requires=requires, approval=approval, requirements=())

    # Goals

    def _goal(self, goal: agents.GoalSchema) -> agents.GoalSchema:
        places = self._places("goal", goal.name, len(goal.params))

        def clause(rule: Clause) -> Clause:
            scope = self._scope(rule.span)
            args = scope.pattern(rule.args, places.__getitem__)
            when = scope.condition(rule.when, free(*filter(None, rule.args)).keys())
            self._flow.feed(reason := object(), (self._name, "failure"))
            return replace(rule, args=args, when=when, because=scope.value(rule.because, reason))

        def desire(rule: agents.Desire) -> agents.Desire:
            scope = self._scope(rule.span)
            when, args = scope.condition(rule.when), scope.row(rule.args, places)
            priority = self._ranked(scope, rule.priority, (self._name, "priority"))
            return replace(rule, when=when, args=args, priority=priority)

        return replace(
            goal,
            desires=tuple(map(desire, goal.desires)),
            intends=tuple(self._intend(goal.name, rule, places) for rule in goal.intends),
            achieved=tuple(map(clause, goal.achieved)),
            impossible=tuple(map(clause, goal.impossible)),
            suspends=tuple(map(clause, goal.suspends)),
        )

    def _ranked(self, scope: ValueScope, expr: Expr, place: Place) -> Expr:
        if not isinstance(unconverted(expr), Const):
            self._flow.match([place])
        return scope.value(expr, place)

    def _intend(self, goal: str, rule: agents.Intend, places: list[Place]) -> agents.Intend:
        scope, plan = self._scope(rule.span), self._places("plan", rule.plan, len(rule.plan_args))
        args = scope.pattern(rule.args, places.__getitem__)
        when = scope.condition(rule.when, free(*filter(None, rule.args)).keys())
        for arg, place in zip(rule.plan_args, plan, strict=True):
            if not isinstance(unconverted(arg), Const):
                self._flow.match([place])  # each value is another option
        uses = []
        for use in rule.uses:
            held = [
                (self._name, "use", use.name, i, a.base == STRING) for i, a in enumerate(use.args)
            ]
            self._flow.match(held)
            uses.append(replace(use, args=scope.row(use.args, held)))
        worth = self._ranked(scope, rule.worth, (self._name, "worth", goal))
        plan_args = scope.row(rule.plan_args, plan)
        return replace(
            rule, args=args, when=when, plan_args=plan_args, worth=worth, uses=tuple(uses)
        )

    # Prompts

    def _prompt(self, prompt: Prompt) -> Prompt:
        flow, agent = self._flow, self._agent
        places = self._declare("prompt", prompt.name, prompt.params)
        flow.match(places)
        scope = self._with_params(self._scope(prompt.span), prompt.params, places)

        def pattern(atom: Atom) -> Atom:
            return replace(atom, args=scope.pattern(atom.args, lambda i: shared[atom.relation][i]))

        shared = {"subject": places}
        for atom in (*prompt.given, *(slot.atom for slot in prompt.slots)):
            shared[atom.relation] = [(self._name, atom.relation, i) for i in range(len(atom.args))]
        for slot in prompt.slots:
            for i, column in enumerate(agent.relations[slot.atom.relation].columns):
                if slot.atom.args[i] is None:
                    name = f"{column.name} of {slot.atom.relation}"
                    flow.fill(shared[slot.atom.relation][i], column.type, name)
        for tool in prompt.tools:
            shared[tool] = self._fill("action", tool, agent.actions[tool].params)
            shared[tool].append((self._name, "result", tool))
            flow.at(shared[tool][-1]).tested = True
        for plan in prompt.proposes:
            flow.match(self._fill("plan", plan, agent.plans[plan].params))
        return replace(
            prompt,
            text=Const("", STRING),
            given=tuple(map(pattern, prompt.given)),
            slots=tuple(replace(slot, atom=pattern(slot.atom)) for slot in prompt.slots),
            experts=tuple(self._expert(expert, shared) for expert in prompt.experts),
            recall=0,
            examples=(),
        )

    def _fill(self, kind: str, name: str, params: tuple[Column, ...]) -> list[Place]:
        places = self._places(kind, name, len(params))
        for place, param in zip(places, params, strict=True):
            self._flow.fill(place, param.type, f"{param.name} of {name}")
        return places

    def _expert(self, expert: agents.Expert, shared: dict[str, list[Place]]) -> agents.Expert:
        own = object()

        def column(relation: str, i: int) -> Place:
            return shared[relation][i] if relation in shared else (own, relation, i)

        for name, relation in expert.relations.items():
            for i, each in enumerate(relation.columns):
                self._flow.declare(column(name, i), each.type)
        self._state(expert.facts, column)
        return replace(expert, laws=self._laws(list(expert.laws), column))
