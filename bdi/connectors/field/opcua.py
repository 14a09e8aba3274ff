"""OPC UA, on asyncua.

A scan is a Read, and not a subscription: each value then comes with its present quality, and a
restarted server has nothing to be told again.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import anyio
from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import security_policies, uacrypto
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.uaerrors import UaStatusCodeError
from cryptography import x509

from bdi.connectors.field.addresses import NODE
from bdi.connectors.field.client import BadValue, LinkLost, RawScan, WriteRefused
from bdi.connectors.field.codec import Unfit, fit_raw, shortest_float32
from bdi.connectors.field.tags import Device, Tag, secret

MOST_NODES = 500  # in one Read; small servers take no more
_RAW_TYPES = {
    "Boolean": "bit", "SByte": "int8", "Byte": "uint8", "Int16": "int16", "UInt16": "uint16",
    "Int32": "int32", "UInt32": "uint32", "Int64": "int64", "UInt64": "uint64",
    "Float": "float32", "Double": "float64",
}  # fmt: skip


class OpcUaClient:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._client = Client(device.url.geturl())
        self._nodes: dict[Tag, ua.NodeId] = {}
        self._types: dict[Tag, ua.VariantType] = {}

    async def open(self) -> None:
        device, settings = self._device, self._device.settings
        # Scans watch the link. The library's own watch only keeps an idle session open.
        client = self._client = Client(device.url.geturl(), settings.timeout, watchdog_intervall=10)
        client.name = client.description = "bdi"
        client.session_timeout = 30_000  # ms; a killed agent must not use up a server's sessions
        if device.username is not None:
            client.set_user(device.username)
        if (password := secret(settings.password_env)) is not None:
            client.set_password(password)
        if settings.security is not None:
            await self._secure(client)
        try:
            await client.connect()
        except TimeoutError:
            if settings.security is None:
                raise
            # A server that cannot decrypt the request, or does not trust it, may just not answer.
            hint = "check `server_certificate`, and that the server trusts `certificate`"
            raise LinkLost(f"no answer within {settings.timeout:g}s; {hint}") from None
        tags = filter(None, [*device.reads, *device.writes, device.heartbeat])
        namespaces = await client.get_namespace_array()
        self._nodes = {tag: _node(tag.address, namespaces) for tag in tags}
        self._types = {}

    async def _secure(self, client: Client) -> None:
        device, settings = self._device, self._device.settings
        own, key, server = (
            str(device.file(name or ""))
            for name in (settings.certificate, settings.private_key, settings.server_certificate)
        )
        # A server insists that the session names the application that the certificate does.
        for extension in (await uacrypto.load_certificate(own)).extensions:
            if isinstance(names := extension.value, x509.SubjectAlternativeName):
                uris = names.get_values_for_type(x509.UniformResourceIdentifier)
                client.application_uri = next(iter(uris), client.application_uri)
        await client.set_security(
            getattr(security_policies, f"SecurityPolicy{settings.security}"),
            own,
            uacrypto.CertProperties(
                key,
                "der" if key.endswith(".der") else "pem",
                secret(settings.private_key_password_env),
            ),
            server_certificate=server,
            mode=ua.MessageSecurityMode[settings.mode],
        )

    async def close(self) -> None:
        with anyio.move_on_after(self._device.settings.timeout), suppress(Exception):
            await self._client.disconnect()
        self._client.disconnect_socket()

    async def scan(self) -> RawScan:
        tags = list(self._device.reads)
        values: dict[Tag, Any] = {}
        if not tags:
            await self._client.nodes.server_state.read_value()
        for start in range(0, len(tags), MOST_NODES):
            some = tags[start : start + MOST_NODES]
            results = await self._read([self._nodes[tag] for tag in some])
            values.update(zip(some, map(_raw, results), strict=True))
        return RawScan(values)

    async def _read(self, nodes: list[ua.NodeId]) -> list[ua.DataValue]:
        return await self._client.uaclient.read_attributes(nodes, AttributeIds.Value)

    async def _type(self, tag: Tag) -> ua.VariantType:
        if tag not in self._types:
            (present,) = await self._read([self._nodes[tag]])
            if present.StatusCode and present.StatusCode.name == "BadNodeIdUnknown":
                raise WriteRefused(present.StatusCode.name)
            if present.Value is not None and present.Value.VariantType != ua.VariantType.Null:
                self._types[tag] = present.Value.VariantType
            else:
                node = self._client.get_node(self._nodes[tag])
                try:
                    self._types[tag] = await node.read_data_type_as_variant_type()
                except UaStatusCodeError as error:
                    raise WriteRefused(ua.StatusCode(ua.UInt32(error.code)).name) from None
        return self._types[tag]

    async def begin(self) -> None:
        pass

    async def write(self, tag: Tag, raw: Any) -> None:
        kind = await self._type(tag)
        if tag.kind == "heartbeat" and kind.name in ("Boolean", "Byte", "SByte"):
            raw %= 2 if kind.name == "Boolean" else 128
        try:
            if kind.name in _RAW_TYPES:
                raw = fit_raw(raw, _RAW_TYPES[kind.name])
            elif kind != ua.VariantType.String or not isinstance(raw, str):
                raise Unfit(f"the node holds {kind.name}")
        except Unfit as error:
            raise WriteRefused(str(error)) from None
        # Many servers refuse a write that brings a timestamp or a status.
        value = ua.DataValue(ua.Variant(raw, kind), StatusCode=None)
        (status,) = await self._client.uaclient.write_attributes(
            [self._nodes[tag]], [value], AttributeIds.Value
        )
        if not status.is_good():
            del self._types[tag]
            raise WriteRefused(status.name)


def _node(address: str, namespaces: list[str]) -> ua.NodeId:
    found = NODE.fullmatch(address)
    assert found is not None
    if found["uri"] is not None and found["uri"] not in namespaces:
        raise LinkLost(f"the server has no namespace {found['uri']}")
    index = namespaces.index(found["uri"]) if found["uri"] else int(found["index"] or 0)
    if found["id"].startswith("s="):  # it may hold `;` and `=`
        return ua.NodeId(ua.String(found["id"][2:]), ua.Int16(index))
    return ua.NodeId.from_string(f"ns={index};{found['id']}")


def _raw(result: ua.DataValue) -> Any:
    if result.StatusCode is not None and not result.StatusCode.is_good():
        return BadValue(f"its quality is {result.StatusCode.name}")
    if result.Value is None or (raw := result.Value.Value) is None:
        return BadValue("the node has no value")
    if result.Value.VariantType == ua.VariantType.Float and isinstance(raw, float):
        return shortest_float32(raw)
    return raw.Text if isinstance(raw, ua.LocalizedText) else raw
