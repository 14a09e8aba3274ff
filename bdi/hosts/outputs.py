"""Outputs as a host sees them: the image, and the keys that it binds to devices."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bdi.core import Run, admit
from bdi.protocol.inputs import BindOutputs, InputError
from bdi.protocol.output_names import FrozenImage, OutputName
from lang.values import to_python


def image_of(frozen: FrozenImage) -> dict[OutputName, Any]:
    safe, last = frozen
    return {name: to_python(value) for name, value in {**safe, **last}.items()}


def binding(run: Run, names: Iterable[OutputName] | None) -> BindOutputs | None:
    """The admitted input that binds those of the keys that are not bound yet, if any is not."""
    if names is None or run.ended:
        return None
    if isinstance(names, (str, bytes)) or not isinstance(names, Iterable):
        raise InputError(f'bound_outputs takes a list, such as [("valve", 1)], not {names!r:.60}')
    given = admit(run, BindOutputs(run.now, tuple(names)))
    assert isinstance(given, BindOutputs)
    new = tuple(name for name in given.outputs if name not in run.bound_outputs)
    return BindOutputs(run.now, new) if new else None
