"""Agents on the real clock, inside an anyio task group, on asyncio or trio."""

from bdi.live.agent import LiveAgent
from bdi.live.opening import resume, start
from bdi.live.streams import Lagged, RecordStream

__all__ = ["Lagged", "LiveAgent", "RecordStream", "resume", "start"]
