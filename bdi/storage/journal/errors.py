"""What can be wrong with a journal."""

from __future__ import annotations

from os import PathLike
from typing import Any, Literal

Problem = Literal[
    "missing", "unreadable", "exists", "busy", "foreign", "newer", "truncated", "altered",
    "diverged", "changed", "compacted", "unwritable",
]  # fmt: skip
PathArg = str | PathLike[str]


class JournalError(Exception):
    """`problem` is one word for programs to test; the text names the file and the cause.

    When a journal fails under a run, `outputs` are the safe values for the host to apply.
    """

    def __init__(self, path: PathArg, problem: Problem, message: str) -> None:
        super().__init__(path, problem, message)
        self.path = path
        self.problem = problem
        self.message = message
        self.outputs: list[tuple[str | tuple[Any, ...], Any]] = []

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


def altered(path: PathArg, detail: str) -> JournalError:
    return JournalError(path, "altered", f"the journal was altered or damaged: {detail}")


def truncated(path: PathArg, detail: str) -> JournalError:
    return JournalError(path, "truncated", f"the journal is truncated: {detail}")


def unwritable(path: PathArg, error: BaseException) -> JournalError:
    cause = getattr(error, "strerror", None) or error
    return JournalError(path, "unwritable", f"cannot write the journal: {cause}")
