"""The plant as a client of an MQTT broker. It publishes `plant/TAG`, and obeys `plant/set/TAG`."""

import asyncio
import json
import socket
import time
from contextlib import asynccontextmanager, suppress

import aiomqtt
from plant import BUTTONS, OUTPUTS, SENSORS

REPEAT = 0.25  # seconds; nothing is retained, so a steady value is sent again


@asynccontextmanager
async def serve(plant, port):
    shown, repeated = dict(BUTTONS), 0.0

    async def obey():
        async for message in client.messages:
            tag = message.topic.value.removeprefix("plant/set/").replace("/", ".")
            if tag in OUTPUTS:
                with suppress(ValueError, TypeError):
                    plant.write(tag, json.loads(message.payload))

    async def publish():
        nonlocal repeated
        if repeats := time.monotonic() > repeated + REPEAT:
            repeated = time.monotonic()
        for tag in SENSORS | BUTTONS:
            if (value := plant.read(tag)) != shown.get(tag) or (repeats and tag in SENSORS):
                shown[tag] = value
                await client.publish("plant/" + tag.replace(".", "/"), json.dumps(value))

    at_once = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    async with aiomqtt.Client("127.0.0.1", port, socket_options=at_once) as client:
        await client.subscribe("plant/set/#", qos=1)
        obeying = asyncio.create_task(obey())
        try:
            yield publish
        finally:
            obeying.cancel()
