"""What a host must have before its run can take a new program."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from bdi.core import UpgradeRefused
from bdi.protocol.inputs import InputError
from bdi.services.actions import Actions, Function
from lang.ir.agents import Unit


def actions_after(
    before: Unit, after: Unit, serving: Actions, given: Mapping[str, Function] | None
) -> Actions:
    """The host's functions for the new program. Raises UpgradeRefused if they will not do.

    A host that answers some calls by hand may answer new ones so too. In any other, an action
    with no function would leave its plan waiting for ever.
    """
    had, problems = set(_action_names(before)), []
    wanted = {name: name.rpartition(".")[2] for name in _action_names(after)}
    own = {name: f for name, f in (given or {}).items() if name in {*wanted, *wanted.values()}}
    if given and had <= serving.functions.keys():
        advice = "give it one, or stop the run, upgrade it, and resume it with a host that has one"
        problems += [
            f"the host has no function for the action {name}; {advice}"
            for name, bare in wanted.items()
            if name not in own and bare not in own
        ]
    for name in own:
        try:  # with each member's own functions, which come before one for all
            Actions(after, {n: f for n, f in own.items() if n == name or "." in n}, "")
        except InputError as error:
            problems.append(f"in the host, {error}")
    if problems:
        raise UpgradeRefused(list(dict.fromkeys(problems)))
    return Actions(after, own, "")


def _action_names(unit: Unit) -> Iterable[str]:
    for agent in unit.agents:
        yield from (f"{agent.name}.{name}" if unit.system else name for name in agent.actions)
