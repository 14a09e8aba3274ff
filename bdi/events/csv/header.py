"""Finding the header under any title rows, and with it the separator."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from bdi.events.csv.layout import Header, Layout, lay_out, recognised
from bdi.events.csv.options import LogOptions
from bdi.events.csv.table import Table, split
from bdi.events.csv.targets import Targets
from bdi.events.csv.text import LogError, plain_form, quoted

MAX_TITLE_LINES = 200
_SEPARATORS = ",;\t| "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n?', re.IGNORECASE)
_SAMPLE_ROWS = 5


def find_layout(table: Table, targets: Targets, options: LogOptions) -> Layout:
    """The header is the row, above the first reading, in which most names are recognised."""
    lines = list(islice(table.lines(), MAX_TITLE_LINES + _SAMPLE_ROWS))
    if not any(line.strip() for line in lines):
        raise LogError("the file is empty")
    best: tuple[tuple[bool, int, bool, int], Header] | None = None
    for header in _candidates(lines, _separators(options.separator, lines[0])):
        if header.separator == " " and best and best[0][:2] >= (True, 1):
            break  # spaces separate only where nothing else does
        rank = (
            header.sample is not None or (len(lines) < MAX_TITLE_LINES and _is_last(header, lines)),
            recognised(header, targets, options),
            header.separator != " ",
            sum(map(bool, header.names)),
        )
        if best is None or rank > best[0]:
            best = rank, header
    if best is None:
        raise LogError(
            "no header was found: a log starts with a row of names, such as `time,temperature`"
        )
    try:
        return lay_out(best[1], targets, options)
    except LogError as error:
        raise LogError(str(error), best[1].line) from None


def _is_last(header: Header, lines: list[str]) -> bool:
    return not any(line.strip() for line in lines[header.end :])


def _separators(option: str | None, first_line: str) -> str:
    if option is None:
        hint = _EXCEL_HINT.fullmatch(first_line)
        return hint[1] if hint else _SEPARATORS
    separator = _SEPARATOR_NAMES.get(option.lower(), option)
    if len(separator) != 1 or separator in '"\r\n':
        raise LogError(f"--separator takes one character, or tab or space, not {quoted(option)}")
    return separator


def _candidates(lines: list[str], separators: str) -> Iterator[Header]:
    for separator in separators:
        for index, line in enumerate(lines[:MAX_TITLE_LINES]):
            if separator not in line and '"' not in line:
                continue
            try:
                _, cells = next(split(lines[index:], separator, index + 1))
            except LogError:
                continue  # a stray quotation mark in a title
            if len(cells) < 2 or _is_data(cells):
                continue
            end = index + 1 + sum(cell.count("\n") for cell in cells)
            names = _rejoined([" ".join(cell.split()) for cell in cells], separator)
            names[0] = names[0].lstrip("#% ")  # as NumPy and MATLAB write a header
            if separator == " " and not names[0]:
                del names[0]
            yield Header(names, separator, index + 1, end, _sample(lines[end:], separator))


def _starts_with_digit(cell: str) -> bool:
    return plain_form(cell).strip().lstrip("-+.,(")[:1].isdigit()


def _is_data(cells: list[str]) -> bool:
    """Tags may start with digits, as `10-TI-101` does, but unlike readings they have letters."""
    filled = [cell for cell in cells if cell.strip()]
    return all(map(_starts_with_digit, filled)) or not re.search(r"[^-+\d.,:/ TZ]|^\D*$", cells[0])


def _sample(lines: list[str], separator: str) -> list[str] | None:
    """The first row of readings, if one follows closely."""
    filled = islice((line for line in lines if line.strip(" \n" + separator)), _SAMPLE_ROWS)
    for line in filled:
        cells = [plain_form(cell).strip('" \n') for cell in line.split(separator)]
        with suppress(LogError):  # if the row runs on in quotes, its first line will do
            cells = [plain_form(cell).strip() for cell in next(split([line], separator, 0))[1]]
        if len(cells) > 1 and any(map(_starts_with_digit, cells)):
            return cells
    return None


def _rejoined(names: list[str], separator: str) -> list[str]:
    """`flow(north, P1)` is one name, even where nobody put it in quotes."""
    joined: list[str] = []
    pieces: list[str] = []
    for name in names:
        if pieces and "(" in name:
            joined, pieces = joined + pieces, []
        if pieces or (name.count("(") > name.count(")")):
            pieces.append(name)
            if len(pieces) > 1 and ")" in name:
                joined.append(separator.join(pieces))
                pieces = []
        else:
            joined.append(name)
    return joined + pieces
