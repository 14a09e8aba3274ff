"""The values of numbers, durations and strings."""

from __future__ import annotations

import json
import math
import re
import unicodedata

from lang.diagnostics import Reporter, quote
from lang.ir.logic import Span
from lang.syntax.tree import Node
from lang.values import INT_MIN, MAX_LEVELS, SECOND, clean_text

UNITS = {"ms": 0.001, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}

_NUMBER = re.compile(r"([0-9_.]+(?:[eE][-+]?[0-9]+)?)(.*)")
_PIECE = re.compile(
    r"""(?P<escapes>(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+)
      | (?P<brace>\{\{|\}\}?)
      | (?P<plain>[^\\{}]+|\{(?![01]\})[0-9]+(?:,[0-9]*)?\})  # a pattern's count is no name
      | \{[ ]*(?P<name>[^\s{}]+)[ ]*\}
      | (?P<wrong>\\.?|\{)""",
    re.VERBOSE,
)


def number(text: str, span: Span, report: Reporter) -> int | float:
    """An Int, a Float, or a duration in seconds. 2**63 passes, since a minus may precede it."""
    match = _NUMBER.match(text)
    assert match
    digits, unit = match[1].replace("_", ""), match[2]
    if unit and unit not in UNITS:
        advice = (
            "durations are written 250ms, 5s, 20min, 2h or 1d; a name cannot start with a digit"
        )
        report.error(span, f"unknown unit {quote(unit)}", advice)
        return 1
    if digits.isdigit() and not unit:
        digits = digits.lstrip("0") or "0"
        if len(digits) > 19 or int(digits) > -INT_MIN:
            report_overflow(span, report)
            return 1
        return int(digits)
    value = float(digits) * UNITS.get(unit, 1.0)
    if not math.isfinite(value * (SECOND if unit else 1)):
        report.error(span, "this number is too large for a Float", "infinities are not values")
        return 1.0
    # Times are whole microseconds; this also keeps 9ms from being 0.009000000000000001.
    return round(value * SECOND) / SECOND if unit else value


def report_overflow(span: Span, report: Reporter) -> None:
    report.error(span, "this number does not fit in an Int's 64 bits", "add `.0` for a Float")


def string_parts(text: str, span: Span, report: Reporter) -> tuple[Node, ...]:
    """The TEXT pieces and the interpolated names and fields of a string, given with its quotes."""
    quotes = 3 if text.startswith('"""') else 1
    parts: list[Node] = []
    pieces: list[str] = []
    line, line_start = span.line, -span.column

    def end_text() -> None:
        if pieces:
            parts.append(Node("TEXT", span, value="".join(pieces)))
            pieces.clear()

    for match in _PIECE.finditer(text, quotes, len(text) - quotes):
        group = match.lastgroup or ""
        written, (start, end) = match[group], match.span(group)
        here = Span(span.file, line, start - line_start, line, end - line_start)
        names = written.split(".") if group == "name" else [""]
        if all(map(str.isidentifier, names)) and len(names) <= MAX_LEVELS + 1:
            end_text()
            parts.append(_path(names, here))
        elif group == "brace":
            pieces.append(written[0])
        elif group in ("plain", "escapes"):
            piece = written if group == "plain" else json.loads(f'"{written}"')
            if not piece.isascii() and piece != clean_text(piece):
                report.error(here, "this is half of a surrogate pair", "write the character itself")
            pieces.append(clean_text(piece))
            if "\n" in written:
                line, line_start = line + written.count("\n"), text.rindex("\n", 0, end)
        elif written.startswith("\\"):
            advice = "escapes are those of JSON; write `\\\\` for a backslash"
            report.error(here, f"unknown escape {quote(written)}", advice)
        else:
            advice = "write `{{` for a brace; to show an expression, first give it a name"
            report.error(here, "only a name can stand between `{` and `}` in a string", advice)
    end_text()
    return tuple(parts)


def _path(names: list[str], span: Span) -> Node:
    """A name, or a field as in `order.total`."""
    column, found = span.column, None
    for name in names:
        here = Span(span.file, span.line, column, span.line, column + len(name))
        token = Node("NAME", here, (), name, unicodedata.normalize("NFC", name))
        whole = Span(span.file, span.line, span.column, span.line, here.end_column)
        found = token if found is None else Node("select", whole, (found, token))
        column += len(name) + 1
    assert found
    return found
