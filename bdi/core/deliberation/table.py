"""The goal table: one entry for each goal that is desired, intended or still cleaning up."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from bdi.core.deliberation.ranking import Ranking
from lang.values import Row, show_term
from plans.clock import Timer
from plans.compiling.code import PlanCode
from plans.running.life_cycle import PlanState
from plans.running.tasks import Intention, Task, Waiting

if TYPE_CHECKING:
    from bdi.core.deliberation.kind import GoalKind

Key = tuple[str, Row]  # a goal, a plan or a resource, with its arguments


class Option(NamedTuple):
    """A licensed plan. Options sort best first."""

    unproposed: bool
    loss: float  # its worth, negated
    rule: int
    plan: Key
    resources: tuple[Key, ...]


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
        "ranking",
        "retries",
        "stuck",
        "unmet",
    )  # fmt: skip

    def __init__(self, kind: GoalKind, args: Row) -> None:
        self.kind = kind
        self.args = args
        self.own = False  # a desire rule holds for it
        self.desired = False  # that, or a plan waits for it; as last deliberated
        self.askers: list[SubgoalWait] = []
        self.orphaned = False  # the last plan that wanted it has gone
        self.own_priority = self.priority = 0.0
        self.order = kind.order
        self.adopted = 0  # while it is intended, its place in the order of adoption
        self.plan: PlanInstance | None = None
        self.leaving: PlanInstance | None = None  # aborted, with handlers still running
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
        self.ranking: Ranking | None = None  # its kind's cache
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
            for wait in pending.pop().askers:
                if wait.instance.goal not in found:
                    found.add(wait.instance.goal)
                    pending.append(wait.instance.goal)
        return found

    def descendants(self) -> set[Goal]:
        found: set[Goal] = set()
        pending = [self]
        while pending:
            for goal in pending.pop().subgoals() - found:
                found.add(goal)
                pending.append(goal)
        return found

    def subgoals(self) -> set[Goal]:
        return {
            wait.goal for plan in (self.plan, self.leaving) if plan for wait in plan.subgoal_waits
        }

    def shares_with(self, other: Goal) -> bool:
        """A subgoal has the use of its asker's resources."""
        if other is self:
            return True
        return bool(self.askers or other.askers) and (
            other in self.ancestors() or self in other.ancestors()
        )

    @property
    def ranked(self) -> Ranking | None:
        """The ranking, if `options` came from it."""
        ranking = self.ranking
        return ranking if ranking is not None and ranking.options is self.options else None

    def options_ahead(self) -> list[Option]:
        """`options`, less perhaps some that are set aside."""
        ranking = self.ranked if self.aside else None
        return self.options if ranking is None else ranking.ahead(self.aside)

    def set_aside(self, option: Key) -> None:
        if isinstance(self.aside, set):
            self.aside.add(option)
        else:
            self.aside = {option}

    def start_afresh(self) -> None:
        if self.aside and self.ranking is not None:
            self.ranking.start_afresh()
        for timer in (self.retries or {}).values():
            timer.cancel()
        self.aside = self.unmet = ()
        self.failures = self.retries = None
        self.stuck = False


class PlanInstance(Intention):
    """A plan serving a goal."""

    __slots__ = ("current", "goal", "id", "lenders", "resources", "rule", "stamp", "subgoal_waits")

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
        self.subgoal_waits: list[SubgoalWait] = []
        self.lenders: tuple[
            PlanInstance, ...
        ] = ()  # may write their outputs, even while cleaning up

    @property
    def key(self) -> Key:
        return self.plan.name, self.args

    @property
    def running(self) -> bool:
        return self.state is PlanState.RUNNING or self.state is PlanState.RESUMING

    @property
    def parts(self) -> tuple[int, str, Row, str, Row]:
        """The first parts of every record about it."""
        return self.id, self.plan.name, self.args, self.goal.kind.name, self.goal.args


class SubgoalWait(Waiting):
    """A task's wait for a subgoal."""

    __slots__ = ("_withdraw", "goal", "instance", "task")

    def __init__(self, task: Task, goal: Goal, withdraw: Callable[[SubgoalWait], None]) -> None:
        assert isinstance(task.intention, PlanInstance)
        self.task = task
        self.goal = goal
        self.instance = task.intention
        self._withdraw = withdraw
        goal.askers.append(self)
        self.instance.subgoal_waits.append(self)

    @property
    def active(self) -> bool:
        return self.task.protected or self.instance.state is PlanState.RUNNING

    def detach(self) -> None:
        self.goal.askers.remove(self)
        self.instance.subgoal_waits.remove(self)
        self.task.blocked = None

    def cancel(self, task: Task) -> None:
        self._withdraw(self)

    def snapshot(self) -> Row:
        return "achieve", self.goal.kind.name, self.goal.args
