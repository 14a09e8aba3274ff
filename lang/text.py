"""The one decoder of users' text files."""

from __future__ import annotations

import codecs
import os

MAX_BYTES = 256 * 2**20

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class TextError(ValueError):
    """A file that cannot be read as text. The message leaves the file's name to the caller."""

    def __init__(self, message: str, suggestion: str, line: int = 1, column: int = 1) -> None:
        super().__init__(f"{message}; {suggestion}")
        self.message, self.suggestion, self.line, self.column = message, suggestion, line, column


def read_text(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> str:
    """The file's text, as `decode` gives it. Raises TextError, also if it cannot be opened."""
    data = bytearray()
    try:
        with open(path, "rb") as file:
            while len(data) <= limit and (chunk := file.read(2**20)):
                data += chunk
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "Not a possible file name"
        raise TextError(f"cannot read the file: {cause.lower()}", "check the path") from None
    return decode(bytes(data), limit)


def decode(data: bytes, limit: int = MAX_BYTES) -> str:
    """UTF-8, UTF-16 or UTF-32 as text with no byte order mark and `\\n` line ends."""
    check_size(len(data), limit)
    encoding = encoding_of(data)
    try:
        return normalise(data.decode(encoding))
    except UnicodeDecodeError as error:
        lines = normalise(data[: error.start].decode(encoding, "replace")).split("\n")
        line, column = len(lines), len(lines[-1]) + 1
        message = f"line {line} is not {encoding[:6].upper()} text (byte {data[error.start]:#04x})"
        raise TextError(message, "save the file as UTF-8", line, column) from None


def check_size(size: int, limit: int) -> None:
    if size > limit:
        message = f"the file is larger than the limit of {limit / 2**20:g} MiB"
        raise TextError(message, "split it, or check that it is the right file")


def encoding_of(data: bytes) -> str:
    """The encoding that the first bytes show; UTF-16 with no mark is known by its zeros."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if len(data) >= 2 and (data[0] == 0) != (data[1] == 0):
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def normalise(text: str) -> str:
    """The text without a byte order mark or a closing Ctrl-Z, and with `\\n` line ends."""
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
