"""The same agents on a Temporal cluster."""

from bdi.connectors.temporal.activities import current_run
from bdi.connectors.temporal.connection import TemporalError
from bdi.connectors.temporal.fleet import Fleet, connect
from bdi.connectors.temporal.messages import Turnover
from bdi.connectors.temporal.remote import RemoteRun

__all__ = ["Fleet", "RemoteRun", "TemporalError", "Turnover", "connect", "current_run"]
