"""Finding the header under any title rows, and with it the separator."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from msgspec.structs import replace

from bdi.storage.events.csv.aligned import AlignedColumns
from bdi.storage.events.csv.dates import is_date
from bdi.storage.events.csv.layout import LogHeader, is_tag_or_value
from bdi.storage.events.csv.options import LogOptions
from bdi.storage.events.csv.signals import Signals
from bdi.storage.events.csv.table import LogFile, Splitter, split
from bdi.storage.events.csv.text import LogError, plain_form, quoted, spelled_like
from bdi.storage.events.csv.units import time_rank

MAX_TITLE_LINES = 200
_SAMPLE_ROWS = 8
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_NUMBER = re.compile(r"[-+.,(]*\d[\d.,:]*")
_BRACKETS = re.compile(r"\([^()]*\)")
# R puts a row's number in quotes, which it does with no other number.
_ROW_NAME = re.compile(r'"\d+"(?!.*"[-.]*\d[\d.,]*")')


def find_header(file: LogFile, signals: Signals, options: LogOptions) -> LogHeader:
    """The row, above a reading, in which most names are recognised."""
    lines = list(islice(file.lines(), MAX_TITLE_LINES + _SAMPLE_ROWS))
    if not (last := max((n for n, line in enumerate(lines, 1) if line.strip()), default=0)):
        raise LogError("the file is empty")
    hint = re.fullmatch(r'"?sep=(.)"?\n?', lines[0], re.IGNORECASE)
    separators = hint[1] if hint else ",;\t| "
    if options.separator is not None:
        separators = _SEPARATOR_NAMES.get(options.separator.lower(), options.separator)
        if len(separators) != 1 or separators in '"\r\n':
            raise LogError(f"--separator takes one character, tab or space: {quoted(separators)}")
    given = [options.time_column or ""]

    def rank(header: LogHeader) -> tuple[bool, bool, int, bool, int]:
        names = header.names
        followed = bool(header.sample) or header.end == last < MAX_TITLE_LINES
        timed = [n for n in names if time_rank(n) == 2 or spelled_like(n, given)]
        wordy = any(timed) or all(signals.knows(n) for n in names if _NUMBER.fullmatch(n))
        known = sum(n in timed or is_tag_or_value(n) or signals.knows(n) for n in names if n)
        return followed, wordy, known, header.separator != " ", sum(map(bool, names))

    headers: list[LogHeader] = []
    for separator in separators:
        # Spaces separate only below any line that another mark divides as it does its rows.
        rivals = [h for h in headers if separator == " " and not h.names[0][:1].isdigit()]
        if any(header.sample and rank(header)[2] for header in rivals):
            break
        top = max((h.line for h in rivals if len(h.names) in map(len, h.sample)), default=0)
        for index, line in islice(enumerate(lines), top, MAX_TITLE_LINES):
            if separator in line or '"' in line or options.separator:
                with suppress(LogError):  # a stray quotation mark in a title
                    headers += _header_at(lines[index:], index + 1, separator, signals, options)
    if not headers:
        raise LogError("no header was found: a log starts with names, such as `time,temperature`")
    best = max(headers, key=rank)
    ragged = any(len(row) < len(best.names) for row in best.sample)
    if ragged and "\t\t" in lines[best.line - 1].strip() and not options.separator:
        advice = "say which with --separator space or --separator tab"
        raise LogError(f"these tabs may align the columns, or each end one: {advice}", best.line)
    return best


def _header_at(
    lines: list[str], number: int, separator: str, signals: Signals, options: LogOptions
) -> Iterator[LogHeader]:
    """The header that starts these lines, unless they start with a reading."""
    rows: Splitter = partial(split, separator=separator)
    indent = len(lines[0]) - len(lines[0].lstrip(" "))  # as R and pandas print a table
    if options.row_names:
        lines = ['""' + separator + lines[0].removeprefix("   "), *lines[1:]]
    cells = [] if separator == " " else next(rows(lines, 1))[1]
    height = 1 + sum(cell.count("\n") for cell in cells)
    below = list(islice((x for x in lines[height:] if x.strip(" \n" + separator)), _SAMPLE_ROWS))
    if separator == " ":
        aligned = AlignedColumns(lines[0], below)
        cells, rows = aligned.names, aligned.rows
    # `flow(north, P1)` is one name, even with no quotes.
    joined = _BRACKETS.sub(lambda keys: keys[0].replace("\0", separator), "\0".join(cells))
    names = [name.replace("\n", " ") for name in joined.split("\0")]
    values = [n for n in names if is_date(n) or (n == names[0] and _NUMBER.fullmatch(n))]
    if len(names) < 2 or not all(map(signals.knows, values)):
        return
    if names[0] != options.time_column and not signals.mapping_for(names[0]):
        names[0] = names[0].lstrip("#% ")  # as NumPy and MATLAB write a header
    sample = []
    for line in below:
        row = line.split(separator)  # will do for a row that runs on in quotes
        with suppress(LogError):
            row = next(rows([line], 0))[1]
        row = [plain_form(cell).strip('" \n') for cell in row]
        if len(row) > 1 and any(map(_NUMBER.match, row)) and not line.startswith("# "):
            sample.append(row)
    numbered = all(_ROW_NAME.match(x) or re.match(r"\d+ ", x[: indent + 1]) for x in below)
    wider = any(len(row) == len(names) + 1 and (row[-1] or row[0] == "1") for row in sample)
    if wider and numbered and not options.row_names:
        yield from _header_at(lines, number, separator, signals, replace(options, row_names=True))
    else:
        yield LogHeader(names, separator, rows, number, number + height - 1, sample)
