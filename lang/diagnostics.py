"""Errors and warnings: each has a place, a cause and a suggestion."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from msgspec import Struct, structs

from lang.ir.logic import Span

Severity = Literal["error", "warning"]

MAX_ERRORS = 1000
_MAX_SEARCHES = 40  # each search for a similar name reads every name
_MAX_WIDTH = 160


class Diagnostic(Struct, frozen=True):
    """`source` is the line that `span` starts on."""

    severity: Severity
    span: Span
    message: str
    suggestion: str
    source: str = ""

    def render(self) -> str:
        span = self.span
        lines = [f"{span.file}:{span.line}:{span.column}: {self.severity}: {self.message}"]
        if self.source.strip():
            lines += self._excerpt()
        if self.suggestion:
            lines.append(f"  help: {self.suggestion}")
        return "\n".join(map(_printable, lines))

    def __str__(self) -> str:
        return self.render()

    def _excerpt(self) -> list[str]:
        span = self.span
        start = span.column - 1
        end = span.end_column - 1 if span.end_line == span.line else len(self.source)
        left = start - _MAX_WIDTH // 2 if start > _MAX_WIDTH - 20 else 0
        right = left + _MAX_WIDTH
        before = ("…" if left else "") + self.source[left:start]
        shown = before + self.source[start:right] + ("…" if len(self.source) > right else "")
        carets = "^" * max(1, _width(self.source[start : min(end, right)]))
        return [f"  {shown.rstrip()}", f"  {' ' * _width(before)}{carets}"]


def _printable(text: str) -> str:
    """The text with one harmless character in place of each that could steer a terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


class ProgramError(Exception):
    """A program that cannot be run. `diagnostics` has its errors and its warnings."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(diagnostic.render() for diagnostic in self.diagnostics)


class Reporter:
    """Collects diagnostics, each once however often its place is checked."""

    def __init__(self, *, suggests: bool = True) -> None:
        self.found: dict[tuple[Span, str], Diagnostic] = {}
        self.errors = 0
        self.unparsed: set[str] = set()  # words of declarations that a syntax error spoiled
        self._searches = 0 if suggests else _MAX_SEARCHES

    @property
    def exhausted(self) -> bool:
        return len(self.found) >= MAX_ERRORS

    def error(self, span: Span, message: str, suggestion: str) -> None:
        self.errors += 1
        if len(self.found) == MAX_ERRORS - 1:
            message, suggestion = (
                f"stopped at the limit of {MAX_ERRORS:,} errors",
                "mend these first",
            )
        if not self.exhausted:
            self.found.setdefault((span, message), Diagnostic("error", span, message, suggestion))

    def warn(self, span: Span, message: str, suggestion: str) -> None:
        if len(self.found) < MAX_ERRORS // 2:
            self.found.setdefault((span, message), Diagnostic("warning", span, message, suggestion))

    def unknown(self, span: Span, kind: str, name: str, known: Iterable[str], advice: str) -> None:
        """An undeclared name, unless a syntax error may have hidden its declaration."""
        if name not in self.unparsed:
            self.error(span, f"unknown {kind} {quote(name)}", self.similar(name, known) or advice)

    def similar(self, name: str, known: Iterable[str]) -> str | None:
        """A suggestion of the known name that is most like `name`, if any is close."""
        self._searches += 1
        if self._searches > _MAX_SEARCHES or len(name) > 100:
            return None
        import difflib

        folded = {other.lower(): other for other in sorted(known) if other != name}
        close = difflib.get_close_matches(name.lower(), folded, n=1, cutoff=0.7)
        return f"did you mean {quote(folded[close[0]])}?" if close else None

    def finish(
        self, sources: Mapping[str, str], shown: Callable[[str], str] = str
    ) -> list[Diagnostic]:
        """The warnings, in order of place, with files named as `shown`; or a ProgramError."""
        files = {span.file for span, _ in self.found}
        lines = {file: sources.get(file, "").split("\n") for file in files}
        result = []
        for found in sorted(self.found.values(), key=lambda d: structs.astuple(d.span)[:3]):
            span = found.span
            source = "".join(lines[span.file][span.line - 1 : span.line])
            span = structs.replace(span, file=shown(span.file))
            result.append(structs.replace(found, span=span, source=source))
        if self.errors:
            raise ProgramError(result)
        return result


def quote(text: str) -> str:
    return f"`{text}`" if len(text) <= 60 else f"`{text[:59]}…`"


def either(words: Iterable[str], joint: str = "or") -> str:
    *most, last = words
    return f"{', '.join(most)} {joint} {last}" if most else last


def counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def place(span: Span, seen_from: Span) -> str:
    """Another place, as a message at `seen_from` refers to it."""
    return f"line {span.line}" + ("" if span.file == seen_from.file else f" of {span.file}")
