"""An agent inside a SimPy simulation, on the simulation's clock."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping
from inspect import isgenerator
from typing import TYPE_CHECKING, Any

from bdi.connectors.simulators.progress import Progress
from bdi.protocol.inputs import InputError, Tick
from bdi.protocol.output_names import OutputName
from bdi.protocol.records import CallRecord, CancelRecord
from bdi.support.callbacks import check
from bdi.support.extras import require
from lang.values import SECOND, micros, to_python

if TYPE_CHECKING:
    from bdi.hosts.agent import Agent
    from bdi.hosts.step import Step

# After SimPy's own priorities, so that an input beats a timer of the same instant.
_LAST = 2


class SimPyLink:
    """Fires the agent's timers at their simulated times, and runs its actions as processes.

    An action is a generator function, whose `return` is its result. It is interrupted when its
    call is cancelled. One unit of SimPy's time is `time_unit` seconds.
    """

    def __init__(
        self,
        agent: Agent,
        env: Any,
        *,
        actions: Mapping[str, Callable[..., Any]] | None = None,
        time_unit: float = 1.0,
    ) -> None:
        self._simpy = require("simpy", extra="simpy")
        if not time_unit > 0:
            raise InputError(f"time_unit must be above 0, not {time_unit}")
        self._agent, self._env, self._unit = agent, env, time_unit
        self._actions = dict(actions or {})
        self._check_actions()
        self._origin = agent.now - env.now * time_unit
        self._processes: dict[int, Any] = {}
        self._watchers: dict[OutputName, Any] = {}
        self._alarms: set[int] = set()
        self.outputs: dict[OutputName, Any] = dict(agent.run.safe_outputs)
        self._set_alarm(agent.run.next_wake if agent.run.started else agent.run.now)

    def step(
        self, sense: Iterable[Any] = (), retract: Iterable[Any] = (), send: Iterable[Any] = ()
    ) -> Step:
        """`Agent.step`, at the simulation's present time."""
        at = self._now() / SECOND
        return self._apply(self._agent.step(at=at, sense=sense, retract=retract, send=send))

    def written(self, output: OutputName) -> Any:
        """An event for a process to yield. Its value is what the output is next set to."""
        if output not in self._watchers:
            self._watchers[output] = self._env.event()
        return self._watchers[output]

    def run(self, until: float | None = None, *, progress: bool = True) -> None:
        """`env.run` with progress. It includes `until` itself, and stops if the agent ends."""
        env, began = self._env, self._env.now
        bar = Progress("SimPy", None if until is None else until - began, show=progress)
        if until is not None:
            env.timeout(until - began)
        limit = float("inf") if until is None else began + (until - began)
        while (due := env.peek()) <= limit and due != float("inf"):
            if self._agent.ended and due > env.now:
                break
            env.step()
            bar.update(env.now - began)

    def _check_actions(self) -> None:
        agents = self._agent.program.unit.agents
        declared = {n for a in agents for name in a.actions for n in (name, f"{a.name}.{name}")}
        if unknown := sorted(self._actions.keys() - declared):
            raise InputError(f"the program declares no action {', '.join(unknown)}")
        for agent in agents:
            for name, action in agent.actions.items():
                key = full if (full := f"{agent.name}.{name}") in self._actions else name
                if key in self._actions:
                    parameters = [column.name for column in action.params]
                    check(f"the action {key}", self._actions[key], parameters, may_yield=True)

    def _now(self) -> int:
        return max(self._agent.run.now, micros(self._origin + self._env.now * self._unit))

    def _apply(self, step: Step) -> Step:
        self.outputs.update(step.outputs)
        for name, value in dict(step.outputs).items():
            if name in self._watchers:
                self._watchers.pop(name).succeed(value)
        for record in step.records:
            if isinstance(record, CallRecord) and (call := self._agent.run.calls.get(record.id)):
                if action := self._actions.get(call.name) or self._actions.get(record.action):
                    self._processes[call.id] = self._env.process(self._serve(call, action))
            elif isinstance(record, CancelRecord):
                process = self._processes.pop(record.id, None)
                if process is not None and process is not self._env.active_process:
                    process.interrupt("cancelled")
        self._set_alarm(self._agent.run.next_wake)
        return step

    def _serve(self, call: Any, action: Callable[..., Any]) -> Generator[Any, Any, None]:
        try:
            result = action(*to_python(call.args))
            if isgenerator(result):
                result = yield from result
            elif isinstance(result, self._simpy.Event):
                result = yield result
            reply = self._agent.actions.reply(call, self._now(), result)
        except Exception as error:
            reply = self._agent.actions.failure(call, self._now(), error)
        if self._processes.pop(call.id, None) and not self._agent.ended:
            self._apply(self._agent.feed(reply))

    def _set_alarm(self, wake: int | None) -> None:
        if wake is None or wake in self._alarms:
            return
        self._alarms.add(wake)
        alarm = self._env.event()
        alarm._ok, alarm._value = True, wake  # as simpy.Timeout does, which takes no priority
        alarm.callbacks.append(self._ring)
        delay = (wake / SECOND - self._origin) / self._unit - self._env.now
        self._env.schedule(alarm, _LAST, max(0, delay))

    def _ring(self, alarm: Any) -> None:
        self._alarms.discard(alarm.value)
        run = self._agent.run
        if not run.ended and (not run.started or run.next_wake == alarm.value):
            self._apply(self._agent.feed(Tick(max(alarm.value, run.now))))
