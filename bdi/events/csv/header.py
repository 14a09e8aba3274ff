"""Finding the header under any title rows, and with it the separator."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from msgspec.structs import replace

from bdi.events.csv.aligned import AlignedColumns
from bdi.events.csv.dates import is_date
from bdi.events.csv.layout import LogHeader, is_time_name, recognised
from bdi.events.csv.options import LogOptions
from bdi.events.csv.signals import Signals
from bdi.events.csv.table import LogFile, NumberedRow, split
from bdi.events.csv.text import LogError, plain_form, quoted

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
    last = max((number for number, line in enumerate(lines, 1) if line.strip()), default=0)
    if not last:
        raise LogError("the file is empty")
    hint = re.fullmatch(r'"?sep=(.)"?\n?', lines[0], re.IGNORECASE)
    separators = hint[1] if hint else ",;\t| "
    if options.separator is not None:
        separators = _SEPARATOR_NAMES.get(options.separator.lower(), options.separator)
        if len(separators) != 1 or separators in '"\r\n':
            raise LogError(f"--separator takes one character, tab or space: {quoted(separators)}")

    def rank(header: LogHeader) -> tuple[bool, bool, int, bool, int]:
        names = header.names
        followed = bool(header.sample) or header.end == last < MAX_TITLE_LINES
        timed = any(is_time_name(name, options) for name in names)
        wordy = timed or all(signals.knows(name) for name in names if _NUMBER.fullmatch(name))
        known = recognised(names, signals, options)
        return followed, wordy, known, header.separator != " ", sum(map(bool, names))

    headers: list[LogHeader] = []
    for separator in separators:
        # Spaces separate only below any line that another mark divides as it does its rows.
        rivals = headers if separator == " " else []
        if any(header.sample and rank(header)[2] for header in rivals):
            break
        top = max((h.line for h in rivals if len(h.names) in map(len, h.sample)), default=0)
        for index, line in islice(enumerate(lines), top, MAX_TITLE_LINES):
            if separator in line or '"' in line:
                with suppress(LogError):  # a stray quotation mark in a title
                    headers += _header_at(lines[index:], index + 1, separator, signals, options)
    if not headers:
        raise LogError("no header was found: a log starts with names, such as `time,temperature`")
    return max(headers, key=rank)


def _header_at(
    lines: list[str], number: int, separator: str, signals: Signals, options: LogOptions
) -> Iterator[LogHeader]:
    """The header that starts these lines, unless they start with a reading."""
    rows: Callable[[Iterable[str], int], Iterator[NumberedRow]]
    rows, first = partial(split, separator=separator), lines[0]
    if options.row_names:
        lines = ['""' + separator + first.removeprefix("   "), *lines[1:]]
    cells = [] if separator == " " else next(rows(lines, 1))[1]
    height = 1 + sum(cell.count("\n") for cell in cells)
    below = list(islice((x for x in lines[height:] if x.strip(" \n" + separator)), _SAMPLE_ROWS))
    if separator == " ":
        aligned = AlignedColumns(lines[0], below)
        cells, rows = aligned.names, aligned.rows
    # `flow(north, P1)` is one name, even with no quotes.
    joined = _BRACKETS.sub(lambda keys: keys[0].replace("\0", separator), "\0".join(cells))
    names = [" ".join(name.split()) for name in joined.split("\0")]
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
    indent = len(first) - len(first.lstrip(" "))  # as R and pandas print a table
    numbered = all(_ROW_NAME.match(x) or re.match(r"\d+ ", x[: indent + 1]) for x in below)
    wider = any(len(row) == len(names) + 1 and row[-1] for row in sample)
    if wider and numbered and not options.row_names:
        yield from _header_at(lines, number, separator, signals, replace(options, row_names=True))
    else:
        yield LogHeader(names, separator, rows, number, number + height - 1, sample)
