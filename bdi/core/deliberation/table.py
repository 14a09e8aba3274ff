"""The goal table: one entry for each goal that is desired, intended or still cleaning up."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Final

from bdi.core.conclusions import part
from bdi.core.deliberation.life_cycle import TRANSITIONS, GoalEvent, GoalState
from bdi.core.deliberation.options import Key, Option, Ranking
from bdi.core.learning import Learning
from experts.rules.engine import Engine
from experts.rules.relation import Relation
from lang.ir import agents
from lang.values import Row, Value, show_term
from plans.clock import Timer
from plans.compiling.code import RETIRED, PlanCode
from plans.running.life_cycle import PlanState
from plans.running.tasks import Intention, Task, Waiting

_MANY: Final = 8  # more options than this are kept in order as they change, not sorted each time


class GoalRows:
    """The rows of a relation that begin with a goal's arguments."""

    def __init__(self, relation: Relation, arity: int) -> None:
        self._rows, self._arity = relation.rows, arity
        self._index = relation.index(tuple(range(arity))) if arity else {}

    def of(self, args: Row) -> Collection[Row]:
        if not (self._arity and self._rows):
            return self._rows
        found: Collection[Row] = self._index.get(args[0] if self._arity == 1 else args, ())
        return found

    def reason(self, args: Row) -> str | None:
        """The `because` of the first rule that holds."""
        return min(rows)[-1] if self._rows and (rows := self.of(args)) else None


class GoalKind:
    """The goals of one name, and what the rule engine concludes about them."""

    def __init__(
        self, declared: agents.GoalSchema, order: int, engine: Engine, learning: Learning
    ) -> None:
        self.declared = declared
        self.name, self.commitment = declared.name, declared.commitment
        self.order = declared.desires[0].order if declared.desires else order
        self.goals: dict[Row, Goal] = {}
        self._relations, self._learning = engine.relations, learning
        self.arity = len(declared.params)
        self.reorder: Callable[[Goal, list[Option]], list[Option]] | None = None  # for a chooser
        self.watched: list[Relation] = []
        self.known = engine.relations[part(self.name, "known")]
        self.desires = self._rows("desired")
        self.achieved = self._watch("achieved")
        self.impossible = self._rows("impossible")
        self.held = self._rows("suspend")
        first = len(self.watched)
        self._options = [self._rows(f"option {i}") for i in range(len(declared.intends))]
        self._rules = {relation: i for i, relation in enumerate(self.watched[first:])}
        self._intends = declared.intends

    def _watch(self, what: str) -> Relation:
        self.watched.append(self._relations[part(self.name, what)])
        return self.watched[-1]

    def _rows(self, what: str) -> GoalRows:
        return GoalRows(self._watch(what), self.arity)

    def options(self, goal: Goal) -> list[Option]:
        """Best first. The list is not the caller's to change."""
        if goal.ranking is not None and (kept := self._kept(goal)) is not None:
            return kept.options
        found = []
        for rule, rows in enumerate(self._options):
            for row in rows.of(goal.args):
                found.append(self._option(goal, rule, row))
        found.sort()
        if self.reorder is not None:
            return self.reorder(goal, found)
        if len(found) > _MANY:
            goal.ranking = Ranking(self._basis(goal), found, {*goal.aside, *(goal.failures or ())})
        return found

    def review_options(self, goal: Goal) -> None:
        """Options that follow from their rows alone are worked out again only if those change."""
        learning = self._learning
        plain = not (learning.credit or learning.softmax or self.reorder or goal.proposal)
        if not (plain and goal.options_stand):
            goal.options = self.options(goal)
            goal.options_stand = plain and goal.ranking is None

    def follow(self, relation: Relation, row: Row, goal: Goal) -> None:
        """Keeps a goal's options in step with a row that has come or gone."""
        if relation not in self._rules:
            return
        goal.options_stand = False
        if goal.ranking is not None and (kept := self._kept(goal)) is not None:
            option = self._option(goal, self._rules[relation], row)
            if row in relation.added:
                kept.add(option)
            else:
                kept.remove(option)

    def _kept(self, goal: Goal) -> Ranking | None:
        if goal.ranking is not None and goal.ranking.basis != self._basis(goal):
            goal.ranking = None
        return goal.ranking

    def _basis(self, goal: Goal) -> Row:
        """All that an option's place depends on, other than its own row."""
        learning = self._learning
        credit = [learning.credit.get(intend.plan) for intend in self.declared.intends]
        return goal.proposal, goal.draw if learning.softmax else 0, credit

    def _option(self, goal: Goal, rule: int, row: Row) -> Option:
        learning, intend = self._learning, self._intends[rule]
        worth, end = row[self.arity], self.arity + 1 + len(intend.plan_args)
        plan = (intend.plan, row[self.arity + 1 : end])
        if intend.plan in learning.credit:
            worth += learning.credit[intend.plan][0]
        if learning.softmax:
            noise = learning.luck(self.name, goal.args, goal.draw, plan)
            worth += learning.softmax * noise
        uses: dict[Key, None] = {}
        kept: tuple[Key, ...] = ()
        for use in intend.uses:
            start, end = end, end + len(use.args)
            uses[use.name, row[start:end]] = None
            if use.kept:
                kept += ((use.name, row[start:end]),)
        return Option(plan != goal.proposal, -worth, rule, plan, tuple(uses), kept)


