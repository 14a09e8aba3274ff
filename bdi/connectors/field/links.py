"""The links of one TOML file, each with its protocol's client."""

from __future__ import annotations

import logging
from collections.abc import Callable, Container
from typing import Any

from bdi.connectors.field.client import DeviceClient
from bdi.connectors.field.link import Link, LinkListener
from bdi.connectors.field.tags import Device, Tag, Wiring
from bdi.connectors.field.wiring import require_variables
from bdi.support.extras import require

_LIBRARIES = {"modbus": ("pymodbus", "serial"), "opcua": ("asyncua",), "mqtt": ("aiomqtt",)}


def make_links(
    wiring: Wiring,
    listener: LinkListener,
    warn: Callable[[str], object],
    agent: str | None = None,
    texts: Container[Tag] = (),
) -> dict[str, Link]:
    """Nothing is connected yet. `agent` is None if nothing will be written."""
    require_variables(wiring)
    for protocol in sorted({device.protocol for device in wiring.devices.values()}):
        for module in _LIBRARIES[protocol]:
            require(module, extra=protocol)
    # A link says once what has failed. With no handler, these would print it at every try.
    for name in ("pymodbus", "asyncua", "mqtt"):
        if not logging.getLogger(name).handlers:
            logging.getLogger(name).addHandler(logging.NullHandler())
    lines: dict[str, Any] = {}

    def client(device: Device) -> DeviceClient:
        if device.protocol == "modbus":
            from bdi.connectors.field.modbus import ModbusClient

            return ModbusClient(device, lines)
        if device.protocol == "opcua":
            from bdi.connectors.field.opcua import OpcUaClient

            return OpcUaClient(device)
        from bdi.connectors.field.mqtt import MqttClient

        status = agent and (device.settings.status or f"bdi/{agent}/status")
        return MqttClient(device, status, texts)

    return {name: Link(d, client(d), listener, warn) for name, d in wiring.devices.items()}
