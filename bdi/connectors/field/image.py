"""What each device should hold, what it is known to hold, and so which write is next.

Every image that the agent releases keeps its interlocks. Devices take one write at a time, so the
states between two images must keep them too. The core's write order says which writes relieve an
interlock and which bring it nearer to being broken. One of the second kind is sent only once those
of the first are confirmed, on whichever device.

A write that is under way, timed out, refused or from before a reconnection is still due, and so
holds the later ones back. So does a refresh, since a watchdog may have cleared the device unseen.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import Any

from bdi.connectors.field.binding import WriteTarget
from bdi.connectors.field.tags import Tag
from bdi.core import Compiled, OutputChange, WriteOrder
from bdi.protocol.output_names import OutputName, output_parts


class _Sequence:
    """The writes that are due, in order, and what each waits for."""

    def __init__(self) -> None:
        self.places: dict[Tag, int] = {}
        self._relievers: defaultdict[Hashable, list[Tag]] = defaultdict(list)
        self._strained: defaultdict[Tag, list[Hashable]] = defaultdict(list)

    def add(self, order: WriteOrder, changes: dict[Tag, OutputChange]) -> None:
        tags = list(changes)
        for tag in (tags[place] for place in order.places(list(changes.values()))):
            self.places[tag] = len(self.places)
            for interlock, effect in order.effects(changes[tag]).items():
                if effect < 0:
                    self._relievers[order, interlock].append(tag)
                elif effect > 0:
                    self._strained[tag].append((order, interlock))

    def before(self, tag: Tag) -> Iterator[Tag]:
        for interlock in self._strained.get(tag, ()):
            # Only earlier ones, or two that need each other would wait for ever.
            yield from (t for t in self._relievers[interlock] if self.places[t] < self.places[tag])


class WriteImage:
    def __init__(self) -> None:
        self.writes: dict[Tag, WriteTarget] = {}
        self.refused: dict[Tag, tuple[Any, str]] = {}  # the value, and why
        self._wanted: dict[OutputName, Any] = {}  # as of the last step that was released
        self._confirmed: dict[Tag, Any] = {}
        self._furthest: dict[Tag, Any] = {}  # from safe, of the values that the device may hold
        self._to_repeat: set[Tag] = set()
        self._retry: set[Tag] = set()
        self._orders: dict[str, WriteOrder] = {}  # by member
        self._sequence: _Sequence | None = None

    def bind(self, writes: dict[Tag, WriteTarget], compiled: Compiled) -> None:
        self.writes, self._sequence = writes, None
        system = compiled.unit.system
        self._orders = {a.agent.name if system else "": a.write_order for a in compiled.agents}

    def inherit(self, image: dict[OutputName, Any]) -> None:
        """What an earlier process last sent, which tells which numbers are now to go down."""
        self._furthest = {tag: image.get(w.output, w.safe) for tag, w in self.writes.items()}

    def want(self, image: dict[OutputName, Any]) -> bool:
        """Whether it differs from the last."""
        if changed := image != self._wanted:
            self._wanted, self._sequence = image, None
        return changed

    def value(self, tag: Tag) -> Any:
        """None if the output has neither been written nor a safe value."""
        target = self.writes[tag]
        return self._wanted.get(target.output, target.safe)

    def differs(self, tag: Tag) -> bool:
        value = self.value(tag)
        return value is not None and self._confirmed.get(tag) != value

    def is_due(self, tag: Tag) -> bool:
        return self.differs(tag) or (tag in self._to_repeat and self.value(tag) is not None)

    def next_writes(self, device: str) -> tuple[list[Tag], list[Tag]]:
        """Those that a change makes urgent, and those that only repeat a value; each in order."""
        sequence = self._in_sequence()
        due = list(filter(self.is_due, sequence.places))
        urgent = set(filter(self.differs, due))
        for tag in reversed(due):
            if tag in urgent:
                urgent.update(sequence.before(tag))
        own = [tag for tag in due if tag.device == device and not self._rests(tag)]
        return [tag for tag in own if tag in urgent], [tag for tag in own if tag not in urgent]

    def waits_for(self, tag: Tag) -> Tag | None:
        """An interlocked output whose write must be confirmed before this one is sent."""
        return next(filter(self.is_due, self._in_sequence().before(tag)), None)

    def _rests(self, tag: Tag) -> bool:
        """A value that was refused is tried again only at the next refresh."""
        refusal = self.refused.get(tag)
        return refusal is not None and refusal[0] == self.value(tag) and tag not in self._retry

    def _in_sequence(self) -> _Sequence:
        if self._sequence is None:
            changes: defaultdict[str, dict[Tag, OutputChange]] = defaultdict(dict)
            for tag in filter(self.is_due, self.writes):
                qualified, keys = output_parts(self.writes[tag].output)
                member, _, output = qualified.rpartition(".")
                values = self._furthest.get(tag), self.value(tag), self.writes[tag].safe
                changes[member][tag] = OutputChange(output, keys, *values, sure=False)
            self._sequence = _Sequence()
            for member, its_changes in changes.items():
                self._sequence.add(self._orders[member], its_changes)
        return self._sequence

    # What happens on a link

    def sending(self, tag: Tag) -> Any:
        """Returns what the device was known to hold, which it no longer is."""
        old: Any = self._furthest.get(tag)
        new, safe = self.value(tag), self.writes[tag].safe or 0
        are_numbers = {type(old), type(new), type(safe)} <= {int, float}
        if are_numbers and abs(new - safe) > abs(old - safe):
            self._furthest[tag] = new
        self._retry.discard(tag)
        return self._confirmed.pop(tag, None)

    def confirm(self, tag: Tag, value: Any) -> None:
        self._confirmed[tag] = self._furthest[tag] = value
        self._to_repeat.discard(tag)
        self.refused.pop(tag, None)

    def refuse(self, tag: Tag, value: Any, because: str, before: Any) -> bool:
        """Whether this refusal is news."""
        if before is not None:
            self._confirmed[tag] = before
        is_news = self.refused.get(tag) != (value, because)
        self.refused[tag] = value, because
        return is_news

    def refresh(self, tags: Collection[Tag]) -> None:
        self._to_repeat.update(tags)
        self._retry.update(tags)
        self._sequence = None

    def forget(self, tags: list[Tag]) -> None:
        """The link is lost, and the device may come back with anything in its registers."""
        self.refresh(tags)
        for tag in tags:
            self._confirmed.pop(tag, None)

    def go_safe(self) -> None:
        """At the end: only outputs with no safe value keep theirs, and all are written anew."""
        self._wanted |= {w.output: w.safe for w in self.writes.values() if w.safe is not None}
        self.refresh(self.writes)