class Goal:
    __slots__ = (
        "adopted", "args", "aside", "askers", "claims", "denied", "draw", "failures", "fulfilled",
        "kind", "leaving", "options", "options_stand", "order", "orphaned", "own", "own_priority",
        "plan", "priority", "proposal", "rank", "ranking", "retries", "state", "stuck", "ticket",
        "unmet",
    )  # fmt: skip

    def __init__(self, kind: GoalKind, args: Row) -> None:
        self.kind = kind
        self.args = args
        self.state = GoalState.UNDESIRED
        self.own = False  # a desire rule holds for it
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
        self.options_stand = False  # nothing that they follow from has changed since
        self.ranking: Ranking | None = None  # its kind's cache
        self.rank: Row = ()
        self.ticket = 0  # below 0 while it waits for a shared resource; see `sharing`
        self.claims: tuple[Key, ...] = ()
        self.denied: tuple[Key, ...] = ()

    def __str__(self) -> str:
        return show_term(self.kind.name, self.args)

    def change(self, event: GoalEvent) -> None:
        self.state = TRANSITIONS[self.state][event]

    def lapse(self) -> None:
        if self.state.desired:
            self.change(GoalEvent.LAPSE)

    @property
    def achieved(self) -> bool:
        return self.fulfilled or self.args in self.kind.achieved.rows

    @property
    def impossible(self) -> str | None:
        """Why, if it is."""
        return self.kind.impossible.reason(self.args)

    @property
    def held(self) -> str | None:
        return self.kind.held.reason(self.args)

    @property
    def dormant(self) -> bool:
        """Whether only suspended plans want it."""
        return bool(self.askers) and not self.own and not any(w.active for w in self.askers)

    @property
    def serves_a_handler(self) -> bool:
        return any(w.task.protected for goal in (self, *self.ancestors()) for w in goal.askers)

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
        found = set()
        for plan in (self.plan, self.leaving):
            if plan is not None:
                for wait in plan.subgoal_waits:
                    found.add(wait.goal)
        return found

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
        if self.retries:
            for timer in self.retries.values():
                timer.cancel()
        self.aside = self.unmet = ()
        self.failures = self.retries = None
        self.stuck = False

    # The rest of `GoalView`

    @property
    def name(self) -> str:
        return self.kind.name

    @property
    def declared(self) -> agents.GoalSchema:
        return self.kind.declared

    @property
    def desired(self) -> bool:
        return self.state.desired

    @property
    def intended(self) -> bool:
        return self.state.intended

    @property
    def status(self) -> str:
        if self.plan is not None:
            return "running" if self.plan.running else "suspended"
        if self.achieved:
            return "achieved"
        if self.impossible is not None:
            return "impossible"
        if self.held is not None:
            return "held"
        return "stuck" if self.stuck else "waiting"

    @property
    def inherited_priority(self) -> float:
        if not self.askers:
            return self.own_priority
        return max(goal.own_priority for goal in (self, *self.ancestors()))

    @property
    def asking(self) -> list[PlanInstance]:
        return [wait.instance for wait in self.askers]

    @property
    def licensed(self) -> list[Option]:
        return self.kind.options(self)

    @property
    def retry_times(self) -> dict[Key, int]:
        return {option: timer.due for option, timer in (self.retries or {}).items()}


class PlanInstance(Intention):
    """A plan serving a goal."""

    __slots__ = (
        "current", "goal", "id", "kept", "lenders", "resources", "restores", "rule", "stamp",
        "subgoal_waits",
    )  # fmt: skip

    def __init__(
        self, id: int, goal: Goal, plan: PlanCode, args: Row, rule: int, resources: tuple[Key, ...]
    ):
        super().__init__(plan, args)
        self.id = id
        self.goal = goal
        self.rule = rule
        self.resources = resources
        self.kept: tuple[Key, ...] = ()
        self.restores: dict[Key, Value] | None = None  # what it would send again on resuming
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
    def obeying(self) -> bool:
        return self.supervisor is not None

    @property
    def parts(self) -> tuple[int, str, Row, str, Row]:
        """The first parts of every record about it."""
        return (
            self.id,
            self.plan.name.rstrip(RETIRED),
            self.args,
            self.goal.kind.name,
            self.goal.args,
        )


def instance_of(intention: Intention) -> PlanInstance:
    assert isinstance(intention, PlanInstance)
    return intention


class SubgoalWait(Waiting):
    """A task's wait for a subgoal."""

    __slots__ = ("_withdraw", "goal", "instance", "task")

    def __init__(self, task: Task, goal: Goal, withdraw: Callable[[SubgoalWait], None]) -> None:
        self.task = task
        self.goal = goal
        self.instance = instance_of(task.intention)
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
