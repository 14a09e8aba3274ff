"""The development server has no TLS, so a proxy that wants a certificate stands before it."""

import asyncio
import ssl
import subprocess
from contextlib import suppress

import pytest

import bdi
from bdi.temporal import TemporalError, connect
from tests.temporal.programs import COUNTER, texts


def make_certificates():
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    leaf += " -addext subjectAltName=DNS:fleet.test"
    for name, rest in (("ca", ""), ("server", leaf), ("client", leaf)):
        command = f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {rest}"
        subprocess.run(command.split(), check=True, capture_output=True)


async def copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


@pytest.mark.anyio
@pytest.mark.tools("openssl")
async def test_a_client_and_a_worker_use_mutual_tls(server, queue):
    async def forward(reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", server.port)
        await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

    make_certificates()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.pem")
    context.load_cert_chain("server.pem", "server.key")
    context.set_alpn_protocols(["h2"])
    context.verify_mode = ssl.CERT_REQUIRED
    proxy = await asyncio.start_server(forward, "127.0.0.1", 0, ssl=context)
    address = f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
    settings = {"tls_ca": "ca.pem", "tls_cert": "client.pem", "tls_key": "client.key"}
    try:
        with pytest.raises(TemporalError, match="cannot reach"):
            await connect(address, **settings, tls_server_name="other.test")
        fleet = await connect(address, task_queue=queue, **settings, tls_server_name="fleet.test")
        async with fleet.worker():
            run = await fleet.start(bdi.loads(COUNTER))
            assert "+total(2)" in texts((await run.step(send=[("parts", 2)])).records)
    finally:
        proxy.close()
