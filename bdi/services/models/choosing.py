"""From what a user names as the model to one that can be asked."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bdi.protocol.inputs import InputError
from bdi.services.models.model import Model, NoModel
from bdi.support.redaction import redact

if TYPE_CHECKING:
    from experts.models.client import Client

TIMEOUT = 60.0
NO_MODEL_HINT = (
    'no model is set, so every ask gives "unavailable"; pass --model PROVIDER:NAME, or '
    "--model NAME --model-url URL for an OpenAI-compatible server"
)
_MISSING_EXTRA = (
    'real models need the "model" extra: run pip install ".[model]" in a clone of the project'
)


class ModelError(InputError):
    """A model that cannot be set up: a bad name or URL, a missing key, a missing extra."""


def resolve(
    model: object,
    url: str | None = None,
    *,
    timeout: float | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Model:
    """A model from "provider:name", a name and a `url`, a pydantic-ai model or a function.

    `timeout` bounds each whole try, in seconds. `settings` are pydantic-ai's, such as
    `temperature`. None gives a model that is always unavailable.
    """
    if url is not None and not (isinstance(model, str) and model):
        raise ModelError("a model's URL needs the model's name too (--model NAME)")
    if model is None:
        return NoModel()
    if isinstance(model, Model):
        return model
    from bdi.services.models.remote import RemoteModel
    from experts.models.client import SetupError

    seconds = _seconds(timeout)
    try:
        return RemoteModel(
            _client(model, url, {"timeout": seconds + 1, **(settings or {})}), seconds
        )
    except SetupError as error:
        raise ModelError(redact(str(error))) from None
    except ImportError as error:
        raise ModelError(f"{_MISSING_EXTRA} ({error})") from None


def _seconds(timeout: float | None) -> float:
    given = (os.environ.get("BDI_MODEL_TIMEOUT") or TIMEOUT) if timeout is None else timeout
    try:
        seconds = float(given)
    except (TypeError, ValueError):
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ModelError(f"the model's timeout must be a positive number of seconds, not {given!r}")
    return seconds


def _client(model: Any, url: str | None, settings: Mapping[str, Any]) -> Client:
    if url is not None:
        from experts.models.compatible import served

        return served(model, url, settings)
    library = sys.modules.get("pydantic_ai.models")  # whoever has such a model has imported it
    if isinstance(model, str) or (library is not None and isinstance(model, library.Model)):
        from experts.models.provider import ProviderClient, named

        return named(model, settings) if isinstance(model, str) else ProviderClient(model, settings)
    if callable(model):
        from experts.models.function import FunctionClient

        return FunctionClient(model)
    kind = type(model).__name__
    raise ModelError(f"a model is a name, a pydantic-ai model or a function, not {kind}")
