"""OpenTelemetry spans for intentions, actions and asks.

`tracking` finds the spans in a run's records and needs no extra; `sending` exports them.
"""

from typing import TYPE_CHECKING

from bdi.lazy import exports

if TYPE_CHECKING:
    from bdi.telemetry.sending import Telemetry
else:
    __getattr__ = exports(__name__, {"bdi.telemetry.sending": "Telemetry"})

__all__ = ["Telemetry"]
