"""Carries the last value of each output over. None is sent again, so none moves."""

from __future__ import annotations

from bdi.core.stepper import Stepper
from bdi.core.upgrading.findings import Findings
from bdi.protocol.output_names import OutputName, output_name, output_parts, show_output
from lang.coercion import coerce
from lang.emit.fitting import fit
from lang.ir.agents import Port, Unit
from lang.values import Fault, Row, show


def carry_outputs(old: Stepper, unit: Unit, findings: Findings) -> tuple[Row, Row]:
    """The last values and the bound keys. One that is dropped is first sent its old safe value."""
    ports = {
        f"{agent.name}.{name}" if unit.system else name: port
        for agent in unit.agents
        for name, port in agent.ports.items()
        if port.kind == "output"
    }
    values, bound = old.members.outputs.snapshot()
    kept_values, kept_bound = [], []
    for name, value in values:
        qualified, keys = output_parts(name)
        output = old.members.outputs.by_name[qualified]
        try:
            kept_values.append(
                (_name(ports, name), coerce(value, ports[qualified].type, qualified))
            )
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


def _name(ports: dict[str, Port], name: OutputName) -> OutputName:
    qualified, keys = output_parts(name)
    if qualified not in ports:
        raise Fault("the new program does not have it")
    return output_name(qualified, fit(qualified, ports[qualified].keys, keys))
