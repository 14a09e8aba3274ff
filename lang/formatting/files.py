"""Formatting a file's bytes: its encoding, byte order mark and line ends stay as they are."""

from __future__ import annotations

import codecs

from lang.text import encoding_of


def encode_like(original: bytes, text: str) -> bytes:
    """`text`, which has `\\n` line ends, as the editor that saved `original` would save it."""
    encoding = encoding_of(original)
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if original.startswith(codecs.BOM_UTF16_LE) else "-be"
    old = original.decode(encoding)
    mark = "\ufeff" if old.startswith("\ufeff") else ""
    return (mark + with_line_ends_of(old, text)).encode(encoding)


def with_line_ends_of(old: str, text: str) -> str:
    """The text with the line ends that `old` has most of."""
    pairs = old.count("\r\n")
    counts = {"\n": old.count("\n") - pairs, "\r\n": pairs, "\r": old.count("\r") - pairs}
    return text.replace("\n", max(counts, key=lambda end: counts[end]))
