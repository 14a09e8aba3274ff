"""Reaching a server, and riding out its restarts. No message here may hold a key."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import TypeVar

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from bdi.protocol.inputs import InputError
from bdi.support.redaction import MARK, redact

CONNECT_SECONDS = 5.0
ONE_TRY = timedelta(seconds=20)
_PASSING = {
    RPCStatusCode.UNAVAILABLE, RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.ABORTED, RPCStatusCode.CANCELLED, RPCStatusCode.UNKNOWN, RPCStatusCode.INTERNAL,
    RPCStatusCode.FAILED_PRECONDITION,  # no worker has polled lately, or a task is being retried
}  # fmt: skip

File = str | PathLike[str] | None
T = TypeVar("T")


class TemporalError(OSError):
    """The cluster cannot be reached, has no such run, or gave no answer in time."""


class NoAnswer(TemporalError):
    """The time ran out. What was sent may still take effect."""


class NotFound(TemporalError):
    """There is no such run or execution, or it is closed."""


def tls_settings(
    wanted: bool | None, ca: File, cert: File, key: File, server_name: str | None
) -> TLSConfig | bool | None:
    if (cert is None) != (key is None):
        raise InputError("a TLS certificate and its key go together")
    if not (ca or cert or server_name):
        return wanted
    if wanted is False:
        raise InputError("TLS is turned off, but a certificate or a server name is given")
    roots, own, private = (_pem(file) for file in (ca, cert, key))
    return TLSConfig(
        server_root_ca_cert=roots, domain=server_name, client_cert=own, client_private_key=private
    )


def _pem(file: File) -> bytes | None:
    if file is None:
        return None
    if "-----BEGIN" in str(file):
        raise InputError("give the path of a TLS certificate or key, not its contents")
    data = Path(file).read_bytes()
    if b"-----BEGIN" not in data:
        raise InputError(f"{file} is not a certificate or a key in PEM format")
    return data


async def open_client(
    address: str, namespace: str, api_key: str | None, tls: TLSConfig | bool | None
) -> Client:
    if not re.fullmatch(r"(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?", address):
        raise InputError("the address of a Temporal server is HOST:PORT, as in localhost:7233")
    if not re.search(r":\d+$", address):
        address += ":7233"
    api_key = (api_key or "").strip() or None
    if api_key and not (api_key.isascii() and api_key.isprintable()):
        raise InputError("the API key has characters that cannot be sent")
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            client = await Client.connect(address, namespace=namespace, api_key=api_key, tls=tls)
            request = DescribeNamespaceRequest(namespace=namespace)
            await client.workflow_service.describe_namespace(request)
            return client
    except TimeoutError:
        cause = f"no answer within {CONNECT_SECONDS:g} s"
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            raise TemporalError(f"Temporal at {address} has no namespace {namespace}") from None
        cause = error.message or error.status.name
    except (RuntimeError, ValueError) as error:
        cause = _plainly(str(error))
    cause = redact(cause.replace(api_key, MARK) if api_key else cause)
    raise TemporalError(f"cannot reach Temporal at {address}: {cause}")


def _plainly(text: str) -> str:
    """The innermost cause in the SDK's text, which is a nest of Rust values."""
    if "ConnectionRefused" in text:
        return "the connection was refused; `temporal server start-dev` starts a local server"
    if "InvalidContentType" in text or "InvalidMessage" in text:
        return "the server does not speak TLS; an API key turns TLS on unless it is turned off"
    quoted = re.findall(r'(?:message|error): "([^"]+)"', text)
    return str(quoted[-1]) if quoted else text[:300]


async def patiently(request: Callable[[], Awaitable[T]], seconds: float, what: str) -> T:
    """Make a request that is safe to repeat until it is answered, or the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.02
    cause = "is a worker running on the run's task queue?"
    while (left := deadline - time.monotonic()) > 0:
        try:
            async with asyncio.timeout(left):
                return await request()
        except (TimeoutError, WorkflowUpdateRPCTimeoutOrCancelledError):
            _stop_if_cancelled()
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                raise NotFound(f"{what}: Temporal has no such run") from None
            if error.status not in _PASSING:
                raise TemporalError(f"{what}: {redact(error.message)}") from None
            if error.status == RPCStatusCode.UNAVAILABLE:
                cause = "the server cannot be reached"
        await asyncio.sleep(min(pause, max(deadline - time.monotonic(), 0)))
        pause = min(2 * pause, 1.0)
    raise NoAnswer(f"{what}: no answer within {seconds:g} s; {cause}")


def _stop_if_cancelled() -> None:
    """The SDK reports the cancelling of a task that waits for an update as an error of its own."""
    if (task := asyncio.current_task()) is not None and task.cancelling():
        raise asyncio.CancelledError
