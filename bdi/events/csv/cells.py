"""The value in a cell, and whether its quality flag lets it count."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property

from bdi.events.csv.numbers import Numbers
from bdi.events.csv.text import LogError, folded, plain_form, quoted
from lang.values import Fault, Type, Value, coerce

_TRUE = "true on yes y t open opened running active wahr ja ein vrai oui"
_FALSE = "false off no n f closed shut stopped inactive falsch nein aus faux non"
_TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
# What historians and spreadsheets put where they have no value. Only a String column needs the
# list: in any other, a word that is not a value speaks for itself.
_NO_VALUE = re.compile(
    r"#(n/a|value!|ref!|div/0!|num!|name\?|null!)|n/a|nan|null|-+|\?+|i/o timeout|bad input|no data"
    r"|comm fail|scan off|pt created|not connect|intf shut|calc failed|no sample|arc off-line",
    re.IGNORECASE,
)
_GOOD = re.compile(r"(quality)?good.*|g|ok|okay|valid|true|yes|gut|normal")
_BAD = re.compile(r"(bad|uncertain|questionable|invalid|stale|suspect|comm(s)?fail|iotimeout).*")
_OPC_UA_UNCERTAIN = 0x4000_0000


def value_of(cell: str, column: int, expected: Type, place: str, numbers: Numbers) -> Value | None:
    """None if the cell holds a word in place of a value; a value that cannot be is an error."""
    value: Value
    if expected.base == "String":
        value = _text(cell, expected.words)
    elif expected.base == "Bool":
        value = _truth(cell, column, place, numbers)
    else:
        value = _number(numbers.read(cell, column), expected)
        if type(value) is float and expected.base == "Float" and expected.low is None:
            return value + 0.0
    try:
        return None if value is None else coerce(value, expected, place)
    except Fault as fault:
        raise LogError(str(fault)) from None


def _number(text: str | None, expected: Type) -> int | float | None:
    if text is None or not math.isfinite(number := float(text)):
        return None
    if expected.base == "Int" and number.is_integer():
        return int(Decimal(text) if number else 0)  # a float would lose digits past the 16th
    return number


def _truth(cell: str, column: int, place: str, numbers: Numbers) -> bool | None:
    number = numbers.read(cell, column)
    if number is None:
        return _TRUTHS.get(folded(cell))
    if float(number) not in (0, 1, -1):  # Visual Basic, and so many an HMI, writes true as -1
        raise LogError(f"{place} must be true or false, or 1 or 0, not {quoted(cell)}")
    return float(number) != 0


def _text(cell: str, words: tuple[str, ...] | None) -> str | None:
    if words is None:
        return None if _NO_VALUE.fullmatch(cell) else unicodedata.normalize("NFC", cell)
    return cell if cell in words else spelled_like(cell, words)


def spelled_like(text: str, known: Iterable[str]) -> str | None:
    """The one known word that differs from the text in letter case or form alone."""
    wanted = plain_form(text).casefold()
    matches = [word for word in known if plain_form(word).casefold() == wanted]
    return matches[0] if len(matches) == 1 else None


class Quality:
    """A column of quality flags: words, OPC DA or OPC UA codes, or 1 and 0.

    A column headed `status` may as well be the state of a machine, so it is not `strict`:
    only words such as `Bad` count against a reading.
    """

    def __init__(self, strict: bool, flags: Callable[[], Iterable[str]]) -> None:
        self._strict = strict
        self._flags = flags

    def is_good(self, flag: str) -> bool:
        if not self._strict:
            return not _BAD.fullmatch(folded(flag))
        code = _code(flag)
        if code is None:
            return not flag or bool(_GOOD.fullmatch(folded(flag)))
        return self._zero_is_good if code == 0 else _is_good_code(code)

    @cached_property
    def _zero_is_good(self) -> bool:
        """Zero is good in OPC UA and bad in OPC DA: it is bad where another code means good."""
        return not any(_is_good_code(_code(flag) or 0) for flag in self._flags())


def _code(flag: str) -> int | None:
    try:
        return int(flag, 16) if flag[:2] in ("0x", "0X") else int(float(flag.replace(",", ".")))
    except (ValueError, OverflowError):
        return None


def _is_good_code(code: int) -> bool:
    return code in (1, 100) or (0 < code < _OPC_UA_UNCERTAIN and code & 0xC0 == 0xC0)
