"""OpenTelemetry spans for intentions, actions and asks."""

from typing import TYPE_CHECKING

from bdi.support.lazy import exports

if TYPE_CHECKING:
    from bdi.tools.telemetry.sending import Telemetry
else:
    __getattr__ = exports(__name__, {"bdi.tools.telemetry.sending": "Telemetry"})

__all__ = ["Telemetry"]
