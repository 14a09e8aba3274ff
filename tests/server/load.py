"""An HTTP client that costs little, so that a load measures the server and not its sender."""

import asyncio
import json


class Connection:
    def __init__(self, port, token):
        self._port, self._token, self._writer = port, token, None

    async def _send(self, method, path, body, headers):
        if self._writer is None:
            self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        lines = [f"{method} {path} HTTP/1.1", "Host: 127.0.0.1", f"Content-Length: {len(body)}"]
        lines += [
            f"Authorization: Bearer {self._token}",
            "Content-Type: application/json",
            *headers,
        ]
        self._writer.write("\r\n".join([*lines, "", ""]).encode() + body)
        head = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        return int(head.split()[1]), head

    async def post(self, path, key=None, **body):
        """The status and the answer. Raises OSError or EOFError if the server goes away."""
        headers = [f"Idempotency-Key: {key}"] if key else []
        try:
            status, head = await self._send("POST", path, json.dumps(body).encode(), headers)
            length = int(head.partition(b"content-length:")[2].split()[0])
            return status, json.loads(await self._reader.readexactly(length))
        except BaseException:
            self.close()
            raise

    async def start(self, agent):
        status, state = await self.post("/runs", agent=agent)
        assert status == 201, state
        return f"/runs/{state['id']}"

    async def events(self, run, after=0):
        """Each event's id and record, until the server ends the stream."""
        headers = ["Accept: text/event-stream", f"Last-Event-ID: {after}"]
        try:
            status, _ = await self._send("GET", f"{run}/records", b"", headers)
            while status == 200 and (size := int(await self._reader.readuntil(b"\r\n"), 16)):
                for event in (await self._reader.readexactly(size + 2)).split(b"\n\n"):
                    if event.startswith(b"id: "):
                        id, data = event.split(b"\ndata: ")
                        yield int(id[4:]), json.loads(data)
        finally:
            self.close()

    def close(self):
        if self._writer is not None:
            self._writer.close()
        self._writer = None
