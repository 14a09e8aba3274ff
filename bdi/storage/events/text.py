"""The lines of a file or a pipe, each as soon as it is whole, in constant memory."""

from __future__ import annotations

import codecs
import io
import os
from collections.abc import Callable, Iterator

from lang.text import encoding_of

MAX_LINE = 16_000_000
_CHUNK = 1 << 16


def read_lines(descriptor: int, wait: Callable[[], bool] | None = None) -> Iterator[str]:
    """Lines without their ends. One that is too long is cut a little past MAX_LINE.

    Bytes that are not UTF-8 come as lone surrogates. `wait` is called before each read, to do
    other work until there is something to read; if it gives False, the reading stops.
    """
    line = ""
    skipping = False
    for text in _decoded(_chunks(descriptor, wait)):
        first, *rest = text.split("\n")
        if not skipping:
            line += first
        if rest:
            if not skipping:
                yield line
            line, skipping = rest.pop(), False
            yield from rest
        elif len(line) > MAX_LINE:
            yield line
            line, skipping = "", True
    if line := line.removesuffix("\x1a"):
        yield line


def _chunks(descriptor: int, wait: Callable[[], bool] | None) -> Iterator[bytes]:
    while (wait is None or wait()) and (chunk := os.read(descriptor, _CHUNK)):
        yield chunk


def _decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    head = next(chunks, b"")
    encoding = encoding_of(head)
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    yield decoder.decode(head)
    for chunk in chunks:
        yield decoder.decode(chunk)
    yield decoder.decode(b"", True)
