from contextlib import asynccontextmanager

import pytest
from asyncua import Server, ua
from asyncua.common.callback import CallbackType
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer

import bdi
from benchmarks.field.device import free_port
from tests.field.rig import ECHO, certify, level, running, scans, texts, toml, until

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

NODES = {
    "Temperature": ua.Variant(23.4, ua.VariantType.Float),
    "Level": ua.Variant(7, ua.VariantType.Int16),
    "Start": ua.Variant(False, ua.VariantType.Boolean),
    "Steam": ua.Variant(0.0, ua.VariantType.Float),
    "Valve": ua.Variant(True, ua.VariantType.Boolean),
    "Count": ua.Variant(0, ua.VariantType.Int16),
    "Beat": ua.Variant(0, ua.VariantType.Byte),
}
TEMPERATURE = {"belief": "temperature", "address": "ns=2;s=Temperature"}
STEAM = {"output": "steam", "address": "nsu=urn:plant;s=Steam"}


class Plant:
    """`writes` has each DataValue that a client has written, with its node's name."""

    def __init__(self):
        self.url = f"opc.tcp://127.0.0.1:{free_port()}"
        self.writes, self.nodes = [], {}

    def written(self, name):
        return [value.Value for node, value in self.writes if node == name]

    def _note(self, event, _):
        if event.is_external:
            for each in event.request_params.NodesToWrite:
                self.writes.append((each.NodeId.Identifier, each.Value))

    async def set(self, name, value, status=ua.StatusCodes.Good):
        variant = ua.Variant(value, NODES[name].VariantType)
        data = ua.DataValue(variant, ua.StatusCode(status))
        await self.server.write_attribute_value(self.nodes[name].nodeid, data)

    @asynccontextmanager
    async def serving(self, policy=None, users=None):
        server = self.server = Server(user_manager=users)
        await server.init()
        server.set_endpoint(self.url)
        server.set_security_policy([policy or ua.SecurityPolicyType.NoSecurity])
        if policy:
            await server.set_application_uri("urn:server")
            await server.load_certificate("server.pem")
            await server.load_private_key("server.key", format="pem")
        index = await server.register_namespace("urn:plant")
        for name, value in NODES.items():
            node = await server.nodes.objects.add_variable(ua.NodeId(name, index), name, value)
            await node.set_writable()
            self.nodes[name] = node
        server.subscribe_server_callback(CallbackType.PostWrite, self._note)
        async with server:
            yield self


@pytest.fixture(autouse=True, scope="module")
def _standard_nodes_are_made_once():
    """They take each server seconds to make, and no test changes them."""
    load, made = InternalServer.load_standard_address_space, {}

    async def load_once(server, shelf_file=None):
        if not made:
            await load(server, shelf_file)
            made.update(server.aspace._nodes)
        server.aspace._nodes.update(made)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(InternalServer, "load_standard_address_space", load_once)
        yield


async def test_a_write_has_the_type_of_its_node_and_no_timestamp():
    async with Plant().serving() as plant:
        valve = {"output": 'valve("inlet")', "address": "ns=2;s=Valve"}
        start = {"input": "start", "address": "ns=2;s=Start"}
        io = toml({"url": plant.url, "heartbeat": "ns=2;s=Beat"}, TEMPERATURE, start, STEAM, valve)
        async with running(io) as agent:
            assert agent.holds("temperature(23.4)")
            await plant.set("Start", True)
            await agent.until("starts(1)")
            await until(lambda: plant.written("Beat"))
        assert await plant.nodes["Steam"].read_value() == 0
    assert plant.written("Steam")[0] == ua.Variant(62.5, ua.VariantType.Float)
    assert plant.written("Valve")[0] == ua.Variant(False, ua.VariantType.Boolean)
    assert plant.written("Beat")[0] == ua.Variant(1, ua.VariantType.Byte)
    assert not any(value.SourceTimestamp for _, value in plant.writes)
    assert bdi.replay("run.db").ok


@pytest.mark.parametrize("status", ["BadSensorFailure", "UncertainLastUsableValue"])
async def test_a_node_that_turns_bad_with_the_same_value_is_no_reading(status):
    records = []
    async with Plant().serving() as plant:
        tags = level("a", "ns=2;s=Level"), level("none", "ns=2;s=Lvel")
        io = toml({"url": plant.url}, TEMPERATURE, *tags)
        async with running(io, on_record=records.append) as agent:
            await plant.set("Temperature", 23.4, getattr(ua.StatusCodes, status))
            await scans(agent)
            assert agent.holds('not temperature(_) and level("a", 7) and link("plc")')
            await plant.set("Temperature", 23.4)
            await agent.until("temperature(23.4)")
    unknown, bad = texts(records, "bad")
    assert "BadNodeIdUnknown" in unknown and status in bad


