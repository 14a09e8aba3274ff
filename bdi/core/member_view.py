"""One agent of a run, as others may read it. It is live, and may be kept until an upgrade."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from bdi.core.conclusions import part
from bdi.core.deliberation.options import Key
from bdi.core.deliberation.table import Goal, instance_of
from bdi.core.interpreter import Interpreter
from bdi.core.queries import solver
from bdi.core.task_view import TaskView
from bdi.core.views import GoalView, PlanView, ProvenanceView
from bdi.protocol.records import OutputRecord
from lang.ir.agents import Prompt
from lang.ir.logic import Query
from lang.values import Row, Value, show_term
from plans.compiling.code import POSITION
from plans.running.snapshot import tasks_of
from plans.running.tasks import FROZEN, Task

if TYPE_CHECKING:  # slow to load, and few runs need it
    from experts.proofs.solving import Solver

Item = dict[str, Any]


@runtime_checkable
class _KeepsChecklist(Protocol):
    prompt: Prompt
    args: Row

    @property
    def checklist(self) -> tuple[tuple[str, bool], ...]: ...


class MemberView:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter, self._goals = interpreter, interpreter.goals
        self.agent = interpreter.agent
        self.label = interpreter.label  # its name in a system, and otherwise empty
        self.budget: Mapping[str, float] = interpreter.budget.limits
        self.spent: Mapping[str, float] = interpreter.budget.spent
        self.plans: Mapping[int, PlanView] = interpreter.goals.instances  # by id, oldest first

    def qualified(self, name: str) -> str:
        return self._interpreter.recorder.qualified(name)

    # Beliefs

    def rows(self, relation: str) -> Collection[Row]:
        """Live. What rules derive is as it stood when conclusions were last drawn."""
        return self._interpreter.engine.rows(relation)

    def asserted(self, relation: str) -> Mapping[Row, ProvenanceView]:
        """The asserted rows that hold. Live."""
        store = self._interpreter.beliefs.stores.get(relation)
        return {} if store is None else store.shown()

    def solver(self, format_time: Callable[[int], str] = str) -> Solver:
        """For proofs. It stays right as the run moves on."""
        from bdi.core.origins import BeliefOrigins
        from experts.proofs.solving import Solver

        origins = BeliefOrigins(self._interpreter.beliefs, self._interpreter.engine, format_time)
        return Solver(self.agent, self._interpreter.engine, origins)

    def prepare(self, query: Query) -> None:
        """Lets a solver answer it until the next step. Raises InputError if the run cannot say."""
        introspection = self._interpreter.introspection
        introspection.fill(introspection.unkept(query.cond))
        self._interpreter.outputs.fill_for(query.cond)
        solver(self._interpreter, query)

    # Goals

    @property
    def focus(self) -> str | None:
        return self._interpreter.deliberator.focus

    def goal(self, name: str, args: Row) -> GoalView | None:
        kind = self._goals.kinds.get(name)  # an upgrade may have taken it away
        return None if kind is None else kind.goals.get(args)

    def goals(self) -> Iterator[GoalView]:
        return iter(self._goals)

    def goal_arguments(self, name: str) -> set[Row]:
        """Of each goal of that name that is in the table, or that a desire rule now holds for."""
        desired = {row[:-2] for row in self.rows(part(name, "desired"))}
        return desired | self._goals.kinds[name].goals.keys()

    def goals_to_review(self) -> list[Key]:
        """Those that something has touched since the last deliberation."""
        return [(kind.name, args) for kind, args in self._goals.dirty]

    def rival_holder(self, goal: GoalView, wanted: Iterable[Key]) -> tuple[Key, PlanView] | None:
        """The first of the resources that a plan holds against the goal, and that plan."""
        assert isinstance(goal, Goal)
        return self._goals.resources.rival_holder(goal, wanted)

    def rival_claim(self, goal: GoalView, wanted: Iterable[Key]) -> tuple[Key, GoalView] | None:
        """The first of the resources that a goal served earlier has claimed, and that goal."""
        assert isinstance(goal, Goal)
        return self._goals.resources.rival_claim(goal, wanted)

    def name_of(self, goal: GoalView) -> str:
        """With its member's name, if it is another member's."""
        assert isinstance(goal, Goal)
        return self._goals.resources.name_of(goal)

    def ready_plans(self) -> list[int]:
        """The ids of those with a task that takes a turn in the next cycle."""
        return [instance_of(task.intention).id for task in self._interpreter.scheduler.ready]

    def tasks(self) -> list[TaskView]:
        scheduler, instances = self._interpreter.scheduler, self._goals.instances.values()
        return [TaskView(task, scheduler) for each in instances for task in tasks_of(each)]

    @property
    def turn(self) -> TaskView | None:
        """The task that is taking its turn, as an observer may ask in the middle of a cycle."""
        scheduler = self._interpreter.scheduler
        return None if scheduler.turn is None else TaskView(scheduler.turn, scheduler)

    def output_value(self, output: str, keys: Row) -> Value | None:
        """The last one sent, or else the safe one."""
        return self._interpreter.outputs[output].value(keys)

    def has_sent(self, output: str, keys: Row) -> bool:
        return self._interpreter.outputs[output].last(keys) is not None

    def last_write(self, output: str, keys: Row) -> OutputRecord | None:
        """None also where it was before the snapshot that this run came from."""
        sender = self._interpreter.outputs[output].senders.get(keys)
        return sender and sender[0]

    def last_writer(self, output: str, keys: Row) -> tuple[PlanView | None, str]:
        """The plan that wrote or lost the output, and for a safe value the reason, if known."""
        _, plan, because = self._interpreter.outputs[output].senders.get(keys, (None, None, ""))
        return plan, because

    def queued(self, input: str) -> tuple[int, int]:
        """How many messages wait at an input, and how many tasks."""
        inlet = self._interpreter.scheduler.inlets[input]
        return len(inlet.offers), len(inlet.waiters)

    # As plain data

    def describe(self, name: str, args: Row) -> Item:
        return {"agent": self.label, "name": name, "args": args, "text": show_term(name, args)}

    def describe_conversations(self) -> list[Item]:
        consultations = self._interpreter.consultations
        return [] if consultations is None else list(consultations.conversations.describe())

    def describe_checklists(self) -> list[Item]:
        plans = self._goals.instances.values()
        waits: list[object] = [task.blocked for each in plans for task in tasks_of(each)]
        return [
            self.describe(wait.prompt.name, wait.args)
            | {"items": [{"item": item, "done": done} for item, done in wait.checklist]}
            for wait in waits
            if isinstance(wait, _KeepsChecklist) and wait.checklist
        ]

    def describe_goal(self, goal: GoalView) -> Item:
        return {
            **self.describe(goal.name, goal.args),
            "status": goal.status,
            "desired": goal.desired,
            "intended": goal.intended,
            "plan": goal.plan and show_term(*goal.plan.key),
            "because": goal.impossible or goal.held or "",
        }

    def describe_plan(self, id: int) -> Item:
        """With the place in the source of each of its tasks."""
        instance, labels = self._goals.instances[id], self._interpreter.scheduler.labels
        tasks = [
            {
                "role": task.role.value,
                "plan": label.plan.name,
                "span": label.span,
                "waits_for": _waits_for(task),
            }
            for task in tasks_of(instance)
            if task.frames
            for label in [labels[task.frames[-1][POSITION]]]
        ]
        return {
            **self.describe(*instance.key),
            "id": id,
            "goal": str(instance.goal),
            "state": instance.state.value,
            "resources": [show_term(*resource) for resource in instance.resources],
            "tasks": tasks,
        }


def _waits_for(task: Task) -> str:
    if task.blocked is not None:
        return str(task.blocked.snapshot()[0])
    return "receive" if task.listening else "resumption" if task.due == FROZEN else "its turn"
