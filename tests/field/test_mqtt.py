import asyncio
import gc
import getpass
import shutil
import socket
import ssl
import subprocess
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiomqtt
import anyio
import pytest

import bdi
from benchmarks.field.agent_process import command
from benchmarks.field.device import free_port
from tests.field.rig import TANK, certify, level, running, scans, texts, toml, until

pytestmark = [pytest.mark.anyio, pytest.mark.tools("mosquitto")]

TEMPERATURE = {"belief": "temperature", "address": "plant/temperature"}
START = {"input": "start", "address": "plant/start"}
STEAM = {"output": "steam", "address": "plant/steam"}
STATUS = "bdi/Tank/status"


class Broker:
    """It keeps its retained messages over a restart."""

    def __init__(self):
        self.port, self._process = free_port(), None
        self.url = f"mqtt://127.0.0.1:{self.port}"

    async def start(self, settings="allow_anonymous true"):
        Path("broker.conf").write_text(
            f"user {getpass.getuser()}\npersistence true\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self._process = subprocess.Popen([program, "-c", "broker.conf"], stderr=subprocess.DEVNULL)
        await until(self._listens)

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        self._process.terminate()
        self._process.wait()

    @asynccontextmanager
    async def client(self, **options):
        """Its `heard` has the payloads by topic."""

        async def listen():
            async for message in client.messages:
                client.heard[message.topic.value].append(message.payload.decode("latin-1"))

        async with (
            aiomqtt.Client("127.0.0.1", self.port, **options) as client,
            anyio.create_task_group() as tasks,
        ):
            client.heard = defaultdict(list)
            await client.subscribe("#")
            tasks.start_soon(listen)
            yield client
            tasks.cancel_scope.cancel()

    async def publish(self, topic, payload, retain=False):
        async with self.client() as client:
            await client.publish(topic, payload, qos=1, retain=retain)

    async def retained(self, topic):
        async with self.client() as late:
            await until(lambda: late.heard[topic])
            return late.heard[topic][0]


@pytest.fixture
async def broker():
    broker = Broker()
    await broker.start()
    yield broker
    broker.stop()


def device(broker, **keys):
    return {"url": broker.url, "timeout": "500ms", **keys}


async def test_a_steady_value_stays_fresh_and_each_message_reaches_an_input(broker):
    nested = level("a", "plant/tank", field="level.value", scale=0.5)
    io = toml(device(broker), TEMPERATURE, START, nested, STEAM)
    async with broker.client() as plant:
        async with running(io) as agent:
            await agent.until('link("plc")')
            await plant.publish("plant/temperature", "21.5")
            await plant.publish("plant/tank", '{"level": {"value": 9}}')
            for _ in range(3):
                await plant.publish("plant/start", "true")
            await agent.until('temperature(21.5) and level("a", 4.5) and starts(3)')
            then = agent.now
            await until(lambda: agent.now > then + 1.1)
            assert agent.holds("temperature(21.5)") and plant.heard["plant/steam"][-1] == "62.5"
        await until(lambda: plant.heard["plant/steam"][-1] == "0.0")
    assert bdi.replay("run.db").ok


async def test_what_was_retained_is_no_reading_and_no_input_however_often_it_reconnects(
    broker, caplog
):
    for topic, payload in (("temperature", "20"), ("start", "true"), ("setting", "3")):
        await broker.publish(f"plant/{topic}", payload, retain=True)
    io = toml(device(broker), TEMPERATURE, START, level("set", "plant/setting", retained=True))
    async with running(io) as agent:
        for _ in range(2):
            await agent.until('link("plc") and level("set", 3)')
            broker.stop()
            await agent.until('not link("plc")')
            await broker.start()
        await scans(agent)
        assert await broker.retained("plant/start") == "true"
        assert agent.holds("starts(0) and not temperature(_)")
        await broker.publish("plant/temperature", "25", retain=True)
        await agent.until("temperature(25)")
    assert caplog.text.count("retained for plant/temperature is of unknown age") == 1


@pytest.mark.parametrize("shadow", [False, True])
async def test_a_lost_broker_leaves_asyncio_no_traceback_to_print(broker, shadow):
    loop, unhandled = asyncio.get_running_loop(), []
    loop.set_exception_handler(lambda _, context: unhandled.append(context))
    async with running(toml(device(broker), TEMPERATURE), shadow=shadow) as agent:
        await agent.until('link("plc")')
        broker.stop()
        await agent.until('not link("plc")')
        await broker.start()
        await agent.until('link("plc")')
    gc.collect()  # an error that nobody asked for is reported when its future is freed
    assert not unhandled


async def test_a_silent_publisher_or_a_bad_payload_takes_only_its_own_reading(broker):
    records = []
    io = toml(device(broker), TEMPERATURE, level("a", "plant/a", max_age="200ms"))
    async with broker.client() as plant, running(io, on_record=records.append) as agent:
        await agent.until('link("plc")')
        bad = [b"", b"warm", b"\xff", b"NaN", b"1e999", b"9999", b"[1]", b"null", b"9" * 5_000]
        for payload in bad:
            await plant.publish("plant/temperature", "20")
            await agent.until("temperature(20)")
            await plant.publish("plant/temperature", payload)
            await agent.until("not temperature(_)")
        await plant.publish("plant/temperature", "\ufeff 30\r\n")
        await plant.publish("plant/a", "1")
        await agent.until('level("a", 1)')
        await agent.until('not level("a", _) and temperature(30)')
    assert len(texts(records, "bad")) == len(bad) + 1


async def test_a_late_subscriber_sees_whether_the_agent_is_up_also_after_a_kill(broker):
    Path("tank.bdi").write_text(TANK)
    io = toml(device(broker), STEAM)
    async with broker.client() as watcher:
        agent = await command("run", "tank.bdi", "--io", io, "--journal", "run.db", "-q")
        try:
            await until(lambda: watcher.heard[STATUS])
            assert await broker.retained(STATUS) == "online"
        finally:
            agent.kill()
            await agent.wait()
        await until(lambda: watcher.heard[STATUS][-1] == "offline")
        assert await broker.retained(STATUS) == "offline"
        async with bdi.field.resume("run.db", io):
            await until(lambda: watcher.heard[STATUS][-1] == "online")
    assert await broker.retained(STATUS) == "offline"


async def test_shadow_publishes_nothing(broker):
    io = toml(device(broker, heartbeat="plant/beat"), STEAM)
    async with broker.client() as watcher:
        async with running(io, shadow=True) as agent:
            await scans(agent)
        await watcher.publish("last", "1")
        await until(lambda: "last" in watcher.heard)
    assert list(watcher.heard) == ["last"]


@pytest.mark.tools("openssl", "mosquitto_passwd")
@pytest.mark.parametrize("wrong", [None, "password", "authority"])
async def test_tls_with_a_client_certificate_and_a_password(wrong, monkeypatch):
    certify("server"), certify("agent")
    subprocess.run(["mosquitto_passwd", "-c", "-b", "users", "agent", "s3cret"], check=True)
    monkeypatch.setenv("PASSWORD", "gu3ss" if wrong == "password" else "s3cret")
    broker = Broker()
    await broker.start(
        "certfile server.pem\nkeyfile server.key\ncafile agent.pem\nrequire_certificate true\n"
        "password_file users"
    )
    keys = {"url": f"mqtts://127.0.0.1:{broker.port}", "username": "agent"}
    keys |= {"certificate": "agent.pem", "private_key": "agent.key", "password_env": "PASSWORD"}
    keys |= {} if wrong == "authority" else {"ca": "server.pem"}
    context = ssl.create_default_context(cafile="server.pem")
    context.load_cert_chain("agent.pem", "agent.key")
    try:
        async with (
            broker.client(username="agent", password="s3cret", tls_context=context) as plant,
            running(toml(keys, TEMPERATURE)) as agent,
        ):
            if wrong:
                await until(lambda: agent.links["plc"].error)
                cause = "Not authorized" if wrong == "password" else "certificate verify failed"
                assert cause in agent.links["plc"].error and not agent.links["plc"].scans
            else:
                await agent.until('link("plc")')
                await plant.publish("plant/temperature", "20")
                await agent.until("temperature(20)")
    finally:
        broker.stop()
