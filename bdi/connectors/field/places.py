"""Mistakes in the TOML file, each with its line.

`tomllib` keeps no places. So once there is a mistake, the text is cut into its headers and
assignments, each the fewest lines that parse alone, and these give the line of every key.
"""

from __future__ import annotations

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from lang.diagnostics import Diagnostic, ProgramError, Reporter
from lang.ir.logic import Span

KeyPath = tuple[str | int, ...]
_MAY_HOLD_A_SECRET = re.compile(r"pass|pwd|secret|token|key|://.*[@?]", re.IGNORECASE)


class WiringError(ProgramError):
    """The TOML file cannot be used. `diagnostics` has every mistake, with its line."""


class Mistakes:
    def __init__(self, file: str, text: str) -> None:
        self.file, self._lines = file, text.split("\n")
        self._reporter = Reporter()
        self.similar = self._reporter.similar

    def add(self, path: KeyPath, message: str, suggestion: str | None = "") -> None:
        self.add_at(self.line(path), message, suggestion or "")

    def add_at(self, line: int, message: str, suggestion: str = "") -> None:
        text = "".join(self._lines[line - 1 : line]).rstrip()
        span = Span(self.file, line, len(text) - len(text.lstrip()) + 1, line, len(text) + 1)
        self._reporter.error(span, message, suggestion)

    def line(self, path: KeyPath) -> int:
        """That of the key, or else of the nearest table around it."""
        while path and path not in self._places:
            path = path[:-1]
        return self._places.get(path, 1)

    def raise_any(self) -> None:
        if found := sorted(self._reporter.found.values(), key=lambda each: each.span.line):
            raise WiringError(map(self._with_source, found))

    def _with_source(self, found: Diagnostic) -> Diagnostic:
        text = "".join(self._lines[found.span.line - 1 : found.span.line])
        shown = "" if _MAY_HOLD_A_SECRET.search(text) else text
        return Diagnostic("error", found.span, found.message, found.suggestion, shown)

    @cached_property
    def _places(self) -> dict[KeyPath, int]:
        places: dict[KeyPath, int] = {}
        table: KeyPath = ()
        seen: Counter[KeyPath] = Counter()
        for first, lines, value in self._statements():
            is_header = lines[0].lstrip().startswith("[")
            path: KeyPath = () if is_header else table
            while isinstance(value, dict) and len(value) == 1:
                ((key, value),) = value.items()
                path = (*path, key)
                places.setdefault(path, first)
            if is_header and isinstance(value, list):
                table = (*path, seen[path])
                seen[path] += 1
                places[table] = first
            elif is_header:
                table = path
            elif isinstance(value, list):  # perhaps inline tables, one a line
                rows = [n for n, line in enumerate(lines, first) if line.lstrip().startswith("{")]
                if len(rows) == len(value):
                    places |= {(*path, index): row for index, row in enumerate(rows)}
        return places

    def _statements(self) -> Iterator[tuple[int, list[str], Any]]:
        start = 0
        for end, line in enumerate(self._lines, 1):
            if end - 1 > start and line.lstrip()[:1] in ("{", "#", "") and "]" not in line[-2:]:
                continue  # inside a long array, which would be parsed again at every line
            lines = self._lines[start:end]
            try:
                value = tomllib.loads("\n".join(lines) + "\n")
            except tomllib.TOMLDecodeError:
                continue
            if value:
                yield start + 1, lines, value
            start = end
