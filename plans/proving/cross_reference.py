"""What an agent's text says about who reads and writes what."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property

from lang.graphs import components
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent, Drive, GoalSchema, Law, Unit
from lang.ir.called import called_relation
from lang.ir.introspection import state_read_by
from lang.ir.logic import Atom, Const
from lang.ir.outputs import output_read_by, sent_relation
from lang.ir.signals import Window
from lang.ir.walk import Logic, atoms, steps


def reachable(starts: Iterable[str], successors: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(starts)
    pending = list(found)
    while pending:
        new = set(successors(pending.pop())) - found
        found |= new
        pending += new
    return found


def in_rings(needs: Mapping[str, Collection[str]]) -> set[str]:
    """Those that need themselves, however indirectly."""
    groups = components(needs)
    return {n for group in groups for n in group if len(group) > 1 or n in needs.get(n, ())}


def premises_of(laws: Iterable[Law]) -> dict[str, set[str]]:
    premises: dict[str, set[str]] = {}
    for law in laws:
        premises.setdefault(law.head.relation, set()).update(_names([law.body]))
    return premises


def recursive_relations(laws: Iterable[Law]) -> set[str]:
    return in_rings(premises_of(laws))


def steps_of(plan: p.Plan) -> Iterator[p.Process]:
    return (step for part in (plan.body, *plan.handlers.values()) for step in steps(part))


def logic_of(step: p.Process) -> Iterator[Logic]:
    """What the step itself evaluates."""
    match step:
        case p.Fail(reason=expr) | p.Let(value=expr) | p.Wait(seconds=expr):
            yield expr
        case p.Send():
            yield from (step.value, *step.keys)
        case p.Believe(atom=atom) | p.Forget(atom=atom) | p.Tell(atom=atom):
            yield from filter(None, atom.args)
            yield from [step.receiver] if isinstance(step, p.Tell) else ()
        case p.Await(query=query) | p.For(query=query):
            yield query.cond
        case p.If(arms=arms):
            yield from (query.cond for query, _ in arms)
        case p.Do(args=args) | p.PlanCall(args=args) | p.Achieve(args=args) | p.Ask(args=args):
            yield from args


def logic_of_goal(goal: GoalSchema) -> Iterator[Logic]:
    for desire in goal.desires:
        yield from (*desire.args, desire.when, desire.priority)
    for intend in goal.intends:
        yield from (*intend.plan_args, intend.when, intend.worth)
        yield from (arg for resource in intend.uses for arg in resource.args)
    for clause in (*goal.achieved, *goal.impossible, *goal.suspends):
        yield from (clause.when, clause.because)


def logic_of_drive(drive: Drive) -> tuple[Logic, ...]:
    return drive.when, drive.value, *drive.keys


def receivers(tell: p.Tell, unit: Unit) -> list[CheckedAgent]:
    named = tell.receiver.value if isinstance(tell.receiver, Const) else None
    members = (agent for agent in unit.agents if named in (None, agent.name))
    return [agent for agent in members if tell.atom.relation in agent.relations]


class CrossReference:
    def __init__(self, agent: CheckedAgent, unit: Unit) -> None:
        self.agent = agent
        self.unit = unit
        self.steps = {name: list(steps_of(plan)) for name, plan in agent.plans.items()}
        self.callees = {
            name: {step.plan for step in found if isinstance(step, p.PlanCall)}
            for name, found in self.steps.items()
        }
        self._premises = premises_of(agent.laws)
        for name, clauses in agent.refutes.items():
            self._premises.setdefault(name, set()).update(_names(c.when for c in clauses))
        for drive in agent.drives:
            premises = self._premises.setdefault(sent_relation(drive.output), set())
            premises.update(_names(logic_of_drive(drive)))
        for name, relation in agent.relations.items():
            if isinstance(relation.computed, Window):
                self._premises[name] = {relation.computed.source}
        self.sent = set(filter(output_read_by, agent.relations))  # of the outputs that it reads

    def within(self, plans: Iterable[str]) -> set[str]:
        """The plans, and all that they call."""
        return reachable(plans, self.callees.__getitem__)

    def beneath(self, logic: Iterable[Logic]) -> set[str]:
        """The relations on which the logic depends, through laws too."""
        return reachable(_names(logic), lambda name: self._premises.get(name, ()))

    @cached_property
    def used(self) -> set[str]:
        """The plans that can run."""
        return self.within(i.plan for goal in self.agent.goals.values() for i in goal.intends)

    def used_steps(self) -> Iterator[p.Process]:
        return (step for name, found in self.steps.items() if name in self.used for step in found)

    def handler_steps(self, plans: Iterable[str], *kinds: str) -> list[p.Process]:
        """Of those handlers of the plans, or of all, with the steps of what they call."""
        handlers = (each for name in plans for each in self.agent.plans[name].handlers.items())
        own = [s for kind, body in handlers if kind in (kinds or [kind]) for s in steps(body)]
        called = self.within(step.plan for step in own if isinstance(step, p.PlanCall))
        return own + [step for name in sorted(called) for step in self.steps[name]]

    def plans_of(self, goal: GoalSchema) -> set[str]:
        return self.within(intend.plan for intend in goal.intends)

    def writes(self, plans: Iterable[str]) -> set[str]:
        """The agent's own relations that the text of these plans can change."""
        return self.written_by(step for name in plans for step in self.steps[name])

    def written_by(self, steps: Iterable[p.Process]) -> set[str]:
        found = set()
        for step in steps:
            if isinstance(step, (p.Believe, p.Forget)):
                found.add(step.atom.relation)
            elif isinstance(step, p.Ask):
                found.update(slot.atom.relation for slot in self.agent.prompts[step.prompt].slots)
            elif isinstance(step, p.Do):
                found.add(called_relation(step.action))
            elif isinstance(step, p.Send):
                named = isinstance(step.port, Const) and {sent_relation(step.port.value)}
                found |= named or self.sent
        return found & self.agent.relations.keys()

    def tells(self, plans: Iterable[str]) -> set[str]:
        found = (step for name in plans for step in self.steps[name])
        return {step.atom.relation for step in found if isinstance(step, p.Tell)}

    @cached_property
    def told(self) -> set[str]:
        tells = (
            step
            for member in self.unit.agents
            for plan in member.plans.values()
            for step in steps_of(plan)
            if isinstance(step, p.Tell)
        )
        return {
            tell.atom.relation
            for tell in tells
            if any(agent is self.agent for agent in receivers(tell, self.unit))
        }

    @cached_property
    def answered(self) -> set[str]:
        """The beliefs that a model's answer can give."""
        return {slot.atom.relation for each in self.agent.prompts.values() for slot in each.slots}

    @cached_property
    def introspected(self) -> set[str]:
        """The `intending` and `running` relations that it reads."""
        return set(filter(state_read_by, self.read))

    @cached_property
    def given(self) -> set[str]:
        """The beliefs that the result of a call can give."""
        return {fact.atom.relation for each in self.agent.actions.values() for fact in each.gives}

    @cached_property
    def subgoals(self) -> set[str]:
        return {step.goal for step in self.used_steps() if isinstance(step, p.Achieve)}

    @cached_property
    def written(self) -> set[str]:
        """What can change within a step, with nothing more coming in."""
        return self.writes(self.used) | self.told | self.sent | self.introspected

    @cached_property
    def sensed(self) -> list[str]:
        """What the world may write: unless the agent lists them, all that it does not assert."""
        agent = self.agent
        if agent.sensed is not None:
            return list(agent.sensed)
        made = self.told | self.answered | self.given
        if self.unit.system:  # the facts of `member` are the system's own
            made.update(
                name for name, row in agent.facts if (name, *row[:1]) == ("member", agent.name)
            )
        believed = (s for found in self.steps.values() for s in found if isinstance(s, p.Believe))
        made.update(step.atom.relation for step in believed)
        return [
            name for name, each in agent.relations.items() if each.declared and name not in made
        ]

    def logic(self) -> Iterator[Logic]:
        """All that the agent evaluates, but for its laws and `refute` rules."""
        agent = self.agent
        yield from (part for step in self.used_steps() for part in logic_of(step))
        yield from (part for goal in agent.goals.values() for part in logic_of_goal(goal))
        yield from (rule.when for rule in (*agent.nevers, *agent.assumptions))
        yield from (rule.when for rule in agent.attends)
        yield from (part for rule in agent.rewards for part in (rule.when, rule.amount))
        for action in agent.actions.values():
            yield from filter(None, (action.requires, action.approval))
            yield from (
                part for fact in action.gives for part in (fact.when, *fact.atom.args) if part
            )
        for drive in agent.drives:
            yield from logic_of_drive(drive) if sent_relation(drive.output) in self.sent else ()
        for prompt in agent.prompts.values():
            judged = {name for expert in prompt.experts for name in expert.relations}
            for atom in prompt.given:
                if atom.relation in judged or agent.relations[atom.relation].expires is not None:
                    yield atom

    @cached_property
    def read(self) -> set[str]:
        """The relations whose rows can change what the agent does."""
        endless = (Atom(name, ()) for name in recursive_relations(self.agent.laws))
        return self.beneath((*self.logic(), *endless))


def _names(logic: Iterable[Logic]) -> set[str]:
    found: list[Atom] = [atom for part in logic for atom in atoms(part)]
    return {atom.relation for atom in found}
