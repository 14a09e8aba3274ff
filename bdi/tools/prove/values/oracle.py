"""Decides whatever is left unknown, so that a step can be run once for each way it may go."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from bdi.tools.prove.values.domains import Precision

T = TypeVar("T")

MAX_REFINEMENTS = 40


class Refined(Exception):
    """A region has been split, so the search must begin again."""


class Inexact(Exception):
    """Regions cannot stand for what the program does with its values; the text says why."""


class Oracle:
    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self.refinements = 0
        self.doubt: str | None = None  # why the values tried are only samples
        self.asked = 0  # in this run
        self.results_guessed = 0  # how many of the questions were about a computation
        self._script: list[list[int]] = []  # for each question, the answer and how many there are

    def runs(self) -> Iterator[None]:
        """Yields until each sequence of answers has had its run."""
        script = self._script = []
        while True:
            self.asked = 0
            yield
            del script[self.asked :]
            while script and script[-1][0] + 1 == script[-1][1]:
                script.pop()
            if not script:
                return
            script[-1][0] += 1

    @property
    def repeating(self) -> bool:
        """Whether this run is still retracing the last."""
        return self.asked < len(self._script)

    @property
    def answers(self) -> tuple[int, ...]:
        """Those of this run so far."""
        return tuple(answer for answer, _ in self._script[: self.asked])

    def choose(self, options: Sequence[T]) -> T:
        if len(options) == 1:
            return options[0]
        if not self.repeating:
            self._script.append([0, len(options)])
        self.asked += 1
        return options[self._script[self.asked - 1][0]]

    def give_up(self, reason: str) -> None:
        """Only a search with concrete values goes on, and it can then refute but not prove."""
        if self.precision is not Precision.CONCRETE:
            raise Inexact(reason)
        self.doubt = self.doubt or reason

    def refined(self) -> Refined:
        self.refinements += 1
        return Refined()
