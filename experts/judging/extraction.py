"""Finding the JSON object in a model's raw text.

One pass from left to right skips reasoning blocks and takes each bracketed stretch whole, so
a piece of a broken or unfinished object is never mistaken for an answer. The reasons are
worded here, not by the `json` module, so that a trace does not depend on Python's version.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from functools import cache
from typing import Any

from experts.judging.reasoning import ALL_MARKINGS, Markings

MAX_ANSWER = 1_000_000
MAX_DEPTH = 32
MAX_CANDIDATES = 1000

_OBJECT = r"""(?:\[\s*)?\{\s*(?:["'}]|\Z)"""
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


class Malformed(Exception):
    """An answer that cannot be read; the text says why, to the model."""


def find_object(
    text: str, keys: Collection[str], markings: Markings = ALL_MARKINGS
) -> dict[str, Any]:
    """The last JSON object outside any reasoning that has one of `keys`, else the last one."""
    if len(text) > MAX_ANSWER:
        raise Malformed(f"the answer is longer than {MAX_ANSWER:,} characters")
    stretches = _stretches(text, markings)
    if not stretches:
        raise Malformed("the answer holds no JSON object")
    other: dict[str, Any] | Malformed | None = None
    for stretch in reversed(stretches[-MAX_CANDIDATES:]):
        try:
            found = _decode(stretch)
        except Malformed as error:
            if any(f'"{key}"' in stretch for key in keys):
                raise
            other = error if other is None else other
        else:
            if any(key in found for key in keys):
                return found
            other = found if other is None else other
    assert other is not None
    if isinstance(other, Malformed):
        raise other
    return other


@cache
def _landmarks(markings: Markings) -> re.Pattern[str]:
    pattern = f"{markings.opening}|(?P<close>{markings.closing.pattern})|{_OBJECT}"
    return re.compile(pattern, re.IGNORECASE)


def _stretches(text: str, markings: Markings) -> list[str]:
    found: list[str] = []
    position = 0
    while mark := _landmarks(markings).search(text, position):
        if mark["close"]:
            # Some chat templates write the opening tag themselves: all so far was reasoning.
            found.clear()
            position = mark.end()
        elif mark.lastgroup:
            closing = markings.ends[mark.lastgroup].search(text, mark.end())
            if closing is None:
                break
            position = closing.end()
        elif (end := _end_of_brackets(text, mark.start())) is not None:
            found.append(text[mark.start() : end])
            position = end
        else:
            return _after_unfinished(text[mark.start() :], markings)
    return found


def _after_unfinished(text: str, markings: Markings) -> list[str]:
    """A bracket that never closes was part of the reasoning, or else the answer was cut."""
    rest = markings.after(text)
    if rest == text:
        raise Malformed("the JSON is cut short: a bracket or a quote is never closed")
    return _stretches(rest, markings)


def _end_of_brackets(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in ("{", "["):
            depth += 1
            if depth > MAX_DEPTH:
                raise Malformed(f"the JSON is nested more than {MAX_DEPTH} deep")
        elif token[0] in ("}", "]"):
            depth -= 1
            if depth == 0:
                return token.end()
    return None


def _decode(stretch: str) -> dict[str, Any]:
    try:
        found = json.loads(stretch, strict=False, object_pairs_hook=_object, parse_int=_integer)
    except ValueError:
        raise Malformed("the answer is not valid JSON") from None
    if not isinstance(found, dict):
        raise Malformed("the answer must be one JSON object, not a list")
    return found


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise Malformed("an object in the answer has the same key twice")
    return found


def _integer(digits: str) -> int | float:
    # `int` refuses very long numbers at a limit that each installation sets for itself.
    return int(digits) if len(digits) < 40 else float(digits)
