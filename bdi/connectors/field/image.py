"""What each device should hold, what it is known to hold, and so which write is next.

Every image that the agent releases keeps its interlocks. Devices take one write at a time, so the
states between two images must keep them too. Hence the writes that are due have an order:

    1. those that go to their safe value or nearer to it; a heater before the agitator it needs
    2. all others; the agitator before the heater

A write of the second kind waits until every earlier one of an interlocked output is confirmed, on
whichever device. One of the first kind waits only for an output that needs it. A write that is
under way, timed out or from before a reconnection counts as unknown, and one that is refused stays
due, so each of them holds the later ones back.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from bdi.connectors.field.binding import TagBinding
from bdi.connectors.field.interlocks import Interlocks
from bdi.connectors.field.tags import Tag
from bdi.protocol.output_names import OutputName


class WriteImage:
    def __init__(self, binding: TagBinding) -> None:
        self.wanted: dict[OutputName, Any] = {}  # as of the last step that was released
        self.confirmed: dict[Tag, Any] = {}
        self.refused: dict[Tag, tuple[Any, str]] = {}  # the value, and why
        self._sent: dict[Tag, Any] = {}  # the last confirmed, even if it is unknown by now
        self._to_repeat: set[Tag] = set()
        self._retry: set[Tag] = set()
        self.rebind(binding)

    def rebind(self, binding: TagBinding) -> None:
        self.writes, self.interlocks = binding.writes, Interlocks(binding)

    def value(self, tag: Tag) -> Any:
        """None if the output has neither been written nor a safe value."""
        writing = self.writes[tag]
        return self.wanted.get(writing.output, writing.safe)

    def differs(self, tag: Tag) -> bool:
        value = self.value(tag)
        return value is not None and self.confirmed.get(tag) != value

    def is_due(self, tag: Tag) -> bool:
        return self.differs(tag) or (tag in self._to_repeat and self.value(tag) is not None)

    def next_writes(self, tags: Iterable[Tag]) -> tuple[list[Tag], list[Tag]]:
        """Those that a change makes urgent, and those that only repeat a value; each in order."""
        due = sorted((t for t in tags if self.is_due(t) and not self._rests(t)), key=self._rank)
        urgent = {tag: None for tag in due if self._is_urgent(tag)}
        return list(urgent), [tag for tag in due if tag not in urgent]

    def _rests(self, tag: Tag) -> bool:
        """A value that was refused is tried again only at the next refresh."""
        refusal = self.refused.get(tag)
        return refusal is not None and refusal[0] == self.value(tag) and tag not in self._retry

    def _is_urgent(self, tag: Tag) -> bool:
        return self.differs(tag) or any(map(self.differs, self.interlocks.partners(tag)))

    def waits_for(self, tag: Tag) -> Tag | None:
        """An interlocked output whose write must be confirmed before this one is sent."""
        rank = self._rank(tag)
        others = self.interlocks.partners(tag) if rank[0] else self.interlocks.needing(tag)
        return next((o for o in others if self.is_due(o) and self._rank(o) < rank), None)

    def _rank(self, tag: Tag) -> tuple[bool, int, int]:
        value, safe, last = self.value(tag), self.writes[tag].safe, self._sent.get(tag)
        rest, depth = 0 if safe is None else safe, self.interlocks.depth(tag)
        if value == rest:
            return False, -depth, 0
        numbers = all(isinstance(each, int | float) for each in (value, rest))
        nearer = last is not None and numbers and abs(value - rest) < abs(last - rest)
        if nearer and tag in self.confirmed:
            return False, -depth, 1
        return True, depth, not nearer

    # What happens on a link

    def sending(self, tag: Tag) -> Any:
        """Returns what the device was known to hold, which it no longer is."""
        self._retry.discard(tag)
        return self.confirmed.pop(tag, None)

    def confirm(self, tag: Tag, value: Any) -> None:
        self.confirmed[tag] = self._sent[tag] = value
        self._to_repeat.discard(tag)
        self.refused.pop(tag, None)

    def refuse(self, tag: Tag, value: Any, because: str, before: Any) -> bool:
        """Whether this refusal is news."""
        if before is not None:
            self.confirmed[tag] = before
        is_news = self.refused.get(tag) != (value, because)
        self.refused[tag] = value, because
        return is_news

    def refresh(self, tags: Collection[Tag]) -> None:
        self._to_repeat.update(tags)
        self._retry.update(tags)

    def forget(self, tags: list[Tag]) -> None:
        """The link is lost, and the device may come back with anything in its registers."""
        self.refresh(tags)
        for tag in tags:
            self.confirmed.pop(tag, None)

    def go_safe(self) -> None:
        """At the end: only outputs with no safe value keep theirs, and all are written anew."""
        for writing in self.writes.values():
            if writing.safe is not None:
                self.wanted[writing.output] = writing.safe
        self.refresh(self.writes)
