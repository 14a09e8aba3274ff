"""Inputs and channels, from which plans receive."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from lang.coercion import coerce
from lang.ir.agents import Port
from lang.values import Row, Value, micros
from plans.clock import STALE_INPUT, Clock, Timer
from plans.running.tasks import Task, TaskPool, WaitQueue

_ORDER = attrgetter("order")


class PortQueue(WaitQueue):
    """Values on offer, and the tasks that wait for one, oldest first.

    Only as many waiters are woken as there are offers. One that leaves without taking its
    value passes the call to the next.
    """

    __slots__ = ("_pool", "offers", "waiters")

    def __init__(self, port: Port, pool: TaskPool) -> None:
        super().__init__(port)
        self._pool = pool
        self.offers: deque[Any] = deque()
        self.waiters: list[Task] = []

    def take(self, task: Task) -> Value:
        raise NotImplementedError

    def listen(self, task: Task) -> None:
        if task.listening is None:
            task.listening = self
            if self.waiters:
                insort(self.waiters, task, key=_ORDER)
            else:
                self.waiters.append(task)

    def join(self, task: Task) -> None:
        insort(self.waiters, task, key=_ORDER)
        if self.offers:
            self._pool.wake(task)

    def leave(self, task: Task) -> None:
        del self.waiters[bisect_left(self.waiters, task.order, key=_ORDER)]
        if 0 < len(self.offers) <= len(self.waiters):
            self._pool.wake(self.waiters[len(self.offers) - 1])

    def clear(self) -> None:
        self.offers.clear()
        self.waiters.clear()


class Channel(PortQueue):
    """Its offers are the senders themselves, each holding its value."""

    __slots__ = ("_narrowed", "on_take")

    def __init__(self, port: Port, pool: TaskPool) -> None:
        super().__init__(port, pool)
        self._narrowed = port.type.narrowed
        self.on_take: Callable[[Task], None] | None = None  # a hook, given each receiver

    def send(self, task: Task, value: Value) -> None:
        if self._narrowed:
            coerce(value, self.port.type, self.port.name)
        task.value, task.blocked = value, self
        offers = self.offers
        if len(offers) < len(self.waiters):
            self._pool.wake(self.waiters[len(offers)])
        offers.append(task)

    def take(self, task: Task) -> Value:
        if task.listening is self:
            task.listening = None
            self.waiters.remove(task)
        if self.on_take is not None:
            self.on_take(task)
        sender = self.offers.popleft()
        value, sender.value, sender.blocked = sender.value, None, None
        self._pool.wake(sender)
        return value

    def cancel(self, task: Task) -> None:
        self.offers.remove(task)

    def snapshot(self) -> Row:
        return ("send",)


class Queue(PortQueue):
    """An input. Its offers are values, each with the timer that drops it."""

    __slots__ = ("_clock", "_dropped", "_rank", "on_empty")

    def __init__(
        self,
        port: Port,
        pool: TaskPool,
        clock: Clock,
        agent: str,
        dropped: Callable[[str, Value], None],
    ) -> None:
        super().__init__(port, pool)
        self._clock = clock
        self._rank = (STALE_INPUT, agent, port.name)
        self._dropped = dropped
        # A hook. Given the name and how many other tasks wait, it may add a value, with its life.
        self.on_empty: Callable[[str, int], tuple[Value, int] | None] | None = None

    def put(self, value: Value, life: int | None = None) -> None:
        timer: Timer | None = None
        if self.port.expires is not None:
            due = self._clock.now + (micros(self.port.expires) if life is None else life)
            timer = self._clock.set(due, self._drop, self._rank)
        if len(self.offers) < len(self.waiters):
            self._pool.wake(self.waiters[len(self.offers)])
        self.offers.append((value, timer))

    def take(self, task: Task) -> Value:
        if task.listening is self:
            task.listening = None
            self.waiters.remove(task)
        value, timer = self.offers.popleft()
        if timer is not None:
            timer.cancel()
        if self.on_empty is not None and not self.offers:
            self._refill(self.on_empty, task)
        return value

    def _refill(
        self, hook: Callable[[str, int], tuple[Value, int] | None], taker: Task | None
    ) -> None:
        """It was there all along, so it wakes nobody."""
        rivals = sum(waiter is not taker for waiter in self.waiters) if taker else 0
        found = hook(self.port.name, rivals)
        if found is not None and (taker or found[1]):  # else it has been dropped with the last
            clock, (value, life) = self._clock, found
            expires = self.port.expires is not None
            timer = clock.set(clock.now + life, self._drop, self._rank) if expires else None
            self.offers.append((value, timer))

    def length_at(self, time: int) -> int:
        """How many of the values queued now will not have been dropped before `time`."""
        stale = 0
        for _, timer in self.offers:
            if timer is None or timer.due >= time:
                break
            stale += 1
        return len(self.offers) - stale

    def _drop(self) -> None:
        self._dropped(self.port.name, self.offers.popleft()[0])
        if self.on_empty is not None and not self.offers:
            self._refill(self.on_empty, None)
