"""Where a model's beliefs can flow, and the guards that would rest on them.

It is one graph for a whole system. Its places are relations, apart for each way of getting a
fact into them, and the variables, parameters and channels that carry values between relations.
A plan that merely branches on a model's belief passes no value on, and makes no edge.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

from lang.analysis.reach import all_steps, reach, way_to
from lang.diagnostics import Reporter, quote
from lang.ir import logic
from lang.ir import processes as p
from lang.ir.agents import Attend, CheckedAgent, GoalSchema, Unit
from lang.ir.introspection import INTENDING, RUNNING, state_read_by, state_relation
from lang.ir.logic import Atom, Cond, Const, Expr, Pattern, Var
from lang.ir.outputs import sent_relation
from lang.ir.signals import Window
from lang.ir.walk import Logic, children, descendants, free, steps
from lang.types import CHANNEL

Place = tuple[object, ...]  # an agent's name, a kind of place, and which one

_MODEL: Place = ("", "model")
_WRITERS = ("model", "plan", "agent", "action", "law")


def influenced(unit: Unit) -> dict[str, set[str]]:
    """For each agent, the relations that a model's values can reach."""
    found: dict[str, set[str]] = {agent.name: set() for agent in unit.agents}
    for place in _Flow(unit, {}).reached:
        if place[1] == "relation" and not state_read_by(str(place[2])):
            found[str(place[0])].add(str(place[2]))
    return found


def check_guards(unit: Unit, accepted: Mapping[str, Set[str]], report: Reporter) -> None:
    flow = _Flow(unit, accepted)
    for agent in unit.agents:
        for word, cond in _guards(agent):
            for atom, places in flow.reads(agent.name, cond):
                if place := next((place for place in places if place in flow.reached), None):
                    _report(word, atom, way_to(place, flow.reached), report)
        for rule in _attends_behind_guards(agent):
            for atom, places in flow.reads(agent.name, rule.when):
                if any(place in flow.reached for place in places):
                    name = atom.relation
                    report.warn(
                        atom.span,
                        f"a model can influence {quote(name)}, and so a focus that a guard tests",
                        f"read what it rests on `from sensor`, or say `accept {name} from model`",
                    )


def _attends_behind_guards(agent: CheckedAgent) -> list[Attend]:
    """The rules that can give a focus that some guard tests, or keep it from being given."""
    parts = [part for _, cond in _guards(agent) for part in descendants(cond)]
    tested = {part.focus for part in parts if isinstance(part, logic.Attending)}
    rules = list(agent.attends)
    while rules and rules[-1].focus not in tested and agent.initial_focus not in tested:
        rules.pop()
    return rules


def _report(word: str, atom: Atom, way: list[Place], report: Reporter) -> None:
    names = [str(place[2]) for place in way if place[1] == "relation"]
    through = ""
    if len(way) > 2:
        through = f" (through {' -> '.join(names[-6:]) if len(names) > 1 else 'a plan'})"
    accepted = next((name for name in reversed(names) if " " not in name), None)
    report.error(
        atom.span,
        f"this `{word}` guard reads {quote(atom.relation)}, which a model can influence{through}",
        f"read what it rests on `from sensor`, or say `accept {accepted} from model`"
        if accepted
        else "guard with a belief that no proposal can change",
    )


def _guards(agent: CheckedAgent) -> Iterator[tuple[str, Cond]]:
    for action in agent.actions.values():
        yield "requires", action.requires or logic.TRUE
        yield "needs approval", action.approval or logic.TRUE
    for goal in agent.goals.values():
        yield from (("impossible", clause.when) for clause in goal.impossible)
        yield from (("suspend", clause.when) for clause in goal.suspends)
    yield from (("never", clause.when) for clause in agent.nevers)


