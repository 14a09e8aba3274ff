"""MQTT, on aiomqtt.

Messages gather between scans. A scan proves the link by one round trip to the broker, and gives
the last payload of each belief's topic and every payload of an input's. What the broker had
retained is of unknown age, so it counts only for a belief that says `retained = true`.

Once it writes, the client keeps `online` retained on its status topic, with `offline` as its will.
"""

from __future__ import annotations

import asyncio
import json
import math
import socket
import ssl
import time
from collections import defaultdict
from collections.abc import Container
from contextlib import AsyncExitStack, suppress
from typing import Any

import aiomqtt

from bdi.connectors.field.client import BadValue, LinkLost, RawScan
from bdi.connectors.field.tags import Device, Tag, secret
from lang.values import MAX_TEXT

MOST_WAITING = 100_000  # messages between two scans
_RETAINED = (
    "what the broker has retained for {} is of unknown age, so it is no reading; "
    "if it is a setting that holds until it is changed, say `retained = true`"
)
_NOT_SUBSCRIBED = "bdi/link-check"  # to leave it changes nothing, but is answered


class MqttClient:
    """`status` is None if nothing may be published. Payloads for the tags in `texts` are text."""

    def __init__(self, device: Device, status: str | None, texts: Container[Tag]) -> None:
        self._device, self._status, self._texts = device, status, texts
        self._topics: dict[str, list[Tag]] = defaultdict(list)
        for tag in device.reads:
            self._topics[tag.address].append(tag)
        self._exits = AsyncExitStack()
        self._client: aiomqtt.Client | None = None
        self._last: dict[Tag, tuple[Any, float]] = {}  # with the time at which it is too old
        self._announced = self._has_warned = False

    async def open(self) -> None:
        device, settings = self._device, self._device.settings
        secure = device.url.scheme == "mqtts"
        will = aiomqtt.Will(self._status, "offline", qos=1, retain=True) if self._status else None
        client = aiomqtt.Client(
            device.url.hostname or "",
            device.url.port or (8883 if secure else 1883),
            username=device.username,
            password=secret(settings.password_env),
            # A broker drops the older of two clients with one id, and that would be the agent.
            identifier=settings.client_id if self._status else None,
            will=will,
            timeout=settings.timeout,
            keepalive=min(max(math.ceil(settings.timeout), 5), 60),
            tls_context=self._tls() if secure else None,
            max_queued_incoming_messages=MOST_WAITING,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        # A failed scan tells of a loss. aiomqtt also leaves it in this future, which no public call
        # reads on every path, and asyncio prints a traceback for an error that nobody has read.
        client._disconnected.add_done_callback(lambda loss: loss.cancelled() or loss.exception())
        self._last, self._announced = {}, False
        self._client = await self._exits.enter_async_context(client)
        if topics := list(self._topics):
            granted = await client.subscribe([(topic, 1) for topic in topics])
            for topic, code in zip(topics, granted, strict=True):
                if getattr(code, "is_failure", code == 0x80):
                    refusal = BadValue("the broker refuses the subscription"), math.inf
                    self._last.update(dict.fromkeys(self._topics[topic], refusal))
        if self._status:
            await client.subscribe(self._status)

    def _tls(self) -> ssl.SSLContext:
        device, settings = self._device, self._device.settings
        context = ssl.create_default_context(cafile=settings.ca and device.file(settings.ca))
        if settings.certificate and settings.private_key:
            context.load_cert_chain(
                device.file(settings.certificate),
                device.file(settings.private_key),
                secret(settings.private_key_password_env) or "",  # None would ask the terminal
            )
        return context

    @property
    def _open(self) -> aiomqtt.Client:
        if self._client is None:
            raise LinkLost("the connection was closed")
        return self._client

    async def close(self) -> None:
        if self._announced and self._status:
            with suppress(aiomqtt.MqttError):
                await self._open.publish(self._status, "offline", qos=1, retain=True)
        self._client, self._announced = None, False
        with suppress(aiomqtt.MqttError, asyncio.InvalidStateError):
            await self._exits.aclose()

    async def scan(self) -> RawScan:
        client, scan, now = self._open, RawScan(), time.monotonic()
        await client.unsubscribe(_NOT_SUBSCRIBED)
        for _ in range(len(client.messages)):
            message = await anext(client.messages)
            is_will = message.topic.value == self._status and message.payload == b"offline"
            if is_will and self._announced:  # that of an earlier connection, come late
                await self._announce()
            for tag in self._topics.get(message.topic.value, ()):
                if message.retain and not tag.retained:
                    if tag.kind == "belief" and not self._has_warned:
                        self._has_warned, scan.warning = True, _RETAINED.format(tag.address)
                    continue
                raw = self._raw(tag, message.payload)
                if tag.kind == "belief":
                    age = self._device.reads[tag].max_age or self._device.settings.max_age
                    self._last[tag] = raw, now + (age or math.inf)
                elif message.payload:  # an empty one only clears what was retained
                    scan.messages.append((tag, raw))
        silent = BadValue("no message has come within max_age")
        scan.values = {
            tag: raw if now <= until else silent for tag, (raw, until) in self._last.items()
        }
        return scan

    def _raw(self, tag: Tag, payload: bytes) -> Any:
        if not payload or len(payload) > MAX_TEXT:
            return BadValue(f"the message is {'too long' if payload else 'empty'}")
        try:
            text = payload.decode("utf-8-sig")
        except UnicodeDecodeError:
            return BadValue("the message is not UTF-8 text")
        try:
            raw = json.loads(text)
        except (ValueError, RecursionError):
            raw = text
        if (path := self._device.reads[tag].field) is None:
            return text if tag in self._texts and not isinstance(raw, str) else raw
        for name in path.split("."):
            if not isinstance(raw, dict) or name not in raw:
                return BadValue(f"the message has no field {path}")
            raw = raw[name]
        return raw

    async def _announce(self) -> None:
        if self._status:
            self._announced = True
            await self._open.publish(self._status, "online", qos=1, retain=True)

    async def begin(self) -> None:
        if not self._announced:
            await self._announce()

    async def write(self, tag: Tag, raw: Any) -> None:
        payload = raw if isinstance(raw, str) else json.dumps(raw)
        await self._open.publish(tag.address, payload, qos=1, retain=tag.retained)
