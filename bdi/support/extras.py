"""Importing a simulator, or saying how to install it."""

from __future__ import annotations

from importlib import import_module
from typing import Any


class MissingExtra(ImportError):
    """A package that one of the project's extras brings is not installed."""


def require(module: str, *, extra: str) -> Any:
    """The module, which the project's `extra` installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f'{error.name} is not installed: run pip install ".[{extra}]" in a clone of the project'
        ) from None
