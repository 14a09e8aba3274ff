"""Long-term memory for tool loops."""

from bdi.services.memory import Memory

__all__ = ["Memory"]
