"""What a server said was wrong, from the many shapes in which servers say it."""

from __future__ import annotations

import re
from collections.abc import Collection

from pydantic import BaseModel
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError

_TEXT_KEYS = ("error", "errors", "message", "msg", "detail", "base_resp", "status_msg")
_RELAYED_KEYS = ("metadata", "raw")  # a gateway's quotation of the provider behind it
_MASKED = re.compile(r"\*\*|\w(?:\.\.\.|…)\w|xxxx")
_SHORTEST_PIECE = 4
_LONGEST_ERROR = 2000


def error_text(body: object) -> str:
    """The words in an error's body; "" if there are none under any usual key."""
    if isinstance(body, BaseModel):  # the SDK has taken it for a completion
        body = body.model_dump(warnings=False)
    if isinstance(body, dict):
        body = [body.get(key) for key in (*_TEXT_KEYS, *_RELAYED_KEYS)]
    if isinstance(body, list):
        return ": ".join(dict.fromkeys(filter(None, map(error_text, body))))
    return body.strip() if isinstance(body, str) else ""


def causes(error: BaseException) -> list[BaseException]:
    """A fallback fails with the errors of all its models."""
    if isinstance(error, BaseExceptionGroup):
        return [cause for inner in error.exceptions for cause in causes(inner)]
    return [error]


def reason(error: BaseException, secrets: Collection[str]) -> str:
    if not isinstance(error, ModelAPIError):
        return f"{type(error).__name__}: {error}"
    said = error_text(error.body)
    if isinstance(error, ModelHTTPError):
        said = said or str(error.body or "")
        if error.status_code in (401, 403):
            said = _without_pieces(said[:_LONGEST_ERROR], secrets) or "the key was refused"
        return f"HTTP {error.status_code}: {said}".removesuffix(": ")
    cause: BaseException = error
    while cause.__cause__ is not None:
        cause = cause.__cause__
    first = error.message.splitlines()[0] if error.message else type(error).__name__
    if isinstance(cause, OSError):
        return f"{first} ({cause})"
    if first == "Connection error.":  # all that the providers' clients say
        return "Connection error: no server answered; is it running, and is its URL right?"
    return first if said in first else f"{first}: {said}"


def _without_pieces(text: str, secrets: Collection[str]) -> str:
    """A refusal of a key often quotes part of it, which no search for the whole would find."""

    def shown(word: str) -> bool:
        pieces = (word[i : i + _SHORTEST_PIECE] for i in range(len(word) - _SHORTEST_PIECE + 1))
        return not _MASKED.search(word) and not any(p in s for p in pieces for s in secrets)

    return " ".join(word if shown(word) else "[redacted]" for word in text.split())
