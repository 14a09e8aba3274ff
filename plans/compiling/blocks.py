"""Blocks under construction."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from plans.compiling.code import LOCALS, Catch, PlanCode


class Surroundings(Struct, frozen=True):
    """What surrounds a process."""

    plan: PlanCode
    activation: bool
    last: bool  # nothing of the plan's body follows it
    catch: Catch | None = None
    interrupts: int = 0


class Lines:
    """Statements, with nested suites that can still grow after later lines are added."""

    def __init__(self, position: int, live: int, assigned: set[str], depth: int = 0) -> None:
        self.position = position
        self.live = live
        self.assigned = assigned
        self.depth = depth
        self._items: list[str | Lines] = []

    @property
    def at_start(self) -> bool:
        return not self._items and not self.depth

    def add(self, *lines: str) -> None:
        self._items += lines

    def suite(self, header: str) -> Lines:
        inner = Lines(self.position, self.live, self.assigned, self.depth + 1)
        self._items += (header, inner)
        return inner

    def jump(self, position: int) -> None:
        self.add(f"f[0] = {position}", "return task")

    def _text(self) -> Iterator[str]:
        for item in self._items or ["pass"]:
            if isinstance(item, Lines):
                yield from item._text()
            else:
                yield " " * self.depth + item

    def body(self, slots: dict[str, int]) -> list[str]:
        """The block's lines, after loads of the variables that it reads from the frame."""
        text = list(self._text())
        read = dict.fromkeys(re.findall(r"\bv\d+\b", "\n".join(text)))
        loaded = (name for name in read if name in slots and name not in self.assigned)
        return [*(f"{name} = f[{LOCALS + slots[name]}]" for name in loaded), *text]
