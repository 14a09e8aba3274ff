"""Serving the calls and asks of committed steps, and taking their results as further steps."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from bdi.core import Run, admit
from bdi.hosts.clock import RunClock
from bdi.hosts.host import Host
from bdi.hosts.release import Releaser
from bdi.protocol.inputs import Reply, Tick
from bdi.protocol.record import Record
from bdi.protocol.records import CallRecord
from bdi.services.actions import IN_DOUBT, Actions
from lang.ir.agents import Unit

if TYPE_CHECKING:
    from bdi.core import CallView
    from bdi.hosts.asks import ModelService

_TICKS_A_COMMIT = 1_000


def model_service(
    unit: Unit, host: Host, tenant: str, wake: Callable[[], None]
) -> ModelService | None:
    """What serves the run's asks, if it can make any."""
    if not any(agent.prompts for agent in unit.agents):
        return None
    from bdi.hosts.asks import ModelService
    from bdi.services.models.choosing import resolve

    by_hand = host.model is None and host.wait_for_answers
    model = None if by_hand else resolve(host.model)
    return ModelService(model, host.memory, wake, tenant, host.on_stream)


class Dispatcher:
    """Calls actions one by one on the run's thread, unless the host's `dispatch` takes them."""

    def __init__(
        self,
        run: Run,
        host: Host,
        clock: RunClock,
        releaser: Releaser,
        actions: Actions,
        models: ModelService | None,
    ) -> None:
        self.models = models
        self.serves = host.dispatch is None and bool(actions.functions or models)
        self.due: deque[CallView] = deque()
        self.doubtful: set[int] = set()  # due calls that are failed instead of made
        self.in_action = False
        self._run, self._clock, self._releaser, self._actions = run, clock, releaser, actions
        self._dispatch = host.dispatch

    def serve(self) -> None:
        """Release and answer until nothing more can be answered without waiting."""
        run, models, releaser = self._run, self.models, self._releaser
        while not releaser.deferred:
            self.release()
            if self.due and (not run.clock.down or self.due[0].id in self.doubtful):
                call = self.due.popleft()
                if call.id in run.calls:
                    releaser.take(self._perform(call))
            elif models and models.busy and (response := models.take(self._clock.present())):
                releaser.take(admit(run, response))
            else:
                return

    def release(self) -> None:
        run, releaser = self._run, self._releaser
        if (records := releaser.commit()) is not None:
            calls: list[CallView] = []
            if run.calls:
                made = (run.calls.get(r.id) for r in records if type(r) is CallRecord)
                calls = [call for call in made if call and call.name in self._actions.functions]
            self.send(calls, records)
            releaser.show(records)
        releaser.raise_held()

    def send(self, calls: list[CallView], records: list[Record]) -> None:
        if self._dispatch is not None:
            self._releaser.tell_host(self._dispatch, calls, records)
            return
        self.due.extend(calls)
        if self.models is not None:
            self.models.serve(self._run, records)

    def tick_until(self, at: int) -> bool:
        """Fire each timer due before then, so that the results of its calls come in their time."""
        run, releaser, steps = self._run, self._releaser, self._run.steps
        while (wake := run.next_wake) is not None and wake < at and not run.ended:
            releaser.take(Tick(wake))
            if run.calls or run.asks or len(releaser.unreleased) >= _TICKS_A_COMMIT:
                self.serve()
        return run.steps != steps

    def _perform(self, call: CallView) -> Reply:
        if call.id in self.doubtful:
            return Reply(self._run.now, call.id, error=IN_DOUBT)
        self.in_action = True
        try:
            return self._actions.perform(call, self._clock.present)
        finally:
            self.in_action = False
