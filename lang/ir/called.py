"""`called act(…)` is an atom, of a relation with a row for each call that was let through.

After the arguments a row has the call's id, which programs never see. It keeps equal calls apart,
so that a sum has each. The space in the relation's name keeps it apart from the program's own.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_PREFIX = "called "


def called_relation(action: str) -> str:
    return _PREFIX + action


def is_called(relation: str) -> bool:
    return relation.startswith(_PREFIX)


def as_written(relation: str, args: Sequence[T]) -> Sequence[T]:
    """The arguments of any atom or fact that a program would write."""
    return args[:-1] if is_called(relation) else args
