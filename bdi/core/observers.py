"""How a tool follows a run within its steps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Set
from functools import partial

from bdi.core.deliberation.options import Key
from bdi.core.deliberation.table import instance_of
from bdi.core.interpreter import Interpreter
from bdi.core.stepper import Stepper
from bdi.protocol.record import Record
from lang.ir.logic import Cond, Span
from lang.values import Row, Value
from plans.running.guards import Condition
from plans.running.ports import Channel
from plans.running.scheduler import Scheduler
from plans.running.tasks import Task


class Observer:
    """Override the hooks that you need, and give it to `Run.add_observer`.

    A run pays only for the hooks that are overridden. Each is called in the middle of a step, on
    the thread that took it, and observers are called in the order in which they were added.

    A hook may read the run's views. It must not step, snapshot or restore the run, nor keep a
    collection that it is given. If it raises, the step is cut short, and the run is of no more
    use. `agent` is a member's label, as in a record.
    """

    def cycle_ended(self) -> None:
        """Every member has had its cycle. `Run.records` has the step's records so far.

        A snapshot may be taken here to compare with another, but cannot be restored.
        """

    def record_made(self, record: Record) -> None:
        """The grounds of the record still stand, and may be gone once this returns."""

    def relation_changed(self, agent: str, name: str, added: Set[Row], removed: Set[Row]) -> None:
        """The net change in a belief or a derived relation, given while conclusions are drawn.

        Other relations may not have caught up yet. The rows that a reset forgets are not given.
        """

    def belief_refreshed(self, agent: str, name: str, row: Row) -> None:
        """A row that was there has been written again: it has a new provenance, and no record."""

    def conclusions_drawn(self, agent: str) -> None:
        """Every derived relation has caught up."""

    def goals_reviewed(self, agent: str, goals: Collection[Key]) -> None:
        """A deliberation is looking at these goals. Only they may change by it."""

    def plans_reacting(self, agent: str, ids: Collection[int]) -> None:
        """Tasks of these plans are about to take their turns."""

    def await_ended(self, agent: str, cond: Cond, values: dict[str, Value], span: Span) -> None:
        """The task whose turn it is goes on, since `cond` holds for the values that it brought."""

    def channel_used(self, agent: str, channel: str, task: int) -> None:
        """The task with that number is taking a value from a channel."""

    def requirement_failed(self, agent: str, action: str, span: Span, reason: str) -> None:
        """A call is being refused. Each `requires` that it fails is told, before the record."""

    def program_changed(self) -> None:
        """An upgrade has replaced the run's members. `Run.records` ends with its own records."""

    def plan_entered(self, agent: str, plan: str, handler: str | None) -> None:
        """A task has come to a new place in a plan, or to the start of one of its handlers.

        Each place is told once in a run, so add the observer before the first step.
        """


_HOOKS = [name for name in vars(Observer) if not name.startswith(("_", "program_"))]


class Observers:
    """Connects a hook to the parts of the core when the first observer overrides it."""

    def __init__(self) -> None:
        self._added: list[tuple[Observer, str | None]] = []

    def attach(self, stepper: Stepper) -> None:
        """Those that followed an earlier program hear nothing more until `reconnect`."""
        self._stepper = stepper
        self._by_hook: dict[tuple[str, str | None], tuple[Observer, ...]] = {}

    def reconnect(self) -> None:
        added, self._added = self._added, []
        for observer, agent in added:
            self.add(observer, agent)
        for observer, _ in added:  # which may add and remove others
            observer.program_changed()

    def add(self, observer: Observer, agent: str | None) -> None:
        self._added.append((observer, agent))
        members = {m.label: m for m in self._stepper.members.all if agent in (None, m.label)}
        for hook in _HOOKS:
            if getattr(type(observer), hook) is getattr(Observer, hook):
                continue
            labels: list[str | None] = [None] if hook == "cycle_ended" else [*members]
            if hook == "record_made" and agent is None:
                labels.append(None)
            for label in labels:
                if (hook, label) not in self._by_hook:
                    tell = partial(self._tell, hook, label)
                    if label is not None:
                        _connect(members[label], hook, tell)
                    elif hook == "cycle_ended":
                        self._stepper.after_cycle.append(tell)
                    else:
                        self._stepper.shared.recorder.listen(tell)
                self._by_hook[hook, label] = (*self._by_hook.get((hook, label), ()), observer)

    def remove(self, observer: Observer) -> None:
        self._added = [each for each in self._added if each[0] is not observer]
        for key, observers in self._by_hook.items():
            self._by_hook[key] = tuple(each for each in observers if each is not observer)

    def _tell(self, hook: str, label: str | None, *what: object) -> None:
        for observer in self._by_hook[hook, label]:
            getattr(observer, hook)(*what)


def _tell_taker(tell: Callable[[int], None], task: Task) -> None:
    tell(task.order)


def _tell_await(tell: Callable[..., None], scheduler: Scheduler, guard: Condition) -> None:
    watch = scheduler.code.watches[guard.opening.watch]
    values = {var.name: value for var, value in zip(watch.key, guard.operand, strict=True)}
    tell(watch.cond, values, scheduler.labels[guard.opening.landing].span)


def _connect(member: Interpreter, hook: str, tell: Callable[..., None]) -> None:
    agent, scheduler = member.label, member.scheduler
    match hook:
        case "record_made":
            member.recorder.listen(tell)
        case "relation_changed":
            for name in member.agent.relations:
                member.engine.observe_changes(name, partial(tell, agent))
        case "belief_refreshed":
            for name, store in member.beliefs.stores.items():
                store.on_refresh.append(partial(tell, agent, name))
        case "conclusions_drawn":
            member.engine.observe_settling(partial(tell, agent))
        case "goals_reviewed":
            member.deliberator.on_review.append(
                lambda dirty: tell(agent, [(kind.name, args) for kind, args in dirty])
            )
        case "plans_reacting":
            scheduler.before_react.append(
                lambda tasks: tell(agent, [instance_of(task.intention).id for task in tasks])
            )
        case "await_ended":
            scheduler.on_condition.append(partial(_tell_await, partial(tell, agent), scheduler))
        case "channel_used":
            for name, inlet in scheduler.inlets.items():
                if isinstance(inlet, Channel):
                    inlet.on_take = partial(_tell_taker, partial(tell, agent, name))
        case "requirement_failed":
            member.on_unmet.append(partial(tell, agent))
        case "plan_entered":
            for position, label in enumerate(scheduler.labels):
                begun = (kind for kind, entry in label.plan.handlers.items() if entry == position)
                entered = partial(tell, agent, label.plan.name, next(begun, None))
                scheduler.on_first_visit(position, entered)
