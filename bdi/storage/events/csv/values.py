"""The value in a cell, and whether its quality flag lets it count."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache

from bdi.storage.events.csv.table import NumberedRow
from bdi.storage.events.csv.text import LogError, folded, plain_form, quoted, spelled_like
from lang.coercion import coerce
from lang.types import BOOL, FLOAT, INT, STRING, Type, required
from lang.values import Fault, Value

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
_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_THOUSANDS = re.compile(r"[-+]?[0-9]{1,3}([.,' ])(?:[0-9]{2}\1)*[0-9]{3}(?:\1[0-9]{3})*")
_MARKS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}
_SIGNS = str.maketrans("−–’", "--'")
_ROWS_SURVEYED = 1_000
_Rows = Callable[[], Iterator[NumberedRow]]


def _tidy(cell: str) -> str:
    """Without a unit, and with the sign in front."""
    text = re.sub(r" ?(?:%|° ?[CFK]?)$|(?<=^[-+]) ", "", plain_form(cell).translate(_SIGNS))
    return re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text)


def _mark_in(text: str) -> str:
    """The decimal mark of a number that is not ambiguous: its last, unless that one repeats."""
    mark = max(".,", key=text.rfind)
    return mark if text.count(mark) < 2 else ".,".replace(mark, "")


def _parsed(text: str, mark: str) -> float | None:
    whole, point, fraction = text.partition(mark)
    whole = re.sub("[.,' ]", "", whole) if _THOUSANDS.fullmatch(whole) else whole
    if not _PLAIN.fullmatch(text := f"{whole}.{fraction}" if point else whole):
        return None
    exact = re.fullmatch(r"([-+]?\d{16,20})(\.0*)?", text)  # a float would lose its last digits
    return int(exact[1]) if exact else float(text) if math.isfinite(float(text)) else None


class NumberReader:
    """Reads numbers. `1,234` and `1.234` follow the rest of their column, or of the file."""

    def __init__(self, given: str | None, columns: list[int], rows: _Rows) -> None:
        if given is not None and given.lower() not in _MARKS:
            raise LogError(f"--decimal takes . or , and not {quoted(given)}")
        self._given, self._columns, self._rows = given and _MARKS[given.lower()], columns, rows
        self._marks: dict[int, str] = {}
        self.assumed: str | None = None

    def read(self, cell: str, column: int) -> float | None:
        """None if the cell is not a number."""
        plain = cell.replace(",", ".")
        if plain[-4:-3] != "." or self._marks.get(column) == cell[-4] or not _EITHER.match(cell):
            try:  # most cells, quickly
                if -1e15 < (number := float(plain)) < 1e15 and "_" not in cell:
                    return number
            except ValueError:
                pass
        cell = _tidy(cell)
        return _parsed(
            cell, self._mark(cell, column) if _EITHER.fullmatch(cell) else _mark_in(cell)
        )

    def _mark(self, text: str, column: int) -> str:
        marks = self._given or self._evidence.get(column) or set().union(*self._evidence.values())
        if not marks and "." in text:
            marks, self.assumed = ".", self.assumed or text
        if len(marks) != 1:
            meanings = f"{text.replace(',', '.')} or {re.sub('[.,]', '', text)}"
            advice = "name the decimal mark with --decimal comma or --decimal point"
            raise LogError(f"{quoted(text)} could be {meanings}: {advice}")
        return self._marks.setdefault(column, min(marks))

    @cached_property
    def _evidence(self) -> dict[int, set[str]]:
        """The marks that each column shows beyond doubt, reading on until some column has."""
        marks: dict[int, set[str]] = {}
        for count, (_, cells) in enumerate(self._rows()):
            if marks and count >= _ROWS_SURVEYED:
                break
            for column in self._columns:
                if re.search("[.,]", text := cells[column]) and not _EITHER.fullmatch(text):
                    text = _tidy(text)
                    if not _EITHER.fullmatch(text) and _parsed(text, _mark_in(text)) is not None:
                        marks.setdefault(column, set()).add(_mark_in(text))
        return marks

    def value(self, cell: str, column: int, kind: Type, name: str) -> Value | None:
        """None if the cell holds a word in place of a value; a value that cannot be is an error."""
        if kind == FLOAT:  # most cells, quickly
            return None if (number := self.read(cell, column)) is None else number + 0.0
        kind = required(kind)
        if kind.base == STRING:
            if kind.words is not None:
                return cell if cell in kind.words else spelled_like(cell, kind.words)
            return None if _NO_VALUE.fullmatch(cell) else unicodedata.normalize("NFC", cell)
        if (number := self.read(cell, column)) is None:
            return _TRUTHS.get(folded(cell)) if kind.base == BOOL else None
        if kind.base == FLOAT and kind.bounds is None:
            return number + 0.0
        if kind.base == BOOL:
            if number not in (0, 1, -1):  # Visual Basic, and so many an HMI, writes true as -1
                raise LogError(f"{name} must be true or false, or 1 or 0, not {quoted(cell)}")
            return number != 0
        whole = kind.base == INT and number % 1 == 0
        try:
            return coerce(int(number) if whole else number, kind, name)
        except Fault as fault:
            raise LogError(str(fault)) from None


def quality_test(column: int, strict: bool, rows: _Rows) -> Callable[[list[str]], str]:
    """Gives a row's flag if it is bad. Unless `strict`, only words such as `Bad` are."""
    # Zero is good in OPC UA and bad in OPC DA: it is bad where another code means good.
    flags = (cells[column] for _, cells in rows())
    zero_is_good = cache(lambda: not any(_code(flag) and is_good(flag) for flag in flags))

    @lru_cache(256)
    def is_good(flag: str) -> bool:
        if not strict:
            return not _BAD.fullmatch(folded(flag))
        if (code := _code(flag)) is None:
            return not flag or bool(_GOOD.fullmatch(folded(flag)))
        good = code in (1, 100) or (0 < code < _OPC_UA_UNCERTAIN and code & 0xC0 == 0xC0)
        return good if code else zero_is_good()

    return lambda cells: "" if is_good(cells[column]) else cells[column]


def _code(flag: str) -> int | None:
    try:
        return int(flag, 16) if flag[:2] in ("0x", "0X") else int(float(flag.replace(",", ".")))
    except (ValueError, OverflowError):
        return None
