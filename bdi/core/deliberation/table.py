"""The goal table: one entry for each goal that is desired, intended or still cleaning up."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from bdi.core.conclusions import part
from bdi.core.learning import luck
from experts.rules.relation import Relation
from lang.ir import agents
from lang.values import Row, show_term
from plans.clock import Timer
from plans.compiling.code import PlanCode
from plans.running.tasks import Intention, State, Task, Waiting

if TYPE_CHECKING:
    from bdi.core.mind import Mind

Key = tuple[str, Row]  # a goal, a plan or a resource, with its arguments
Finder = Callable[[Row], Collection[Row]]


class Option(NamedTuple):
    """A licensed plan. Options sort best first."""

    unproposed: bool
    loss: float  # its worth, negated
    rule: int
    plan: Key
    resources: tuple[Key, ...]


class Kind:
    """What the rule engine concludes about the goals of one name."""

    def __init__(self, mind: Mind, declared: agents.Goal, order: int) -> None:
        self.declared = declared
        self.name = declared.name
        self.order = declared.desires[0].order if declared.desires else order
        self.goals: dict[Row, Goal] = {}
        self._mind = mind
        self.watched: list[Relation] = []
        self.known = mind.engine.relations[part(self.name, "known")]
        self.desires = self._finder("desired", 2)
        self.achieved = self._finder("achieved", 0)
        self.impossible = self._finder("impossible", 2)
        self.held = self._finder("suspend", 2)
        self._options = [self._finder(f"option {i}", 1) for i in range(len(declared.intends))]

    def _finder(self, what: str, more: int) -> Finder:
        relation, arity = (
            self._mind.engine.relations[part(self.name, what)],
            len(self.declared.params),
        )
        self.watched.append(relation)
        return relation.finder(tuple(range(arity)), arity + more)

    def options(self, goal: Goal) -> list[Option]:
        mind, skip, found = self._mind, len(goal.args), []
        for rule, (intend, find) in enumerate(
            zip(self.declared.intends, self._options, strict=True)
        ):
            for row in find(goal.args):
                values = iter(row[skip + 1 :])
                plan = (intend.plan, tuple([next(values) for _ in intend.plan_args]))
                uses = [(use.name, tuple([next(values) for _ in use.args])) for use in intend.uses]
                worth = row[skip]
                if intend.plan in mind.credit:
                    worth += mind.credit[intend.plan][0]
                if mind.agent.softmax:
                    noise = luck(mind.run.seed, mind.label, self.name, goal.args, goal.draw, plan)
                    worth += mind.agent.softmax * noise
                resources = tuple(dict.fromkeys(uses))
                found.append(Option(plan != goal.proposal, -worth, rule, plan, resources))
        found.sort()
        return found


class Goal:
    __slots__ = (
        "adopted",
        "args",
        "aside",
        "askers",
        "claims",
        "denied",
        "desired",
        "draw",
        "failures",
        "fulfilled",
        "kind",
        "leaving",
        "options",
        "order",
        "orphaned",
        "own",
        "own_priority",
        "plan",
        "priority",
        "proposal",
        "rank",
        "retries",
        "stuck",
        "unmet",
    )  # fmt: skip

    def __init__(self, kind: Kind, args: Row) -> None:
        self.kind = kind
        self.args = args
        self.own = False  # a desire rule holds for it
        self.desired = False  # that, or a plan waits for it; as last deliberated
        self.askers: tuple[Want, ...] = ()
        self.orphaned = False  # the last plan that wanted it has gone
        self.own_priority = self.priority = 0.0
        self.order = kind.order
        self.adopted = 0  # while it is intended, its place in the order of adoption
        self.plan: Pursuit | None = None
        self.leaving: Pursuit | None = None  # aborted, with handlers still running
        self.fulfilled = False  # it has no `achieved` rule, and its plan is done
        self.stuck = False
        self.proposal: Key | None = None
        self.draw = 0
        # By option. These are nearly always empty, and an empty tuple costs nothing.
        self.aside: Collection[Key] = ()
        self.unmet: Collection[Key] = ()
        self.failures: dict[Key, int] | None = None
        self.retries: dict[Key, Timer] | None = None
        # Worked out by deliberation, and so in no snapshot.
        self.options: list[Option] = []
        self.rank: Row = ()
        self.claims: tuple[Key, ...] = ()
        self.denied: tuple[Key, ...] = ()

    def __str__(self) -> str:
        return show_term(self.kind.name, self.args)

    @property
    def achieved(self) -> bool:
        return self.fulfilled or bool(self.kind.achieved(self.args))

    @property
    def impossible(self) -> str | None:
        """Why, if it is."""
        rows = self.kind.impossible(self.args)
        return min(rows)[-1] if rows else None

    @property
    def held(self) -> str | None:
        rows = self.kind.held(self.args)
        return min(rows)[-1] if rows else None

    @property
    def dormant(self) -> bool:
        """Whether only suspended plans want it."""
        return bool(self.askers) and not self.own and not any(w.active for w in self.askers)

    def ancestors(self) -> set[Goal]:
        """The goals whose plans wait for this one, however indirectly."""
        found: set[Goal] = set()
        pending = [self]
        while pending:
            for want in pending.pop().askers:
                if want.pursuit.goal not in found:
                    found.add(want.pursuit.goal)
                    pending.append(want.pursuit.goal)
        return found

    def shares_with(self, other: Goal) -> bool:
        """A subgoal has the use of its asker's resources."""
        if other is self:
            return True
        return bool(self.askers or other.askers) and (
            other in self.ancestors() or self in other.ancestors()
        )

    def start_afresh(self) -> None:
        for timer in (self.retries or {}).values():
            timer.cancel()
        self.aside = self.unmet = ()
        self.failures = self.retries = None
        self.stuck = False


