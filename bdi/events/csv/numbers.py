"""Numbers as logs and spreadsheets write them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from bdi.events.csv.table import NumberedRow
from bdi.events.csv.text import LogError, plain_form, quoted

_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SIMPLE = re.compile(r"-?[0-9]+[.,][0-9]+")
_SIGNED = re.compile(r"([-+]?) ?([0-9.,' ]*[0-9][.,]?)([eE][-+]?[0-9]+)?")
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[0-9]{1,3}(?:([.,' ])(?:[0-9]{2}\1)*[0-9]{3}(?:\1[0-9]{3})*)")
_UNIT = re.compile(r" ?(?:%|° ?[CFK]?)$")
_SIGNS = str.maketrans("−–’", "--'")
_ROWS_SURVEYED = 5_000
_MARKS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}


def _tidy(cell: str) -> str:
    text = _UNIT.sub("", plain_form(cell).translate(_SIGNS))
    if text.startswith("(") and text.endswith(")"):
        return "-" + text[1:-1]
    return "-" + text[:-1] if text.endswith("-") else text


def _mark_in(digits: str) -> str | None:
    """The decimal mark that a number which is not ambiguous shows its writer to use."""
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0:
        return None
    mark = digits[last]
    return mark if digits.count(mark) == 1 else {".": ",", ",": "."}[mark]


def _as_python(text: str, mark: str | None = None) -> str | None:
    match = _SIGNED.fullmatch(text)
    if match is None:
        return None
    sign, digits, exponent = match.groups("")
    whole, point, fraction = digits.partition(mark or _mark_in(digits) or ".")
    if _GROUPED.fullmatch(whole):
        whole = re.sub(r"\D", "", whole)
    number = f"{sign}{whole}{'.' if point else ''}{fraction}{exponent}"
    return number if _PLAIN.fullmatch(number) else None


class Numbers:
    """Reads numbers. `1,234` and `1.234` follow the rest of their column, or of the file."""

    def __init__(
        self,
        option: str | None,
        separator: str,
        columns: list[int],
        rows: Callable[[], Iterator[NumberedRow]],
    ) -> None:
        if option is not None and option.lower() not in _MARKS:
            raise LogError(f"--decimal takes . or , and not {quoted(option)}")
        self._given = _MARKS[option.lower()] if option else None
        self._separator = separator
        self._columns = columns
        self._rows = rows
        self.assumed: str | None = None

    def read(self, cell: str, column: int) -> str | None:
        """The number as Python writes it, or None if the cell is not one."""
        if _PLAIN.fullmatch(cell) and (cell[-4:-3] != "." or self._given == "."):
            return cell
        if _SIMPLE.fullmatch(cell):
            if _EITHER.fullmatch(cell) and self._mark(cell, column) != cell[-4]:
                return cell[:-4] + cell[-3:]
            return cell.replace(",", ".")
        text = _tidy(cell)
        return _as_python(text, self._mark(text, column) if _EITHER.fullmatch(text) else None)

    def _mark(self, text: str, column: int) -> str:
        if self._given:
            return self._given
        marks = self._evidence.get(column) or set().union(*self._evidence.values())
        if len(marks) == 1:
            return next(iter(marks))
        if "." in text and not marks:
            if self._separator == ";":  # the separator of places that write a decimal comma
                self.assumed = self.assumed or text
            return "."
        readings = f"{text.replace(',', '.')} or {re.sub('[.,]', '', text)}"
        raise LogError(
            f"{quoted(text)} could be {readings}: "
            "name the decimal mark with --decimal comma or --decimal point"
        )

    @cached_property
    def _evidence(self) -> dict[int, set[str]]:
        """The marks that each column shows beyond doubt, reading on until some column has."""
        marks: dict[int, set[str]] = {}
        for count, (_, cells) in enumerate(self._rows()):
            if marks and count >= _ROWS_SURVEYED:
                break
            for column in self._columns:
                if cells[column].isdigit() or _EITHER.fullmatch(text := _tidy(cells[column])):
                    continue
                if _as_python(text) and (mark := _mark_in(text)):
                    marks.setdefault(column, set()).add(mark)
        return marks
