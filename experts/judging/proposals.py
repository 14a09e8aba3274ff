"""The intention that an answer proposes: a plan and a goal, each with its arguments."""

from __future__ import annotations

from msgspec import Struct

from experts.judging.columns import (
    clip,
    columns_schema,
    out_of_range,
    read_arguments,
    refuse_other_keys,
    sketch,
)
from experts.judging.extraction import Malformed
from experts.judging.schemas import Schema, any_of, object_schema, word_schema
from lang.ir.agents import CheckedAgent, Prompt
from lang.values import Row, show, show_term

KEYS = ("plan", "args", "goal", "goal_args")

_REFUSALS = {
    "declared": "{plan} is not a declared way to reach {goal}",
    "desired": "{goal} is not desired now, so {plan} is not wanted",
    "possible": "{goal} is not possible now, so {plan} cannot reach it",
    "licensed": "{plan} is not licensed for {goal} now",
}


class Proposal(Struct, frozen=True, array_like=True):
    plan: str
    plan_args: Row
    goal: str
    goal_args: Row

    def refusal(self, law: str) -> str:
        plan, goal = show_term(self.plan, self.plan_args), show_term(self.goal, self.goal_args)
        return _REFUSALS[law].format(plan=plan, goal=goal)


class ProposalForm:
    def __init__(self, agent: CheckedAgent, prompt: Prompt) -> None:
        self._plans = {name: agent.plans[name].params for name in prompt.proposes}
        self._goals = {name: goal.params for name, goal in agent.goals.items()}
        self._pairs = [(plan, goal) for plan in self._plans for goal in _served_by(agent, plan)]

    @property
    def schema(self) -> Schema:
        return any_of([self._schema(plan, goal) for plan, goal in self._pairs])

    def _schema(self, plan: str, goal: str) -> Schema:
        args, goal_args = columns_schema(self._plans[plan]), columns_schema(self._goals[goal])
        parts = word_schema(plan), args, word_schema(goal), goal_args
        return object_schema(dict(zip(KEYS, parts, strict=True)))

    @property
    def sketches(self) -> list[str]:
        return [
            f'{{"plan": {show(plan)}, "args": {sketch(self._plans[plan])}, '
            f'"goal": {show(goal)}, "goal_args": {sketch(self._goals[goal])}}}'
            for plan, goal in self._pairs
        ]

    def read(self, data: object) -> Proposal:
        """The proposal as written. A plan or goal that is not on offer is given no arguments."""
        if not isinstance(data, dict) or not all(
            isinstance(data.get(key), str) for key in ("plan", "goal")
        ):
            raise Malformed('the proposal must be one object that names a "plan" and a "goal"')
        refuse_other_keys(data, KEYS, "the proposal")
        plan, goal = data["plan"], data["goal"]
        if plan not in self._plans or goal not in self._goals:
            return Proposal(clip(plan, 100), (), clip(goal, 100), ())
        return Proposal(
            plan,
            read_arguments(self._plans[plan], data.get("args"), f'"args" of {plan}'),
            goal,
            read_arguments(self._goals[goal], data.get("goal_args"), f'"goal_args" of {goal}'),
        )

    def undeclared(self, proposal: Proposal) -> str | None:
        """Why the prompt's own declarations rule the proposal out, if they do."""
        plan, goal = proposal.plan, proposal.goal
        if plan not in self._plans:
            return f"{show(plan)} may not be proposed; choose from {', '.join(self._plans)}"
        if goal not in self._goals:
            return f"there is no goal {show(goal)}"
        wrong = out_of_range(self._plans[plan], proposal.plan_args, plan)
        wrong += out_of_range(self._goals[goal], proposal.goal_args, goal)
        return "; ".join(wrong) or None


def _served_by(agent: CheckedAgent, plan: str) -> list[str]:
    served = [g.name for g in agent.goals.values() if any(i.plan == plan for i in g.intends)]
    return served or list(agent.goals)
