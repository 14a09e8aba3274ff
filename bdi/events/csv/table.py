"""From the bytes of a log to numbered rows, in constant memory."""

from __future__ import annotations

import codecs
import csv
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, cast

from bdi.events.csv.text import LogError, quoted
from lang.text import encoding_of

MAX_LINE = 1_000_000
LEGACY_ENCODING = "cp1252"
_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

NumberedRow = tuple[int, list[str]]


class Table:
    """A file that can be read as rows any number of times."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        with self._bytes() as file:
            head = file.read(4096)
        if head.startswith(_SPREADSHEETS):
            raise LogError("this is a spreadsheet or an archive, not text: save it as CSV")
        self._named = encoding is not None
        self.encoding = _known(encoding) if encoding else encoding_of(head)
        self.guessed = not encoding and self.encoding == "utf-8" and not self._is_utf8()
        if self.guessed:
            self.encoding = LEGACY_ENCODING

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
                zipped = file.peek(2).startswith(b"\x1f\x8b")
                yield cast("IO[bytes]", gzip.GzipFile(fileobj=file)) if zipped else file
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise LogError(f"the file cannot be read: {cause}") from None

    def _is_utf8(self) -> bool:
        decoder = codecs.getincrementaldecoder("utf-8")()
        with self._bytes() as file:
            try:
                while block := file.read(1 << 16):
                    decoder.decode(block)
                decoder.decode(b"", final=True)
            except UnicodeDecodeError:
                return False
        return True

    def lines(self) -> Iterator[str]:
        # Replacing bad bytes, and then looking for them, is what lets the error name their line.
        with self._bytes() as raw, io.TextIOWrapper(raw, self.encoding, "replace") as file:
            number = 0
            while line := _next_line(file, number := number + 1):
                if not line.isascii():
                    line = line.replace("\ufeff", "")
                    if "\ufffd" in line and (self._named or self.encoding != "utf-8"):
                        advice = "name the file's encoding with --encoding"
                        raise LogError(f"this line is not {self.encoding}: {advice}", number)
                yield line.replace("\0", "").replace("\x1a", "")

    def rows(self, separator: str, skip: int) -> Iterator[NumberedRow]:
        """Each row after the first `skip` lines, with the number of the line it starts on."""
        return split(islice(self.lines(), skip, None), separator, skip + 1)


def split(lines: Iterable[str], separator: str, first: int) -> Iterator[NumberedRow]:
    exhausted = False

    def source() -> Iterator[str]:
        nonlocal exhausted
        yield from lines
        exhausted = True

    reader = csv.reader(source(), delimiter=separator, skipinitialspace=True)
    number = first
    try:
        for cells in reader:
            if exhausted:
                raise LogError("a quotation mark on this line is never closed", number)
            yield number, cells
            number = first + reader.line_num
    except csv.Error:
        limit = f"{csv.field_size_limit():,} characters"
        raise LogError(f"a cell is over {limit} long: is a quotation mark open?", number) from None


def _next_line(file: IO[str], number: int) -> str:
    try:
        line = file.readline(MAX_LINE + 1)
    except UnicodeError as error:
        raise LogError(f"the file is not in this encoding: {error}", number) from None
    if len(line) > MAX_LINE:
        raise LogError(f"the line is longer than {MAX_LINE:,} characters", number)
    return line


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise LogError(f"--encoding {quoted(encoding)} is not a known text encoding") from None
