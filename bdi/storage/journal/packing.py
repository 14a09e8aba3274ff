"""Encoded rows as they are stored: large texts cut out, and the rest compressed.

Texts are found in the MessagePack bytes, because walking a step's million records in Python
would cost more than running them. Bytes that only look like a text are cut out and put back
just the same, so a false find does no harm.
"""

from __future__ import annotations

import codecs
import os
import re
import struct
import zlib
from collections.abc import Callable, Iterator

from bdi.storage.journal.format import DIGEST_SIZE, digest

LARGE_TEXT = 512
MAX_UNPACKED = 2**32
_WORTH_COMPRESSING = 256
_SLICE = 2**21
_ZLIB_MARK = b"\x78"  # no encoded list begins with it
_REFERENCE = struct.Struct(f">Q{DIGEST_SIZE}s")  # a place in the remaining bytes, a text's hash
_LENGTH_BYTES = {b"\xda": 2, b"\xdb": 4}  # after the marks of str 16 and str 32
_READS_AS_TEXT = re.compile(rb"[^\x00-\x08\xc0\xc1\xf5-\xff]{32}")


def pack(data: bytes, keep: Callable[[bytes, bytes], None]) -> tuple[bytes, bytes]:
    """The body and its references. `keep(hash, text)` is called for each distinct large text."""
    if len(data) < _WORTH_COMPRESSING:
        return data, b""
    pieces, references, seen = [], [], set()
    done = kept = 0
    for start, end in sorted(_large_texts(data)):
        if start < done:
            continue
        pieces.append(data[done:start])
        kept += start - done
        text, done = data[start:end], end
        key = digest(text)
        references.append(_REFERENCE.pack(kept, key))
        if key not in seen:
            seen.add(key)
            keep(key, text)
    if pieces:
        data = b"".join([*pieces, data[done:]])
    return compress(data), b"".join(references)


def unpack(body: bytes, references: bytes, fetch: Callable[[bytes], bytes]) -> bytes:
    """The bytes that were packed. Raises ValueError if these are not a packed row."""
    data = expand(body) if body.startswith(_ZLIB_MARK) else body
    if not references:
        return data
    pieces: list[bytes] = []
    texts = {key: fetch(key) for key in referenced(references)}
    done = 0
    for place, key in _REFERENCE.iter_unpack(references):
        pieces += data[done:place], texts[key]
        done = place
    if sum(map(len, pieces)) > MAX_UNPACKED:
        raise ValueError("it is too large")
    return b"".join([*pieces, data[done:]])


def referenced(references: bytes) -> set[bytes]:
    if len(references) % _REFERENCE.size:
        raise ValueError("its references are cut short")
    return {key for _, key in _REFERENCE.iter_unpack(references)}


def compress(data: bytes) -> bytes:
    """One zlib stream. That of a huge step is made in slices, on every core."""
    if len(data) <= 2 * _SLICE:
        return zlib.compress(data, 1)
    from concurrent.futures import ThreadPoolExecutor

    def deflate(start: int) -> bytes:
        stream = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
        piece = stream.compress(memoryview(data)[start : start + _SLICE])
        return piece + stream.flush(
            zlib.Z_SYNC_FLUSH if start + _SLICE < len(data) else zlib.Z_FINISH
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        pieces = pool.map(deflate, range(0, len(data), _SLICE))
        checksum = zlib.adler32(data).to_bytes(4)
        return b"".join([_ZLIB_MARK, b"\x01", *pieces, checksum])


def expand(body: bytes) -> bytes:
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(body, MAX_UNPACKED)
    except zlib.error as error:
        raise ValueError(str(error)) from None
    if not stream.eof:
        raise ValueError("it is cut short or too large")
    return data


def _large_texts(data: bytes) -> Iterator[tuple[int, int]]:
    for mark, width in _LENGTH_BYTES.items():
        place = data.find(mark)
        while place >= 0:
            start, following = place + 1 + width, place + 1
            if _READS_AS_TEXT.match(data, start):
                end = start + int.from_bytes(data[place + 1 : start])
                if start + LARGE_TEXT <= end <= len(data) and _is_text(data, start, end):
                    yield start, end
                    following = end
            place = data.find(mark, following)


def _is_text(data: bytes, start: int, end: int) -> bool:
    view = memoryview(data)
    try:
        # A failure copies all that it was given, so false finds are ruled out on a short piece.
        codecs.utf_8_decode(view[start : start + LARGE_TEXT], "strict", False)
        codecs.utf_8_decode(view[start:end], "strict", True)
    except UnicodeDecodeError:
        return False
    return True