async def test_after_a_restart_readings_come_again_and_the_image_is_written():
    plant = Plant()
    io = toml({"url": plant.url, "refresh": "1h"}, TEMPERATURE, STEAM)
    first = plant.serving()
    await first.__aenter__()
    with pytest.raises(bdi.field.UnsafeOutputs):
        async with running(io) as agent:
            await until(lambda: plant.written("Steam"))
            await first.__aexit__(None, None, None)
            await agent.until('not link("plc")')
            plant.writes.clear()
            async with plant.serving():
                await plant.set("Temperature", 30.0)
                await agent.until("temperature(30)")
                await until(lambda: plant.written("Steam"))
                assert [each.Value for each in plant.written("Steam")] == [62.5]
            await agent.until('not link("plc")')


async def test_a_write_that_is_refused_or_does_not_fit_is_journaled():
    records = []
    async with Plant().serving() as plant:
        io = toml({"url": plant.url}, {"output": "count", "address": "ns=2;s=Count"})
        async with running(io, ECHO, on_record=records.append) as agent:
            await agent.step(send=[("set", 70_000)])
            await until(lambda: texts(records, "refuse"))
            await plant.nodes["Count"].set_writable(False)
            await agent.step(send=[("set", 5)])
            await until(lambda: len(texts(records, "refuse")) == 2)
            assert await plant.nodes["Count"].read_value() == 0
            await plant.nodes["Count"].set_writable()
    unfit, denied = texts(records, "refuse")
    assert "70000 does not fit int16" in unfit and "BadNotWritable" in denied


class Operators:
    def get_user(self, iserver, username=None, password=None, certificate=None):
        return User(UserRole.User) if (username, password) == ("agent", "s3cret") else None


SECURED = {
    "certificate": "agent.pem",
    "private_key": "agent.key",
    "private_key_password_env": "KEY_PASSWORD",
    "server_certificate": "server.pem",
    "username": "agent",
    "password_env": "PLC_PASSWORD",
}


@pytest.fixture
def _secrets(monkeypatch):
    certify("server"), certify("agent", "k3y-phrase")
    monkeypatch.setenv("PLC_PASSWORD", "s3cret")
    monkeypatch.setenv("KEY_PASSWORD", "k3y-phrase")


@pytest.mark.tools("openssl")
@pytest.mark.usefixtures("_secrets")
@pytest.mark.parametrize(
    ("security", "mode"),
    [
        ("Basic256Sha256", "SignAndEncrypt"),
        ("Aes128Sha256RsaOaep", "Sign"),
        ("Aes256Sha256RsaPss", "SignAndEncrypt"),
    ],
)
async def test_with_security_on(security, mode):
    policy = ua.SecurityPolicyType[f"{security}_{mode}"]
    async with Plant().serving(policy, Operators()) as plant:
        device = {"url": plant.url, "timeout": "5s", "security": security, "mode": mode, **SECURED}
        async with running(toml(device, TEMPERATURE, STEAM)) as agent:
            await agent.until("temperature(23.4)")
            await until(lambda: plant.written("Steam"))
    assert plant.written("Steam")[-1].Value == 0


@pytest.mark.tools("openssl")
@pytest.mark.usefixtures("_secrets")
@pytest.mark.parametrize("wrong", ["password", "server", "no security"])
async def test_a_wrong_password_or_server_gives_no_link_and_says_why(wrong, monkeypatch, caplog):
    policy = ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt
    device = {"security": "Basic256Sha256", **SECURED}
    if wrong == "password":
        monkeypatch.setenv("PLC_PASSWORD", "gu3ss")
    elif wrong == "server":
        certify("other")
        device["server_certificate"] = "other.pem"
    else:
        device = {}
    async with (
        Plant().serving(policy, Operators()) as plant,
        running(toml({"url": plant.url, **device}, TEMPERATURE)) as agent,
    ):
        await until(lambda: agent.links["plc"].error)
        assert not agent.holds("temperature(_)") and not agent.links["plc"].scans
    (said,) = [r.message for r in caplog.records if r.name == "bdi.field"]
    cause = {"password": "BadUserAccessDenied", "server": "`server_certificate`"}
    assert cause.get(wrong, "No matching endpoints") in said and "gu3ss" not in said
