"""Agents on the real clock, inside an anyio task group, on asyncio or trio."""

from bdi.hosts.live.agent import LiveAgent
from bdi.hosts.live.opening import resume, start
from bdi.hosts.live.streams import Lagged, RecordStream

__all__ = ["Lagged", "LiveAgent", "RecordStream", "resume", "start"]
