"""Writing to the terminal: any locale, and text from users and models stays text."""

from __future__ import annotations

import io
import json
import os
import sys
from typing import Any, TextIO

import msgspec

from bdi.support.escapes import one_line as one_line
from bdi.support.escapes import printable as printable
from lang.values import to_python

_encode = msgspec.json.Encoder(enc_hook=to_python).encode


def prepare() -> None:
    """Make the standard streams take any text, even if they were closed at the start."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        # Unbuffered, it would lose the rest of a write that a signal cuts short.
        out = sys.stdout
        sys.stdout = open(out.fileno(), "w", 1, out.encoding, out.errors, closefd=False)  # noqa: SIM115


def json_line(value: Any) -> bytes:
    """One line of JSON, in UTF-8 whatever the locale."""
    try:
        data = _encode(value)
    except UnicodeEncodeError:  # a file's name that is not text
        data = json.dumps(value, default=to_python).encode()
    if not data.isascii() or b"\x7f" in data:
        data = one_line(data.decode()).encode()
    return data + b"\n"


def say(text: str) -> None:
    sys.stdout.write(printable(text) + "\n")


def say_bytes(data: bytes) -> None:
    """A file's content: exact for a pipe or a file, and harmless on a terminal."""
    if sys.stdout.isatty():
        sys.stdout.write(printable(data.decode(errors="replace").replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.write(data)


def say_json(value: Any) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(json_line(value))


def warn(text: str) -> None:
    """Write a line to standard error, after all that has gone to standard output."""
    try:
        sys.stdout.flush()
    except OSError:
        silence(sys.stdout)
    try:
        sys.stderr.write(("\r\x1b[K" if is_terminal(sys.stderr) else "") + printable(text) + "\n")
        sys.stderr.flush()
    except OSError:
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Discard whatever else goes to a stream that can no longer be written."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, stream.fileno())
    os.close(nowhere)


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def takes_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def quoted(path: object) -> str:
    """The path as it would be typed in a command that we suggest."""
    import shlex

    return shlex.quote(str(path))


def how_to_decide(place: str, call: int) -> str:
    return f"decide with: bdi approve {place} {call}   (or bdi reject)"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
