"""The address of a model server, taken apart from any credentials that are written in it."""

from __future__ import annotations

import base64
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import Struct

from experts.models.client import SetupError

_ENDPOINT = "/chat/completions"


class Address(Struct, frozen=True):
    base: str
    query: dict[str, str]
    headers: dict[str, str]
    secrets: tuple[str, ...]


def read_address(url: str) -> Address:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        # The URL is not repeated: it may hold a password.
        raise SetupError("the model's URL must look like http://localhost:11434/v1")
    path = parts.path.rstrip("/").removesuffix(_ENDPOINT) or "/v1"
    query = dict(parse_qsl(parts.query))
    headers: dict[str, str] = {}
    secrets = [value for name, value in query.items() if "version" not in name]
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        headers["Authorization"] = f"Basic {token}"
        secrets += [token, password or user]
    host = parts.netloc.rpartition("@")[2]
    return Address(f"{parts.scheme}://{host}{path}", query, headers, tuple(secrets))
