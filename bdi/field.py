"""Agents that read and write devices over Modbus, OPC UA and MQTT, as a TOML file says."""

from bdi.connectors.field.agent import FieldAgent, TagState
from bdi.connectors.field.link import LinkState
from bdi.connectors.field.opening import check, resume, start
from bdi.connectors.field.places import WiringError
from bdi.connectors.field.session import UnsafeOutputs

__all__ = [
    "FieldAgent", "LinkState", "TagState", "UnsafeOutputs", "WiringError", "check", "resume",
    "start",
]  # fmt: skip
