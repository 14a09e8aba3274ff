"""Agents on the real clock, inside an anyio task group, on asyncio or trio."""
