"""Outputs as a host sees them: the image, the keys that it binds, and the order of writing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from bdi.core import Compiled, OutputChange, Run, admit
from bdi.protocol.inputs import BindOutputs, InputError
from bdi.protocol.output_names import FrozenImage, OutputName, output_parts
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


def write_order(
    compiled: Compiled, image: Mapping[OutputName, Any], previous: Mapping[OutputName, Any]
) -> list[OutputName]:
    members = {each.agent.name if compiled.unit.system else "": each for each in compiled.agents}
    changed: defaultdict[str, dict[OutputName, OutputChange]] = defaultdict(dict)
    for name, value in image.items():
        if name not in previous or previous[name] != value:
            qualified, keys = output_parts(name)
            qualified, port = compiled.validator.outputs.find(qualified)
            change = OutputChange(port.name, keys, previous.get(name), value, to_python(port.safe))
            changed[qualified.rpartition(".")[0]][name] = change
    order: list[OutputName] = []
    for label, changes in changed.items():
        names = list(changes)
        order += [names[i] for i in members[label].write_order.places(list(changes.values()))]
    return order