class Pursuit(Intention):
    """A plan serving a goal."""

    __slots__ = ("current", "goal", "id", "lenders", "resources", "rule", "stamp", "wants")

    def __init__(
        self, id: int, goal: Goal, plan: PlanCode, args: Row, rule: int, resources: tuple[Key, ...]
    ):
        super().__init__(plan, args)
        self.id = id
        self.goal = goal
        self.rule = rule
        self.resources = resources
        self.current = True  # the desire has not lapsed and returned since it started
        self.stamp: tuple[int, int] | None = None  # of the world when it started
        self.wants: tuple[Want, ...] = ()
        self.lenders: tuple[Pursuit, ...] = ()  # may write their outputs, even while cleaning up

    @property
    def key(self) -> Key:
        return self.plan.name, self.args

    @property
    def running(self) -> bool:
        return self.state is State.RUNNING or self.state is State.RESUMING

    @property
    def parts(self) -> Row:
        """The first parts of every record about it."""
        return self.id, self.plan.name, self.args, self.goal.kind.name, self.goal.args


class Want(Waiting):
    """A task's wait for a subgoal."""

    __slots__ = ("_withdraw", "goal", "pursuit", "task")

    def __init__(self, task: Task, goal: Goal, withdraw: Callable[[Want], None]) -> None:
        assert isinstance(task.intention, Pursuit)
        self.task = task
        self.goal = goal
        self.pursuit = task.intention
        self._withdraw = withdraw
        goal.askers += (self,)
        self.pursuit.wants += (self,)

    @property
    def active(self) -> bool:
        return self.task.protected or self.pursuit.state is State.RUNNING

    def detach(self) -> None:
        self.goal.askers = tuple(want for want in self.goal.askers if want is not self)
        self.pursuit.wants = tuple(want for want in self.pursuit.wants if want is not self)
        self.task.blocked = None

    def cancel(self, task: Task) -> None:
        self._withdraw(self)

    def snapshot(self) -> Row:
        return "achieve", self.goal.kind.name, self.goal.args
