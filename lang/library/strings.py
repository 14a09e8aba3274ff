"""Functions on strings. No result depends on which version of Unicode this Python has."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from unicodedata import ucd_3_2_0

from lang.values import MAX_BYTES, MAX_TEXT, NONE, TOO_LARGE, Fault, ListValue, Value

# Unicode's White_Space, and the byte order mark.
_SPACES = (
    "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
_NUMBER = re.compile(r"[-+]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")


def upper(text: str) -> str:
    if text.isascii():
        return text.upper()
    return text.translate({ord(letter): _capital(letter) for letter in set(text)})


@lru_cache(maxsize=4096)
def _capital(letter: str) -> str:
    """Every Python has the tables of Unicode 3.2, and Unicode never changes a pair of cases."""
    capital = letter.upper()
    return letter if "Cn" in map(ucd_3_2_0.category, letter + capital) else capital


def trim(text: str) -> str:
    return text.strip(_SPACES)


def starts_with(text: str, start: str) -> bool:
    return text.startswith(start)


def ends_with(text: str, end: str) -> bool:
    return text.endswith(end)


def replace(text: str, old: str, new: str) -> str:
    if not old:
        raise Fault("replace cannot look for an empty string")
    if len(text) + text.count(old) * (len(new) - len(old)) > MAX_TEXT:
        raise Fault(f"a text may have at most {MAX_TEXT:,} characters")
    return text.replace(old, new)


def split(text: str, between: str) -> ListValue:
    if not between:
        raise Fault("split cannot look for an empty string")
    if text.count(between) > MAX_BYTES:  # before making so many parts
        raise Fault(TOO_LARGE)
    return ListValue(tuple(text.split(between)))


def number(text: str) -> Value:
    """Python's own `float` would also take `nan`, `1_0` and the digits of every script."""
    if not _NUMBER.fullmatch(text := trim(text)):
        return NONE
    value = float(text)
    return value + 0.0 if math.isfinite(value) else NONE
