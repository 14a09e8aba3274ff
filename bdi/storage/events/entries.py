"""What one line of events can be: an input, or something to check."""

from __future__ import annotations

from msgspec import Struct

from bdi.protocol.inputs import Input, InputError


class Expect(Struct, frozen=True, array_like=True, tag=100):  # it travels among inputs
    """`text` must hold at `at`, in microseconds."""

    at: int
    text: str


Entry = Input | Expect


class LineError(InputError):
    """A line that cannot be read. `column` counts from 1, and is 0 if unknown."""

    def __init__(self, message: str, column: int = 0) -> None:
        super().__init__(message)
        self.column = column


class ExpectFailed(Exception):
    """An `expect` line does not hold; the text says what holds instead."""


def located(error: InputError, file: str, number: int, line: str = "") -> InputError:
    """The error with its place, and the line itself with a caret where that is known."""
    column = error.column if isinstance(error, LineError) else 0
    message = f"{file}:{number}:{f'{column}:' if column else ''} error: {error}"
    start = max(0, column - 80)
    if excerpt := line[start : start + 120].rstrip().replace("\t", " "):
        message += f"\n    {excerpt}"
        if column:
            message += f"\n    {' ' * (column - 1 - start)}^"
    return InputError(message)
