"""From the bytes of a log to numbered rows, in constant memory."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from bdi.storage.events.csv.text import LogError
from lang.text import encoding_of

MAX_LINE = 1_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")
_END = "\0"  # no line has one, so it reaches a cell only through an open quotation mark

NumberedRow = tuple[int, list[str]]
Splitter = Callable[[Iterable[str], int], Iterator[NumberedRow]]


class LogFile:
    """A file whose lines can be read any number of times."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path, self._encoding = path, encoding
        self.legacy = False

    def lines(self) -> Iterator[str]:
        number = 0
        try:
            with self._path.open("rb") as file:
                data = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
                if data.peek(4).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                    raise LogError("this is a spreadsheet or an archive, not text: save it as CSV")
                encoding = self._encoding or encoding_of(data.peek(4))
                text = io.TextIOWrapper(data, encoding, "surrogateescape")
                for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
                    if len(line) > MAX_LINE:
                        raise LogError(f"the line is longer than {MAX_LINE:,} characters", number)
                    if line.isascii() and "\0" not in line and "\x1a" not in line:
                        yield line
                        continue
                    if _UNDECODED.search(line):
                        if self._encoding or encoding != "utf-8":
                            raise UnicodeError
                        self.legacy = True  # Excel's plain CSV in western locales
                        line = line.encode("utf-8", "surrogateescape").decode("cp1252")
                    yield line.replace("\ufeff", "").replace("\0", "").replace("\x1a", "")
        except LookupError:
            raise LogError(f"--encoding {encoding!r} is not a known text encoding") from None
        except UnicodeError:
            advice = "name the file's encoding with --encoding"
            raise LogError(f"the text is not {encoding}: {advice}", number or 1) from None
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise LogError(f"the file cannot be read: {cause}") from None


def split(lines: Iterable[str], first: int, separator: str) -> Iterator[NumberedRow]:
    """Each row, trimmed, with the number of the line that it starts on."""
    reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    number = first
    try:
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if first + reader.line_num - 1 > number:
                    raise LogError("a quotation mark on this line is never closed", number)
                return
            yield number, list(map(str.strip, cells))
            number = first + reader.line_num
    except csv.Error:
        limit = f"{csv.field_size_limit():,} characters"
        raise LogError(f"a cell is over {limit} long: is a quotation mark open?", number) from None
