"""`bdi.send`. It stands apart from `mail.send`, which takes any kind of input."""

from __future__ import annotations

from typing import Any

from bdi.hosts import mail
from bdi.storage.journal import steering
from bdi.storage.journal.errors import PathArg


def send(path: PathArg, input: str, value: Any, who: str = "") -> mail.Receipt:
    """Send a value to an input of a live or a stopped run, on a named person's word."""
    return mail.send(path, steering.sending(input, value, who))
