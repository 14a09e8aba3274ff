"""Carries the last value of each output over. None is sent again, so none moves."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.core.stepper import Stepper
from bdi.core.upgrading.findings import Findings
from bdi.protocol.output_names import OutputName, output_name, output_parts, show_output
from lang.coercion import coerce
from lang.emit.fitting import fit
from lang.ir.agents import Port, Unit
from lang.ir.outputs import covers, fixed_keys
from lang.values import Fault, Row, Value, show


def carry_outputs(old: Stepper, unit: Unit, findings: Findings) -> tuple[Row, Row]:
    """The last values and the bound keys. One that is dropped is first sent its old safe value."""
    ports = {
        f"{agent.name}.{name}" if unit.system else name: port
        for agent in unit.agents
        for name, port in agent.ports.items()
        if port.kind == "output"
    }
    driven = {
        (f"{agent.name}.{drive.output}" if unit.system else drive.output, fixed_keys(drive.keys))
        for agent in unit.agents
        for drive in agent.drives
    }
    values, bound = old.members.outputs.snapshot()
    kept_values, kept_bound = [], []
    for name, value in (*values, *_resting(old, ports, dict(values))):
        qualified, keys = output_parts(name)
        output = old.members.outputs.by_name[qualified]
        stays_driven = (each == qualified and covers(fixed, keys) for each, fixed in driven)
        try:
            if output.is_driven(keys) and value != output.port.safe and not any(stays_driven):
                raise Fault("the new program does not drive it")
            kept_values.append(
                (_name(ports, name), coerce(value, ports[qualified].type, qualified))
            )
            if value == output.port.safe != (safe := ports[qualified].safe) and safe is not None:
                findings.note(f"{show_output(name)} goes to {show(safe)} when next it is made safe")
        except Fault as fault:
            if value == output.port.safe:
                continue
            what = f"the output {show_output(name)} stands at {show(value)}, and {fault}"
            if output.port.safe is not None and old.clock.down:
                findings.refuse(f"{what}; resume the run first, so that it can be made safe")
                continue
            findings.lose(qualified, what)
            if output.port.safe is not None:
                output.write(output.port.safe, "safe", keys)
    for name in bound:
        try:
            kept_bound.append(_name(ports, name))
        except Fault as fault:
            what = f"the output {show_output(name)} is bound to a device, and {fault}"
            findings.lose(output_parts(name)[0], what)
    return tuple(kept_values), tuple(kept_bound)


def credit_holders(old: Stepper, new: Stepper) -> None:
    """Where an output has gained `restore`, its running holder restores the value that it has."""
    for qualified, output in new.members.outputs.by_name.items():
        before = old.members.outputs.by_name.get(qualified)
        if output.port.restore and before is not None and not before.port.restore:
            for keys in output.keys:
                if (value := output.last(keys)) is not None and value != before.port.safe:
                    output.credit_holders(keys, value)


def _resting(
    old: Stepper, ports: dict[str, Port], written: dict[OutputName, Value]
) -> Iterator[tuple[OutputName, Value]]:
    """The unwritten outputs that a new safe value would move, each with the value that it has."""
    for qualified, output in old.members.outputs.by_name.items():
        safe = output.port.safe
        if safe is not None and qualified in ports and ports[qualified].safe != safe:
            names = (output_name(qualified, keys) for keys in sorted(output.keys))
            yield from ((name, safe) for name in names if name not in written)


def _name(ports: dict[str, Port], name: OutputName) -> OutputName:
    qualified, keys = output_parts(name)
    if qualified not in ports:
        raise Fault("the new program does not have it")
    return output_name(qualified, fit(qualified, ports[qualified].keys, keys))
