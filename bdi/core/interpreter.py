"""One agent: its parts wired together, and its cycle."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from bdi.core.attempts import Attempts
from bdi.core.beliefs import Beliefs
from bdi.core.budget import Budget
from bdi.core.calls import Calls, CallWait
from bdi.core.choices import Choices
from bdi.core.compiled import CompiledAgent
from bdi.core.conclusions import BREACH, NEVER, part
from bdi.core.consequences import Consequences
from bdi.core.deliberation.deliberator import Deliberator
from bdi.core.deliberation.goals import Goals
from bdi.core.deliberation.introspection import Introspection
from bdi.core.deliberation.resources import Resources
from bdi.core.deliberation.sharing import SharedResources
from bdi.core.deliberation.table import instance_of
from bdi.core.drives import Drives
from bdi.core.gates import Gates
from bdi.core.image import OutputImage
from bdi.core.learning import Learning
from bdi.core.limits import edition
from bdi.core.outputs import Output, Outputs
from bdi.core.recorder import Recorder
from bdi.core.shared import Shared, WakingList
from bdi.core.signals.windows import Windows, has_windows
from bdi.protocol.records import (
    BreachRecord,
    DropRecord,
    ErrorRecord,
    InterruptRecord,
    LogRecord,
    NeverRecord,
    TellRecord,
)
from experts.rules.engine import Engine, LimitPassed
from experts.rules.relation import Relation
from lang.ir.agents import Action
from lang.ir.outputs import fixed_keys, sent_relation
from lang.library.numbers import DRAW_BITS
from lang.values import Fault, Row, Value, micros, show, show_term
from plans.running import snapshot as plans
from plans.running.guards import AwaitIndex
from plans.running.ports import Channel, Queue
from plans.running.scheduler import Scheduler
from plans.running.tasks import Intention, Task, Waiting

if TYPE_CHECKING:  # these are slow to load, so only a run that needs one does
    from bdi.core.consulting.consultations import Consultations
    from bdi.core.refusals import OnUnmet, Refusals


class Interpreter:
    # With over 30 attributes in a dict, CPython would look each one up more slowly.
    __slots__ = (
        "_breaches", "_broken", "_choices", "_learns", "_met", "_meter", "_ports", "_progress",
        "_refusals", "_refutable", "_seed", "_tells", "_unsettled", "agent", "attempts", "beliefs",
        "breached", "budget", "calls", "compiled", "consultations", "deliberator", "draws",
        "drives", "engine", "goals", "introspection", "label", "learning", "on_unmet", "outputs",
        "recorder", "scheduler", "wake", "windows",
    )  # fmt: skip

    def __init__(self, compiled: CompiledAgent, shared: Shared, place: int) -> None:
        self.compiled = compiled
        self.agent = agent = compiled.agent
        self.label = agent.name if shared.unit.system else ""
        self.recorder = recorder = Recorder(shared.progress, shared.records, self.label)
        self.budget = Budget(agent.budget)
        self.draws = 0  # by `random`
        self._progress, self._tells, self._seed = shared.progress, shared.tells, shared.seed
        self.wake = wake = partial(shared.awake.add, place)
        clock, limits, settle = shared.progress.clock, shared.limits, self.settle
        first_edition = edition(limits) < 2

        changes: list[Relation] | None = WakingList(wake) if shared.many_members else None
        self.engine = engine = Engine(
            compiled.rules, clock, limits.derivations, changes, first_edition
        )
        self._meter = engine.plan_meter(self._limit_passed)
        self._meter.on_text = engine.meter.on_text = shared.meter.text
        self._meter.on_rounds = shared.meter.rounds
        self._unsettled = engine.changed
        self._broken = engine.relations[NEVER].rows
        self._breaches = engine.relations[BREACH].rows if agent.assumptions else {}
        self.breached: frozenset[Row] = frozenset()  # as at the end of the last cycle
        self._learns = bool(agent.rewards or agent.assumptions)
        self._met: dict[int, None] = {}  # the awaits at which some task can go on
        for need in (*compiled.plans.module.needs, *compiled.gate_module.needs):
            if need[0] in ("rows", "index"):
                engine.link_query(*need)  # beliefs keep sources only where they are read
        self.beliefs = shared.tells.receivers[agent.name] = Beliefs(
            compiled, engine, recorder, settle
        )
        self._refutable = self.beliefs.refutable
        stores = self.beliefs.stores
        self.windows = Windows(agent, stores, engine, recorder) if has_windows(agent) else None
        self.learning = Learning(agent, engine, recorder, shared.seed)

        ready: list[Task] | None = WakingList(wake) if shared.many_members else None
        self.scheduler: Scheduler = Scheduler(
            compiled.plans, self, clock, self.label, micros(agent.grace), ready
        )
        requests = shared.requests
        resources = Resources() if requests is None else SharedResources(requests, place)
        order = compiled.write_order if compiled.interlocks else None
        self.outputs = outputs = Outputs(resources, engine.relations, order)
        self.goals: Goals = Goals(
            agent, engine, settle, self.learning, self.scheduler, recorder, outputs, resources, wake
        )
        if requests is not None:
            requests.members.append((self.label, self.goals))
        self._refusals: Refusals | None = None
        self.on_unmet: list[OnUnmet] = []
        self.calls = self._open_calls(shared, first_edition)
        self.attempts = Attempts(self.calls, shared.outcomes)
        self._choices = Choices(shared.chooser, self.goals, recorder) if shared.chooser else None
        self._ports = self._open_ports(shared.image)
        if self._choices is not None:
            self._offer_choices(self._choices)
        self.scheduler.link()
        driven = compiled.driven
        self.drives = Drives(driven, outputs, engine, recorder, settle) if driven else None
        self.introspection = Introspection(self.goals, engine.relations)
        self.deliberator = Deliberator(
            self.goals, self.introspection, engine, settle, recorder, self.windows is not None
        )
        self.consultations: Consultations | None = self._consult(shared) if agent.prompts else None

    def _open_calls(self, shared: Shared, first_edition: bool) -> Calls:
        compiled, recorder = self.compiled, self.recorder
        functions = compiled.gate_module.link(self.engine.link_query)
        tests = {key: functions[name] for key, name in compiled.gates.items()}
        givers = {key: functions[name] for key, name in compiled.givers.items()}
        explain = None if first_edition else self._lacking
        gates = Gates(self.agent.actions, tests, self.settle, recorder, explain)
        consequences = Consequences(self.beliefs, givers, self.settle)
        return Calls(gates, consequences, self.budget, recorder, shared.calls, shared.cancelled)

    def _open_ports(self, image: OutputImage) -> dict[str, object]:
        scheduler, resources, clock = self.scheduler, self.goals.resources, self._progress.clock
        driven: defaultdict[str, list[Row]] = defaultdict(list)
        for drive in self.agent.drives:
            driven[drive.output].append(fixed_keys(drive.keys))
        for name, port in self.agent.ports.items():
            if port.kind == "output":
                read = sent_relation(name)
                sent = self.engine.relations[read] if read in self.agent.relations else None
                parts = resources, scheduler.plan_of, self.recorder, image
                self.outputs[name] = Output(port, *parts, sent, driven[name])
            elif port.kind == "channel":
                scheduler.inlets[name] = Channel(port, scheduler.pool)
            else:
                scheduler.inlets[name] = Queue(
                    port, scheduler.pool, clock, self.label, self._dropped
                )
        return {**scheduler.inlets, **self.outputs}

    def _offer_choices(self, choices: Choices) -> None:
        for store in self.beliefs.stores.values():
            choices.watch(store)
        for inlet in self.scheduler.inlets.values():
            if isinstance(inlet, Queue):
                inlet.on_empty = choices.next_message

    def _consult(self, shared: Shared) -> Consultations:
        from bdi.core.consulting.consultations import Consultations
        from bdi.core.consulting.model_wait import AskContext

        parts = self.recorder, shared.asks, self.calls, self.beliefs, shared.messages
        context = AskContext(*parts, self.rows, self.goals.propose, self.scheduler.resume)
        return Consultations(self.compiled, context, self.budget, edition(shared.limits))

    def _lacking(self, action: Action, args: Row) -> tuple[str, ...]:
        from bdi.core.refusals import Refusals

        tests = self.compiled.requirements
        self._refusals = self._refusals or Refusals(self.beliefs, self.engine, tests, self.on_unmet)
        return self._refusals.explain(action, args)

    def _dropped(self, input: str, value: Value) -> None:
        self.recorder.record(DropRecord, input, value)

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
        if (goals.changed or goals.unmet or not deliberator.on_change) and deliberator.reconsider():
            deliberator.deliberate()
            deliberator.choose()
            commanded = deliberator.act()
        if self._unsettled or self._met:
            self.sense()
        if self._broken or self._learns:
            self.learn()
        return True if scheduler.ready else commanded

    @property
    def at_rest(self) -> bool:
        """Whether a cycle would do nothing, now or at any later time."""
        goals = self.goals
        stirring = self._unsettled or self._met or self.scheduler.ready or self._broken
        return self.deliberator.on_change and not (stirring or goals.changed or goals.unmet)

    def sense(self) -> None:
        """Draws the conclusions of what has changed, and wakes the plans that await them."""
        self.settle()
        if not self._met:
            return
        for watch in tuple(self._met):
            await_index = self.scheduler.await_indexes[watch]
            if not await_index.met.rows:
                del self._met[watch]
            for key in await_index.met.rows:
                for guard in await_index.guards[key]:
                    self.scheduler.wake(guard.task)

    def learn(self) -> None:
        if not self._progress.deliberates:
            return
        for plan in self.learning.reward():
            self.goals.touch_users_of(plan)
        if self._breaches.keys() != self.breached:
            for _, because in sorted(self._breaches.keys() - self.breached):
                self.recorder.record(BreachRecord, because)
            self.breached = frozenset(self._breaches)
        for _, because in sorted(self._broken):
            self.recorder.record(NeverRecord, because)
            self._progress.halt(f"a never rule was broken: {because}")

    def set_credit(self, plan: str, average: float, count: int) -> None:
        self.learning.credit[plan] = (average, count)
        self.goals.touch_users_of(plan)

    def settle(self) -> None:
        engine = self.engine
        if self.windows is not None:
            self.windows.update()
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
        self._progress.halt(f"limit passed: {reason}")

    def rederive(self) -> None:
        """Draws all conclusions again after a restore, which has no news to report."""
        if self._progress.started and self._progress.ending is None:
            self.engine.rederive()
        else:  # a rule may be past its limit
            with suppress(LimitPassed):
                self.engine.settle()
        self.engine.faults.clear()

    def _report_faults(self) -> None:
        """An error in a rule is journaled; one in an `await` is its plan's to meet."""
        places = (watch.place for watch in self.compiled.plans.watches)
        awaits = dict(zip(places, self.scheduler.await_indexes, strict=True))
        for place, because in sorted(self.engine.faults):
            if place in awaits:
                self._doubt(awaits[place])
            else:
                self.recorder.record(ErrorRecord, place, because)
        self.engine.faults.clear()

    def _doubt(self, await_index: AwaitIndex) -> None:
        for guards in await_index.guards.values():
            for guard in guards:
                guard.trusts_rules = False
                self.scheduler.wake(guard.task)

    def rows(self, relation: str) -> Collection[Row]:
        self.settle()
        return self.engine.relations[relation].rows

    # Episodes

    def begin(self) -> None:
        self.beliefs.believe_facts()
        self.outputs.show_sent()
        self.deliberator.attend(self.agent.initial_focus)
        self.settle()
        self.goals.changed = self.goals.urgent = True
        self.wake()

    def cut_short(self) -> None:
        """Gives up on the handlers that are still running, and makes every output safe."""
        for instance in self.goals.instances.values():
            self.handler_failed(f"a handler of {show_term(*instance.key)}", "it was cut short")
            for task in plans.tasks_of(instance):
                if task.blocked is not None:
                    task.blocked.cancel(task)
        self.outputs.make_all_safe(
            "the run ended" if self._progress.ending else "the run was reset"
        )
        if any(output.is_read for output in self.outputs.values()):
            self.settle()  # no cycle follows

    def forget(self) -> None:
        self.wake()
        self.engine.clear()
        self.beliefs.clear()
        if self.windows is not None:
            self.windows.clear()
        self.attempts.clear()
        self.goals.clear()
        self.introspection.clear()
        self.learning.given = self.breached = frozenset()
        self.deliberator.inputs = 0
        plans.clear(self.scheduler)
        if self.consultations is not None:
            self.consultations.reset()

    # What plans ask of the world

    def do(self, task: Task, action: str, args: Row) -> None:
        wait = CallWait(task, self.scheduler.resume)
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
        self.consultations.ask(task, prompt, args)

    def achieve(self, task: Task, goal: str, args: Row) -> None:
        self.goals.achieve(task, goal, args)

    def tell(self, receiver: str | None, belief: str, row: Row, retract: bool) -> None:
        """With no receiver, it goes to every other member that has the belief."""
        tells, sender, what = self._tells, self.agent.name, (belief, row, retract)
        for to in tells.all_receivers(sender, *what) if receiver is None else [receiver]:
            self.recorder.record(TellRecord, to, belief, tells.post(sender, to, *what), retract)

    def note(self, plan: str, message: str) -> None:
        self.recorder.record(LogRecord, plan, message)

    def draw(self) -> int:
        """Fixed by the seed, the member and a count, so a snapshot needs only the count."""
        self.draws += 1
        key = show((self._seed, self.agent.name, self.draws)).encode()
        return int.from_bytes(blake2b(key, digest_size=8).digest(), "big") >> (64 - DRAW_BITS)

    # The scheduler's `PlanOwner`

    def link(self, kind: str, *what: Any) -> Any:
        match kind:
            case "world":
                return getattr(self, what[0])
            case "belief" if self._choices is not None and what[1].startswith("forget"):
                store = self.beliefs.stores[what[0]]
                return self._choices.forgetting(store, getattr(store, what[1]))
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
        self.goals.finished(instance_of(intention), failure)

    def obeyed(self, intention: Intention) -> None:
        self.goals.obeyed(instance_of(intention))

    def interrupted(self, intention: Intention, event: str) -> None:
        self.recorder.record(InterruptRecord, *instance_of(intention).parts, event)

    def handler_failed(self, place: str, reason: str) -> None:
        self.recorder.record(ErrorRecord, place, reason)

    def exceeded(self, reason: str) -> None:
        self._progress.halt(reason)

    def restore_wait(self, task: Task, data: Value) -> Waiting:
        if data[0] == "achieve":
            return self.goals.subgoal_wait(task, self.goals.kinds[data[1]].goals[data[2]])
        if data[0] == "ask":
            assert self.consultations is not None
            return self.consultations.restore_consultation(task, data[1])
        if data[0] == "converse":
            assert self.consultations is not None
            return self.consultations.conversations.restore_conversation(task, data[1])
        wait = CallWait(task, self.scheduler.resume)
        wait.call = self.calls.restore(data[1], wait)
        return wait
