"""One agent: its parts wired together, and its cycle."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from bdi.core.active_members import WakingList
from bdi.core.beliefs import Beliefs
from bdi.core.budget import Budget
from bdi.core.calls import Calls
from bdi.core.compiled import CompiledAgent
from bdi.core.conclusions import NEVER, part
from bdi.core.deliberation.deliberator import Deliberator
from bdi.core.deliberation.goals import Goals
from bdi.core.deliberation.introspection import Introspection
from bdi.core.deliberation.table import PlanInstance
from bdi.core.edition import edition
from bdi.core.learning import Learning
from bdi.core.outputs import Output, Outputs
from bdi.core.waits import AskWait, CallWait
from bdi.protocol.record import Maker, Parts
from bdi.protocol.records import DropRecord, ErrorRecord, InterruptRecord, LogRecord, NeverRecord
from experts.rules.engine import Engine, LimitPassed
from experts.rules.relation import Relation
from lang.library.numbers import DRAW_BITS
from lang.values import Fault, Row, Value, micros, show
from plans.running.guards import AwaitIndex
from plans.running.ports import Channel, Queue
from plans.running.scheduler import Scheduler
from plans.running.tasks import STOPPED, Intention, Task, Waiting

if TYPE_CHECKING:
    from bdi.core.consulting import Consultations
    from bdi.core.run import Run


class Interpreter:
    def __init__(self, run: Run, compiled: CompiledAgent, place: int) -> None:
        self.run = run
        self.wake = partial(run.awake.add, place)
        self.compiled = compiled
        self.agent = agent = compiled.agent
        self.label = agent.name if run.compiled.unit.system else ""
        self.log = run.records.append
        self.changes = 0  # counts changes of belief, and messages
        self.draws = 0  # by `random`
        self.budget = Budget(agent.budget)

        changes: list[Relation] | None = WakingList(self.wake) if run.many_members else None
        self.engine = Engine(
            compiled.rules, run.clock, run.limits.derivations, changes, edition(run.limits) < 2
        )
        self._meter = self.engine.plan_meter(self._limit_passed)
        self._meter.on_text = self.engine.meter.on_text = run.meter.text
        self._meter.on_rounds = run.meter.rounds
        self._unsettled = self.engine.changed
        self._broken = self.engine.relations[NEVER].rows
        self._met: dict[int, None] = {}  # the awaits at which some task can go on
        for need in (*compiled.plans.module.needs, *compiled.gate_module.needs):
            if need[0] in ("rows", "index"):
                self.engine.link_query(*need)  # beliefs keep sources only where they are read
        self.beliefs = Beliefs(self)
        self._refutable = self.beliefs.refutable
        self.learning = Learning(self)
        self.credit = self.learning.credit
        self.goals: Goals = Goals(self)
        self.deliberator = Deliberator(self)
        self.calls = Calls(self)
        ready: list[Task] | None = WakingList(self.wake) if run.many_members else None
        self.scheduler = Scheduler(
            compiled.plans, self, run.clock, self.label, micros(agent.grace), ready
        )
        self.outputs = Outputs()
        self._open_ports()
        self.scheduler.link()
        self.introspection = Introspection(self.goals, self.engine.relations)
        self.consultations: Consultations | None = None
        if agent.prompts:
            from bdi.core import consulting

            self.consultations = consulting.Consultations(self)

    def _open_ports(self) -> None:
        inlets, wake = self.scheduler.inlets, self.scheduler.wake
        for name, port in self.agent.ports.items():
            if port.kind == "output":
                self.outputs[name] = Output(self, port)
            elif port.kind == "channel":
                inlets[name] = Channel(port, wake)
            else:
                inlets[name] = Queue(port, wake, self.run.clock, self.label, self._dropped)
        self._ports = {**inlets, **self.outputs}

    def _dropped(self, input: str, value: Value) -> None:
        self.record(DropRecord, input, value)

    def cycle(self) -> bool:
        """One cycle, whose input has been applied. Returns whether another must follow."""
        scheduler, goals, deliberator = self.scheduler, self.goals, self.deliberator
        commanded = False
        if self._unsettled or self._met:
            self.sense()
        if scheduler.ready:
            scheduler.react()
            if self._unsettled:
                self.settle()
        quiet = deliberator.on_change and not (goals.changed or goals.unmet)
        if not quiet and deliberator.reconsider():
            deliberator.deliberate()
            deliberator.choose()
            commanded = deliberator.act()
        if self._unsettled or self._met:
            self.sense()
        if self._broken or self.agent.rewards:
            self.learn()
        return commanded or bool(scheduler.ready)

    @property
    def at_rest(self) -> bool:
        """Whether a cycle would do nothing, now or at any later time."""
        goals = self.goals
        stirring = self._unsettled or self._met or self.scheduler.ready or self._broken
        return self.deliberator.on_change and not (stirring or goals.changed or goals.unmet)

    def sense(self) -> None:
        """Draws the conclusions of what has changed, and wakes the plans that await them."""
        self.settle()
        for watch in tuple(self._met):
            await_index = self.scheduler.await_indexes[watch]
            if not await_index.met.rows:
                del self._met[watch]
            for key in await_index.met.rows:
                for guard in await_index.guards[key]:
                    self.scheduler.wake(guard.task)

    def learn(self) -> None:
        if not self.run.deliberates:
            return
        self.learning.reward()
        for _, because in sorted(self._broken):
            self.record(NeverRecord, because)
            self.run.halt(f"a never rule was broken: {because}")

    def settle(self) -> None:
        engine = self.engine
        while True:
            try:
                engine.settle()
            except LimitPassed as overrun:
                self._limit_passed(str(overrun))
            if engine.faults:
                self._report_faults()
            if not self._refutable:
                return
            for store in self._refutable:
                store.review()
            if not self._unsettled:
                return

    def _limit_passed(self, reason: str) -> None:
        self.run.halt(f"limit passed: {reason}")

    def rederive(self) -> None:
        """Draws all conclusions again after a restore, which has no news to report."""
        if self.run.started and self.run.ending is None:
            self.engine.rederive()
        else:  # a rule may be past its limit
            with suppress(LimitPassed):
                self.engine.settle()
        self.engine.faults.clear()

    @cached_property
    def _awaits(self) -> dict[str, AwaitIndex]:
        places = (watch.place for watch in self.compiled.plans.watches)
        return dict(zip(places, self.scheduler.await_indexes, strict=True))

    def _report_faults(self) -> None:
        """An error in a rule is journaled; one in an `await` is its plan's to meet."""
        awaits = self._awaits
        for place, because in sorted(self.engine.faults):
            if place in awaits:
                self._doubt(awaits[place])
            else:
                self.record(ErrorRecord, place, because)
        self.engine.faults.clear()

    def _doubt(self, await_index: AwaitIndex) -> None:
        for guards in await_index.guards.values():
            for guard in guards:
                guard.trusts_rules = False
                self.scheduler.wake(guard.task)

    def record(self, kind: Maker[Parts], *parts: Parts.args, **named: Parts.kwargs) -> None:
        self.log(kind(self.run.clock.now, self.run.cycle, self.label, *parts, **named))

    def qualified(self, name: str) -> str:
        return f"{self.label}.{name}" if self.label else name

    def rows(self, relation: str) -> Collection[Row]:
        self.settle()
        return self.engine.relations[relation].rows

    # What plans ask of the world

    def do(self, task: Task, action: str, args: Row) -> None:
        wait = CallWait(self.scheduler, task)
        try:
            wait.call = self.calls.make(
                action, args, "plan:" + self.scheduler.plan_of(task).name, wait
            )
        except Fault as fault:
            wait.settle(None, str(fault))
        else:
            task.blocked = wait

    def ask(self, task: Task, prompt: str, args: Row) -> None:
        assert self.consultations is not None
        task.blocked = STOPPED
        consultation = self.consultations.ask(task, prompt, args)
        if task.blocked is STOPPED:  # else it had its verdict at once
            task.blocked = AskWait(consultation)

    def achieve(self, task: Task, goal: str, args: Row) -> None:
        self.goals.achieve(task, goal, args)

    def tell(self, receiver: str | None, belief: str, row: Row, retract: bool) -> None:
        if receiver is None:
            self.run.tells.post_to_all(self, belief, row, retract)
        else:
            self.run.tells.post(self, receiver, belief, row, retract)

    def note(self, plan: str, message: str) -> None:
        self.record(LogRecord, plan, message)

    def draw(self) -> int:
        """Fixed by the seed, the member and a count, so a snapshot needs only the count."""
        self.draws += 1
        key = show((self.run.seed, self.agent.name, self.draws)).encode()
        return int.from_bytes(blake2b(key, digest_size=8).digest(), "big") >> (64 - DRAW_BITS)

    # The scheduler's `World`

    def link(self, kind: str, *what: Any) -> Any:
        match kind:
            case "world":
                return getattr(self, what[0])
            case "belief":
                return getattr(self.beliefs.stores[what[0]], what[1])
            case "source":
                return self.beliefs.source(what[0])
            case "port":
                return self._ports[what[0]]
            case "ports":
                return self._ports
            case "unsettled":
                return self._unsettled
            case "settle":
                return self.settle
            case "meter":
                return self._meter
        return self.engine.link_query(kind, *what)

    def watched(self, watch: int) -> tuple[Relation, Relation]:
        self.engine.watch(part(watch, "met"), lambda _: self._met.setdefault(watch))
        relations = self.engine.relations
        return relations[part(watch, "awaited")], relations[part(watch, "met")]

    def finished(self, intention: Intention, failure: str | None) -> None:
        self.goals.finished(_instance(intention), failure)

    def obeyed(self, intention: Intention) -> None:
        self.goals.obeyed(_instance(intention))

    def interrupted(self, intention: Intention, event: str) -> None:
        self.record(InterruptRecord, *_instance(intention).parts, event)

    def handler_failed(self, place: str, reason: str) -> None:
        self.record(ErrorRecord, place, reason)

    def exceeded(self, reason: str) -> None:
        self.run.halt(reason)

    def restore_wait(self, task: Task, data: Value) -> Waiting:
        if data[0] == "achieve":
            return self.goals.subgoal_wait(task, self.goals.kinds[data[1]].goals[data[2]])
        if data[0] == "ask":
            assert self.consultations is not None
            return AskWait(self.consultations.restore_consultation(task, data[1]))
        wait = CallWait(self.scheduler, task)
        wait.call = self.calls.restore(data[1], wait)
        return wait


def _instance(intention: Intention) -> PlanInstance:
    assert isinstance(intention, PlanInstance)
    return intention