class _Flow:
    def __init__(self, unit: Unit, accepted: Mapping[str, Set[str]]) -> None:
        self.accepted = accepted
        self.members = [agent.name for agent in unit.agents]
        self.edges: defaultdict[Place, list[Place]] = defaultdict(list)
        for agent in unit.agents:
            self._agent(agent)
        self.reached = reach([_MODEL], self.edges)

    def reads(self, agent: str, node: Logic) -> Iterator[tuple[Atom, list[Place]]]:
        """Each atom, with the places that its facts may come from."""
        writers: dict[int, tuple[str, ...]] = {}
        for inner in descendants(node):
            if isinstance(inner, logic.Sourced):
                writers[id(inner.atom)] = (inner.kind,) if inner.kind else _WRITERS[:-1]
            elif isinstance(inner, Atom):
                kinds = writers.pop(id(inner), _WRITERS)
                if inner.relation not in self.accepted.get(agent, ()):
                    yield inner, [(agent, "relation", inner.relation, kind) for kind in kinds]

    def _link(self, sources: Iterable[Place], *targets: Place) -> None:
        for source in sources:
            self.edges[source] += targets

    def _values(self, owner: Place, *nodes: Logic | None) -> list[Place]:
        """The places that these values are made from."""
        present = [node for node in nodes if node is not None]
        places: list[Place] = [(*owner, name) for name in free(*present)]
        for node in present:
            places += (place for _, found in self.reads(str(owner[0]), node) for place in found)
        return places

    def _bind(self, owner: Place, cond: Cond, new: Set[str]) -> None:
        """Each new variable gets its value from the atom, equation or `in` that binds it."""
        match cond:
            case logic.And() | logic.Or() | logic.Exists():
                own = {var.name for var in cond.locals} if isinstance(cond, logic.Exists) else None
                for part in children(cond):
                    self._bind(owner, part, new | own if own else new)  # type: ignore[arg-type]
            case logic.Test(logic.Apply("=", (left, right))):
                for side, other in ((left, right), (right, left)):
                    if isinstance(side, Var) and side.name in new:
                        self._link(self._values(owner, other), (*owner, side.name))
            case logic.Test(logic.Apply("in", args)):
                for side in args[:-1]:
                    if isinstance(side, Var) and side.name in new:
                        others = (arg for arg in args if arg is not side)
                        self._link(self._values(owner, *others), (*owner, side.name))
            case Atom() | logic.Sourced() | logic.Held() | logic.Proposed():
                sources = self._values(owner, cond)
                sources += [_MODEL] * isinstance(cond, logic.Proposed)
                self._link(sources, *((*owner, name) for name in free(cond) if name in new))

    def _pass(self, owner: Place, args: Pattern, plan: str, agent: CheckedAgent) -> None:
        params = agent.plans[plan].params if plan in agent.plans else ()
        for arg, param in zip(args, params, strict=False):
            inner = (agent.name, "plan", plan, param.name)
            if arg is not None and arg.base == CHANNEL:
                self._link([self._end(owner, arg, "received")], (*inner, "received"))
                self._link([(*inner, "sent")], self._end(owner, arg, "sent"))
            else:
                self._link(self._values(owner, arg), inner)

    @staticmethod
    def _end(owner: Place, port: Expr, end: str) -> Place:
        if isinstance(port, Var):
            return (*owner, port.name, end)
        return (owner[0], "port", port.value if isinstance(port, Const) else None)

    def _agent(self, agent: CheckedAgent) -> None:
        name = agent.name
        for prompt in agent.prompts.values():
            self._link(
                [_MODEL], *((name, "relation", s.atom.relation, "model") for s in prompt.slots)
            )
        for action in agent.actions.values():
            # Arguments have passed the gate and results are the host's, but `when` reads beliefs.
            for given in action.gives:
                sources = self._values((name, "gives"), given.when, *given.atom.args)
                self._link(sources, (name, "relation", given.atom.relation, "action"))
        for law in agent.laws:
            sources = self._values((name, "law"), law.body, *law.head.args)
            self._link(sources, (name, "relation", law.head.relation, "law"))
        for relation in agent.relations.values():
            if isinstance(window := relation.computed, Window):
                sources = self._values((name, "law"), Atom(window.source, ()))
                self._link(sources, (name, "relation", relation.name, "law"))
        for port in agent.ports:
            if sent_relation(port) in agent.relations:
                self._link([(name, "port", port)], (name, "relation", sent_relation(port), "law"))
        for drive in agent.drives:
            sources = self._values((name, "drive"), drive.when, drive.value, *drive.keys)
            self._link(sources, (name, "port", drive.output))
        for goal in agent.goals.values():
            self._goal(agent, goal)
        for plan in agent.plans.values():
            for step in all_steps(plan):
                self._step(agent, (name, "plan", plan.name), step)

    def _goal(self, agent: CheckedAgent, goal: GoalSchema) -> None:
        intending = (agent.name, "relation", state_relation(INTENDING, goal.name), "law")
        self._link([(agent.name, "goal", goal.name, i) for i in range(len(goal.params))], intending)
        for number, desire in enumerate(goal.desires):
            owner: Place = (agent.name, "desire", goal.name, number)
            self._link(self._values(owner, desire.when), intending)
            self._bind(owner, desire.when, free(desire.when).keys())
            for index, value in enumerate(desire.args):
                self._link(self._values(owner, value), (agent.name, "goal", goal.name, index))
        for number, intend in enumerate(goal.intends):
            owner = (agent.name, "intend", goal.name, number)
            given = set()
            for index, arg in enumerate(intend.args):
                if isinstance(arg, Var):
                    given.add(arg.name)
                    self._link([(agent.name, "goal", goal.name, index)], (*owner, arg.name))
            self._bind(owner, intend.when, free(intend.when).keys() - given)
            self._pass(owner, intend.plan_args, intend.plan, agent)
            running = (agent.name, "relation", state_relation(RUNNING, intend.plan), "law")
            self._link(self._values(owner, intend.when, *intend.plan_args), intending)
            self._link([intending], running)

    def _step(self, agent: CheckedAgent, owner: Place, step: p.Process) -> None:
        name = agent.name
        self._link(self._failures(owner, step), (*owner, "its", "failure"))
        match step:
            case p.Let(target, value):
                self._link(self._values(owner, value), (*owner, target.name))
            case p.Receive(Var() as target, port):
                self._link([self._end(owner, port, "received")], (*owner, target.name))
            case p.Send(value, port):
                self._link(self._values(owner, value, *step.keys), self._end(owner, port, "sent"))
            case p.Believe(atom) | p.Forget(atom):
                self._link(
                    self._values(owner, *atom.args), (name, "relation", atom.relation, "plan")
                )
            case p.Tell(receiver, atom):
                hearers = [receiver.value] if isinstance(receiver, Const) else self.members
                targets = [(hearer, "relation", atom.relation, "agent") for hearer in hearers]
                self._link(self._values(owner, *atom.args), *targets)
            case p.Await(query) | p.For(query):
                self._bind(owner, query.cond, {var.name for var in query.binds})
            case p.If(arms):
                for query, _ in arms:
                    self._bind(owner, query.cond, {var.name for var in query.binds})
            case p.Try(body, Var() as why):
                for inner in steps(body):
                    self._link(self._failures(owner, inner), (*owner, why.name))
            case p.PlanCall(plan, args):
                self._pass(owner, args, plan, agent)
            case p.Achieve(goal, args):
                for index, arg in enumerate(args):
                    self._link(self._values(owner, arg), (name, "goal", goal, index))

    def _failures(self, owner: Place, step: p.Process) -> list[Place]:
        """The places that the reason for a step's failure is made from."""
        if isinstance(step, p.Fail):
            return self._values(owner, step.reason)
        if isinstance(step, p.PlanCall):
            return [(owner[0], "plan", step.plan, "its", "failure")]
        return []
