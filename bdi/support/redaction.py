"""Keeps secrets out of error texts, which are journaled and may be shown to a model."""

from __future__ import annotations

import os
import re
from urllib.parse import quote

from lang.values import clean_text

MARK = "[redacted]"
MAX_REASON = 2_000
_SHORTEST = 6  # a shorter value, such as "1" or "true", is a setting
_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS(?:W|PHRASE|$|_)|_PWD|CREDENTIAL|(?:^|_)(?:AUTH|PAT|DSN)(?:$|_)|COOKIE",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,256}:)([^\s/@]{1,256})(?=@)")
_BEARER = re.compile(r"(\bBearer )[\w.~+/=-]{12,}|\bbdi_[\w-]{43}(?![\w-])")


def redact(text: str) -> str:
    """The text without the environment's secrets, passwords in URLs or bearer tokens."""
    if len(text) < _SHORTEST:
        return text
    secrets = set()
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            secrets.add(value.strip())
        secrets.update(password for _, password in _URL_PASSWORD.findall(value))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            for spelling in (secret, repr(secret)[1:-1], quote(clean_text(secret), safe="")):
                text = text.replace(spelling, MARK)
    return _BEARER.sub(rf"\1{MARK}", _URL_PASSWORD.sub(rf"\1{MARK}", text))


def reason_for(error: BaseException) -> str:
    """An exception as a reason that is fit to journal."""
    kind = type(error).__name__
    try:
        text = str(error)
    except Exception:
        text = ""
    if not text:
        return kind
    if isinstance(error, KeyError):  # its text is only the key
        text = f"{kind}: {text}"
    text = clean_text(redact(text))
    return text if len(text) <= MAX_REASON else text[: MAX_REASON - 1] + "…"
