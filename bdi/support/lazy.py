"""Package attributes that are imported on first use, which keeps start-up short."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """A module `__getattr__`. `homes` gives each module's names; none means the module itself."""
    places = {name: module for module, names in homes.items() for name in names.split()}

    def find(name: str) -> Any:
        if name in places:
            value = getattr(import_module(places[name]), name)
        elif f"{package}.{name}" in homes:
            value = import_module(f"{package}.{name}")
        else:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        setattr(sys.modules[package], name, value)
        return value

    return find
