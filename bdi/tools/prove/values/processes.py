"""Notes the flow of values through a plan's steps."""

from __future__ import annotations

from itertools import count

from msgspec.structs import replace

from bdi.tools.prove.values.conditions import ValueScope, unconverted
from bdi.tools.prove.values.flow import Flow, Place
from bdi.tools.prove.values.sharing import with_shared_sums
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent, Unit
from lang.ir.logic import Atom, Const, Expr, Query, Var
from lang.ir.outputs import sent_relation
from lang.ir.walk import atoms, free
from lang.types import STRING
from plans.proving.cross_reference import receivers

VERDICTS = ("sound", "gaps", "unavailable")


class PlanScope(ValueScope):
    def __init__(self, flow: Flow, unit: Unit, agent: CheckedAgent, plan: p.Plan) -> None:
        super().__init__(flow, agent.name, lambda *at: (agent.name, *at), plan.span, False)
        self._unit = unit
        self._agent = agent
        self._plan = plan
        self._numbers = count()

    def rewrite(self) -> p.Plan:
        plan = self._plan
        for i, param in enumerate(plan.params):
            self._bind(Var(param.name, param.type.base), (self.owner, "plan", plan.name, i))
        handlers = {name: self._step(body) for name, body in plan.handlers.items()}
        return replace(plan, body=self._step(plan.body), handlers=handlers)

    def _bind(self, target: Var | None, place: Place) -> None:
        if target is not None:
            self.flow.join(self.variable(target.name), place)

    def _args(self, args: tuple[Expr, ...], kind: str, name: str) -> tuple[Expr, ...]:
        return self.row(args, ((self.owner, kind, name, i) for i in range(len(args))))

    def _step(self, step: p.Process) -> p.Process:
        self.span, owner = step.span, self.owner
        match step:
            case p.Fail():
                return replace(step, reason=self.value(step.reason, (owner, "failure")))
            case p.Receive():
                self._bind(step.target, self._port(step.port))
            case p.Send():
                value = self.value(step.value, self._port(step.port))
                output = step.port.value if isinstance(step.port, Const) else ""
                return replace(step, value=value, keys=self._args(step.keys, "key", output))
            case p.Believe() | p.Forget():
                return replace(step, atom=self._write(step.atom, [self._agent]))
            case p.Tell():
                place = (owner, "receiver")
                for member in self._unit.agents:
                    self.flow.compare(place, "=", member.name)
                atom = self._write(step.atom, receivers(step, self._unit))
                return replace(step, receiver=self.value(step.receiver, place), atom=atom)
            case p.Let():
                return replace(step, value=self.value(step.value, self.variable(step.target.name)))
            case p.Wait() if not isinstance(unconverted(step.seconds), Const):
                return replace(step, seconds=self.site(step.seconds, None))
            case p.Await():
                self.in_rule = True
                query, self.in_rule = self._query(step.query), False
                return replace(step, query=query)
            case p.Do():
                self._bind(step.target, (owner, "result", step.action))
                return replace(step, args=self._action_args(step))
            case p.PlanCall():
                return replace(step, args=self._args(step.args, "plan", step.plan))
            case p.Achieve():
                return replace(step, args=self._args(step.args, "goal", step.goal))
            case p.Ask():
                self._bind(step.verdict, verdict := object())
                self.flow.at(verdict).constants.update(VERDICTS)
                self._bind(step.why, (owner, "reasons"))
                return replace(step, args=self._args(step.args, "prompt", step.prompt))
            case _:
                return self._compound(step)
        return step

    def _compound(self, step: p.Process) -> p.Process:
        match step:
            case p.If():
                queries = [self._query(query) for query, _ in step.arms]
                bodies = [self._step(body) for _, body in step.arms]
                arms = tuple(zip(queries, bodies, strict=True))
                return replace(step, arms=arms, otherwise=self._step(step.otherwise))
            case p.For():
                self.flow.match(self.variable(each.name) for each in step.query.binds)
                return replace(step, query=self._query(step.query), body=self._step(step.body))
            case p.Try():
                self._bind(step.why, (self.owner, "failure"))
                return replace(step, body=self._step(step.body), rescue=self._step(step.rescue))
            case p.Sequence():
                steps = with_shared_sums(step.steps, lambda: f"@sum {next(self._numbers)}")
                return replace(step, steps=tuple(map(self._step, steps)))
            case p.Interrupt():
                return replace(step, body=self._step(step.body), by=self._step(step.by))
            case p.Choice():
                return replace(step, sides=tuple(map(self._step, step.sides)))
            case p.Parallel():
                return replace(step, branches=tuple(map(self._step, step.branches)))
        return step

    def _port(self, port: Expr) -> Place:
        if isinstance(port, Var):
            return self.variable(port.name)
        assert isinstance(port, Const)
        declared = self._agent.ports[port.value]
        if declared.kind != "output" or sent_relation(port.value) in self._agent.relations:
            return self.owner, "port", port.value
        self.flow.declare(place := object(), declared.type)  # nothing reads it back
        return place

    def _action_args(self, step: p.Do) -> tuple[Expr, ...]:
        action = self._agent.actions[step.action]
        gates = free(*filter(None, (action.requires, action.approval)))
        places: list[Place] = []
        for i, param in enumerate(action.params):
            places.append(
                (self.owner, "action", action.name, i) if param.name in gates else object()
            )
            self.flow.declare(places[-1], param.type)
        return self.row(step.args, places)

    def _write(self, atom: Atom, owners: list[CheckedAgent]) -> Atom:
        places = [object() for _ in atom.args]
        for owner in owners:
            for i, place in enumerate(places):
                self.flow.join(place, (owner.name, atom.relation, i))
        args = (arg and self.value(arg, at) for arg, at in zip(atom.args, places, strict=True))
        return replace(atom, args=tuple(args))

    def _query(self, query: Query) -> Query:
        names = [each.name for each in query.binds]
        relations = [self._agent.relations[atom.relation] for atom in atoms(query.cond)]
        if not all(r.declared and all(c.latest for c in r.columns) for r in relations):
            self.flow.match(map(self.variable, names[:-1]))  # their order picks the rest
            words = (each.name for each in query.binds if each.base == STRING)
            self.flow.match(map(self.variable, words))  # their regions are in no order
        return replace(query, cond=self.condition(query.cond, free(query.cond).keys() - names))
