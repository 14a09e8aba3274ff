"""Control characters spelled out, so that no text can steer a terminal.

The escapes are JSON's, so JSON that passes through here keeps its meaning.
"""

from __future__ import annotations

import re

# Control characters, line separators, and the marks that reorder a line.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_UNSAFE_IN_TEXT = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = re.compile(f"[{_UNSAFE}\n\t]")


def _escape(match: re.Match[str]) -> str:
    return "\\n" if match[0] == "\n" else f"\\u{ord(match[0]):04x}"


def printable(text: str) -> str:
    """The text with control characters spelled out; it keeps its line ends and tabs."""
    return _UNSAFE_IN_TEXT.sub(_escape, text)


def one_line(text: str) -> str:
    return text if text.isprintable() else _UNSAFE_IN_LINE.sub(_escape, text)
