"""How an output is named: `"steam"`, or with its keys `("valve", "inlet")`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lang.values import Row, Value, show_term

OutputName = str | tuple[Any, ...]
# The safe values, and over them the last values sent. Neither is ever changed.
FrozenImage = tuple[Mapping[OutputName, Value], Mapping[OutputName, Value]]

MAX_KEYS = 10_000  # of one output, in one run


def output_name(output: str, keys: Row) -> OutputName:
    return (output, *keys) if keys else output


def output_parts(name: OutputName) -> tuple[str, Row]:
    """The inverse of `output_name`. Names of both forms can be sorted by it."""
    return (name, ()) if isinstance(name, str) else (name[0], name[1:])


def show_output(name: OutputName) -> str:
    return show_term(*output_parts(name))


def of_member(agent: str, name: OutputName) -> OutputName:
    """The name as a host knows it: in a system, after its member's."""
    if not agent:
        return name
    output, keys = output_parts(name)
    return output_name(f"{agent}.{output}", keys)
